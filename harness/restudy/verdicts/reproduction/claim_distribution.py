"""Estimates the distribution of the statistic that a paper reports: one run, a mean or a best."""

from dataclasses import dataclass

import numpy as np

from restudy.spec.schema.claims import Claim
from restudy.stats.arrays import Floats
from restudy.verdicts.reproduction.seed_distribution import CENTRAL_QUANTILES, summarize_seeds

_DRAW_COUNT = 4000
P_VALUE_KEY = "p"


@dataclass(frozen=True, eq=False)
class ClaimDistribution:
    """The rerun's distribution of the statistic that a claim reports."""

    seed_values: Floats
    """The value on each seed where it is defined, shape (seeds,)."""
    draws: Floats
    """Draws of the statistic; `seed_values` itself if that is one run."""
    expected_value: float

    def compute_central_interval(self) -> tuple[float, float]:
        """Return the ends of the central 95% of the draws."""
        low, high = np.quantile(self.draws, CENTRAL_QUANTILES)
        return float(low), float(high)

    def compute_percentile(self, value: float) -> float:
        """Return the percentage of the draws that are below `value`. A tie counts as half."""
        is_tie = np.isclose(self.draws, value, rtol=1e-9, atol=0)
        return float(100 * (np.mean((self.draws < value) & ~is_tie) + is_tie.mean() / 2))


def estimate_claim_distribution(
    claim: Claim, seed_values: Floats, is_random: bool
) -> ClaimDistribution:
    """Return the distribution that follows from the finite, non-empty `seed_values`."""
    draws = _draw_statistic(claim, seed_values) if is_random and claim.number else seed_values
    expected_value = summarize_seeds((draws if claim.best_of else seed_values).tolist()).mean
    return ClaimDistribution(seed_values, draws, expected_value)


def get_claim_sign(claim: Claim) -> int:
    """Return -1 if lower values are better, as for an error rate or a step's p-value; else 1."""
    if metric := claim.metric:
        return metric.sign
    return -1 if claim.quantity_name == P_VALUE_KEY else 1


def _draw_statistic(claim: Claim, seed_values: Floats) -> Floats:
    seed_count = seed_values.size
    if claim.best_of:
        # The best of n has the distribution function F ** n, which is inverted on an even grid.
        worst_to_best = np.sort(seed_values)[:: get_claim_sign(claim)]
        quantiles = ((np.arange(_DRAW_COUNT) + 0.5) / _DRAW_COUNT) ** (1 / claim.best_of)
        indices = np.minimum((quantiles * seed_count).astype(int), seed_count - 1)
        return np.asarray(worst_to_best[indices])
    if claim.mean_of:
        # The rerun's mean has sampling error too, which must not count against the paper.
        rng, probabilities = np.random.default_rng(0), np.full(seed_count, 1 / seed_count)
        paper_weights = rng.multinomial(claim.mean_of, probabilities, _DRAW_COUNT) / claim.mean_of
        rerun_weights = rng.multinomial(seed_count, probabilities, _DRAW_COUNT) / seed_count
        return np.asarray((paper_weights - rerun_weights) @ seed_values + seed_values.mean())
    return seed_values
