"""Collapses probes or gene ids to one feature per gene."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from restudy.data.feature_matrix import FeatureMatrix, format_examples
from restudy.data.genes.gene_index import GeneIndex, is_date_like
from restudy.spec.schema.cohort_spec import GeneRule
from restudy.stats.arrays import Floats

_SHARED_PROBE_DESCRIPTIONS = {
    "keep": "kept under a joint name",
    "drop": "excluded",
    "split": "given to each",
    "first": "given to the first",
}

Gene = Sequence[str]
"""A symbol, and an Entrez id or ""."""


def collapse_probes(
    name: str, matrix: FeatureMatrix, genes: Mapping[str, list[Gene]], rule: GeneRule
) -> FeatureMatrix:
    """Combine the probes of each gene by `rule`, and drop the probes that have no gene.

    Genes are identified by Entrez id where there is one. Of two that have the same symbol, the one
    with the higher id is named SYMBOL|ID. `name` identifies the matrix in notes.
    """
    genes_by_probe = [genes.get(probe, []) for probe in matrix.features]
    lowest_id_by_symbol: dict[str, str] = {}
    symbol_by_id: dict[str, str] = {}
    for symbol, entrez_id in chain.from_iterable(genes_by_probe):
        if entrez_id:
            symbol_by_id.setdefault(entrez_id, symbol)
            lowest_id = lowest_id_by_symbol.get(symbol, entrez_id)
            lowest_id_by_symbol[symbol] = min(entrez_id, lowest_id, key=int)
    indices_by_gene: dict[tuple[str, str], list[int]] = {}
    for probe_index, probe_genes in enumerate(genes_by_probe):
        if len(probe_genes) > 1:
            probe_genes = _assign_shared_probe(probe_genes, rule)
        for symbol, entrez_id in probe_genes:
            entrez_id = entrez_id or lowest_id_by_symbol.get(symbol, "")
            gene = (symbol_by_id.get(entrez_id, symbol), entrez_id)
            indices_by_gene.setdefault(gene, []).append(probe_index)
    names = [
        symbol if entrez_id == lowest_id_by_symbol.get(symbol, "") else f"{symbol}|{entrez_id}"
        for symbol, entrez_id in indices_by_gene
    ]
    method = _get_combine_method(rule, matrix)
    gene_counts = [len(probe_genes) for probe_genes in genes_by_probe]
    note = (
        f"{name}: {len(gene_counts):,} probes became {len(names):,} genes, by the {method} of a "
        f"gene's probes. Probes of no gene, excluded: {gene_counts.count(0):,}. Probes of several, "
        f"{_SHARED_PROBE_DESCRIPTIONS[rule.shared]}: {sum(count > 1 for count in gene_counts):,}."
    )
    return replace(
        matrix,
        values=_combine_features(matrix.values, list(indices_by_gene.values()), method),
        features=names,
        entrez_ids=[entrez_id for _, entrez_id in indices_by_gene],
        notes=[*matrix.notes, note],
    )


def _assign_shared_probe(genes: list[Gene], rule: GeneRule) -> list[Gene]:
    """Return the genes that receive the values of a probe that matches several `genes`."""
    if rule.shared == "keep":
        return [(" /// ".join(symbol for symbol, _ in genes), "")]
    return {"drop": [], "split": genes, "first": genes[:1]}[rule.shared]


def collapse_gene_ids(
    name: str, matrix: FeatureMatrix, gene_index: GeneIndex, rule: GeneRule
) -> FeatureMatrix:
    """Combine features by official symbol. Unknown ids remain, since library sizes count them."""
    symbols = [gene_index.get_official_symbol(feature) for feature in matrix.features]
    indices_by_gene: dict[str, list[int]] = {}
    for feature_index, (feature, symbol) in enumerate(zip(matrix.features, symbols, strict=True)):
        indices_by_gene.setdefault(symbol or feature, []).append(feature_index)
    method = _get_combine_method(rule, matrix)
    note = (
        f"{name}: {len(symbols):,} rows became {len(indices_by_gene):,} genes, by the {method} of "
        f"a gene's rows. {symbols.count(None):,} that are not in gene_info keep their id."
    )
    values = _combine_features(matrix.values, list(indices_by_gene.values()), method)
    return replace(
        matrix, values=values, features=list(indices_by_gene), notes=[*matrix.notes, note]
    )


def repair_date_symbols(name: str, matrix: FeatureMatrix, gene_index: GeneIndex) -> FeatureMatrix:
    """Replace each symbol that a spreadsheet turned into a date with that of its Entrez id."""
    repaired = {
        feature: symbol
        for feature, entrez_id in zip(matrix.features, matrix.entrez_ids, strict=True)
        if is_date_like(feature.partition("|")[0])
        and (symbol := gene_index.get_official_symbol(entrez_id))
    }
    if not repaired:
        return matrix
    note = (
        f"{name}: symbols turned into dates were repaired by Entrez id: "
        f"{format_examples(repaired)}."
    )
    features = [repaired.get(feature, feature) for feature in matrix.features]
    return replace(matrix, features=features, notes=[*matrix.notes, note])


def _get_combine_method(rule: GeneRule, matrix: FeatureMatrix) -> str:
    return rule.combine or ("sum" if matrix.scale == "counts" else "mean")


def _combine_features(values: Floats, groups: list[list[int]], method: str) -> Floats:
    """Return shape (samples, groups). NaN is ignored, unless the whole group is NaN."""
    combined = np.empty((len(values), len(groups)))
    if not groups:
        return combined
    feature_indices = np.array([index for group in groups for index in group])
    group_sizes = np.array([len(group) for group in groups])
    group_indices = np.repeat(np.arange(len(groups)), group_sizes)
    group_offsets = np.cumsum(group_sizes) - group_sizes
    for sample_values, output_row in zip(values, combined, strict=True):
        grouped_values = sample_values[feature_indices]
        if method == "max":
            np.fmax.reduceat(grouped_values, group_offsets, out=output_row)
            continue
        is_missing = np.isnan(grouped_values)
        value_counts = group_sizes - np.bincount(group_indices[is_missing], minlength=len(groups))
        grouped_values[is_missing] = 0
        output_row[:] = np.bincount(group_indices, grouped_values)
        output_row[value_counts == 0] = np.nan
        if method == "mean":
            output_row /= np.maximum(value_counts, 1)
    return combined
