"""Names the rows of a matrix by gene, through its platform or the gene_info of its species."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from restudy.data.download.file_locator import FileLocator, LocatedFile
from restudy.data.feature_matrix import FeatureMatrix
from restudy.data.genes.gene_index import GeneIndex, is_date_like
from restudy.data.genes.platform_genes import add_gene_symbols, load_probe_genes
from restudy.data.genes.probe_collapse import (
    Gene,
    collapse_gene_ids,
    collapse_probes,
    repair_date_symbols,
)
from restudy.data.genes.reference_files import ReferenceFile, locate_reference
from restudy.data.genes.species import GENE_INFO_SPECS, HUMAN
from restudy.errors import DataError, MissingDataError
from restudy.results import FileRecord
from restudy.spec.schema.cohort_spec import GeneRule

UNMAPPED_NAMES_NOTE = "rows keep the file's names"
MIN_PROBE_FRACTION = 0.9
"""Of a supplement's rows. Entrez ids coincide with about half the ids of a numbered platform."""
_PROBE_ID_PATTERN = re.compile(r".+_(at|st)|ILMN_\d+|A_\d+_P\d+|TC\w+\.\w+\.\d|\d{7,8}")


@dataclass(frozen=True)
class Assay:
    """What a series states about the rows of its matrices."""

    species: str = HUMAN
    platform: str = ""
    locate_platform: Callable[[], LocatedFile] | None = None
    """None unless the platform is an array."""


@dataclass(frozen=True)
class GeneAnnotation:
    """The files that name a matrix's rows. In place of an unavailable file is its error."""

    rule: GeneRule | None
    """None if rows keep their names."""
    is_required: bool = False
    """The spec asks for symbols."""
    assay: Assay = Assay()
    platform: LocatedFile | MissingDataError | None = None
    gene_info: ReferenceFile | MissingDataError | None = None
    rows_are_probes: bool = False
    """The matrix is the table of a series. Otherwise, its row names show whether they are."""

    @property
    def key(self) -> tuple[object, ...]:
        """A cache key for everything that `name_genes` reads."""
        records = [
            getattr(file, "record", file is None) for file in (self.platform, self.gene_info)
        ]
        return self.rule, self.is_required, self.assay.species, self.assay.platform, *records

    @property
    def resolves_ids(self) -> bool:
        """Whether Entrez and Ensembl ids can become symbols."""
        return isinstance(self.gene_info, ReferenceFile)

    def name_genes(self, name: str, matrix: FeatureMatrix) -> FeatureMatrix:
        """Return `matrix` with one feature per gene. `name` identifies it in messages.

        Raises MissingDataError for probes without their platform, and if `is_required`, for gene
        ids without gene_info.
        """
        if self.rule is None:
            return matrix
        if genes_by_probe := self._get_genes_by_probe(name, matrix.features):
            if _lacks_symbols(genes_by_probe):
                if (gene_index := self._load_gene_index()) is None:
                    return self._add_unmapped_note(name, matrix)
                genes_by_probe = add_gene_symbols(genes_by_probe, gene_index)
            return collapse_probes(name, matrix, genes_by_probe, self.rule)
        if self.rows_are_probes:
            problem = f"the record of {self.assay.platform} gives no gene symbols for its probes"
            if self.is_required:
                raise DataError(f"{name}: {problem}. Use `genes: probes`.")
            return _add_note(matrix, f"{name}: {problem}, so probes are kept.")
        if (gene_index := self._load_gene_index()) is None:
            return self._add_unmapped_note(name, matrix)
        if gene_index.is_other_species(matrix.features):
            return _add_note(
                matrix,
                f"{name}: its symbols are capitalized like those of the mouse, so they were not "
                "replaced by human ones.",
            )
        if self.assay.species != HUMAN:
            matrix = _add_note(matrix, f"{name}: its genes are those of {self.assay.species}.")
        return collapse_gene_ids(name, matrix, gene_index, self.rule)

    def _get_genes_by_probe(self, name: str, row_names: Sequence[str]) -> dict[str, list[Gene]]:
        """Return the genes of the annotated rows, or {} if the rows are not probes."""
        min_count = MIN_PROBE_FRACTION * len(row_names)
        if isinstance(self.platform, MissingDataError):
            probe_count = sum(bool(_PROBE_ID_PATTERN.fullmatch(row)) for row in row_names)
            if self.rows_are_probes or probe_count >= min_count:
                raise MissingDataError(
                    f"{name}: its probes cannot be mapped to genes. {self.platform} "
                    "To analyse the probes themselves, set `genes: probes`."
                ) from self.platform
        if not isinstance(self.platform, LocatedFile):
            return {}
        genes_by_probe = load_probe_genes(self.platform, self.assay.platform)
        probes = [row for row in row_names if row in genes_by_probe]
        if not self.rows_are_probes and len(probes) < min_count:
            return {}
        return {probe: genes_by_probe[probe] for probe in probes if genes_by_probe[probe]}

    def _load_gene_index(self) -> GeneIndex | None:
        if isinstance(self.gene_info, MissingDataError) and self.is_required:
            raise self.gene_info
        return self.gene_info.load() if isinstance(self.gene_info, ReferenceFile) else None

    def _add_unmapped_note(self, name: str, matrix: FeatureMatrix) -> FeatureMatrix:
        species = "" if self.assay.species == HUMAN else f" for {self.assay.species}"
        note = f"{name}: {UNMAPPED_NAMES_NOTE}: NCBI's gene_info{species} is missing."
        return _add_note(matrix, note)


@dataclass
class AnnotationLocator:
    """Locates the annotation of one cohort's matrices, and collects the file records and notes."""

    locator: FileLocator
    files: list[FileRecord] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    assay: Assay = field(default_factory=Assay)

    def locate_gene_annotation(
        self, rule: GeneRule | None, is_required: bool, rows_are_probes: bool = False
    ) -> GeneAnnotation:
        """Find or download the files that `rule` may need for a matrix of `assay`."""
        if rule is None or rule.names == "probes":
            return GeneAnnotation(None)
        locate_platform = self.assay.locate_platform
        platform = self._locate_optional_file(locate_platform) if locate_platform else None
        needs_gene_info = not rows_are_probes or (
            isinstance(platform, LocatedFile)
            and _lacks_symbols(load_probe_genes(platform, self.assay.platform))
        )
        gene_info = self._locate_gene_info() if needs_gene_info else None
        return GeneAnnotation(rule, is_required, self.assay, platform, gene_info, rows_are_probes)

    def repair_date_symbols(self, name: str, matrix: FeatureMatrix) -> FeatureMatrix:
        """Repair the symbols that the platform's record has as dates, if gene_info is available."""
        if not (matrix.entrez_ids and any(map(is_date_like, matrix.features))):
            return matrix
        if isinstance(gene_info := self._locate_gene_info(), ReferenceFile):
            return repair_date_symbols(name, matrix, gene_info.load())
        self.notes.append(
            f"{name}, symbols turned into dates: {UNMAPPED_NAMES_NOTE}: "
            "NCBI's gene_info is missing."
        )
        return matrix

    def _locate_gene_info(self) -> ReferenceFile | MissingDataError | None:
        """Return None if NCBI has no file for the species."""
        if (spec := GENE_INFO_SPECS.get(self.assay.species)) is None:
            return None
        return self._locate_optional_file(lambda: locate_reference("gene_info", spec, self.locator))

    def _locate_optional_file[File: (LocatedFile, ReferenceFile)](
        self, locate_file: Callable[[], File]
    ) -> File | MissingDataError:
        try:
            file = locate_file()
        except MissingDataError as error:
            return error
        self.files.append(file.record)
        return file


def _lacks_symbols(genes_by_probe: dict[str, list[Gene]]) -> bool:
    return any(not genes[0][0] for genes in genes_by_probe.values() if genes)


def _add_note(matrix: FeatureMatrix, note: str) -> FeatureMatrix:
    return replace(matrix, notes=[*matrix.notes, note])
