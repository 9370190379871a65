"""The sizes and class counts that a scored set of patients can have, by a paper's statements."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from restudy.spec.schema.claims import Claim
from restudy.stats.arrays import Floats
from restudy.verdicts.consistency.classification.matrix_search import SEARCH_LIMIT


@dataclass(frozen=True)
class StatedSample:
    """A set of rows as the paper counts them, or as a dry run derives them from those counts."""

    size: int
    class_sizes: tuple[int, ...] = ()
    """Empty if unknown."""
    is_positive_first: bool = False
    """Whether the first of two `class_sizes` is known to be the positive class."""
    claims: tuple[Claim, ...] = field(default=(), compare=False)
    """The claims that state these counts."""
    size_margin: int = 0
    """The number of rows by which `size` can differ in software that rounds a split otherwise."""
    class_margin: int = 0
    """The same for each of `class_sizes`."""
    is_stratified: bool = True
    """If false, `class_sizes` are those of one draw, and any others are possible."""
    population: StatedSample | None = None
    """The rows that one split divided, if this is one side of that split."""
    scored_fraction: float = 1.0
    """The nominal fraction of `population` on that side."""
    scoring_count: int = 1
    """The number of times that each patient is counted in `size` and `class_sizes`."""

    def __str__(self) -> str:
        if population := self.population:
            classes = population._describe_classes()
            cohort = f"a cohort of {population.size}" + (classes and f" with {classes}")
            percentage = f"{self.scored_fraction * 100:.4g}%"
            return f"about {round(self.expected_size)} patients ({percentage} of {cohort})"
        if self.scoring_count > 1:
            patient_count = self.size // self.scoring_count
            return f"{self.size} predictions ({self.scoring_count} for each of {patient_count})"
        classes = self._describe_classes()
        prefix = "about " if self.size_margin else ""
        return f"{prefix}{self.size} patients" + (classes and f" ({classes})")

    @property
    def has_two_classes(self) -> bool:
        """Whether the sizes of exactly two classes are known."""
        return len(self.class_sizes) == 2

    @property
    def expected_size(self) -> float:
        """The number of scored patients before rounding."""
        return self.population.size * self.scored_fraction if self.population else self.size

    @property
    def class_orders(self) -> list[tuple[int, ...]]:
        """The (positives, negatives) that two `class_sizes` can mean."""
        if self.is_positive_first:
            return [self.class_sizes]
        return [self.class_sizes, self.class_sizes[::-1]]

    def get_possible_sizes(self) -> range:
        """Return the possible numbers of scored patients."""
        return range(max(self.size - self.size_margin, 1), self.size + self.size_margin + 1)

    def enumerate_class_counts(self, standard_deviations: float = 0) -> Floats:
        """Return the possible (positives, negatives), shape (candidates, 2), the likeliest first.

        A stratified split may deviate by `standard_deviations` of the binomial distribution.
        """
        batches = []
        for size in sorted(self.get_possible_sizes(), key=lambda n: abs(n - self.expected_size)):
            if not self.has_two_classes:
                positives = np.arange(min(size, SEARCH_LIMIT) + 1.0)
                batches.append(np.column_stack([positives, size - positives]))
                continue
            first_sizes = self._enumerate_first_class_sizes(size, standard_deviations)
            batches.append(np.column_stack([first_sizes, size - first_sizes]))
            if not self.is_positive_first:
                batches.append(batches[-1][:, ::-1])
        return np.concatenate(batches)

    def repeat_scoring(self, count: int) -> StatedSample:
        """Return the predictions of `count` models for these same rows, pooled."""
        class_sizes = tuple(size * count for size in self.class_sizes)
        return replace(self, size=self.size * count, class_sizes=class_sizes, scoring_count=count)

    def _describe_classes(self) -> str:
        if not self.has_two_classes:
            return ""
        template = "{} positive, {} negative" if self.is_positive_first else "classes of {} and {}"
        return template.format(*self.class_sizes)

    def _enumerate_first_class_sizes(self, size: int, standard_deviations: float) -> Floats:
        first, second = self.class_sizes
        max_first, max_second = self.population.class_sizes if self.population else (size, size)
        low, high = max(size - max_second, 0), min(size, max_first)
        if self.is_stratified:
            standard_deviation = math.sqrt(first * second / self.size)
            margin = self.class_margin + math.floor(standard_deviations * standard_deviation)
            low = max(low, first - margin, size - second - margin)
            high = min(high, first + margin, size - second + margin)
        counts: Floats = np.arange(low, min(high, low + SEARCH_LIMIT) + 1.0)
        return counts.take(np.argsort(abs(counts - size * first / self.size), kind="stable"))
