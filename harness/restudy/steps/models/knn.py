"""Nearest-neighbour classification."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from pydantic import Field

from restudy.stats.arrays import Floats, Ints
from restudy.steps.base import Context, FittedModel, Learned, Model, Samples

CHUNK_ROW_COUNT = 512


class Knn(Model):
    """The vote of the k nearest training samples, by Euclidean distance."""

    name = "knn"
    served = ("k",)

    k: int = Field(default=5, ge=1)
    """The number of neighbours that vote. Samples tied with the last one vote too, as in caret."""

    def fit(self, samples: Samples, context: Context) -> FittedKnn:
        values = np.ascontiguousarray(samples.values)
        return FittedKnn(values, samples.labels, len(samples.classes), self.k)


@dataclass(frozen=True, eq=False)
class FittedKnn(FittedModel):
    """The training samples. A score is the class's fraction of the neighbours, ties included."""

    values: Floats
    labels: Ints
    class_count: int
    k: int

    def apply(self, samples: Samples) -> Floats:
        from scipy.spatial.distance import cdist

        last_rank = min(self.k, len(self.labels)) - 1
        class_indicators = np.eye(self.class_count)[self.labels]
        votes = np.empty((len(samples.values), self.class_count))
        for start in range(0, len(votes), CHUNK_ROW_COUNT):
            rows = slice(start, start + CHUNK_ROW_COUNT)
            # Pairwise: a matrix product's rounding depends on the row index, and would break ties.
            distances = cdist(samples.values[rows], self.values, "sqeuclidean")
            radii = np.partition(distances, last_rank, axis=1)[:, [last_rank]]
            votes[rows] = (distances <= radii) @ class_indicators
        probabilities: Floats = votes / votes.sum(axis=1, keepdims=True)
        return probabilities

    def importances(self) -> Floats:
        from restudy.stats.learners.classifier_utilities import compute_auc_importances

        return compute_auc_importances(self.values, self.labels)

    def narrowed(self, step: Model) -> FittedKnn:
        return replace(self, k=cast(Knn, step).k)

    def learned(self) -> Learned:
        if self.k <= len(self.labels):
            return Learned()
        return Learned(notes=[f"k is {self.k}, so all {len(self.labels)} training samples vote."])
