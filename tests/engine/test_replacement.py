"""The values that the perturbation test puts in place of the held-out patients'."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from restudy.engine.perturbation.replacement import draw_feature_rows, patch_rows, replace_outcomes
from restudy.engine.state.matrix import LazyMatrix
from tests.helpers.protocol_generator import ProtocolCase


@given(st.integers(0, 2**32))
def test_new_values_occur_in_their_feature_and_change_its_moments_and_ranks(seed):
    rng = np.random.default_rng(seed)
    values = rng.poisson(10_000, (20, 6)).astype(float)
    values[rng.integers(20), 0] = np.nan
    is_replaced, perturbed = np.arange(20) % 2 == 0, values.copy()
    perturbed[is_replaced] = draw_feature_rows(values, is_replaced, rng)
    for new, old in zip(perturbed.T, values.T, strict=True):
        assert np.isin(new[~np.isnan(new)], old).all()
    for summarize in (np.mean, np.var, np.argsort):
        assert (
            summarize(perturbed[:, 1:], axis=0) != summarize(values[:, 1:], axis=0)
        ).mean() > 0.5


def test_only_a_selection_with_a_replaced_row_has_a_new_key():
    original = LazyMatrix.from_array(np.arange(8.0).reshape(4, 2), ["a", "b"])
    patched = patch_rows(original, np.array([False, True, False, False]), np.array([[-1.0, -2.0]]))

    def select_rows(matrix, rows):
        return matrix.take_columns(np.array([1])).take_rows(np.array([3, 1, 0])).take_rows(rows)

    assert select_rows(patched, np.array([0, 2])).key == select_rows(original, np.array([0, 2])).key
    assert select_rows(patched, np.array([0, 1])).key != select_rows(original, np.array([0, 1])).key
    assert select_rows(patched, np.array([0, 1])).get_values().tolist() == [[7.0], [-2.0]]


def test_exactly_the_replaced_samples_get_another_outcome():
    _, dataset = ProtocolCase(["linear"], external=True).build_plan_and_dataset()
    is_replaced = np.arange(len(dataset.patients)) % 3 == 0
    perturbed = replace_outcomes(dataset, is_replaced, np.random.default_rng(0))
    assert np.array_equal(perturbed.target.values != dataset.target.values, is_replaced)
    assert np.array_equal(dataset.cohort_indices[perturbed.outcome_indices], dataset.cohort_indices)
