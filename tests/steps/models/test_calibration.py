"""Isotonic calibration and thresholds, against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from restudy.errors import StepError
from restudy.steps.base import Context
from restudy.steps.models.calibration import Isotonic, Threshold
from tests.steps.classifier_inputs import fit_and_predict, fit_step, make_samples

GRID = np.linspace(0, 1, 41)
SCORE_LABEL_PAIRS = st.lists(
    st.tuples(st.sampled_from(GRID[::4]), st.integers(0, 1)), min_size=2
).filter(lambda pairs: len({label for _, label in pairs}) == 2)


def to_class_scores(positive_scores):
    return np.column_stack([1 - np.array(positive_scores), positive_scores])


@given(SCORE_LABEL_PAIRS)
def test_isotonic_matches_scikit_learn(pairs):
    scores, labels = zip(*pairs, strict=True)
    expected = IsotonicRegression(out_of_bounds="clip").fit(scores, labels).predict(GRID)
    assert fit_and_predict(
        Isotonic(), to_class_scores(scores), labels, to_class_scores(GRID)
    ) == pytest.approx(to_class_scores(expected))


def test_isotonic_is_uniform_where_every_class_maps_to_zero():
    confident = 0.1 + 0.7 * np.eye(3)
    calibrated = fit_and_predict(Isotonic(), confident, [0, 1, 2], [confident[1], [0, 0, 0]])
    assert calibrated == pytest.approx(np.array([[0, 1, 0], [1 / 3] * 3]))


@pytest.mark.parametrize(
    ("rule", "compute_objective"),
    [("youden", balanced_accuracy_score), ("accuracy", accuracy_score)],
)
@given(pairs=SCORE_LABEL_PAIRS)
def test_chosen_cut_is_optimal(rule, compute_objective, pairs):
    scores, labels = map(np.array, zip(*pairs, strict=True))
    calibrated = fit_and_predict(
        Threshold(cut=rule), to_class_scores(scores), labels, to_class_scores(scores)
    )
    best = max(compute_objective(labels, scores > cut) for cut in {0, *scores})
    assert compute_objective(labels, calibrated.argmax(axis=1)) == pytest.approx(best)


@given(st.floats(0.001, 0.999))
def test_fixed_cut_needs_no_samples_and_preserves_the_order(cut):
    step = Threshold(cut=str(cut))
    model = step.fit(make_samples(np.empty((0, 2))), Context())
    assert not step.learns
    assert not step.uses_labels
    assert (np.diff(model.apply(make_samples(to_class_scores(GRID)))[:, 1]) > 0).all()
    boundary_scores = model.apply(make_samples(to_class_scores([0, cut, np.nextafter(cut, 1), 1])))
    assert boundary_scores.argmax(axis=1).tolist() == [0, 0, 1, 1]
    assert boundary_scores[:, 1] == pytest.approx([0, 0.5, 0.5, 1])


def test_the_chosen_cut_lies_midway_between_the_classes():
    model = fit_step(Threshold(), to_class_scores([0.1, 0.2, 0.3, 0.4]), [0, 0, 1, 1])
    assert model.learned().values == {"cut": 0.25}


@pytest.mark.parametrize("cut", ["youden", 0.3])
def test_a_threshold_needs_two_classes(cut):
    with pytest.raises(StepError, match="two classes"):
        fit_and_predict(Threshold(cut=cut), np.eye(3), [0, 1, 2], np.eye(3))
