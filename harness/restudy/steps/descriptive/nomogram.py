"""A logistic model as a nomogram: each feature gives points, and their total a probability."""

import numpy as np

from restudy.exhibits import NomogramScales
from restudy.stats.arrays import Floats, Texts

MAX_NOMOGRAM_FEATURE_COUNT = 30
MAX_DISCRETE_LEVEL_COUNT = 6
"""A feature with at most this many distinct values gets a tick at each."""
PROBABILITY_TICKS = (0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)


def build_nomogram(
    values: Floats, features: Texts, intercept: float, weights: Floats, positive_class: str
) -> NomogramScales:
    """Return the axes of a binary model with `weights` of shape (features,), on the logit scale.

    The feature whose effect has the largest range over `values` spans 100 points.
    """
    effects = values * weights
    min_effects, effect_ranges = effects.min(axis=0), np.ptp(effects, axis=0)
    max_range, total_range = effect_ranges.max() or 1.0, effect_ranges.sum() or 1.0
    scales = {"Points": [(points / 100, str(points)) for points in range(0, 101, 10)]}
    for index in np.flatnonzero(effect_ranges):
        ticks = [
            (float((value * weights[index] - min_effects[index]) / max_range), f"{value:.4g}")
            for value in _choose_tick_values(np.unique(values[:, index]))
        ]
        unlabelled_ends = [
            (end, "")
            for end in (0.0, float(effect_ranges[index] / max_range))
            if not any(np.isclose(end, coordinate) for coordinate, _ in ticks)
        ]
        scales[str(features[index])] = sorted(ticks + unlabelled_ends)
    max_points = 100 * total_range / max_range
    scales["Total points"] = [
        (float(points / max_points), f"{points:g}") for points in _space_ticks(0, max_points)
    ]
    min_logit = intercept + min_effects.sum()
    probability_ticks = [
        (float((np.log(p / (1 - p)) - min_logit) / total_range), f"{p:g}")
        for p in PROBABILITY_TICKS
    ]
    scales[f"Probability of {positive_class}"] = [
        (coordinate, label) for coordinate, label in probability_ticks if 0 <= coordinate <= 1
    ]
    return NomogramScales(title="Nomogram", scales=scales)


def _choose_tick_values(levels: Floats) -> Floats:
    is_discrete = len(levels) <= MAX_DISCRETE_LEVEL_COUNT
    return levels if is_discrete else _space_ticks(levels[0], levels[-1])


def _space_ticks(low: float, high: float) -> Floats:
    """Return evenly spaced round numbers from `low` to `high`."""
    from matplotlib.ticker import MaxNLocator

    locator = MaxNLocator(12, steps=[1, 2, 5, 10])
    ticks = np.asarray(locator.tick_values(low, high), dtype=np.float64)
    return ticks[(ticks >= low) & (ticks <= high)]
