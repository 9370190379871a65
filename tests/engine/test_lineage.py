"""The audit's findings against a perturbation experiment that never reads the lineage.

The experiment replaces the held-out patients' data, and records the input of every fit.
"""

from collections import defaultdict
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given, settings

from restudy.audit.protocol.leak_detection import extract_leaks, trace_leaks
from restudy.audit.protocol.repair import apply_repairs
from restudy.engine.result_cache import ResultCache
from restudy.engine.state.matrix import LazyMatrix
from restudy.steps.composite.base import CompositeStep
from restudy.steps.composite.cascade import Cascade
from restudy.steps.composite.search import Search
from restudy.steps.composite.splitters import Split
from restudy.steps.composite.stack import Stack
from restudy.steps.protocol import walk_nodes
from tests.helpers.protocol_generator import (
    OUT_OF_FOLD_CALIBRATION,
    PROTOCOL_CASES,
    ProtocolCase,
    execute_variant,
)

SPLIT = {"split": {"test": 0.3, "stratified": False}}
KEEP_A = {"keep_features": {"names": ["a"]}}
TRANSDUCTIVE = {"remove_batch": {"unseen": "estimate"}}
WARM_CACHE = ResultCache()


@contextmanager
def record_fit_inputs(nodes):
    """Yield the distinct inputs of `fit` and `resample`, by the step's name."""
    inputs = defaultdict(set)

    def wrap_method(method):
        def record_and_call(step, samples, context):
            values = samples.values.round(9).tobytes()
            labels = () if samples.given_labels is None else tuple(samples.given_labels)
            columns = tuple(map(tuple, samples.columns.values()))
            inputs[step.name].add((repr(step), values, labels, columns, context.seed))
            return method(step, samples, context)

        return record_and_call

    with ExitStack() as stack:
        for step_type in {type(node.step) for node in walk_nodes(nodes)}:
            for name in {"fit", "resample"} & {*dir(step_type)}:
                wrapped = wrap_method(getattr(step_type, name))
                stack.enter_context(patch.object(step_type, name, wrapped))
        yield inputs


def perturb_patients(dataset, sample_indices, probe_index):
    """Replace the labels and values of these samples' patients, except the probe's values."""
    rng = np.random.default_rng(1)
    is_perturbed = np.isin(dataset.patients, dataset.patients[sample_indices])
    values = np.vstack([matrix.get_values() for matrix in dataset.matrices])
    rows = is_perturbed & (np.arange(len(values)) != probe_index)
    values[rows] = rng.normal(size=values[rows].shape) * rng.uniform(0.5, 3, values.shape[1])
    matrices = tuple(
        LazyMatrix.from_array(values[dataset.cohort_indices == index], matrix.features)
        for index, matrix in enumerate(dataset.matrices)
    )
    labels = dataset.target.values
    target = dataset.target.with_values(np.where(is_perturbed, 1 - labels, labels))
    return replace(dataset, matrices=matrices, target=target)


def run_perturbation(variant, partition_name, dataset):
    """Return the names of the steps whose input changed, and whether the probe's prediction did.

    With several folds the names are None, since the other folds train on the perturbed rows.
    """
    nodes = tuple(
        node.with_settings(stratified=False) if node.tags.role == "split" else node
        for node in variant.nodes
    )
    variant = replace(variant, nodes=nodes)
    partition_name = variant.partition_replacements.get(partition_name, partition_name)

    def execute_and_record(dataset):
        with record_fit_inputs(nodes) as inputs:
            return execute_variant(variant, dataset).get_scored_folds(partition_name), inputs

    (fold, *other_folds), inputs = execute_and_record(dataset)
    probe_index = fold.sample_indices[0]
    perturbed = perturb_patients(dataset, fold.sample_indices, probe_index)
    (new_fold, *_), new_inputs = execute_and_record(perturbed)
    is_unchanged = new_fold.sample_indices[0] == probe_index and np.allclose(
        new_fold.prediction.values[0], fold.prediction.values[0], rtol=0, atol=1e-9
    )
    has_several_folds = other_folds or variant.scores_cross_validation
    if has_several_folds and partition_name not in dataset.external_names:
        return None, not is_unchanged
    changed_names = {name for name in {*inputs, *new_inputs} if inputs[name] != new_inputs[name]}
    return changed_names, not is_unchanged


@settings(max_examples=30)
@given(PROTOCOL_CASES)
@example(ProtocolCase(["linear", SPLIT], has_duplicates=True))
@example(ProtocolCase([{"cross_validate": {}}, {"top_features": {"fit_on": "cv", "k": 3}}, "knn"]))
@example(
    ProtocolCase(
        [{"best_of": {"options": [[{"knn": {"k": 1}}], [TRANSDUCTIVE, "linear"]]}}], external=True
    )
)
def test_no_fit_of_a_leak_free_protocol_depends_on_held_out_patients(case):
    plan, dataset = case.build_plan_and_dataset()
    unrepairable = [leak for leak in plan.leaks if not leak.is_repairable]
    assert all(leak.route == "unseen_group" for leak in unrepairable)
    for partition_name in plan.partitions:
        if any(partition_name in leak.partitions for leak in unrepairable):
            continue
        variants = [plan.leak_free_variant]
        # A partition's leak-free score comes from the variant that repairs only its leaks.
        partition_leaks = [leak for leak in plan.leaks if partition_name in leak.partitions]
        if len(partition_leaks) < len(plan.leaks):
            variants.append(apply_repairs(plan.published_variant, partition_leaks))
        for variant in variants:
            changed_names, is_probe_changed = run_perturbation(variant, partition_name, dataset)
            assert not changed_names and not is_probe_changed, (partition_name, changed_names)


@given(PROTOCOL_CASES)
def test_a_fit_that_is_reported_as_a_leak_depends_on_held_out_patients(case):
    plan, dataset = case.build_plan_and_dataset()
    variant = plan.published_variant
    steps = {node.id: node.step for node in walk_nodes(variant.nodes)}
    for partition_name in plan.partitions:
        # A choice can survive the perturbation, and a composite step has no `fit` to record.
        reported_names = {
            steps[leak.step].name
            for leak in trace_leaks(variant, [partition_name], dataset)
            if leak.route == "fit" and not isinstance(steps[leak.step], CompositeStep | Split)
        }
        if reported_names:
            changed_names, _ = run_perturbation(variant, partition_name, dataset)
            assert changed_names is None or reported_names <= changed_names


@pytest.mark.parametrize(
    ("case", "partition_name", "expected_names"),
    [
        (ProtocolCase(["remove_batch", SPLIT, "linear"]), "test", {"remove_batch", "linear"}),
        (ProtocolCase([SPLIT, "linear"], has_duplicates=True), "test", {"linear"}),
        (ProtocolCase(["linear"], external=True, overlap=True), "other", {"linear"}),
        (ProtocolCase([TRANSDUCTIVE, "linear"], external=True), "other", set()),
        (ProtocolCase(["remove_batch", {"split": {"folds": 3}}, "linear"]), "test", None),
    ],
)
def test_the_perturbation_detects_a_leak(case, partition_name, expected_names):
    plan, dataset = case.build_plan_and_dataset()
    result = run_perturbation(plan.published_variant, partition_name, dataset)
    assert result == (expected_names, True)


@given(PROTOCOL_CASES)
def test_a_dry_run_detects_the_leaks_that_a_real_run_records(case):
    plan, dataset = case.build_plan_and_dataset()
    variant, partitions = plan.published_variant, plan.partitions
    run = execute_variant(variant, dataset)
    real_leaks = {leak.key: leak for leak in extract_leaks(run, variant, partitions)}
    dry_run_leaks = {leak.key: leak for leak in trace_leaks(variant, partitions, dataset)}
    steps = [node.step for node in walk_nodes(variant.nodes)]
    keeps_best_split = any(isinstance(step, Split) and step.keep == "best" for step in steps)
    if keeps_best_split or any(isinstance(step, Search | Cascade) for step in steps):
        # A dry run covers every choice, and a real run only those that it made.
        # Which duplicated patients are on both sides depends on the split that is chosen.
        missed_routes = {real_leaks[key].route for key in real_leaks.keys() - dry_run_leaks.keys()}
        assert missed_routes <= ({"patient"} if keeps_best_split else set())
    elif any(isinstance(step, Stack) for step in steps):
        # A dry run executes one inner fold, so it may list other patients.
        assert real_leaks.keys() == dry_run_leaks.keys()
    else:
        assert real_leaks == dry_run_leaks


def collect_outputs(plan, dataset, cache):
    """Return the published protocol's predictions, reports, features and lineage."""
    run = execute_variant(plan.published_variant, dataset, cache)
    folds = [fold for name in plan.partitions for fold in run.get_scored_folds(name)]
    state = run.states[0]
    return (
        [fold.prediction.values.tolist() for fold in folds],
        {step_id: repr(build_report().values) for step_id, build_report in state.reports.items()},
        list(state.train.matrix.features),
        [(access.step_id, access.route, access.split_paths) for access in state.lineage],
    )


@settings(max_examples=30)
@given(PROTOCOL_CASES)
@example(ProtocolCase([{"stack": {"members": {"a": ["knn"], "b": ["linear"]}}}, KEEP_A, "linear"]))
@example(ProtocolCase([{"stack": {"members": {"b": ["knn"], "a": ["linear"]}}}, KEEP_A, "linear"]))
@example(
    ProtocolCase([SPLIT, {"tune": {"steps": ["knn"], "fit_on": "all"}}, OUT_OF_FOLD_CALIBRATION])
)
def test_results_do_not_depend_on_what_is_cached(case):
    plan, dataset = case.build_plan_and_dataset()
    for variant_dataset in (dataset, dataset.permute_target(0)):
        expected = collect_outputs(plan, variant_dataset, ResultCache())
        assert collect_outputs(plan, variant_dataset, WARM_CACHE) == expected


def test_the_key_of_a_search_covers_the_names_of_created_columns():
    def report_search(first_id, second_id, cache):
        steps = [
            {"median_split": {"id": first_id, "feature": "f0"}},
            {"median_split": {"id": second_id, "feature": "f7"}},
            {"tune": {"metric": "brier", "steps": [{"covariates": {"add": ["x"]}}, "linear"]}},
        ]
        plan, dataset = ProtocolCase(steps).build_plan_and_dataset()
        variant = replace(plan.published_variant, nodes=plan.analysis.steps)
        return execute_variant(variant, dataset, cache).states[0].reports["tune"]().values

    cache = ResultCache()
    original = report_search("x", "y", cache)
    assert original != report_search("y", "x", cache) == report_search("y", "x", ResultCache())


def test_the_lineage_of_a_search_does_not_depend_on_whether_it_is_cached():
    options = [["linear"], [{"covariates": {"add": ["x"]}}, {"knn": {"k": 1}}]]
    annotator = {"median_split": {"id": "x", "feature": "f7"}}
    case = ProtocolCase([annotator, SPLIT, {"best_of": {"options": options}}])
    (plan, dataset), cache = case.build_plan_and_dataset(), ResultCache()
    assert collect_outputs(plan, dataset, cache) == collect_outputs(plan, dataset, cache)
