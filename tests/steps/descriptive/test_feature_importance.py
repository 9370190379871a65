"""Explainers, on a model whose importances and SHAP values are known."""

import numpy as np
import pytest

from restudy.errors import StepError
from restudy.steps.base import Context, FittedModel
from restudy.steps.descriptive.feature_importance import Importances, Shap
from tests.steps.classifier_inputs import make_samples, simulate_classification

WEIGHTS = np.array([0.01, 0, -0.04, 0.02])


class AdditiveModel(FittedModel):
    """Its exact SHAP values are weight x (value - the background's mean)."""

    def apply(self, samples):
        positive = 0.5 + samples.values @ WEIGHTS
        return np.column_stack([1 - positive, positive])


def explain_model(step, train, holdout, seed=0):
    return step.explain(AdditiveModel(), make_samples(train), make_samples(holdout), Context(seed))


def test_shap_values_are_exact_for_an_additive_model():
    train, holdout = np.split(simulate_classification(20, 4)[0], [12])
    learned = explain_model(Shap(top=3, background=12), train, holdout)
    expected = np.abs(WEIGHTS * (holdout - train.mean(axis=0))).mean(axis=0)
    assert learned.values == {"features": ["g2", "g3", "g0"]}
    assert list(learned.exhibits[0].bars.values()) == pytest.approx(sorted(expected, reverse=True))
    assert not learned.notes


def test_shap_depends_on_its_seed_and_preserves_the_global_generator():
    values, _ = simulate_classification(20, 4)
    global_state = np.random.get_state()[1].copy()  # noqa: NPY002
    first, repeated, other = (
        explain_model(Shap(background=2), values, values, seed) for seed in (1, 1, 2)
    )
    assert first == repeated != other
    assert np.array_equal(np.random.get_state()[1], global_state)  # noqa: NPY002


def test_shap_notes_which_samples_it_explained():
    values, _ = simulate_classification(20, 4)
    notes = explain_model(Shap(max_samples=3), values, values[:0]).notes
    assert "training samples are explained" in notes[0]
    assert notes[1].startswith("3 of 20")


def test_shap_rejects_too_many_features():
    with pytest.raises(StepError, match="at most 2,000 features"):
        explain_model(Shap(), np.zeros((2, 2001)), np.zeros((2, 2001)))


class WeightedModel(AdditiveModel):
    def importances(self):
        return np.abs(WEIGHTS)


def test_importances_are_normalized_to_fractions():
    samples = make_samples(simulate_classification(20, 4)[0])
    learned = Importances(top=2).explain(WeightedModel(), samples, samples, Context())
    assert learned.values == {
        "features": ["g2", "g3"],
        "share.g2": pytest.approx(4 / 7),
        "share.g3": pytest.approx(2 / 7),
    }
    assert list(learned.exhibits[0].bars) == ["g2", "g3", "g0", "g1"]
