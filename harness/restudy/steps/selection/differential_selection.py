"""The thresholds, the ranking and the report of every test of differential expression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from restudy.core.feature_names import match_feature_names
from restudy.exhibits import Plot, PlotSeries
from restudy.results import Value
from restudy.stats.arrays import Floats, Ints, Texts
from restudy.steps.base import Learned, Selection
from restudy.steps.reporting import to_finite_or_none

TOP_GENE_COUNT = 5
MAX_POINT_COUNT = 1500
"""Per series of the volcano plot."""
MIN_PLOTTED_P_VALUE = 1e-300


@dataclass(frozen=True, eq=False)
class GeneStatistics:
    """A test's results, each of shape (genes,), with NaN for a gene that was not tested."""

    genes: Texts
    log2_fold_changes: Floats
    p_values: Floats
    adjusted_p_values: Floats


def select_differential_genes(
    statistics: GeneStatistics,
    *,
    fdr: float,
    min_log2_fold_change: float,
    max_count: int | None,
    report_genes: Sequence[str],
    notes: Sequence[str],
) -> Selection:
    """Select up to `max_count` genes that pass both `fdr` and `min_log2_fold_change`.

    The ranking lists the genes that pass and then the others, each by p-value. A tie goes to the
    larger absolute fold change, and an untested gene comes last.
    """
    genes, changes = statistics.genes, statistics.log2_fold_changes
    absolute_changes = np.abs(changes)
    is_passing = (statistics.adjusted_p_values < fdr) & (absolute_changes >= min_log2_fold_change)
    ranking = np.lexsort((-absolute_changes, statistics.p_values, ~is_passing))
    passing_count = int(is_passing.sum())
    passing, failing = ranking[:passing_count], ranking[passing_count:]
    up, down = passing[changes[passing] > 0], passing[changes[passing] < 0]
    values: dict[str, Value] = {
        "up": len(up),
        "down": len(down),
        "top_up": list(genes[up[:TOP_GENE_COUNT]]),
        "top_down": list(genes[down[:TOP_GENE_COUNT]]),
        **_get_gene_values(statistics, report_genes),
    }
    report = Learned(values, [_build_volcano_plot(statistics, failing, up, down)], notes)
    return Selection(ranking, min(passing_count, max_count or passing_count), report)


def _get_gene_values(statistics: GeneStatistics, report_genes: Sequence[str]) -> dict[str, Value]:
    """Return the reported values of `report_genes`: None for one that is absent or untested."""
    genes, changes = statistics.genes, statistics.log2_fold_changes
    values: dict[str, Value] = {}
    feature_by_gene = match_feature_names(report_genes, genes) if report_genes else {}
    for gene in report_genes:
        matches = np.flatnonzero(genes == feature_by_gene.get(gene, gene))
        for key, numbers in (("log2_fold_change", changes), ("fdr", statistics.adjusted_p_values)):
            value = to_finite_or_none(numbers[matches[0]]) if len(matches) else None
            values[f"{key}.{gene}"] = value
    if report_genes:
        is_reported = np.isin(genes, list(feature_by_gene.values()))
        values["higher"] = list(genes[is_reported & (changes > 0)])
        values["lower"] = list(genes[is_reported & (changes < 0)])
    return values


def _build_volcano_plot(statistics: GeneStatistics, failing: Ints, up: Ints, down: Ints) -> Plot:
    changes, p_values = statistics.log2_fold_changes, statistics.p_values

    def build_series(name: str, ranking: Ints, label_count: int) -> PlotSeries:
        is_finite = np.isfinite(p_values[ranking]) & np.isfinite(changes[ranking])
        plotted = _subsample_ranking(ranking[is_finite])
        log_p_values = np.log10(np.maximum(p_values[plotted], MIN_PLOTTED_P_VALUE))
        return PlotSeries(
            name=name,
            x=changes[plotted].round(2).tolist(),
            y=np.abs(log_p_values).round(2).tolist(),
            style="points",
            point_labels=dict(enumerate(statistics.genes[plotted[:label_count]])),
        )

    all_series = [
        build_series("not selected", failing, 0),
        build_series("up", up, TOP_GENE_COUNT),
        build_series("down", down, TOP_GENE_COUNT),
    ]
    is_subsampled = max(len(failing), len(up), len(down)) > MAX_POINT_COUNT
    return Plot(
        title="Differential expression" + (" (crowded points thinned)" if is_subsampled else ""),
        x_label="log2 fold change",
        y_label="-log10 p",
        series=[series for series in all_series if series.x],
    )


def _subsample_ranking(ranking: Ints) -> Ints:
    """Return the head of `ranking`, where points are sparse, and an even sample of the rest."""
    if len(ranking) <= MAX_POINT_COUNT:
        return ranking
    head_count = MAX_POINT_COUNT // 5
    tail_ranks = np.linspace(head_count, len(ranking) - 1, MAX_POINT_COUNT - head_count)
    return np.concatenate([ranking[:head_count], ranking[tail_ranks.astype(np.int64)]])
