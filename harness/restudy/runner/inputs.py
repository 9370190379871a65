"""Loads a study's cohorts and reference files, and records why any is unavailable."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from restudy.cache.directory import get_cache_directory
from restudy.core.reference import select_scoring_nodes
from restudy.core.target import Target
from restudy.data.cohorts.cohort import Cohort, SampleMetadata
from restudy.data.cohorts.feature_order import sort_features
from restudy.data.download.file_locator import FileLocator
from restudy.data.genes.gene_index import GeneIndex
from restudy.data.genes.reference_files import GENE_INFO_SPEC, ReferenceFile, locate_reference
from restudy.engine.dataset.analysis_dataset import PatientLinks, SampleName
from restudy.engine.dataset.study_data import StudyData
from restudy.errors import MissingDataError, MissingPackageError, SpecError, suggest_name
from restudy.results import CohortResult
from restudy.spec.schema.claims import Claim
from restudy.spec.study import Analysis, Study
from restudy.steps.base import GENE_INFO
from restudy.steps.protocol import Node, Protocol, walk_nodes

_ALLOW_MISSING_HINT = "With --allow-missing, the analyses that need it are skipped."


def list_reference_names(nodes: Iterable[Node]) -> list[str]:
    """Return the reference files that `nodes` or their nested steps read, in order."""
    return [name for node in walk_nodes(nodes) for name in node.step.references()]


def is_gene_list(claim: Claim) -> bool:
    """Return whether the published value is a list of gene names."""
    return claim.names == "genes" and not isinstance(claim.published, str)


@dataclass
class StudyInputs:
    """A study and its loaded inputs, each by name. The `load_*` methods fill the mappings."""

    study: Study
    sample_metadata: dict[str, SampleMetadata] = field(default_factory=dict)
    """Every sample that passes the cohort's rules, whether or not it has feature values."""
    cohorts: dict[str, Cohort] = field(default_factory=dict)
    """The cohorts whose feature values were required and available."""
    references: dict[str, ReferenceFile] = field(default_factory=dict)
    missing_cohorts: dict[str, str] = field(default_factory=dict)
    """Why each unavailable cohort could not be loaded."""
    missing_references: dict[str, str] = field(default_factory=dict)
    """Why each unavailable reference file could not be loaded."""

    def check_required_packages(self) -> None:
        """Raise MissingPackageError if an analysis or a variant requires an absent package."""
        for name, analysis in self._walk_analyses():
            if message := _describe_missing_package(analysis.steps):
                raise MissingPackageError(
                    f"The analysis '{name}' cannot run. {message} {_ALLOW_MISSING_HINT}"
                )

    def load_cohorts(self, locator: FileLocator, allow_missing: bool) -> None:
        """Load each cohort's metadata, and its values if an analysis or a claim reads them.

        Raise MissingDataError for an unavailable cohort, unless it is optional or `allow_missing`.
        """
        from restudy.data.cohorts.cohort_loader import LoadedSamples, load_cohort, load_metadata

        study, specs = self.study, self.study.all_cohorts
        analysed = {name for _, analysis in self._walk_analyses() for name in analysis.cohorts}
        addresses = {claim.of for claim in study.claims}
        loaded: LoadedSamples = {}
        for name, spec in specs.items():
            try:
                if name in study.cohorts and not spec.private:
                    self.sample_metadata[name] = load_metadata(name, specs, locator, loaded)
                if name in analysed or spec.private or f"cohorts.{name}.features" in addresses:
                    self.cohorts[name] = sort_features(load_cohort(name, specs, locator, loaded))
            except MissingDataError as error:
                is_optional = spec.stand_in or spec.private or name in study.variant_cohorts
                if not (is_optional or allow_missing):
                    raise MissingDataError(f"{error} {_ALLOW_MISSING_HINT}") from error
                self.missing_cohorts[name] = _redact_directories(str(error), locator)

    def load_references(self, locator: FileLocator) -> None:
        """Locate each reference file that a step or a claim reads. All are optional."""
        study = self.study
        nodes = (node for analysis in study.analyses.values() for node in analysis.steps)
        required_names = set(list_reference_names(nodes))
        if any(map(is_gene_list, study.claims)):
            required_names.add(GENE_INFO)
        for name, spec in {GENE_INFO: GENE_INFO_SPEC, **study.references}.items():
            if name not in required_names:
                continue
            try:
                self.references[name] = locate_reference(name, spec, locator)
            except MissingDataError as error:
                self.missing_references[name] = _redact_directories(str(error), locator)

    def load_gene_index(self) -> GeneIndex | None:
        """Return NCBI's gene table, or None if it is unavailable or not required."""
        return self.references[GENE_INFO].load() if GENE_INFO in self.references else None

    def get_metadata(self, cohort_name: str) -> SampleMetadata | None:
        """Return the samples with feature values if those are loaded, else all, else None."""
        if cohort_name in self.cohorts:
            return self.cohorts[cohort_name].metadata
        return self.sample_metadata.get(cohort_name)

    def get_counted_samples(self, cohort_name: str) -> SampleMetadata:
        """Return the samples that a paper would count.

        Those are the samples with feature values, unless the values are absent or a partial copy.
        """
        cohort = self.cohorts.get(cohort_name)
        if cohort and not _is_partial_copy(cohort.metadata):
            return cohort.metadata
        return self.sample_metadata[cohort_name]

    def get_target(self, analysis: Analysis) -> Target:
        """Return the target of the training cohort of `analysis`, which must be loaded."""
        return self.cohorts[analysis.cohort].metadata.target

    def get_skip_reason(self, analysis: Analysis) -> str:
        """Return why `analysis` cannot run, or "" if it can."""
        for name in analysis.cohorts:
            if name in self.missing_cohorts:
                return self.missing_cohorts[name]
        return self.describe_missing_requirement(select_scoring_nodes(analysis.steps))

    def describe_missing_requirement(self, nodes: Protocol) -> str:
        """Return the message for the first package or reference file that `nodes` lack, or ""."""
        if message := _describe_missing_package(nodes):
            return message
        for name in list_reference_names(nodes):
            if name != GENE_INFO and name in self.missing_references:
                return self.missing_references[name]
        return ""

    def build_study_data(self, detected_links: PatientLinks = ()) -> StudyData:
        """Return the engine's input. `detected_links` are the duplicates that the audit found."""
        specs = self.study.all_cohorts
        simulations = {name: specs[name] for name in self.cohorts if specs[name].simulate}
        declared_links = self._resolve_declared_links()
        return StudyData(self.cohorts, simulations, self.references, declared_links, detected_links)

    def summarize_cohort(self, name: str) -> CohortResult:
        """Return the cohort's entry in the results; only `missing` if nothing was loaded."""
        is_stand_in = self.study.cohorts[name].stand_in
        missing_reason = self.missing_cohorts.get(name, "")
        if (metadata := self.get_metadata(name)) is None:
            return CohortResult(stand_in=is_stand_in, missing=missing_reason)
        return CohortResult(
            samples=len(metadata.ids),
            features=len(self.cohorts[name].features) if name in self.cohorts else None,
            patients=len(set(metadata.patients)),
            fidelity="partial" if _is_partial_copy(metadata) else "original",
            classes=metadata.target.count_strata(),
            stand_in=is_stand_in,
            missing=missing_reason,
            flow=list(metadata.flow),
            files=list(metadata.files),
            notes=list(metadata.notes),
        )

    def _walk_analyses(self) -> Iterator[tuple[str, Analysis]]:
        """Yield each analysis and then its variants, all under the analysis's name."""
        for name, analysis in self.study.analyses.items():
            yield name, analysis
            yield from ((name, variant.analysis) for variant in analysis.variants)

    def _resolve_declared_links(self) -> PatientLinks:
        """Return `same_patients` as groups of (cohort, sample). Raise SpecError for a bad name."""
        return [list(map(self._resolve_sample_name, group)) for group in self.study.same_patients]

    def _resolve_sample_name(self, entry: str) -> SampleName:
        """Return the cohort and the sample of COHORT/SAMPLE, spelled as in the cohort."""
        from restudy.data.tables.sample_matching import resolve_sample_id

        cohort_name, _, label = entry.partition("/")
        if cohort_name not in self.study.cohorts:
            hint = suggest_name(cohort_name, self.study.cohorts)
            raise SpecError(
                f"in same_patients: expected COHORT/SAMPLE, got '{cohort_name}'. {hint}"
            )
        metadata = self.sample_metadata.get(cohort_name)
        if metadata is None or label in metadata.ids:
            return cohort_name, label
        if (sample_id := resolve_sample_id(label, metadata.ids)) is None:
            hint = suggest_name(label, metadata.ids)
            raise SpecError(f"in same_patients: '{cohort_name}' has no sample '{label}'. {hint}")
        return cohort_name, sample_id


def _is_partial_copy(metadata: SampleMetadata) -> bool:
    return any(file.fidelity == "partial" for file in metadata.files)


def _describe_missing_package(nodes: Protocol) -> str:
    messages = (node.step.describe_missing_package() for node in walk_nodes(nodes))
    return next(filter(None, messages), "")


def _redact_directories(message: str, locator: FileLocator) -> str:
    """Replace this machine's directories in `message` by placeholders: reports are shared."""
    placeholders = {get_cache_directory(): "CACHE", locator.spec_directory: "SPEC_DIRECTORY"}
    placeholders |= dict.fromkeys(locator.data_directories, "DATA_DIRECTORY")
    # Longest first, because one directory may contain another.
    for directory in sorted(placeholders, key=lambda path: -len(str(path))):
        if len(directory.parts) > 1:
            message = message.replace(str(directory), placeholders[directory])
    return message
