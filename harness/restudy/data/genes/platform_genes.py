"""Reads the genes of each probe from a GEO platform's table."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from restudy.core.feature_names import parse_gene_name
from restudy.data.download.file_locator import LocatedFile
from restudy.data.genes.gene_index import GeneIndex
from restudy.data.genes.probe_collapse import Gene
from restudy.data.geo.parsers import read_platform_table
from restudy.data.table_cache import get_table_cache

SYMBOL_COLUMNS = ("gene symbol", "gene_symbol", "genesymbol", "symbol", "ilmn_gene")
ENTREZ_COLUMNS = (
    "entrez_gene_id",
    "gene id",
    "entrezgeneid",
    "entrez_id",
    "locuslink_id",
    "gene",
    "gene_id",
)
_DESCRIPTION_COLUMNS = ("spot_id#2", "spot_id")
"""Clariom platforms have two columns headed SPOT_ID."""
_ENSEMBL_COLUMNS = ("ensembl_id", "ensembl_gene_id", "orf", "spot_id", "id")
_MISSING_SYMBOLS = frozenset({"NA", "N/A", "#N/A", "null", "NULL"})
"""With an Entrez id, NA is a gene."""
_GENE_SEPARATOR = re.compile(r"\s*///\s*")
_REFSEQ_SYMBOL = re.compile(r"// RefSeq // (?:(?!//).)*\(([^\s()]+)\),")
"""The last parenthesis before a comma, as in `// RefSeq // estrogen receptor 1 (ESR1), mRNA`."""


def load_probe_genes(platform: LocatedFile, accession: str) -> dict[str, list[Gene]]:
    """Return the genes of each probe of the platform `accession`, with caching.

    If the platform has no symbols, each gene is "" and its Entrez or Ensembl id. If it has no
    genes at all, the result is empty.
    """
    key = ("platform", platform.record.sha256, accession)
    return get_table_cache().get_or_compute(
        key, lambda: _read_probe_genes(platform.path, accession)
    )


def add_gene_symbols(
    genes_by_probe: Mapping[str, list[Gene]], gene_index: GeneIndex
) -> dict[str, list[Gene]]:
    """Give genes that have only an id their symbol. An id that gene_info lacks is the symbol."""

    def resolve_gene(gene_id: str) -> Gene:
        symbol = gene_index.get_official_symbol(gene_id)
        return symbol or gene_id, gene_index.get_entrez_id(gene_id) or ""

    return {
        probe: list(dict.fromkeys(resolve_gene(gene_id) for _, gene_id in genes))
        for probe, genes in genes_by_probe.items()
    }


def _read_probe_genes(path: Path, accession: str) -> dict[str, list[Gene]]:
    names = (*SYMBOL_COLUMNS, *ENTREZ_COLUMNS, *_DESCRIPTION_COLUMNS, *_ENSEMBL_COLUMNS)
    table = read_platform_table(path, accession, dict.fromkeys((*names, "gene_assignment")))
    if "id" in table:
        for genes in _generate_annotations(table):
            if any(genes):
                return dict(zip(table["id"], genes, strict=True))
    return {}


def _generate_annotations(table: Mapping[str, list[str]]) -> Iterator[list[list[Gene]]]:
    """Yield each column's genes by row, in order of preference."""

    def get_columns(*names: str) -> list[list[str]]:
        return [table[name] for name in names if name in table]

    entrez_columns = get_columns(*ENTREZ_COLUMNS)
    entrez_cells = entrez_columns[0] if entrez_columns else [""] * len(table["id"])
    for cells in get_columns(*SYMBOL_COLUMNS):
        yield list(map(_parse_gene_columns, cells, entrez_cells, strict=True))
    for cells in get_columns("gene_assignment"):
        yield list(map(_parse_gene_assignment, cells))
    for cells in get_columns(*_DESCRIPTION_COLUMNS):
        yield [[(name, "") for name in dict.fromkeys(_REFSEQ_SYMBOL.findall(c))] for c in cells]
    for cells in entrez_columns:
        yield [[("", entrez_id) for entrez_id in _parse_entrez_ids(cell)] for cell in cells]
    for cells in get_columns(*_ENSEMBL_COLUMNS):
        ensembl_ids = (parse_gene_name(cell).ensembl_id for cell in cells)
        yield [[("", ensembl_id)] if ensembl_id else [] for ensembl_id in ensembl_ids]


def _parse_entrez_ids(cell: str) -> list[str]:
    return [entrez_id for entrez_id in _GENE_SEPARATOR.split(cell) if entrez_id.isdecimal()]


def _parse_gene_columns(symbol_cell: str, entrez_cell: str) -> list[Gene]:
    symbols = [symbol for symbol in _GENE_SEPARATOR.split(symbol_cell) if symbol.strip("-")]
    ids = _parse_entrez_ids(entrez_cell)
    if len(ids) == 1 and symbols:
        return [(symbols[0], ids[0])]
    # Affymetrix sorts a probe's symbols and its ids separately, so they do not pair up.
    return [(symbol, "") for symbol in dict.fromkeys(symbols) if symbol not in _MISSING_SYMBOLS]


def _parse_gene_assignment(cell: str) -> list[Gene]:
    """Parse Affymetrix's records of `accession // symbol // ...`, which `///` separates."""
    records = (record.split(" // ") for record in cell.split(" /// "))
    symbols = dict.fromkeys(record[1].strip() for record in records if len(record) > 1)
    return [(symbol, "") for symbol in symbols if symbol.strip("-")]
