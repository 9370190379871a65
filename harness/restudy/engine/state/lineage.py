"""Whose values and labels reached each step, and which of those patients are also scored."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from restudy.engine.state.partition import Partition, SplitPath
from restudy.results import LeakKind
from restudy.stats.arrays import Ints

type Route = Literal["fit", "apply", "history", "patient", "scoring"]
"""How rows reach a prediction: through a fit, a transductive apply, a choice made outside the run
(`chosen_on`), another sample of the same patient, or by scoring the training rows themselves."""
type Lineage = tuple[DataAccess, ...]


@dataclass(frozen=True, eq=False)
class DataAccess:
    """The rows that the engine passed to one step."""

    step_id: str
    kind: LeakKind
    """The finding if those rows include scored patients."""
    route: Route
    uses_labels: bool
    sample_indices: Ints
    split_paths: frozenset[SplitPath]

    def is_internal_to(self, partition: Partition) -> bool:
        """Return whether this run's splits drew all of the rows from `partition`."""
        return self.route != "history" and all(
            any(_is_descendant(path, ancestor) for ancestor in partition.split_paths)
            for path in self.split_paths
        )


@dataclass(frozen=True, eq=False)
class TrainTestOverlap:
    """Scored patients that a step upstream of their prediction accessed."""

    kind: LeakKind
    step_id: str
    route: Route
    uses_labels: bool
    sample_indices: Ints
    """The affected samples among the scored ones."""


def find_overlaps(
    scored: Partition, lineage: Iterable[DataAccess], patients: Ints, splitter_id: str
) -> Iterator[TrainTestOverlap]:
    """Yield an overlap for each access in `lineage` that includes a patient of `scored`.

    `patients` gives each sample's patient. An overlap that exists only because a patient has
    samples on both sides is attributed to `splitter_id`.
    """
    scored_patients = patients[scored.sample_indices]
    for access in lineage:
        affected = scored.sample_indices[np.isin(scored_patients, patients[access.sample_indices])]
        if not len(affected):
            continue
        shares_rows = any(
            _is_descendant(accessed_path, scored_path) or _is_descendant(scored_path, accessed_path)
            for accessed_path in access.split_paths
            for scored_path in scored.split_paths
        )
        if shares_rows or access.route == "history":
            yield TrainTestOverlap(
                access.kind, access.step_id, access.route, access.uses_labels, np.unique(affected)
            )
            continue
        # A copy of the scored sample is the resampler's leak, which has its own access.
        accessed = np.unique(access.sample_indices)
        samples_per_patient = np.bincount(patients[accessed], minlength=patients.max() + 1)
        has_other_sample = samples_per_patient[patients[affected]] > np.isin(affected, accessed)
        if has_other_sample.any():
            duplicated = np.unique(affected[has_other_sample])
            yield TrainTestOverlap(
                "duplicates", splitter_id, "patient", access.uses_labels, duplicated
            )


def _is_descendant(path: SplitPath, ancestor: SplitPath) -> bool:
    return path[: len(ancestor)] == ancestor
