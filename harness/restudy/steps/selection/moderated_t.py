"""Differential expression of log2 values by moderated t."""

from collections.abc import Iterable

import numpy as np
from pydantic import Field

from restudy.core.target import OUTCOME_COLUMN
from restudy.errors import StepError, suggest_name
from restudy.stats.arrays import Ints, Texts
from restudy.stats.group_moments import compute_group_moments
from restudy.steps.base import Context, Learned, Samples, Selection, Selector, Step
from restudy.steps.columns import NameTuple, get_levels
from restudy.steps.selection.differential_selection import GeneStatistics, select_differential_genes


class ModeratedContrast(Step):
    """The settings and the test that `moderated_t` and `differential_expression` share."""

    scales = ("log2", "unknown")

    fdr: float = Field(default=0.05, gt=0, le=1)
    """The Benjamini-Hochberg adjusted p-value must be below this."""
    min_log2_fold_change: float = Field(default=0.0, ge=0)
    """The minimum difference between the groups' means, in either direction."""
    by: str = OUTCOME_COLUMN
    """The column that defines the groups; samples without a value are excluded. More than two
    groups are tested by moderated F, with the fold change of the group furthest from the rest."""
    group: str | None = None
    """Compare this group with all the others together. Of two groups, it is by default the positive
    class, or the later name in alphabetical order."""
    top: int | None = Field(default=None, ge=1)
    """Keep at most this many of the genes that pass, by p-value. `up` and `down` count all."""
    report_genes: NameTuple = ()
    """Genes whose fold change and adjusted p-value are reported."""

    @property
    def uses_labels(self) -> bool:
        return self.by == OUTCOME_COLUMN

    def columns(self) -> Iterable[str]:
        return () if self.uses_labels else (self.by,)

    def select_genes(self, samples: Samples) -> Selection:
        """Test every gene between the groups, and select those that pass the thresholds."""
        from restudy.stats.expression.variance_moderation import run_moderated_test

        groups, levels = self._get_groups(samples)
        if len(levels) == 1 and not self.uses_labels:
            # A split can put every small cluster in the holdout.
            note = f"Every sample has '{levels[0]}' as its '{self.by}': no gene differs."
            return _build_empty_selection(note)
        has_group = groups != ""
        self._validate_groups(levels, int(has_group.sum()))
        if not len(samples.features):
            return _build_empty_selection()
        group_indices, note = self._encode_contrast(groups[has_group], levels)
        values = samples.values if has_group.all() else samples.values[has_group]
        result = run_moderated_test(compute_group_moments(values, group_indices))
        statistics = GeneStatistics(
            genes=samples.features,
            log2_fold_changes=result.mean_differences,
            p_values=result.p_values,
            adjusted_p_values=result.adjusted_p_values,
        )
        return select_differential_genes(
            statistics,
            fdr=self.fdr,
            min_log2_fold_change=self.min_log2_fold_change,
            max_count=self.top,
            report_genes=self.report_genes,
            notes=[note],
        )

    def _get_groups(self, samples: Samples) -> tuple[Texts, list[str]]:
        """Return each sample's group, and the levels that occur, the baseline first."""
        if self.uses_labels:
            classes = np.array(samples.classes, dtype=object)
            return classes[samples.labels], classes[np.unique(samples.labels)].tolist()
        column = samples.columns[self.by]
        return column, get_levels(column, self.by)

    def _validate_groups(self, levels: list[str], sample_count: int) -> None:
        if self.group is not None and self.group not in levels:
            raise StepError(
                f"no sample has '{self.group}' as its '{self.by}'. "
                f"{suggest_name(self.group, levels)}"
            )
        if len(levels) < 2 or sample_count <= len(levels):
            raise StepError(
                f"it needs two groups or more, and more samples than groups; '{self.by}' has "
                f"{len(levels)} in {sample_count} samples. Name another column in `by`."
            )

    def _encode_contrast(self, groups: Texts, levels: list[str]) -> tuple[Ints, str]:
        """Return each sample's group index in the test, and a note that describes the test."""
        group = levels[1] if self.group is None and len(levels) == 2 else self.group
        if group is None:
            note = f"The {len(levels)} groups of '{self.by}' were compared by moderated F."
            return np.unique(groups, return_inverse=True)[1], note
        note = f"Up means higher where '{self.by}' is '{group}' than in the other samples."
        return (groups == group).astype(np.int64), note


class ModeratedT(ModeratedContrast, Selector):
    """Keeps the genes that differ between groups by limma's moderated t."""

    name = "moderated_t"

    def fit(self, samples: Samples, context: Context) -> Selection:
        return self.select_genes(samples)


def _build_empty_selection(*notes: str) -> Selection:
    return Selection(np.empty(0, np.int64), 0, Learned({"up": 0, "down": 0}, notes=notes))
