"""Soft voting over a stack's scores."""

from dataclasses import replace

import pytest
from numpy.testing import assert_allclose

from restudy.errors import StepError
from restudy.steps.base import Context
from restudy.steps.models.average import Average
from tests.helpers.descriptive_inputs import make_samples


def compute_average(samples):
    empty_samples = replace(samples, values=samples.values[:0], given_labels=None)
    return Average().fit(empty_samples, Context()).apply(samples)


def test_average_of_two_classes():
    assert_allclose(compute_average(make_samples([[0.2, 0.6], [1, 0.8]])), [[0.6, 0.4], [0.1, 0.9]])


def test_average_of_three_classes_matches_features_by_name():
    names = [f"{member}:{label}" for member in "ab" for label in ("maybe", "no", "yes")]
    samples = make_samples([[0.1, 0.2, 0.7, 0.3, 0.6, 0.1]], names, labels=[2])
    assert_allclose(compute_average(samples), [[0.4, 0.4, 0.2]])


@pytest.mark.parametrize(
    "samples", [make_samples([[0.5, 7]]), make_samples([[0.5, 0.5]], labels=[2])]
)
def test_average_rejects_features_that_are_not_scores(samples):
    with pytest.raises(StepError, match="Put `stack` before it"):
        compute_average(samples)
