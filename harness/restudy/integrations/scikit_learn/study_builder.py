"""Builds a study, with its cohorts loaded, from a pipeline and its data."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from restudy.core.cell_values import normalize_text, to_comparison_key
from restudy.data.cohorts.cohort import SampleMetadata
from restudy.errors import SpecError, suggest_name
from restudy.integrations.scikit_learn.cohort_tables import CohortTables, concatenate_frames
from restudy.integrations.scikit_learn.estimator_calls import PatientColumn
from restudy.integrations.scikit_learn.frame_schema import FrameSchema
from restudy.integrations.scikit_learn.introspection import ProbeInput, adapt_estimators
from restudy.results import Paper
from restudy.runner.inputs import StudyInputs
from restudy.spec.parsing.model_validation import validate_model
from restudy.spec.parsing.protocol_validation import validate_protocol
from restudy.spec.schema.cohort_spec import CohortSpec
from restudy.spec.study import Analysis, Study
from restudy.steps.composite.splitters import Split
from restudy.steps.protocol import ALL, CV, TEST, TRAIN, Node

COHORT_NAME, EXTERNAL_COHORT_NAME, ANALYSIS_NAME = "data", "validation", "main"
RESERVED_STEP_IDS = (TRAIN, TEST, CV, ALL, Split.name, EXTERNAL_COHORT_NAME)
UNSEEN_STEPS_CAVEAT = (
    "The audit cannot see a selection made before X was passed. If the columns of X were chosen "
    "or processed using these samples, no score here is leak-free: put those steps in the pipeline."
)


def build_pipeline_inputs(
    pipeline: Any,
    table: Any,
    outcome: Any,
    *,
    before_split: Sequence[str],
    split: Mapping[str, Any],
    positive: object,
    samples: pd.DataFrame | None = None,
    patient_column: str | None = None,
    external: Any = None,
    study_id: str,
) -> StudyInputs:
    """Return a study of one analysis. `restudy.audit_pipeline` has the arguments."""
    named_estimators = [
        (name, estimator)
        for name, estimator in getattr(pipeline, "steps", [("classifier", pipeline)])
        if estimator is not None and not isinstance(estimator, str)  # Not "passthrough".
    ]
    split_index = _get_split_index([name for name, _ in named_estimators], before_split)
    split_node = Node(Split.name, validate_model(Split, dict(split), "split"))

    training = CohortTables.from_arguments(table, outcome, samples, patient_column)
    tables = {COHORT_NAME: training}
    if external is not None:
        tables[EXTERNAL_COHORT_NAME] = training.align_external(external)
    all_rows = concatenate_frames([each.frame for each in tables.values()])
    schema = FrameSchema.from_frame(all_rows, isinstance(table, pd.DataFrame))
    cohorts = {name: each.build_cohort(name, schema, positive) for name, each in tables.items()}
    metadata = {name: cohort.metadata for name, cohort in cohorts.items()}

    nodes = _build_estimator_nodes(named_estimators, schema, tables, metadata)
    nodes.insert(split_index, split_node)
    analysis = Analysis(
        ANALYSIS_NAME,
        COHORT_NAME,
        tuple(nodes),
        external=tuple(tables)[1:],
        target_kind=metadata[COHORT_NAME].target.kind,
    )
    validate_protocol(analysis, {})
    study = Study(
        study_id,
        Paper(title=f"Audit of {study_id}"),
        cohorts=dict.fromkeys(tables, _build_cohort_spec(training.outcome)),
        analyses={ANALYSIS_NAME: analysis},
    )
    return StudyInputs(study, metadata, cohorts)


def build_shapley_notes(analysis: Analysis) -> list[str]:
    """Return a note for each sampler before the split whose input an earlier fitted step changes.

    Repairing that step alone moves it after the split, and therefore after the sampler.
    """
    nodes = list(takewhile(lambda node: node.tags.role != "split", analysis.steps))
    return [
        f"Where a step before '{node.id}' is repaired and the sampler is not, the sampler runs "
        "first, on other values. The Shapley values include that change; the total optimism "
        "does not."
        for index, node in enumerate(nodes)
        if node.tags.role == "resample"
        and any(n.tags.learns and n.tags.role != "resample" for n in nodes[:index])
    ]


def _get_split_index(step_names: list[str], before_split: Sequence[str]) -> int:
    """Return the number of steps before the split, which must be the first of `step_names`."""
    if not step_names:
        raise SpecError("The pipeline has no steps.")
    for name in before_split:
        if name not in step_names:
            raise SpecError(
                f"before_split names '{name}', which is not a top-level step of the pipeline. "
                f"{suggest_name(name, step_names)}"
            )
    if step_names[-1] in before_split:
        raise SpecError(
            f"before_split names the classifier '{step_names[-1]}', which would leave nothing "
            "held out. For a search on all samples, write a spec with `tune: {scored_on: all}`."
        )
    split_index = len(set(before_split))
    if omitted := [name for name in step_names[:split_index] if name not in before_split]:
        raise SpecError(
            f"before_split must name the first steps of the pipeline, and omits "
            f"'{omitted[0]}'. Add it, or put the steps in the order that they ran."
        )
    return split_index


def _build_estimator_nodes(
    named_estimators: Sequence[tuple[str, Any]],
    schema: FrameSchema,
    tables: Mapping[str, CohortTables],
    metadata: Mapping[str, SampleMetadata],
) -> list[Node]:
    """Adapt the estimators, probing them on the rows of every cohort that they will receive."""
    frame = concatenate_frames([tables[name].get_cohort_rows(metadata[name]) for name in tables])
    table = frame if schema.is_frame else frame.to_numpy()
    training, target = tables[COHORT_NAME], metadata[COHORT_NAME].target
    strata = np.concatenate(
        [each.target.align_to(target, name, COHORT_NAME).strata for name, each in metadata.items()]
    )
    labels_by_class = _map_classes_to_labels(target.stratum_names, training.outcome)
    labels = pd.Index(list(labels_by_class.values())).to_numpy()[strata]
    patient_column = _bind_patient_column(training.patient_column, metadata[COHORT_NAME])
    patients = np.concatenate([each.patients for each in metadata.values()])
    probe = ProbeInput(table, list(schema.column_labels), labels, patients)
    steps = adapt_estimators(named_estimators, probe, labels_by_class, schema, patient_column)
    return [
        Node(_derive_step_id(name), step)
        for (name, _), step in zip(named_estimators, steps, strict=True)
    ]


def _bind_patient_column(name: str | None, metadata: SampleMetadata) -> PatientColumn | None:
    if name is None:
        return None
    return PatientColumn(name, dict(zip(metadata.columns[name], metadata.patients, strict=True)))


def _map_classes_to_labels(classes: Sequence[str], outcome: pd.Series[Any]) -> dict[str, Any]:
    """Return the user's labels, which `class_weight` may name; indices if classes were merged."""
    labels = {to_comparison_key(str(label)): label for label in outcome.dropna().unique()}
    if all(to_comparison_key(name) in labels for name in classes):
        return {name: labels[to_comparison_key(name)] for name in classes}
    return {name: index for index, name in enumerate(classes)}


def _build_cohort_spec(outcome: pd.Series[Any]) -> CohortSpec:
    """Return a spec that only names the outcome for the audit. Its files are never read."""
    column = "outcome" if outcome.name is None else normalize_text(str(outcome.name))
    return CohortSpec.model_validate(
        {"table": {"samples": "y", "features": "X"}, "outcome": {"column": column}}
    )


def _derive_step_id(name: str) -> str:
    return f"{name}_step" if name in RESERVED_STEP_IDS else re.sub(r"[^\w+-]", "_", name)
