"""SHAP values of any scoring function, from the shap library's permutation explainer."""

from collections.abc import Callable

import numpy as np
import shap

from restudy.stats.arrays import Floats

BACKGROUND_BATCH_SIZE = 5
"""shap allocates 2 * features**2 values for each background sample."""


def compute_shap_values(
    predict_scores: Callable[[Floats], Floats], row: Floats, background: Floats, seed: int
) -> Floats:
    """Return the SHAP values of the sample `row`, shape (features, classes).

    They sum to its score minus the mean score of `background`, shape (samples, features).
    """
    # shap seeds numpy's global generator, which the caller may be using.
    generator_state = np.random.get_state()  # noqa: NPY002
    try:
        contributions = []
        for start in range(0, len(background), BACKGROUND_BATCH_SIZE):
            batch, batch_seed = background[start : start + BACKGROUND_BATCH_SIZE], seed + start
            explainer = shap.PermutationExplainer(predict_scores, batch, seed=batch_seed % 2**32)
            explanation = explainer(np.array([row]), max_evals=2 * len(row) + 1, silent=True)
            contributions.append(explanation.values[0] * len(batch) / len(background))
    finally:
        np.random.set_state(generator_state)  # noqa: NPY002
    total: Floats = np.sum(contributions, axis=0)
    return total
