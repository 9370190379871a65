"""The step `backward_elimination`."""

import numpy as np
import pytest

from restudy.errors import StepError
from restudy.steps.base import Context
from restudy.steps.selection.backward_elimination import BackwardElimination
from tests.steps.microarray_inputs import fit_step, make_samples, simulate_microarray


@pytest.mark.parametrize("feature_count", [20, 150])
def test_informative_features_rank_first_and_a_constant_last(feature_count):
    values, labels = simulate_microarray(sample_count=120, feature_count=feature_count)
    values[:, 5] = 0.1
    selection = fit_step(BackwardElimination(k=3, rounds=25), make_samples(values, labels))
    assert set(selection.ranking[: selection.count]) == {0, 1, 2}
    assert selection.ranking[-1] == 5


def test_seed_determines_the_subsamples():
    step, samples = BackwardElimination(rounds=2), make_samples(*simulate_microarray())
    first, repeated, other = (
        step.fit(samples, Context(seed)).ranking.tolist() for seed in (1, 1, 2)
    )
    assert first == repeated != other


@pytest.mark.parametrize("feature_count", [0, 1, 3])
def test_fewer_than_k_features_are_all_selected(feature_count):
    values, labels = simulate_microarray()
    assert (
        fit_step(BackwardElimination(), make_samples(values[:, :feature_count], labels)).count
        == feature_count
    )


def test_too_many_features_are_rejected():
    with pytest.raises(StepError, match="at most 2,000"):
        fit_step(BackwardElimination(), make_samples(*simulate_microarray(feature_count=2001)))


def test_one_class_gives_no_features_and_a_note():
    values, labels = simulate_microarray()
    selection = fit_step(BackwardElimination(), make_samples(values, np.ones_like(labels)))
    assert selection.count == 0
    assert "do not include both classes" in selection.report.notes[0]
