"""A run's FittedPipeline, saved and loaded, predicts from raw rows what the engine predicted."""

import io
import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings

from benchmarks.in_memory_audit import build_inputs, build_study
from benchmarks.planted_data import make_cohort
from restudy.core.pipeline import FittedPipeline
from restudy.engine.execution.context import RunContext
from restudy.engine.protocol_run import ProtocolRun
from restudy.errors import DataError, StepError
from restudy.steps.base import FittedTransform
from restudy.steps.preprocessing.scaling import Impute
from restudy.steps.stages import TransformStage
from tests.helpers.protocol_generator import (
    OUT_OF_FOLD_CALIBRATION,
    PROTOCOL_CASES,
    execute_variant,
    make_small_cohorts,
)
from tests.helpers.simulated_counts import simulate_counts

SPLIT = {"split": {"test": 0.3}}
TOP_FEATURES = {"top_features": {"k": 4}}
BATCH_COVARIATE = {"covariates": {"add": ["batch"]}}
STACK = {"stack": {"members": {"a": ["knn"], "b": ["standardize", "linear"]}}}
CASCADE = {"cascade": {"stages": {"a": [TOP_FEATURES, "knn"], "b": [BATCH_COVARIATE, "linear"]}}}
FILTER_COUNTS = {"filter_counts": {"min_count": 100, "min_fraction": 0.5}}


def save_and_load(pipeline):
    document, arrays = pipeline.to_state()
    np.savez(buffer := io.BytesIO(), **arrays)
    with np.load(io.BytesIO(buffer.getvalue()), allow_pickle=False) as loaded_arrays:
        text = json.dumps(document, allow_nan=False)
        return FittedPipeline.from_state(json.loads(text), loaded_arrays)


def assert_pipeline_matches_engine(run):
    dataset = run.context.dataset
    raw_values = np.vstack([matrix.get_values() for matrix in dataset.matrices])
    compared_count = 0
    for state_index, state in enumerate(run.states):
        pipeline = save_and_load(run.build_pipeline(state_index))
        for partition_name in state.partitions.keys() - {"train"}:
            partition = state.partitions[partition_name]
            rows = partition.sample_indices
            prediction = pipeline.predict(
                raw_values[rows], {"batch": dataset.get_column("batch", rows)}
            )
            expected = run.context.get_prediction(partition)
            np.testing.assert_allclose(prediction.values, expected.values, rtol=0, atol=1e-12)
            assert prediction.call_names == expected.call_names
            compared_count += len(rows)
    assert compared_count


def execute_steps(steps, cohorts=None):
    cohorts = cohorts or make_small_cohorts(external=True)
    study = build_study([SPLIT, *steps], cohorts)
    analysis = study.analyses["main"]
    dataset = build_inputs(study, cohorts).build_study_data().get_dataset(analysis.cohorts)
    return ProtocolRun.execute(RunContext(dataset), analysis.steps)


def make_count_cohort(name, seed):
    counts, labels = simulate_counts(40, 60, seed)
    columns = {"batch": ["a", "b"] * 20}
    return make_cohort(counts, labels, name=name, scale="counts", columns=columns)


@settings(max_examples=40)
@given(PROTOCOL_CASES)
def test_a_leak_free_protocol(case):
    plan, dataset = case.build_plan_and_dataset()
    assert_pipeline_matches_engine(execute_variant(plan.leak_free_variant, dataset))


@pytest.mark.parametrize(
    "steps",
    [
        [BATCH_COVARIATE, "standardize", "logistic"],
        ["response_score", "median_split", {"covariates": {"add": ["median_split"]}}, "linear"],
        ["impute", {"pca": {"components": 3}}, "quantile_normalize", "knn", "threshold"],
        ["knn", {"covariates": {"add": ["score", "predicted"]}}, "linear"],
        [STACK, "average", OUT_OF_FOLD_CALIBRATION],
        [CASCADE, {"covariates": {"add": ["stage"]}}, "linear"],
        [{"stack": {"members": {"a": [CASCADE], "b": ["upsample", "knn"]}}}, "linear"],
        [{"tune": {"steps": [TOP_FEATURES, {"knn": {"k": {"try": [1, 5, 9]}}}]}}, "isotonic"],
        [{"per_feature_logistic": {"p": 1e-12}}, "standardize", "knn"],
    ],
    ids=[
        "covariates",
        "annotator",
        "transforms",
        "prediction_columns",
        "stack",
        "cascade",
        "nested",
        "search",
        "empty_selection",
    ],
)
def test_each_kind_of_stage(steps):
    assert_pipeline_matches_engine(execute_steps(steps))


@pytest.mark.parametrize(
    "steps",
    [
        [FILTER_COUNTS, "log_cpm", BATCH_COVARIATE],
        [FILTER_COUNTS, TOP_FEATURES, "log_cpm"],
        [{"top_features": {"k": 30}}, FILTER_COUNTS, "log_cpm"],
        [{"top_features": {"k": 60}}, FILTER_COUNTS, "log_cpm"],
        [{"cascade": {"stages": [["log_cpm", "knn"], [FILTER_COUNTS, "log_cpm", "linear"]]}}],
    ],
    ids=["filter", "selection_last", "selection_first", "selection_of_all", "cascade"],
)
def test_library_sizes_come_from_the_same_genes(steps):
    cohorts = [make_count_cohort("training", 0), make_count_cohort("validation", 1)]
    model = [] if "cascade" in steps[0] else ["linear"]
    assert_pipeline_matches_engine(execute_steps([*steps, *model], cohorts))


def test_a_multiclass_stack():
    values, labels = np.random.default_rng(0).normal(size=(60, 5)), np.arange(60) % 3
    cohort = make_cohort(values, labels, columns={"batch": ["a"] * 60})
    run = execute_steps([{"stack": {"members": {"a": ["knn"]}}}, "knn"], [cohort])
    assert_pipeline_matches_engine(run)


@pytest.fixture
def pipeline():
    return execute_steps([BATCH_COVARIATE, "standardize", "linear"]).build_pipeline()


@pytest.mark.parametrize(
    ("values", "columns", "error_type", "message"),
    [
        (np.ones((2, 7)), {"batch": ["own0"] * 2}, DataError, r"\(samples, 8\), got \(2, 7\)"),
        (np.ones((2, 8)), {}, DataError, "reads the column 'batch'"),
        (np.ones((2, 8)), {"batch": ["own0"]}, DataError, "each of the 2 samples"),
        (np.full((1, 8), np.nan), {"batch": ["own0"]}, StepError, "values are missing"),
    ],
)
def test_invalid_input_is_an_error(pipeline, values, columns, error_type, message):
    with pytest.raises(error_type, match=message):
        pipeline.predict(values, columns)


def test_no_samples_give_an_empty_prediction(pipeline):
    assert pipeline.predict(np.empty((0, 8)), {"batch": []}).values.shape == (0, 2)


def test_a_step_receives_read_only_floats(pipeline):
    @dataclass
    class InPlaceTransform(FittedTransform):
        def apply(self, samples):
            assert samples.values.dtype == np.float64
            samples.values[:] = 0

    pipeline = replace(pipeline, stages=(TransformStage(Impute(), InPlaceTransform(), "unknown"),))
    for values in (np.ones((2, 8)), np.ones((2, 8), dtype=np.int32)):
        with pytest.raises(ValueError, match="read-only"):
            pipeline.predict(values)


def test_a_pipeline_without_a_model_cannot_predict():
    with pytest.raises(DataError, match="no model"):
        execute_steps(["standardize"]).build_pipeline().predict(np.ones((2, 8)))


@pytest.mark.parametrize("document", [[], {}, {"version": 2}, {"version": 1, "pipeline": 3}])
def test_a_document_that_is_no_pipeline_is_rejected(document):
    with pytest.raises(DataError, match="expected a"):
        FittedPipeline.from_state(document, {})


@pytest.mark.parametrize(
    "fields", [{"features": 3}, {"target": None}, {"stages": 3}, {"stages": {"tuple": ["text"]}}]
)
def test_a_field_of_another_type_is_rejected(pipeline, fields):
    document, arrays = pipeline.to_state()
    document["pipeline"]["fields"] |= fields
    with pytest.raises(DataError, match="expected a pipeline with"):
        FittedPipeline.from_state(document, arrays)
