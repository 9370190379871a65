"""Fits a pipeline once on the full table, to choose the adapter of each estimator.

Only the adapters, and the schemas of the tables between them, are retained.
"""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object

from restudy.errors import SpecError, StepError
from restudy.integrations.scikit_learn import adapters
from restudy.integrations.scikit_learn.adapters import EstimatorAdapter
from restudy.integrations.scikit_learn.estimator_calls import (
    EstimatorBinding,
    PatientColumn,
    build_output_frame,
    clone_with_seed,
    fit_transform,
    isolate_estimator_call,
)
from restudy.integrations.scikit_learn.frame_schema import (
    FrameSchema,
    convert_to_frame,
    get_column_names,
)
from restudy.report.formatting import truncate_text
from restudy.stats.arrays import Ints, Texts

MAX_REPR_LENGTH = 200


@dataclass(frozen=True, eq=False)
class ProbeInput:
    """What an estimator receives when the pipeline is fitted on the full table."""

    table: Any
    features: list[str]
    """The names of the columns of `table`."""
    labels: Any
    patients: Texts


def adapt_estimators(
    named_estimators: Sequence[tuple[str, Any]],
    probe: ProbeInput,
    labels_by_class: Mapping[str, Any],
    schema: FrameSchema,
    patient_column: PatientColumn | None,
) -> Iterator[EstimatorAdapter]:
    """Yield a step per estimator. `probe` is the first one's input, and `schema` describes it.

    Raise SpecError for an estimator that fails on the table, or whose fit the audit cannot see.
    """
    has_user_columns = True  # Until a step has replaced or selected the columns.
    for index, (name, estimator) in enumerate(named_estimators):
        binding = EstimatorBinding(estimator, labels_by_class, schema, schema)
        adapter_type: type[EstimatorAdapter]
        try:
            _validate_refittable(estimator)
            if _needs_groups(estimator):
                if patient_column is None:
                    raise StepError(
                        "its `cv` needs groups. Pass `samples`, and name the column of patient "
                        "ids in `patient`."
                    )
                binding = replace(binding, patient_column=patient_column)
            with isolate_estimator_call(0):
                if index == len(named_estimators) - 1:
                    _validate_classifier(estimator)
                    adapter_type = adapters.ClassifierAdapter
                    binding = replace(binding, requires_all_columns=has_user_columns)
                elif hasattr(estimator, "fit_resample"):
                    adapter_type = adapters.SamplerAdapter
                    probe = _resample_probe(estimator, probe)
                else:
                    adapter_type, binding, probe = _probe_transformer(
                        binding, probe, has_user_columns
                    )
                    schema = binding.output_schema
                    has_user_columns &= not (binding.learns or binding.example_row)
        except StepError as error:
            raise SpecError(f"The step '{name}' cannot be audited: {error}") from error
        description = truncate_text(repr(estimator), MAX_REPR_LENGTH)
        yield adapter_type(estimator=description, binding=binding)


def _resample_probe(sampler: Any, probe: ProbeInput) -> ProbeInput:
    table, labels = clone_with_seed(sampler, 0).fit_resample(probe.table, probe.labels)
    # The probe's fits are discarded, so the new rows need not have their own patients.
    patients = np.resize(probe.patients, len(labels))
    return replace(probe, table=table, labels=labels, patients=patients)


def _probe_transformer(
    binding: EstimatorBinding, probe: ProbeInput, has_user_columns: bool
) -> tuple[type[EstimatorAdapter], EstimatorBinding, ProbeInput]:
    """Return the transformer's adapter type, its completed binding, and the next step's input."""
    estimator, table, features = binding.estimator, probe.table, probe.features
    groups = probe.patients if binding.patient_column else None
    with isolate_estimator_call(0):
        fitted = clone_with_seed(estimator, 0)
        output = fit_transform(fitted, table.copy(), probe.labels, groups)
    is_frame = isinstance(output, pd.DataFrame)
    uses_labels = _depends_on_labels(estimator, table, output)
    learns = uses_labels or not _is_row_wise(estimator, table, output)
    binding = replace(binding, uses_labels=uses_labels, learns=learns)
    if learns and hasattr(fitted, "get_support"):
        # Another fold may select other columns, so the schema covers all of the input's.
        binding = replace(binding, output_schema=replace(binding.input_schema, is_frame=is_frame))
        probe = replace(probe, table=output, features=[*compress(features, fitted.get_support())])
        if uses_labels:
            return adapters.SelectorAdapter, binding, probe
        return adapters.UnsupervisedSelectorAdapter, binding, probe

    frame = build_output_frame(fitted, output, features)
    keeps_columns = (
        get_column_names(frame) == features if is_frame else frame.shape[1] == len(features)
    )
    is_column_agnostic = keeps_columns and not learns and _has_stateless_tag(estimator)
    if is_column_agnostic:
        frame = convert_to_frame(output, features)
    elif not learns:
        first_row = convert_to_frame(_take_rows(table, np.array([0])), features)
        values = binding.input_schema.encode_frame(first_row)[0]
        binding = replace(binding, example_row=dict(zip(features, values, strict=True)))
    binding = replace(
        binding,
        output_schema=FrameSchema.from_frame(frame, is_frame),
        requires_all_columns=has_user_columns and not is_column_agnostic,
        is_transductive=learns and _is_transductive(fitted, table),
    )
    probe = replace(probe, table=output, features=get_column_names(frame))
    if uses_labels and any(hasattr(each, "get_support") for each in _list_estimators(estimator)):
        return adapters.SelectingTransformerAdapter, binding, probe
    return adapters.TransformerAdapter, binding, probe


def _depends_on_labels(estimator: Any, table: Any, output: Any) -> bool:
    """Return whether its tags require labels, or it fails or changes `output` without them."""
    tagged = [each for each in _list_estimators(estimator) if hasattr(each, "__sklearn_tags__")]
    if any(get_tags(each).target_tags.required for each in tagged):
        return True
    try:
        with isolate_estimator_call(0):
            unlabelled_output = fit_transform(clone_with_seed(estimator, 0), table.copy(), None)
            return not _are_tables_close(unlabelled_output, output)
    except StepError:
        return True


def _has_stateless_tag(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and not get_tags(estimator).requires_fit


def _is_row_wise(estimator: Any, table: Any, output: Any) -> bool:
    """Return whether each row alone, and each half of `table`, reproduces its part of `output`.

    Tags do not tell: PolynomialFeatures requires a fit, and FunctionTransformer(zscore) does not.
    """
    row_count, expected = table.shape[0], convert_to_frame(output)
    subsets = [*np.array_split(np.arange(row_count), 2), *np.arange(row_count)[:, None]]

    def reproduces_output(row_indices: Ints) -> bool:
        with isolate_estimator_call(0):
            rows = _take_rows(table, row_indices)
            subset_output = fit_transform(clone_with_seed(estimator, 0), rows, None)
            return _are_tables_close(subset_output, expected.iloc[row_indices])

    try:
        return all(map(reproduces_output, subsets))
    except StepError:
        return False


def _is_transductive(fitted: Any, table: Any) -> bool:
    """Return whether replacing every other row of `table` changes the output of the remainder."""
    row_indices = np.arange(table.shape[0])

    def transform_rows(indices: Ints) -> pd.DataFrame:
        # The copy and the seed give a transform that adds noise the same draws on every call.
        with isolate_estimator_call(0):
            return convert_to_frame(deepcopy(fitted).transform(_take_rows(table, indices)))

    expected = transform_rows(row_indices)
    for parity in (0, 1):
        is_kept = row_indices % 2 == parity
        output = transform_rows(np.where(is_kept, row_indices, parity))
        if not _are_tables_close(output[is_kept], expected[is_kept]):
            return True
    return False


def _take_rows(table: Any, row_indices: Ints) -> Any:
    """Return a copy of these rows, indexed from 0 like the tables that the engine passes."""
    if isinstance(table, pd.DataFrame):
        return table.iloc[row_indices].reset_index(drop=True)
    return (table.tocsr() if sparse.issparse(table) else table)[row_indices]


def _are_tables_close(first_table: Any, second_table: Any) -> bool:
    """Return whether they are equal, up to the rounding error of a matrix product."""
    first, second = convert_to_frame(first_table), convert_to_frame(second_table)
    if first.shape != second.shape:
        return False
    try:
        first_values, second_values = first.to_numpy(float), second.to_numpy(float)
    except TypeError, ValueError:
        return np.array_equal(first.to_numpy(str), second.to_numpy(str))
    epsilon = np.finfo(np.float32 if np.dtype("float32") in set(second.dtypes) else float).eps
    magnitude = np.abs(second_values[np.isfinite(second_values)]).max(initial=0)
    return np.allclose(
        first_values, second_values, rtol=1e-9, atol=100 * epsilon * magnitude, equal_nan=True
    )


def _needs_groups(estimator: Any) -> bool:
    """Return whether `estimator`, or one nested in it, has a `cv` that consumes `groups`."""
    splitters = (getattr(nested, "cv", None) for nested in _list_estimators(estimator))
    return any(get_routing_for_object(cv).consumes("split", ["groups"]) for cv in splitters)


def _list_estimators(estimator: Any) -> list[Any]:
    """Return `estimator` and every estimator instance nested in its parameters."""
    values = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return [estimator, *(v for v in values if hasattr(v, "fit") and not isinstance(v, type))]


def _validate_refittable(estimator: Any) -> None:
    """Raise StepError unless a clone of `estimator` can be fitted anew on any subset of rows."""
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise StepError("it cannot be cloned. Pass an instance of a sklearn.base.BaseEstimator.")
    for nested in _list_estimators(estimator):
        cv = getattr(nested, "cv", None)
        is_prefit = getattr(nested, "prefit", False) or (isinstance(cv, str) and cv == "prefit")
        if is_prefit or type(nested).__name__ == "FrozenEstimator":
            raise StepError(
                "it holds a model that was fitted elsewhere, on patients unknown to the audit. "
                "Pass the unfitted model."
            )
        if hasattr(cv, "__iter__") or type(cv).__name__ == "PredefinedSplit":
            raise StepError("its `cv` lists rows, which differ between splits. Give a splitter.")


def _validate_classifier(estimator: Any) -> None:
    if not (hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")):
        raise StepError(
            "the last step must be a classifier with predict_proba or decision_function."
        )
