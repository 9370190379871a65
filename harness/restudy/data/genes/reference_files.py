"""Locates and parses reference files: gene sets, networks and NCBI's gene_info."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from restudy.data.download.file_locator import FileLocator, LocatedFile
from restudy.data.download.string_network import STRING_LINKS_PATTERN, locate_string_network
from restudy.data.file_content import read_text
from restudy.data.genes.gene_index import GeneIndex
from restudy.data.genes.species import GENE_INFO_SPECS, HUMAN
from restudy.errors import DataError, MissingDataError
from restudy.results import FileRecord
from restudy.spec.schema.file_specs import ReferenceSpec

GENE_INFO_SPEC = GENE_INFO_SPECS[HUMAN]
_STRING_PROTEIN_ID = re.compile(r"\d+\.ENS[A-Z]*P\d+")
_NUMBER = re.compile(r"[\d.]+")
_EDGE_HEADER = re.compile(r"(gene|protein|node|symbol|interactor)[ _]?[a1]|a|from|source", re.I)


@dataclass(frozen=True)
class ReferenceFile:
    """A located reference, which is parsed on first use."""

    name: str
    kind: str
    path: Path
    record: FileRecord

    def load(self) -> Any:
        """Return gene sets by name, symbol pairs or a GeneIndex. Do not mutate: it is cached."""
        return _parse_reference(self.kind, self.path, self.record.sha256)


def locate_reference(name: str, spec: ReferenceSpec, locator: FileLocator) -> ReferenceFile:
    """Find or download the reference `name`, without parsing it."""
    file = locate_reference_file(name, spec, locator)
    return ReferenceFile(name, spec.kind, file.path, file.record)


def locate_reference_file(name: str, spec: ReferenceSpec, locator: FileLocator) -> LocatedFile:
    """Find or download the file of the reference `name`."""
    try:
        if spec.url and spec in GENE_INFO_SPECS.values():
            return locator.locate_ncbi_file(spec.file, spec.url)
        if spec.kind == "network" and spec.url and STRING_LINKS_PATTERN.search(spec.url):
            return locate_string_network(spec, spec.url, locator)
        return locator.locate_spec_file((spec.file,), spec.url, spec)
    except MissingDataError as error:
        raise MissingDataError(f"Reference '{name}': {error}") from error


@lru_cache(maxsize=32)
def _parse_reference(kind: str, path: Path, sha256: str) -> Any:
    """Parse `path`. `sha256` is only part of the cache key."""
    text = read_text(path)
    if kind == "gene_info":
        return GeneIndex(text)
    lines = [
        (number, line.replace('"', ""))
        for number, line in enumerate(re.split(r"\r\n?|\n", text), 1)
        if line.strip() and not line.startswith("#")
    ]
    if not lines:
        raise DataError(f"{path} is empty. Download it again.")
    return _parse_gene_sets(lines, path) if kind == "gene_sets" else _parse_edges(lines, path)


def _parse_gene_sets(lines: list[tuple[int, str]], path: Path) -> dict[str, list[str]]:
    gene_sets: dict[str, list[str]] = {}
    for line_number, line in lines:
        name, *other_cells = line.split("\t")
        if not other_cells:
            raise DataError(
                f"{path}, line {line_number}: a GMT line has a name, a description and genes, "
                f"separated by tabs; got '{line[:60]}'."
            )
        # Enrichr may write a weight after each gene, as in TP53,1.0.
        genes = [cell.partition(",")[0].strip() for cell in other_cells[1:]]
        gene_sets[name] = list(dict.fromkeys(filter(None, [*gene_sets.get(name, []), *genes])))
    return gene_sets


def _parse_edges(lines: list[tuple[int, str]], path: Path) -> list[tuple[str, str]]:
    edges = []
    for line_number, line in lines:
        cells = line.replace(",", " ").replace(";", " ").split()
        if line_number == lines[0][0] and cells and _EDGE_HEADER.fullmatch(cells[0]):
            continue
        if len(cells) < 2:
            raise DataError(f"{path}, line {line_number}: expected two symbols; got '{line[:60]}'.")
        if _STRING_PROTEIN_ID.fullmatch(cells[0]):
            raise DataError(
                f"{path}, line {line_number}: expected gene symbols; got STRING's protein id "
                f"'{cells[0]}'. Give the reference that file's `url`, and another name as `file`."
            )
        edges.append((cells[0], cells[1]))
    # Two numeric columns are Entrez ids. One is a row number or a score.
    if not edges or len({bool(_NUMBER.fullmatch(cell)) for cell in edges[-1]}) > 1:
        raise DataError(
            f"{path}: expected a gene in each of the first two columns; got '{lines[-1][1][:60]}' "
            f"on line {lines[-1][0]}. Remove any column before them."
        )
    return edges
