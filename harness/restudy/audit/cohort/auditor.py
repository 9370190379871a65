"""Runs the cohort checks, and converts their results to the leaks of a cohort or an analysis."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import cast

import numpy as np

from restudy.audit.cohort.confounding import find_confounders
from restudy.audit.cohort.duplicates import find_duplicates, get_metadata, group_linked_samples
from restudy.audit.cohort.illegitimate_inputs import (
    IllegitimateInputs,
    can_exclude_column,
    find_column_readers,
)
from restudy.audit.cohort.target_leakage import (
    detect_feature_derived_outcome,
    detect_target_leakage,
)
from restudy.audit.leaks import DataRoute, Leak
from restudy.cache.keys import compute_key
from restudy.core.reference import select_scoring_nodes
from restudy.data.cohorts.cohort import Cohort, SampleMetadata
from restudy.data.tables.sample_columns import resolve_column_name, to_text_array
from restudy.engine.dataset.analysis_dataset import SampleName
from restudy.engine.dataset.study_data import compute_cohort_key
from restudy.engine.result_cache import ResultCache
from restudy.errors import StepError
from restudy.spec.schema.cohort_spec import CohortSpec
from restudy.spec.study import Analysis
from restudy.steps.base import Context, Samples, Selector
from restudy.steps.protocol import Node, Protocol

_DERIVED_TARGET_MESSAGE = (
    "The outcome was itself computed from these measurements, so a score shows agreement with "
    "that rule, and not with anything observed in the patients."
)
_DERIVED_TARGET_REASON = "The data contain no other outcome to repair it with."
_EXTERNAL_CONFOUNDING_REASON = "The confounding is in the scored cohort itself."


@dataclass
class CohortAuditor:
    """Detects the leaks that are in a study's data, whatever the protocol does."""

    specs: Mapping[str, CohortSpec]
    loaded: Mapping[str, Cohort | SampleMetadata]
    """By name. A cohort that is absent is checked only for what its spec declares."""
    cache: ResultCache = field(default_factory=ResultCache)
    duplicate_groups: list[list[SampleName]] = field(default_factory=list)
    """The sorted samples of each patient that `detect_duplicates` found in a pair of cohorts."""
    duplicate_leaks: dict[tuple[str, str], Leak] = field(default_factory=dict)
    """The same samples as one leak per pair of cohort names."""
    _cohort_leaks: dict[str, list[Leak]] = field(default_factory=dict)

    def detect_duplicates(self, cohort_names: Sequence[str]) -> None:
        """Record the duplicates within and between these cohorts, except simulated ones."""
        cohorts = [
            self.loaded[name]
            for name in cohort_names
            if name in self.loaded and not self.specs[name].simulate
        ]
        if not cohorts:
            return
        pairs_by_cohorts = defaultdict(list)
        for first, first_id, second, second_id, evidence in self._find_duplicate_rows(cohorts):
            pairs_by_cohorts[first, second].append((first_id, second_id, evidence))
        for (first, second), pairs in pairs_by_cohorts.items():
            if (first, second) not in self.duplicate_leaks:
                self.duplicate_leaks[first, second] = _build_duplicate_leak(first, second, pairs)
                self.duplicate_groups += group_linked_samples(
                    ((first, first_id), (second, second_id)) for first_id, second_id, _ in pairs
                )

    def get_cohort_leaks(self, cohort_name: str) -> list[Leak]:
        """Return a cohort's confounding and target leakage, with no `partitions` set."""
        if cohort_name not in self._cohort_leaks:
            self._cohort_leaks[cohort_name] = list(self._detect_cohort_leaks(cohort_name))
        return self._cohort_leaks[cohort_name]

    def get_analysis_leaks(self, analysis: Analysis, partitions: Sequence[str]) -> list[Leak]:
        """Return the leaks in the data that affect the scores of `analysis` on `partitions`.

        Duplicates are not included: the lineage shows whether a split separates them.
        """
        nodes = select_scoring_nodes(analysis.steps)
        cohort_leaks = self._select_applicable_leaks(analysis, nodes)
        patient_ids = self._list_patient_samples(analysis.cohort)
        readers = find_column_readers(nodes)
        column_messages = self._describe_column_leaks(analysis.cohort, readers)
        column_leaks = [
            _build_column_leak(column, message, readers[column])
            for column, message in column_messages.items()
        ]
        training_leaks = [
            replace(leak, partitions=tuple(partitions), patients=leak.patients or patient_ids)
            for leak in (*cohort_leaks, *column_leaks)
        ]
        other_readers = {name: readers[name] for name in readers if name not in column_messages}
        training_leaks += self._detect_external_column_leaks(analysis.external, other_readers)
        external_leaks = [
            replace(leak, partitions=(name,)).mark_unrepairable(_EXTERNAL_CONFOUNDING_REASON)
            for name in analysis.external
            for leak in self.get_cohort_leaks(name)
            if leak.kind == "confounding"
        ]
        return training_leaks + external_leaks

    def _get_cohort(self, cohort_name: str) -> Cohort | None:
        """Return the cohort if its values were loaded."""
        loaded = self.loaded.get(cohort_name)
        return loaded if isinstance(loaded, Cohort) else None

    def _get_illegitimate_inputs(self, cohort_name: str) -> IllegitimateInputs:
        loaded = self.loaded.get(cohort_name)
        return IllegitimateInputs(self.specs[cohort_name], get_metadata(loaded) if loaded else None)

    def _list_patient_samples(self, cohort_name: str) -> tuple[str, ...]:
        """Return the id of one sample per patient; none if the cohort is not loaded."""
        if cohort_name not in self.loaded:
            return ()
        metadata = get_metadata(self.loaded[cohort_name])
        first_rows = np.sort(np.unique(metadata.patients, return_index=True)[1])
        duplicate_ids = {
            sample_id
            for group in self.duplicate_groups
            if all(name == cohort_name for name, _ in group)
            for _, sample_id in group[1:]
        }
        return tuple(name for name in metadata.ids[first_rows] if name not in duplicate_ids)

    def _find_duplicate_rows(self, cohorts: Sequence[Cohort | SampleMetadata]) -> list[list[str]]:
        """Return each `DuplicatePair` as a list that can be cached: two names and the evidence."""

        def compute_rows() -> list[list[str]]:
            return [[*pair.first, *pair.second, pair.evidence] for pair in find_duplicates(cohorts)]

        keys = [compute_cohort_key(cohort) for cohort in cohorts if isinstance(cohort, Cohort)]
        if len(keys) < len(cohorts):
            return compute_rows()
        return self.cache.get_or_compute(compute_key("duplicates", keys), compute_rows)

    def _find_target_leakage(self, cohort: Cohort, columns: Sequence[str]) -> dict[str, str]:
        """Return the message of each `TargetLeakage` by name, from the cache if possible."""

        def compute_rows() -> list[list[str]]:
            leakages = detect_target_leakage(cohort, columns)
            return [[leakage.feature, leakage.message] for leakage in leakages]

        key = compute_key("target leakage", compute_cohort_key(cohort), columns)
        return {row[0]: row[1] for row in self.cache.get_or_compute(key, compute_rows)}

    def _detect_cohort_leaks(self, cohort_name: str) -> Iterator[Leak]:
        spec, loaded = self.specs[cohort_name], self.loaded.get(cohort_name)
        if spec.outcome is None:
            return
        metadata, outcome_column = get_metadata(loaded) if loaded else None, spec.outcome.column
        message = _DERIVED_TARGET_MESSAGE if spec.outcome.computed_from_features else None
        if metadata and not message:
            message = detect_feature_derived_outcome(metadata, outcome_column)
        if message:
            leak = _build_target_leak(outcome_column, "derived_target", message)
            yield leak.mark_unrepairable(_DERIVED_TARGET_REASON)
        if metadata:
            confounders = find_confounders(metadata, spec.batches, outcome_column=outcome_column)
            for confounder in confounders:
                yield Leak(
                    "confounding",
                    confounder.column,
                    "confounder",
                    patients=tuple(confounder.patients),
                    message=confounder.message,
                )
        if cohort := self._get_cohort(cohort_name):
            declared = self._get_illegitimate_inputs(cohort_name).describe_features(cohort.features)
            detected = self._find_target_leakage(cohort, ())
            undeclared = {name: detected[name] for name in detected if name not in declared}
            for feature, message in (declared | undeclared).items():
                yield _build_target_leak(feature, "feature", message)

    def _select_applicable_leaks(self, analysis: Analysis, nodes: Protocol) -> list[Leak]:
        """Return the training cohort's leaks, without those that the protocol `nodes` avoids."""
        leaks, cohort = self.get_cohort_leaks(analysis.cohort), self._get_cohort(analysis.cohort)
        if cohort and any(leak.route == "feature" for leak in leaks):
            external_cohorts = filter(None, map(self._get_cohort, analysis.external))
            usable_features = _find_usable_features(nodes, cohort.features).intersection(
                *(external.features for external in external_cohorts)
            )
            leaks = [
                leak for leak in leaks if leak.route != "feature" or leak.step in usable_features
            ]
        if not cohort:
            leaks = [*leaks, *self._detect_feature_leaks_without_data(analysis.cohort, nodes)]
        matched_columns = {
            column for node in nodes if node.tags.matches_columns for column in node.step.columns()
        }
        return [
            leak for leak in leaks if leak.route != "confounder" or leak.step not in matched_columns
        ]

    def _detect_feature_leaks_without_data(self, cohort_name: str, nodes: Protocol) -> list[Leak]:
        """Return the leaks of the features that the spec's `groups` create from characteristics."""
        inputs = self._get_illegitimate_inputs(cohort_name)
        features = list(inputs.list_column_features())
        usable_features = _find_usable_features(nodes, features, is_complete=False)
        messages = inputs.describe_features(filter(usable_features.__contains__, features))
        return [_build_target_leak(name, "feature", message) for name, message in messages.items()]

    def _describe_column_leaks(
        self, cohort_name: str, readers: Mapping[str, Sequence[Node]]
    ) -> dict[str, str]:
        """Return the message for each column of `readers` that reveals this cohort's target."""
        inputs = self._get_illegitimate_inputs(cohort_name)
        messages = {name: text for name in readers if (text := inputs.describe_column(name))}
        if not (cohort := self._get_cohort(cohort_name)):
            return messages
        columns = cohort.metadata.columns
        leaks = self.get_cohort_leaks(cohort_name)
        confounders = {leak.step for leak in leaks if leak.route == "confounder"}
        # A confounded batch has its own finding, and a recorded prediction may well be accurate.
        undeclared = {
            name: resolve_column_name(name, columns, "predictors")
            for name, nodes in readers.items()
            if name in columns and name not in messages
            if not all(node.tags.predicts for node in nodes)
            if name not in confounders or any(node.tags.columns_are_features for node in nodes)
        }
        if undeclared:
            detected = self._find_target_leakage(cohort, sorted(set(undeclared.values())))
            messages |= {name: detected[key] for name, key in undeclared.items() if key in detected}
        return messages

    def _detect_external_column_leaks(
        self, cohort_names: Sequence[str], readers: Mapping[str, Sequence[Node]]
    ) -> Iterator[Leak]:
        """Yield a leak for each column of `readers` that is illegitimate in an external cohort."""
        inputs = {name: self._get_illegitimate_inputs(name) for name in cohort_names}
        for column, nodes in readers.items():
            messages = {name: inputs[name].describe_column(column) for name in cohort_names}
            if affected := tuple(name for name in cohort_names if messages[name]):
                leak = _build_column_leak(column, messages[affected[0]], nodes)
                patients = tuple(chain(*map(self._list_patient_samples, affected)))
                yield replace(leak, partitions=affected, patients=patients)


def _build_target_leak(name: str, route: DataRoute, message: str) -> Leak:
    return Leak("illegitimate_feature", name, route, message=message)


def _build_column_leak(column: str, message: str, readers: Sequence[Node]) -> Leak:
    """`readers` are the nodes that read `column` for each scored sample."""
    step_ids = ", ".join(f"'{node.id}'" for node in readers)
    message = f"{message} It is read for each scored sample by {step_ids}."
    leak = _build_target_leak(column, "column", message)
    for node in readers:
        if not can_exclude_column(node, column):
            leak = leak.mark_unrepairable(f"The step '{node.id}' has no variant without it.")
    return leak


def _build_duplicate_leak(first: str, second: str, pairs: Sequence[tuple[str, str, str]]) -> Leak:
    """Each of `pairs` is a sample id of the cohort `first`, one of `second`, and the evidence."""
    id_match_count = sum(evidence == "id" for _, _, evidence in pairs)
    location = f"within '{first}'" if first == second else f"between '{first}' and '{second}'"
    noun, verb = ("pair", "is") if len(pairs) == 1 else ("pairs", "are")
    message = (
        f"{len(pairs)} {noun} of samples {location} {verb} from one patient: {id_match_count} by "
        f"id, and {len(pairs) - id_match_count} by their values alone."
    )
    # Within a cohort, a patient's first sample stands for the patient.
    later_ids = {second_id for _, second_id, _ in pairs} if first == second else set()
    first_ids = dict.fromkeys(first_id for first_id, _, _ in pairs if first_id not in later_ids)
    return Leak(
        "duplicates",
        first,
        "patient",
        partitions=tuple(dict.fromkeys((first, second))),
        patients=tuple(first_ids),
        message=message,
    )


def _find_usable_features(
    nodes: Protocol, feature_names: Iterable[str], is_complete: bool = True
) -> set[str]:
    """Return those of `feature_names` that no step excludes by name.

    Unless they are the complete list of a cohort, a step that names any other leaves none.
    """
    features = to_text_array(feature_names)
    for node in nodes:
        if node.tags.selects_by_name:
            no_rows = Samples(np.empty((0, len(features))), features)
            try:
                selection = cast(Selector, node.step).fit(no_rows, Context())
            except StepError:
                # In a complete list, it names features that an earlier step creates.
                return set(features) if is_complete else set()
            features = features[selection.ranking[: selection.count]]
    return set(features)
