"""The samples of one analysis: its cohort, then its external cohorts, indexed together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from restudy.core.cell_values import unify_spellings
from restudy.core.seeds import derive_rng
from restudy.core.target import Target, draw_patient_permutation
from restudy.data.cohorts.cohort import Cohort, SampleMetadata
from restudy.engine.dataset.feature_alignment import align_features, find_missing_features
from restudy.engine.state.matrix import LazyMatrix
from restudy.engine.state.partition import Partition
from restudy.errors import SpecError, suggest_name
from restudy.stats.arrays import Bools, Ints, Texts

type SampleName = tuple[str, str]
"""A cohort's name and a sample's id."""
type PatientLinks = Sequence[Sequence[SampleName]]
"""Groups of samples that are one patient."""


@dataclass(frozen=True, eq=False)
class AnalysisDataset:
    """Every sample that an analysis reads. A sample's index runs over all of its cohorts."""

    key: str
    cohort_metadata: tuple[SampleMetadata, ...]
    """The training cohort's first."""
    matrices: tuple[LazyMatrix, ...]
    """One per cohort, with the features of the training cohort."""
    target: Target
    declared_patients: Ints
    """Each sample's patient by the ids in the spec, which is all that the paper could know."""
    patients: Ints
    """The same, with the duplicates that the audit detected."""
    outcome_indices: Ints | None = field(default=None, kw_only=True)
    """After `reassign_outcomes`, the sample whose outcome columns each sample has."""
    missing_features: Mapping[str, frozenset[str]] = field(default_factory=dict, kw_only=True)
    """By external cohort, the features that it lacks, whose values in `matrices` are filled."""
    censored_cohorts: tuple[Cohort | None, ...] = field(default=(), kw_only=True)
    """Each cohort's `Cohort.censored`. Their samples have no index, and reach no fit."""
    _column_cache: dict[str, Texts] = field(default_factory=dict, init=False)
    _outcome_column_cache: dict[str, bool] = field(default_factory=dict, init=False)

    @classmethod
    def from_cohorts(
        cls,
        key: str,
        cohorts: Sequence[Cohort],
        declared_links: PatientLinks,
        detected_links: PatientLinks,
    ) -> AnalysisDataset:
        """Join the training cohort, which is the first, with its external cohorts."""
        training, *external = metadata = tuple(cohort.metadata for cohort in cohorts)
        names = [(each.name, sample_id) for each in metadata for sample_id in each.ids]
        patient_ids = np.concatenate([each.patients for each in metadata])
        by_id = np.unique(patient_ids, return_inverse=True)[1]
        declared_patients = _merge_patients(by_id, names, declared_links)
        matrices = align_features(cohorts)
        target = training.target.concatenate(
            [each.target.align_to(training.target, each.name, training.name) for each in external]
        )
        patients = _merge_patients(declared_patients, names, detected_links)
        dataset = cls(key, metadata, matrices, target, declared_patients, patients)
        return replace(
            dataset,
            missing_features=find_missing_features(cohorts),
            censored_cohorts=tuple(cohort.censored for cohort in cohorts),
        )

    @property
    def cohort_names(self) -> tuple[str, ...]:
        """The training cohort's name, followed by `external_names`."""
        return tuple(metadata.name for metadata in self.cohort_metadata)

    @property
    def external_names(self) -> tuple[str, ...]:
        """The names of the external cohorts."""
        return self.cohort_names[1:]

    @cached_property
    def cohort_indices(self) -> Ints:
        """Each sample's cohort; 0 is the training cohort."""
        sizes = [len(metadata.ids) for metadata in self.cohort_metadata]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def sample_ids(self) -> Texts:
        """Each sample's id in its cohort."""
        return np.concatenate([metadata.ids for metadata in self.cohort_metadata])

    def get_cohort_partition(self, cohort_name: str) -> Partition:
        """Return every sample of one cohort, with its values as loaded."""
        cohort_index = self.cohort_names.index(cohort_name)
        sample_indices = np.flatnonzero(self.cohort_indices == cohort_index)
        matrix = self.matrices[cohort_index]
        counts = matrix if matrix.scale == "counts" else None
        split_paths = frozenset({(cohort_name,)})
        return Partition(sample_indices, np.zeros_like(sample_indices), split_paths, matrix, counts)

    def is_outcome_column(self, name: str) -> bool:
        """Return whether the characteristic `name` holds the outcome in any of the cohorts."""
        if name not in self._outcome_column_cache:
            is_outcome = any(each.is_outcome_column(name) for each in self.cohort_metadata)
            self._outcome_column_cache[name] = is_outcome
        return self._outcome_column_cache[name]

    def get_outcome_indices(self, sample_indices: Ints) -> Ints:
        """Return, for each of these samples, the sample whose recorded outcome it has."""
        indices = self.outcome_indices
        return sample_indices if indices is None else indices[sample_indices]

    def get_column(self, name: str, sample_indices: Ints, follows_outcome: bool = False) -> Texts:
        """Return a characteristic of these samples. Raise SpecError if their cohort lacks it.

        An outcome column is reassigned with the target, and so is any if `follows_outcome`.
        """
        for metadata in self._get_metadata_of(sample_indices):
            if name not in metadata.columns:
                hint = suggest_name(name, metadata.columns)
                raise SpecError(f"the cohort '{metadata.name}' has no column '{name}'. {hint}")
        if name not in self._column_cache:
            columns = [
                each.columns.get(name, np.full(len(each.ids), "", dtype=object))
                for each in self.cohort_metadata
            ]
            self._column_cache[name] = unify_spellings(columns)
        if follows_outcome or self.is_outcome_column(name):
            sample_indices = self.get_outcome_indices(sample_indices)
        return self._column_cache[name][sample_indices]

    def get_subgroup_mask(self, name: str, sample_indices: Ints) -> Bools:
        """Return which of these samples are in a subgroup. Raise SpecError if it is undefined."""
        for metadata in self._get_metadata_of(sample_indices):
            if name not in metadata.subgroups:
                hint = suggest_name(name, metadata.subgroups)
                raise SpecError(f"the cohort '{metadata.name}' has no subgroup '{name}'. {hint}")
        masks = [
            metadata.subgroups.get(name, np.zeros(len(metadata.ids), dtype=bool))
            for metadata in self.cohort_metadata
        ]
        return np.concatenate(masks)[sample_indices]

    def reassign_outcomes(self, source_indices: Ints) -> AnalysisDataset:
        """Give sample i the target and the outcome columns of sample `source_indices[i]`.

        `source_indices` has shape (samples,), and may repeat an index. `key` does not change: the
        key of a fit covers the target and the columns that it reads.
        """
        return replace(
            self,
            target=self.target.take(source_indices),
            outcome_indices=self.get_outcome_indices(source_indices),
        )

    def permute_target(self, seed: int) -> AnalysisDataset:
        """Return the dataset with the outcomes permuted among the patients of each cohort."""
        rng = derive_rng(seed, "shuffled labels")
        source_indices = draw_patient_permutation(self.patients, self.cohort_indices, rng)
        return self.reassign_outcomes(source_indices)

    def _get_metadata_of(self, sample_indices: Ints) -> list[SampleMetadata]:
        cohort_indices = np.unique(self.cohort_indices[sample_indices])
        return [self.cohort_metadata[index] for index in cohort_indices]


def _merge_patients(patients: Ints, names: Sequence[SampleName], links: PatientLinks) -> Ints:
    sample_indices = {name: index for index, name in enumerate(names)}
    merged = patients.astype(np.int64)
    for group in links:
        if members := [sample_indices[name] for name in group if name in sample_indices]:
            merged[np.isin(merged, merged[members])] = merged[members].min()
    return merged
