"""The loaded data that all evaluations of a study share."""

from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace

from restudy.cache.keys import compute_key
from restudy.data.cohorts.cohort import Cohort
from restudy.data.cohorts.simulation import simulate_cohort
from restudy.data.genes.reference_files import ReferenceFile
from restudy.engine.dataset.analysis_dataset import AnalysisDataset, PatientLinks
from restudy.engine.result_cache import ResultCache
from restudy.errors import RestudyError
from restudy.spec.schema.cohort_spec import CohortSpec


def compute_cohort_key(cohort: Cohort) -> str:
    """Return a key for everything in `cohort` that a step or a cohort check can read."""
    metadata = cohort.metadata
    column_keys = []
    for name in sorted(metadata.columns):
        # An ambiguous characteristic fails only the step that reads it.
        with suppress(RestudyError):
            column_keys.append(compute_key(name, metadata.columns[name]))
    subgroup_keys = [compute_key(name, mask) for name, mask in sorted(metadata.subgroups.items())]
    return compute_key(
        cohort.key,
        cohort.scale,
        metadata.name,
        metadata.ids,
        metadata.patients,
        metadata.target.classes,
        metadata.target.values,
        metadata.target.source_columns,
        column_keys,
        subgroup_keys,
    )


def get_reference_checksums(
    references: Mapping[str, ReferenceFile], names: Iterable[str]
) -> dict[str, str]:
    """Return the checksum of each of `names` that is available, for a cache key."""
    return {name: references[name].record.sha256 for name in sorted(names) if name in references}


@dataclass(frozen=True, eq=False)
class StudyData:
    """A study's cohorts and reference files. It is sent to each worker."""

    cohorts: Mapping[str, Cohort]
    simulations: Mapping[str, CohortSpec] = field(default_factory=dict)
    """The cohorts that each seed draws anew."""
    references: Mapping[str, ReferenceFile] = field(default_factory=dict)
    declared_links: PatientLinks = ()
    """The samples that the spec declares to be one patient."""
    detected_links: PatientLinks = ()
    """The samples that the audit detected to be one patient."""
    _cohort_keys: dict[str, str] = field(default_factory=dict)

    def has_simulation(self, cohort_names: Iterable[str]) -> bool:
        """Return whether the data of any of these cohorts depend on the seed."""
        return any(name in self.simulations for name in cohort_names)

    def compute_dataset_key(self, cohort_names: tuple[str, ...]) -> str:
        """Return a key for these cohorts and the links between their samples."""
        for name in cohort_names:
            if name not in self._cohort_keys:
                self._cohort_keys[name] = compute_cohort_key(self.cohorts[name])
        relevant_links = [
            [group for group in links if sum(name in cohort_names for name, _ in group) > 1]
            for links in (self.declared_links, self.detected_links)
        ]
        return compute_key([self._cohort_keys[name] for name in cohort_names], relevant_links)

    def get_dataset(
        self, cohort_names: tuple[str, ...], seed: int = 0, cache: ResultCache | None = None
    ) -> AnalysisDataset:
        """Return the dataset of a training cohort and its external cohorts, for one seed."""
        simulated = [name for name in cohort_names if name in self.simulations]
        key = compute_key(self.compute_dataset_key(cohort_names), seed if simulated else None)

        def build_dataset() -> AnalysisDataset:
            cohorts = [
                simulate_cohort(name, self.simulations[name], seed)
                if name in simulated
                else self.cohorts[name]
                for name in cohort_names
            ]
            return AnalysisDataset.from_cohorts(
                key, cohorts, self.declared_links, self.detected_links
            )

        simulated_bytes = sum(self.cohorts[name].values.nbytes for name in simulated)
        return (cache or ResultCache()).memoize(key, build_dataset, simulated_bytes)

    def select_cohorts(self, cohort_names: Set[str]) -> StudyData:
        """Return the data with only these cohorts."""
        cohorts = {name: cohort for name, cohort in self.cohorts.items() if name in cohort_names}
        return replace(self, cohorts=cohorts)
