"""Predictions paired with the true outcomes, and folds whose predictions can be pooled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from restudy.core.prediction import Prediction
from restudy.core.target import Target
from restudy.stats.arrays import Bools, Ints


@dataclass(frozen=True, eq=False)
class ScoredFold:
    """The scored rows of one fold. All three fields have one entry per row."""

    sample_indices: Ints
    """Indices into the analysis's samples. A copy made by up-sampling repeats its parent's."""
    target: Target
    prediction: Prediction


def pool_folds(folds: Sequence[ScoredFold]) -> ScoredFold:
    """Concatenate the rows of one or more folds, in order."""
    first, *others = folds
    return ScoredFold(
        np.concatenate([fold.sample_indices for fold in folds]),
        first.target.concatenate([fold.target for fold in others]),
        first.prediction.concatenate([fold.prediction for fold in others]),
    )


def requires_pooling(target: Target, holdout_masks: Sequence[Bools]) -> bool:
    """Return whether one of several holdouts has a constant outcome, and so no AUC of its own."""
    return len(holdout_masks) > 1 and not all(
        target.take(np.flatnonzero(mask)).is_learnable for mask in holdout_masks
    )


def rebalance_training_masks(
    target: Target, training_masks: Sequence[Bools], rng: np.random.Generator
) -> list[Bools]:
    """Omit random rows until each stratum has the same size in every mask, of shape (rows,).

    Holding out a positive lowers the training prevalence, and with it that row's score, which
    biases a pooled metric. Under leave-one-out of two classes, this omits one row of the other.
    """
    masks = np.array(training_masks)
    for stratum in np.unique(target.strata):
        members = masks & (target.strata == stratum)
        min_count = members.sum(axis=1).min()
        for mask, is_member in zip(masks, members, strict=True):
            mask[rng.permutation(np.flatnonzero(is_member))[min_count:]] = False
    return list(masks)
