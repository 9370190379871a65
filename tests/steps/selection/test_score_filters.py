"""Feature scores, against scikit-learn, SciPy and direct implementations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.feature_selection import f_classif, r_regression

from restudy.errors import StepError
from restudy.stats.group_moments import compute_group_moments
from restudy.stats.inference import feature_scores
from restudy.steps.selection.score_filters import MostVariable, TopFeatures
from tests.steps.microarray_inputs import fit_step, make_samples, simulate_microarray

REFERENCE_SCORERS = {
    "anova": lambda x, y: f_classif(x, y)[0],
    "fisher": lambda x, y: (
        sum((y == c).sum() * (x[y == c].mean(0) - x.mean(0)) ** 2 for c in set(y))
        / sum((y == c).sum() * x[y == c].var(0) for c in set(y))
    ),
    "correlation": r_regression,
    "absolute_correlation": lambda x, y: abs(r_regression(x, y)),
    "t_score": lambda x, y: abs(stats.ttest_ind(x[y == 0], x[y == 1], equal_var=False).statistic),
}
METHODS = [*REFERENCE_SCORERS, "mrmr", "relieff"]


@pytest.mark.parametrize(
    ("by", "class_count"), [*((by, 2) for by in REFERENCE_SCORERS), ("anova", 3)]
)
def test_rankings_follow_the_reference_scores(by, class_count):
    values, labels = simulate_microarray(feature_count=2000, class_count=class_count)
    selection = fit_step(TopFeatures(by=by, k=5), make_samples(values, labels))
    assert_array_equal(selection.ranking, np.argsort(-REFERENCE_SCORERS[by](values, labels)))
    assert selection.count == 5


def test_large_mean_loses_no_precision():
    values, labels = simulate_microarray(class_count=3)
    actual = feature_scores.compute_anova_f(compute_group_moments(values + 1e7, labels))
    assert_allclose(actual, f_classif(values, labels)[0], rtol=1e-6)


def test_mrmr_agrees_with_a_direct_greedy_search():
    values, labels = simulate_microarray(class_count=3)
    relevance, similarity = f_classif(values, labels)[0], abs(np.corrcoef(values.T)).clip(1e-3)
    selected = [relevance.argmax()]
    for _ in range(9):
        remaining = set(range(values.shape[1])) - set(selected)
        selected.append(max(remaining, key=lambda j: relevance[j] / similarity[j, selected].mean()))
    assert selected != list(np.argsort(-relevance)[:10])
    assert (
        fit_step(TopFeatures(by="mrmr", k=10), make_samples(values, labels)).ranking[:10].tolist()
        == selected
    )


def test_relieff_agrees_with_a_direct_loop():
    values, labels = simulate_microarray(class_count=3)
    scaled, prior = values / np.ptp(values, axis=0), np.bincount(labels) / len(labels)
    expected = np.zeros(values.shape[1])
    for row, row_label in enumerate(labels):
        differences = abs(scaled - scaled[row])
        for label in range(3):
            nearest = [
                j for j in np.argsort(differences.sum(axis=1)) if labels[j] == label and j != row
            ]
            weight = -1 if label == row_label else prior[label] / (1 - prior[row_label])
            expected += weight * differences[nearest[:4]].mean(axis=0) / len(labels)
    assert_allclose(feature_scores.compute_relieff_scores(values, labels, 4), expected)


def test_relieff_finds_an_interaction():
    values = np.random.default_rng(0).normal(size=(200, 10))
    labels = (values[:, 3] * values[:, 7] > 0).astype(int)
    assert set(fit_step(TopFeatures(by="relieff"), make_samples(values, labels)).ranking[:2]) == {
        3,
        7,
    }


@pytest.mark.parametrize("by", METHODS)
@given(
    values=arrays(float, (12, 8), elements=st.integers(0, 3), fill=st.nothing()),
    order=st.permutations(range(12)),
)
def test_ties_do_not_depend_on_row_order(by, values, order):
    labels, step = np.arange(12) % 3 % 2, TopFeatures(by=by, k=4, neighbours=3)
    ranking = fit_step(step, make_samples(values, labels)).ranking
    assert sorted(ranking) == list(range(8))
    assert_array_equal(fit_step(step, make_samples(values[order], labels[order])).ranking, ranking)


@pytest.mark.parametrize("by", METHODS)
def test_perfect_feature_ranks_first_and_a_constant_last(by):
    values, labels = simulate_microarray()
    samples = make_samples(np.column_stack([np.full(40, 0.1), values[:, 0], labels * 0.3]), labels)
    assert fit_step(TopFeatures(by=by, k=2), samples).ranking.tolist() == [2, 1, 0]
    assert fit_step(TopFeatures(by=by, k=99), samples).count == 3
    assert fit_step(TopFeatures(by=by), make_samples(values[:, :0], labels)).count == 0


def test_most_variable_needs_no_labels():
    values, _ = simulate_microarray()
    assert_array_equal(
        fit_step(MostVariable(), make_samples(values)).ranking, np.argsort(-values.var(axis=0))
    )


def test_wrong_class_count_raises_an_error():
    with pytest.raises(StepError, match="needs two classes"):
        fit_step(TopFeatures(by="t_score"), make_samples(*simulate_microarray(class_count=3)))
    with pytest.raises(StepError, match="3 samples have 1"):
        fit_step(TopFeatures(), make_samples(np.eye(3), [1, 1, 1]))
