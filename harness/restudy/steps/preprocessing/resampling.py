"""Steps that repeat or drop training rows."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from restudy.core.tags import StepTags
from restudy.errors import StepError
from restudy.stats.arrays import Ints
from restudy.steps.base import Context, Resampler, Samples

MIN_MATCHED_CLASS_SIZE = 5
MIN_MATCHED_FRACTION = 0.2


def _group_rows_by_class(labels: Ints) -> list[Ints]:
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


class Upsample(Resampler):
    """Adds random copies to each smaller class until it is as large as the largest."""

    name = "upsample"

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), copies_rows=True)

    def resample(self, samples: Samples, context: Context) -> Ints:
        rng, rows_by_class = context.rng(), _group_rows_by_class(samples.labels)
        max_size = max(map(len, rows_by_class), default=0)
        copies = [rng.choice(rows, max_size - len(rows)) for rows in rows_by_class]
        return np.concatenate([np.arange(len(samples.labels)), *copies])


class Downsample(Resampler):
    """Drops random rows from each larger class until it is as small as the smallest."""

    name = "downsample"

    def resample(self, samples: Samples, context: Context) -> Ints:
        rng, rows_by_class = context.rng(), _group_rows_by_class(samples.labels)
        min_size = min(map(len, rows_by_class))
        return np.concatenate([rng.choice(rows, min_size, replace=False) for rows in rows_by_class])


class Match(Resampler):
    """Drops random rows until the class proportions are the same in every group of a column."""

    name = "match"

    column: str
    """The batch, site or time point that must be independent of the outcome."""

    def columns(self) -> Iterable[str]:
        return (self.column,)

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), matches_columns=True)

    def resample(self, samples: Samples, context: Context) -> Ints:
        rng, groups = context.rng(), samples.columns[self.column]
        rows_by_class = _group_rows_by_class(samples.labels)
        prevalences = np.array([len(rows) for rows in rows_by_class]) / len(groups)
        matched_by_class: list[list[int]] = [[] for _ in rows_by_class]
        for group in np.unique(groups):
            candidates = [rows[groups[rows] == group] for rows in rows_by_class]
            # The largest subset of this group that has the overall class proportions.
            subset_size = (np.array([len(rows) for rows in candidates]) / prevalences).min()
            for label, rows in enumerate(candidates):
                row_count = round(subset_size * prevalences[label])
                matched_by_class[label] += rng.choice(rows, row_count, replace=False).tolist()
        class_sizes = [len(rows) for rows in matched_by_class]
        matched_count = sum(class_sizes)
        if min(class_sizes) < MIN_MATCHED_CLASS_SIZE or matched_count < MIN_MATCHED_FRACTION * len(
            groups
        ):
            raise StepError(
                f"the outcome follows '{self.column}' so closely that only {matched_count} of "
                f"{len(groups)} samples can be matched."
            )
        return np.concatenate(matched_by_class)
