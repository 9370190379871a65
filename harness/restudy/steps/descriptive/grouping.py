"""The base class of the describers that compare groups of samples."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from restudy.core.tags import StepTags
from restudy.core.target import OUTCOME_COLUMN
from restudy.stats.arrays import Texts
from restudy.steps.base import Describer, Samples
from restudy.steps.columns import HIGH_GROUP, LOW_GROUP, parse_numeric_column


class GroupedDescriber(Describer):
    """A describer that compares groups of samples."""

    by: str = OUTCOME_COLUMN
    """The column that defines the groups. Samples in which it is empty are excluded."""
    at_median: bool = False
    """Read `by` as numbers: the group `high` is above their median, and `low` is the rest."""

    def columns(self) -> Iterable[str]:
        return (self.by,)

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), groups_by_columns=True)

    def assign_groups(self, samples: Samples) -> Texts:
        """Return each sample's group name, or "" if it has none."""
        if not self.at_median:
            return samples.columns[self.by]
        values = parse_numeric_column(samples, self.by)
        is_finite = np.isfinite(values)
        groups = np.full(len(values), "", dtype=object)
        if is_finite.any():
            is_high = values[is_finite] > np.median(values[is_finite])
            groups[is_finite] = np.where(is_high, HIGH_GROUP, LOW_GROUP).tolist()
        return groups
