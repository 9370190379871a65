"""Differential expression as a report, without a selection."""

from collections.abc import Mapping
from dataclasses import replace

from restudy.core.tags import STANDARD_STATISTICS, OutcomeStatistic
from restudy.steps.base import Context, Describer, Learned, Samples
from restudy.steps.selection.moderated_t import ModeratedContrast


class DifferentialExpression(ModeratedContrast, Describer):
    """Reports the genes that differ between groups by limma's moderated t, and drops none."""

    name = "differential_expression"
    accepts_missing = False

    def get_statistics(self) -> Mapping[str, OutcomeStatistic]:
        gene_count = OutcomeStatistic(direction="higher", is_count=True)
        return {**STANDARD_STATISTICS, **dict.fromkeys(("count", "up", "down"), gene_count)}

    def describe(self, samples: Samples, context: Context) -> Learned:
        selection = self.select_genes(samples)
        genes = samples.features[selection.ranking[: selection.count]].tolist()
        report = selection.report
        return replace(report, values={**report.values, "count": len(genes), "features": genes})
