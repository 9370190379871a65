"""How the values at one address, such as `main.test`, are computed from predictions."""

from collections.abc import Iterable
from dataclasses import dataclass

from restudy.verdicts.consistency.classification.stated_sample import StatedSample


@dataclass(frozen=True)
class Scoring:
    """The rows that a partition scores, and how its folds or repeats combine."""

    cohort: str = ""
    """The name of the cohort that the rows are from."""
    class_count: int | None = None
    """None if the spec leaves it open."""
    samples: tuple[StatedSample, ...] = ()
    """The rows that its counts refer to: one alternative per split that `keep: best` can choose.
    Empty if the published counts do not determine them."""
    is_averaged: bool = False
    """Whether each score is a mean over several folds or repeats."""
    has_exact_counts: bool = True
    """Whether a count is a sum over disjoint folds, and not a mean."""
    scoring_count: int | None = 1
    """If each metric that is linear in the matrix equals its value on the pooled predictions, the
    number of predictions per row. Otherwise None."""
    prevalence_spread: float | None = 0.0
    """The range of the prevalence over the folds. None if a fold may lack a class."""
    omits_resampling: bool = False
    """Whether `samples` ignore a resampling step that the paper does not state."""
    abandoned_reason: str = ""
    """Why `samples` is empty, if the cause is a limit on the dry run."""


UNKNOWN_MEAN = Scoring(
    is_averaged=True, has_exact_counts=False, scoring_count=None, prevalence_spread=None
)
"""Means over folds of which nothing is known."""


def compute_max_spread(scorings: Iterable[Scoring]) -> float | None:
    """Return the largest `prevalence_spread`, or None if any is None."""
    spreads = [scoring.prevalence_spread for scoring in scorings]
    return None if None in spreads else max(filter(None, spreads), default=0)
