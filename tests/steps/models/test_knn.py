"""Nearest neighbours, against scikit-learn."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from restudy.steps.models.knn import Knn
from tests.steps.classifier_inputs import (
    LABELS_BY_CLASS_COUNT,
    NARROW_VALUES,
    fit_and_predict,
    fit_step,
    simulate_classification,
)


@pytest.mark.parametrize("k", [1, 4, 9])
def test_votes_match_scikit_learn(k):
    new_values, _ = simulate_classification(600, 6)
    expected = (
        KNeighborsClassifier(k)
        .fit(NARROW_VALUES, LABELS_BY_CLASS_COUNT[3])
        .predict_proba(new_values)
    )
    assert fit_and_predict(
        Knn(k=k), NARROW_VALUES, LABELS_BY_CLASS_COUNT[3], new_values
    ) == pytest.approx(expected)


def test_every_neighbour_tied_with_the_kth_votes():
    votes = fit_and_predict(Knn(k=1), [[-1], [1], [1], [5]], [0, 1, 1, 0], [[0]])
    assert votes[0] == pytest.approx([1 / 3, 2 / 3])


def test_k_above_the_training_size_gives_the_prevalence_and_a_note():
    values, labels = np.arange(4)[:, None], [0, 0, 0, 1]
    assert fit_and_predict(Knn(k=9), values, labels, [[3]])[0] == pytest.approx([0.75, 0.25])
    assert "all 4 training samples" in fit_step(Knn(k=9), values, labels).learned().notes[0]
