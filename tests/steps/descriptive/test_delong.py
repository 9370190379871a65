"""DeLong's test of a model against each feature."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from restudy.stats.inference.delong import run_delong_test
from restudy.steps.base import Context
from restudy.steps.descriptive.delong import Delong
from tests.helpers.descriptive_inputs import make_samples


def test_delong_compares_the_model_with_each_feature():
    rng, labels = np.random.default_rng(0), np.arange(60) % 2
    score, noise = rng.normal(2 * labels), rng.random(60)
    samples = make_samples(np.column_stack([noise, score]), ["noise", "same"], labels, score=score)
    values = Delong().describe(samples, Context()).values
    assert values["auc"] == pytest.approx(roc_auc_score(labels, score))
    assert values["auc.noise"] == pytest.approx(roc_auc_score(labels, noise))
    assert values["z.noise"] > 2
    assert values["p.noise"] == run_delong_test(labels, score, noise)[1]
    assert values["p.same"] == 1


def test_delong_is_undefined_with_one_sample_of_a_class():
    samples = make_samples([[0.1], [0.4], [0.3]], labels=[0, 0, 1], score=[0.1, 0.2, 0.9])
    assert Delong().describe(samples, Context()).values["p.G0"] is None


def test_direction_of_a_feature_comes_from_the_training_rows():
    labels, rising = [0, 0, 1, 1], np.arange(4.0)
    samples = make_samples(rising[:, None], labels=labels, score=rising)
    training = make_samples(-rising[:, None], labels=labels, score=rising)
    assert Delong().describe(samples, Context(training=training)).values["auc.G0"] == 0
