"""The order of elimination, against refitting after each removal."""

import numpy as np
import pytest

from restudy.stats.learners.ridge_elimination import compute_elimination_order
from tests.steps.microarray_inputs import simulate_microarray


def eliminate_by_refitting(values, target, ridge):
    standardized = (values - values.mean(axis=0)) / values.std(axis=0) / len(values) ** 0.5

    def compute_error(columns):
        design = np.vstack([standardized[:, columns], ridge**0.5 * np.eye(len(columns))])
        padded = np.r_[target - target.mean(), np.zeros(len(columns))]
        return ((padded - design @ np.linalg.lstsq(design, padded)[0]) ** 2).sum()

    remaining, order = set(range(standardized.shape[1])), []
    while len(remaining) > 1:
        order.append(min(remaining, key=lambda index: compute_error(sorted(remaining - {index}))))
        remaining.remove(order[-1])
    return [*order, *remaining]


@pytest.mark.parametrize(("sample_count", "ridge"), [(60, 0.0), (60, 0.01), (15, 0.01), (15, 1e-6)])
def test_downdates_agree_with_refitting(sample_count, ridge):
    values, labels = simulate_microarray(sample_count=sample_count, feature_count=30)
    actual = compute_elimination_order(values, labels.astype(float), ridge)
    assert actual.tolist() == eliminate_by_refitting(values, labels, ridge)
