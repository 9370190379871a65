"""Contingency tables and t-tests between groups of samples."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np
from pydantic import ConfigDict, Field

from restudy.core.tags import EFFECT_SIZE, STANDARD_STATISTICS, OutcomeStatistic, StepTags
from restudy.core.target import OUTCOME_COLUMN
from restudy.errors import suggest_name
from restudy.exhibits import BoxPlot, Heatmap
from restudy.results import Value
from restudy.stats.arrays import Floats
from restudy.steps.base import GENE_INFO, Context, Describer, Learned, Samples
from restudy.steps.columns import get_levels
from restudy.steps.descriptive.gene_symbols import match_gene_symbols
from restudy.steps.descriptive.grouping import GroupedDescriber
from restudy.steps.reporting import to_finite_or_none

MIN_EXPECTED_COUNT = 5


class Crosstab(Describer):
    """Counts samples by two columns, and tests their independence by Pearson's chi-squared.

    Reports `n`, `chi_squared`, `p`, `count.ROW.COLUMN` and `share.ROW.COLUMN`, a fraction of its
    row; and the range of those fractions as `lowest_share.COLUMN` and `highest_share.COLUMN`.
    """

    name = "crosstab"

    rows: str
    """The column whose values are the table's rows."""
    # An alias, because `columns` is also the method through which every step names what it reads.
    across: str = Field(OUTCOME_COLUMN, alias="columns")
    """The column whose values are the table's columns."""
    yates: bool = False
    """Correct a 2 x 2 table for continuity, as R does by default."""

    model_config = ConfigDict(populate_by_name=True)

    def columns(self) -> Iterable[str]:
        return (self.rows, self.across)

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), reads_features=False, groups_by_columns=True)

    def get_statistics(self) -> Mapping[str, OutcomeStatistic]:
        return {**STANDARD_STATISTICS, "*share.*": EFFECT_SIZE}

    def describe(self, samples: Samples, context: Context) -> Learned:
        from scipy.stats import chi2_contingency

        row_groups, column_groups = samples.columns[self.rows], samples.columns[self.across]
        is_complete = (row_groups != "") & (column_groups != "")
        rows = get_levels(row_groups[is_complete], self.rows)
        columns = get_levels(column_groups[is_complete], self.across)
        cell_counts = Counter(zip(row_groups, column_groups, strict=True))
        table = [[cell_counts[row, column] for column in columns] for row in rows]

        values: dict[str, Value] = {"n": int(is_complete.sum()), "chi_squared": None, "p": None}
        values |= _get_cell_values(rows, columns, table)
        notes = []
        if min(len(rows), len(columns)) > 1:
            result = chi2_contingency(table, correction=self.yates)
            values |= {"chi_squared": float(result.statistic), "p": float(result.pvalue)}
            if result.expected_freq.min() < MIN_EXPECTED_COUNT:
                notes.append(
                    f"A cell's expected count is below {MIN_EXPECTED_COUNT}, so p is approximate."
                )
        heatmap = Heatmap(
            title=f"Samples by {self.rows} and {self.across}",
            row_label=self.rows,
            column_label=self.across,
            rows=rows,
            columns=columns,
            counts=[[float(count) for count in counts] for counts in table],
        )
        return Learned(values, [heatmap] if rows else [], notes)


def _get_cell_values(
    rows: list[str], columns: list[str], table: list[list[int]]
) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for row, counts in zip(rows, table, strict=True):
        for column, count in zip(columns, counts, strict=True):
            values[f"count.{row}.{column}"] = count
            values[f"share.{row}.{column}"] = count / sum(counts)
    for index, column in enumerate(columns):
        fractions = [counts[index] / sum(counts) for counts in table]
        values[f"lowest_share.{column}"] = min(fractions)
        values[f"highest_share.{column}"] = max(fractions)
    return values


class CompareGroups(GroupedDescriber):
    """Compares one feature between groups, by quartiles and Welch's t-test of each pair.

    Reports `count.GROUP`, `mean.GROUP`, `median.GROUP`, `lower_quartile.GROUP`,
    `upper_quartile.GROUP` and `p.A.B`, which is not adjusted for the number of pairs.
    """

    name = "compare_groups"

    feature: str
    """The feature to compare; an older symbol of a gene is recognized."""

    def references(self) -> Iterable[str]:
        return (GENE_INFO,)

    def get_statistics(self) -> Mapping[str, OutcomeStatistic]:
        summaries = ("mean.*", "median.*", "*_quartile.*")
        return {**STANDARD_STATISTICS, **dict.fromkeys(summaries, EFFECT_SIZE)}

    def describe(self, samples: Samples, context: Context) -> Learned:
        from restudy.stats.inference.welch import compute_welch_p_value

        feature_values, notes = self._get_feature_values(samples, context)
        groups = self.assign_groups(samples)
        # Sorted, so that the rounding does not depend on the order of rows.
        values_by_level = {
            level: np.sort(feature_values[(groups == level) & np.isfinite(feature_values)])
            for level in get_levels(groups, self.by)
        }
        values: dict[str, Value] = {}
        boxes = {}
        for level, group_values in values_by_level.items():
            is_empty = not len(group_values)
            quantiles = np.quantile([np.nan] if is_empty else group_values, np.linspace(0, 1, 5))
            values |= {
                f"count.{level}": len(group_values),
                f"mean.{level}": None if is_empty else float(group_values.mean()),
                f"lower_quartile.{level}": to_finite_or_none(quantiles[1]),
                f"median.{level}": to_finite_or_none(quantiles[2]),
                f"upper_quartile.{level}": to_finite_or_none(quantiles[3]),
            }
            if not is_empty:
                boxes[level] = [float(f"{quantile:.5g}") for quantile in quantiles]
        for first, second in combinations(values_by_level, 2):
            p_value = compute_welch_p_value(values_by_level[first], values_by_level[second])
            for key in (f"p.{first}.{second}", f"p.{second}.{first}"):
                values[key] = to_finite_or_none(p_value)
        plot = BoxPlot(title=f"{self.feature} by {self.by}", label=self.feature, groups=boxes)
        return Learned(values, [plot] if boxes else [], notes)

    def _get_feature_values(self, samples: Samples, context: Context) -> tuple[Floats, list[str]]:
        """Return the values of `feature`, which are all NaN if it is absent, and notes."""
        if matches := match_gene_symbols([self.feature], set(samples.features), context):
            return samples.values[:, list(samples.features).index(next(iter(matches)))], []
        hint = suggest_name(self.feature, samples.features)
        note = f"'{self.feature}' is not among the features. {hint}"
        return np.full(len(samples.values), np.nan), [note]
