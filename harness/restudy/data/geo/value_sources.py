"""Proposes where the values and outcomes of a series are, from the names of its files."""

import re
from collections import defaultdict

from restudy.data.geo.series import GeoSeries
from restudy.data.joins.sample_archive import TABLE_NAME_PATTERN

SHEET_PATTERN = re.compile(
    r"(?i)clinic|pheno|meta_?data|design|demograph|covariat|(sample|patient)s?.?(info|anno|sheet)"
)
_NON_VALUE_PATTERN = re.compile(r"(?i)readme|filelist|barcodes|features\.tsv|peaks")
_CONTAINER_PATTERN = re.compile(r"(?i)\.(rds|rda|rdata|h5ad|parquet|gct|zip)(\.gz)?$")
_UNIT_RANKS = (
    (r"signif|diff|deg(?![a-z])|_vs_|pval|detection|stdev|stderr|beads|length", 6),
    (r"(non|un).?norm", 4),
    (r"norm|tpm|[fr]pkm|cpm|rma|vst|log|signal", 2),
    (r"count|raw|(?<![a-z])ec(?![a-z])|htseq", 1),
)
"""The first pattern that a name matches gives its rank. Lower is better."""
_DEFAULT_RANK = 3


def rank_value_name(name: str) -> int:
    """Rank a file or column name: counts first, then normalized values, and test results last."""
    ranks = (rank for pattern, rank in _UNIT_RANKS if re.search(pattern, name, re.IGNORECASE))
    return next(ranks, _DEFAULT_RANK)


def has_ncbi_counts(series: GeoSeries) -> bool:
    """Return whether the series may be human RNA-seq, for which alone NCBI generates counts."""
    strategies = set(series.record.get_sample_field("library_strategy"))
    return (
        not series.is_microarray
        and (not series.organisms or "Homo sapiens" in series.organisms)
        and not strategies.isdisjoint({"", "RNA-Seq"})
    )


def list_sheet_names(series: GeoSeries) -> list[str]:
    """Return the supplements whose names suggest a table of sample characteristics."""
    names = series.record.get_supplement_names()
    return [n for n in names if TABLE_NAME_PATTERN.search(n) and SHEET_PATTERN.search(n)]


def list_value_supplements(series: GeoSeries) -> list[list[str]]:
    """Return the sets of supplements that may hold the values, the most likely first.

    Files of one rank whose names differ in one word may each hold some of the samples, so they
    form a set that precedes the single files. An archive counts if the samples' files are tables.
    """
    all_names = series.record.get_supplement_names()
    names = [
        name
        for name in all_names
        if (TABLE_NAME_PATTERN.search(name) or _CONTAINER_PATTERN.search(name))
        and not (SHEET_PATTERN.search(name) or _NON_VALUE_PATTERN.search(name))
    ]
    names_by_template: dict[tuple[object, ...], list[str]] = defaultdict(list)
    for name in names:
        words = re.split(r"[_.]", name)
        for index, word in enumerate(words):
            if rank_value_name(word) == _DEFAULT_RANK:
                template = (rank_value_name(name), *words[:index], None, *words[index + 1 :])
                names_by_template[template].append(name)
    choices = [group for group in names_by_template.values() if len(group) > 1]
    choices += [[name] for name in names]
    choices.sort(key=lambda choice: rank_value_name(choice[0]))
    if _has_sample_tables(series):
        choices += [[name] for name in all_names if name.endswith("_RAW.tar")]
    return choices


def _has_sample_tables(series: GeoSeries) -> bool:
    urls = [
        url
        for sample in series.record.samples
        for key, lines in sample.items()
        if key.startswith("supplementary_file")
        for url in lines
    ]
    return any(map(TABLE_NAME_PATTERN.search, urls)) or not (urls or series.is_microarray)
