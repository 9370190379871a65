"""Rebalancing of the training rows of folds whose predictions are pooled."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from restudy.core.folds import rebalance_training_masks, requires_pooling
from restudy.core.target import ClassTarget


def test_only_several_holdouts_with_a_constant_outcome_require_pooling():
    target = ClassTarget(np.array([0, 1, 0, 1]), ("a", "b"))
    first_half, first_row = np.arange(4) < 2, np.arange(4) < 1
    assert not requires_pooling(target, [first_half, ~first_half])
    assert not requires_pooling(target, [first_row])
    assert requires_pooling(target, [first_row, ~first_row])


@given(st.lists(st.integers(0, 2), min_size=8, max_size=20), st.integers(2, 8))
def test_every_fold_keeps_the_smallest_training_count_of_each_class(labels, fold_count):
    target = ClassTarget(np.array(labels), ("a", "b", "c"))
    masks = np.arange(len(labels)) % fold_count != np.arange(fold_count)[:, None]
    rebalanced = np.array(rebalance_training_masks(target, masks, np.random.default_rng(0)))
    indicators = np.eye(3)[labels]
    assert not (rebalanced & ~masks).any()
    assert (rebalanced @ indicators == (masks @ indicators).min(axis=0)).all()
