"""Logistic and linear regression, against scikit-learn and R."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.linear_model import LinearRegression, LogisticRegression

from restudy.errors import StepError
from restudy.steps.models.linear_models import Linear, Logistic
from tests.steps.classifier_inputs import (
    LABELS_BY_CLASS_COUNT,
    NARROW_VALUES,
    R_REFERENCE,
    UNSEEN_VALUES,
    WIDE_VALUES,
    fit_and_predict,
    fit_step,
    make_samples,
)

GLM = Logistic(penalty="none")
SOLVER_OUTPUT = json.loads(
    (Path(__file__).parents[2] / "oracles" / "logistic_solvers.json").read_text("utf-8")
)


def get_reported_values(model, key):
    return [model.learned().values[f"{key}.g{index}"] for index in range(6)]


@pytest.mark.parametrize(
    "case", SOLVER_OUTPUT["cases"], ids=lambda case: "{solver}-{class_count}-{c}".format(**case)
)
def test_logistic_matches_scikit_learns_solver(case):
    step = Logistic(c=case["c"], solver=case["solver"], max_iterations=5000)
    shift, labels = SOLVER_OUTPUT["shift"], LABELS_BY_CLASS_COUNT[case["class_count"]]
    probabilities = fit_and_predict(step, NARROW_VALUES + shift, labels, UNSEEN_VALUES[:5] + shift)
    assert probabilities == pytest.approx(np.array(case["probabilities"]), abs=3e-3)


@pytest.mark.parametrize("category", [DeprecationWarning, FutureWarning])
def test_a_deprecation_warning_of_scikit_learn_is_not_hidden(category, monkeypatch):
    original_fit = LogisticRegression.fit

    def fit_with_warning(estimator, values, labels):
        warnings.warn("will be removed", category, stacklevel=1)
        return original_fit(estimator, values, labels)

    monkeypatch.setattr(LogisticRegression, "fit", fit_with_warning)
    with pytest.warns(category, match="will be removed"):
        fit_step(Logistic(solver="newton-cg"), NARROW_VALUES, LABELS_BY_CLASS_COUNT[3])


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("constant_count", [1, 40])
def test_constant_features_and_an_unreached_limit_change_no_score(constant_count, class_count):
    """40 constants make the features outnumber the samples."""
    rng, labels = np.random.default_rng(0), LABELS_BY_CLASS_COUNT[class_count]
    values = (rng.normal(5, 1, (100, 50)) + rng.normal(size=(100, 1))) * np.geomspace(1, 500, 50)
    padded = np.pad(values, ((0, 0), (0, constant_count)), constant_values=3)
    expected = fit_and_predict(Logistic(), values[:80], labels, values[80:])
    scores = fit_and_predict(Logistic(max_iterations=500), padded[:80], labels, padded[80:])
    assert scores == pytest.approx(expected, abs=1e-6)


def test_reaching_the_iteration_limit_adds_a_note():
    assert not fit_step(Logistic(), NARROW_VALUES, LABELS_BY_CLASS_COUNT[2]).learned().notes
    (note,) = (
        fit_step(Logistic(max_iterations=2), NARROW_VALUES, LABELS_BY_CLASS_COUNT[2])
        .learned()
        .notes
    )
    assert "iteration limit" in note


def test_unpenalized_fit_matches_r_glm():
    model, table = (
        fit_step(GLM, NARROW_VALUES, LABELS_BY_CLASS_COUNT[2]),
        np.array(R_REFERENCE["glm"]),
    )
    assert model.learned().values["intercept"] == pytest.approx(table[0, 0], rel=1e-8)
    assert get_reported_values(model, "coefficient") == pytest.approx(table[1:, 0], rel=1e-8)
    assert get_reported_values(model, "odds_ratio") == pytest.approx(np.exp(table[1:, 0]), rel=1e-8)
    assert get_reported_values(model, "p") == pytest.approx(table[1:, 3], rel=1e-7)
    assert model.importances() == pytest.approx(np.abs(table[1:, 2]), rel=1e-8)
    assert not model.learned().notes


def test_without_a_penalty_three_classes_reach_the_maximum_likelihood():
    residuals = np.eye(3)[LABELS_BY_CLASS_COUNT[3]] - fit_and_predict(
        GLM, NARROW_VALUES, LABELS_BY_CLASS_COUNT[3], NARROW_VALUES
    )
    assert np.abs(NARROW_VALUES.T @ residuals / len(NARROW_VALUES)).max() < 1e-3


def test_glm_excludes_collinear_features():
    padded = np.column_stack(
        [NARROW_VALUES, NARROW_VALUES[:, 0] - NARROW_VALUES[:, 1], np.full(80, 0.1)]
    )
    model = fit_step(GLM, padded, LABELS_BY_CLASS_COUNT[2])
    assert get_reported_values(model, "p") == pytest.approx(
        np.array(R_REFERENCE["glm"])[1:, 3], rel=1e-7
    )
    assert model.learned().values["p.g6"] is model.learned().values["coefficient.g7"] is None
    assert model.learned().notes[0].endswith(": 2.")


def test_glm_notes_separated_classes():
    model = fit_step(GLM, WIDE_VALUES, LABELS_BY_CLASS_COUNT[2])
    assert np.array_equal(
        model.apply(make_samples(WIDE_VALUES)).argmax(axis=1), LABELS_BY_CLASS_COUNT[2]
    )
    assert any("Wald tests are unreliable" in note for note in model.learned().notes)


def test_reading_the_nomogram_gives_the_models_probability():
    model = fit_step(
        Logistic(penalty="none", nomogram=True), NARROW_VALUES, LABELS_BY_CLASS_COUNT[2]
    )
    axes = model.learned().exhibits[0].scales

    def fit_axis(name, convert=float):
        coordinates, texts = zip(*(tick for tick in axes[name] if tick[1]), strict=True)
        return np.polynomial.Polynomial.fit([convert(text) for text in texts], coordinates, 1)

    points = sum(100 * fit_axis(f"g{index}")(NARROW_VALUES[:, index]) for index in range(6))
    probabilities = model.apply(make_samples(NARROW_VALUES))[:, 1]
    logit = fit_axis("Probability of c1", lambda text: np.log(float(text) / (1 - float(text))))
    assert fit_axis("Total points")(points) == pytest.approx(
        logit(np.log(probabilities / (1 - probabilities)))
    )
    assert all(0 <= coordinate <= 1 for ticks in axes.values() for coordinate, _ in ticks)


@pytest.mark.parametrize(
    ("values", "class_count", "message"),
    [(NARROW_VALUES, 3, "two classes"), (WIDE_VALUES, 2, "at most 30")],
)
def test_invalid_nomogram_input_raises_an_error(values, class_count, message):
    with pytest.raises(StepError, match=message):
        fit_step(
            Logistic(penalty="none", nomogram=True), values, LABELS_BY_CLASS_COUNT[class_count]
        )


@pytest.mark.parametrize("settings", [{"nomogram": True}, {"penalty": "none", "c": 2}])
def test_conflicting_settings_are_rejected(settings):
    with pytest.raises(ValidationError, match="penalty: none"):
        Logistic(**settings)


def test_linear_matches_r_lm_and_preserves_order_and_one_half():
    model, table = (
        fit_step(Linear(), NARROW_VALUES, LABELS_BY_CLASS_COUNT[2]),
        np.array(R_REFERENCE["lm"]),
    )
    assert get_reported_values(model, "coefficient") == pytest.approx(table[1:, 0])
    assert np.ptp(model.importances() / np.abs(table[1:, 2])) < 1e-8
    new_values = np.vstack([UNSEEN_VALUES, 1000 * UNSEEN_VALUES])
    fitted, scores = (
        table[0, 0] + new_values @ table[1:, 0],
        model.apply(make_samples(new_values))[:, 1],
    )
    assert np.array_equal(np.argsort(scores), np.argsort(fitted))
    assert np.array_equal(scores > 0.5, fitted > 0.5)
    assert 0 < scores.min() < scores.max() < 1


def test_linear_predicts_the_class_with_the_highest_fitted_value():
    expected = (
        LinearRegression()
        .fit(NARROW_VALUES, np.eye(3)[LABELS_BY_CLASS_COUNT[3]])
        .predict(UNSEEN_VALUES)
        .argmax(axis=1)
    )
    assert np.array_equal(
        fit_and_predict(Linear(), NARROW_VALUES, LABELS_BY_CLASS_COUNT[3], UNSEEN_VALUES).argmax(
            axis=1
        ),
        expected,
    )
