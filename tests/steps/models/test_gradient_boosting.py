"""Gradient boosting, against R's gbm."""

import numpy as np
import pytest

from restudy.errors import StepError
from restudy.steps.models.gradient_boosting import GradientBoosting
from tests.steps.classifier_inputs import (
    LABELS_BY_CLASS_COUNT,
    NARROW_VALUES,
    R_REFERENCE,
    UNSEEN_VALUES,
    fit_and_predict,
    fit_step,
    make_samples,
)

SETTINGS = {"trees": 30, "depth": 3, "min_samples_leaf": 5}


def test_fit_without_subsampling_matches_gbm():
    model = fit_step(
        GradientBoosting(bag_fraction=1, **SETTINGS), NARROW_VALUES, LABELS_BY_CLASS_COUNT[2]
    )
    influence = np.array(R_REFERENCE["gbm"]["influence"])
    assert model.apply(make_samples(UNSEEN_VALUES))[:, 1] == pytest.approx(
        R_REFERENCE["gbm"]["scores"], abs=1e-8
    )
    assert model.importances() == pytest.approx(influence / influence.sum(), abs=1e-8)


@pytest.mark.parametrize("class_count", [2, 3])
def test_scores_have_the_distribution_of_gbm(class_count):
    step, run_count, reference_run_count = GradientBoosting(**SETTINGS), 200, 400
    scores = [
        fit_and_predict(
            step, NARROW_VALUES, LABELS_BY_CLASS_COUNT[class_count], UNSEEN_VALUES, seed
        )[:, -1]
        for seed in range(run_count)
    ]
    mean, sd = (np.array(R_REFERENCE["gbm"][key][class_count - 2]) for key in ("mean", "sd"))
    z_scores = (np.mean(scores, axis=0) - mean) / (
        sd * np.sqrt(1 / run_count + 1 / reference_run_count)
    )
    assert np.abs(z_scores).max() < 4
    assert np.mean(np.std(scores, axis=0) / sd) == pytest.approx(1, abs=0.1)


def test_too_few_samples_for_a_split_raise_an_error():
    with pytest.raises(StepError, match="each round draws 15 of 30"):
        fit_step(GradientBoosting(), NARROW_VALUES[:30], LABELS_BY_CLASS_COUNT[2][:30])


@pytest.mark.parametrize("class_count", [2, 3])
def test_scores_stay_finite_long_after_the_classes_are_separated(class_count):
    step = GradientBoosting(trees=1000, depth=4, shrinkage=1, min_samples_leaf=1)
    assert np.isfinite(
        fit_and_predict(step, NARROW_VALUES, LABELS_BY_CLASS_COUNT[class_count], UNSEEN_VALUES)
    ).all()
