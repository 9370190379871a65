"""Batch correction and quantile normalization, against sva and limma."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError

from restudy.errors import StepError
from restudy.steps.preprocessing.batch_correction import Combat, RemoveBatch
from restudy.steps.preprocessing.quantile_normalization import QuantileNormalize
from tests.steps.microarray_inputs import (
    R_REFERENCE,
    fit_and_transform,
    fit_step,
    load_reference_samples,
    make_samples,
    simulate_microarray,
)

COVARIATES = ("age", "stage")
IS_BATCH_A = np.array(R_REFERENCE["columns"]["batch"]) == "a"
STEPS = [Combat(), Combat(covariates=COVARIATES), RemoveBatch(), QuantileNormalize()]


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("case", "matrix", "step"),
    [
        ("plain", "x", Combat()),
        ("covariates", "x", Combat(covariates=COVARIATES)),
        ("reference", "x", Combat(reference="b")),
        ("constant", "flat", Combat()),
        ("lone", "x", Combat(batch="lone")),
        ("everything", "flat", Combat(batch="lone", covariates=COVARIATES, reference="a")),
    ],
)
def test_combat_agrees_with_sva(case, matrix, step):
    assert_close(
        fit_and_transform(step, load_reference_samples(matrix)), R_REFERENCE["combat"][case]
    )


@pytest.mark.filterwarnings("ignore:the matrix subclass:PendingDeprecationWarning")
def test_combat_is_close_to_inmoose_in_large_batches():
    # inmoose divides variances by n where sva divides by n - 1: a difference of order 1 / n.
    pycombat = pytest.importorskip("inmoose.pycombat")
    values, batch = simulate_microarray(sample_count=500, feature_count=200)
    values[batch == 1] = values[batch == 1] * np.linspace(0.7, 1.5, 200) + 1
    expected = np.asarray(pycombat.pycombat_norm(values.T.copy(), list(batch))).T
    actual = fit_and_transform(Combat(), make_samples(values, batch=batch.astype(str)))
    assert (abs(actual - expected) / values.std(axis=0)).max() < 2 / np.bincount(batch).min()


def test_estimated_batch_matches_sva_with_a_reference_batch():
    fitted = fit_step(
        Combat(batch="two", unseen="estimate"), load_reference_samples(rows=IS_BATCH_A)
    )
    assert_close(fitted.apply(load_reference_samples()), R_REFERENCE["combat"]["two"])


def test_remove_batch_agrees_with_limma():
    assert_close(
        fit_and_transform(RemoveBatch(batch="lone"), load_reference_samples("flat")),
        R_REFERENCE["remove_batch"],
    )


def test_remove_batch_moves_an_estimated_batch_to_the_fitted_mean():
    fitted = fit_step(RemoveBatch(unseen="estimate"), load_reference_samples(rows=~IS_BATCH_A))
    new, training = (
        fitted.apply(load_reference_samples(rows=IS_BATCH_A)),
        fitted.apply(load_reference_samples(rows=~IS_BATCH_A)),
    )
    assert_close(new.mean(axis=0), training.mean(axis=0))


def test_quantiles_agree_with_limma():
    assert_close(
        fit_and_transform(QuantileNormalize(), load_reference_samples()), R_REFERENCE["quantiles"]
    )
    tied = make_samples(np.round(R_REFERENCE["x"]))
    assert_close(fit_and_transform(QuantileNormalize(), tied), R_REFERENCE["tied_quantiles"])


def test_new_sample_is_mapped_to_the_stored_quantiles():
    fitted = fit_step(QuantileNormalize(), make_samples([[1, 2, 3], [9, 3, 6]]))
    assert fitted.apply(make_samples([[70, 50, 60], [5, 5, 8]])).tolist() == [[6, 2, 4], [3, 3, 6]]


@pytest.mark.parametrize("step_type", [Combat, RemoveBatch])
def test_single_batch_and_unseen_batch_are_unchanged(step_type):
    single_batch = load_reference_samples(rows=IS_BATCH_A)
    assert_array_equal(fit_and_transform(step_type(), single_batch), single_batch.values)
    assert_array_equal(
        fit_step(step_type(), load_reference_samples(rows=~IS_BATCH_A)).apply(single_batch),
        single_batch.values,
    )


@pytest.mark.parametrize("step_type", [Combat, RemoveBatch])
def test_only_unseen_estimate_is_transductive(step_type):
    assert step_type().one_at_a_time() is None
    assert step_type(batch="site", unseen="estimate").one_at_a_time() == step_type(batch="site")


@pytest.mark.parametrize("step", STEPS)
def test_output_is_independent_of_other_rows_and_of_the_training_order(step):
    expected = fit_and_transform(step, load_reference_samples())
    fitted = fit_step(
        step, load_reference_samples(rows=np.random.default_rng(0).permutation(len(expected)))
    )
    for row in range(len(expected)):
        assert_close(fitted.apply(load_reference_samples(rows=[row])), expected[[row]])


@pytest.mark.parametrize("step", STEPS)
def test_scale_is_preserved_except_for_counts(step):
    assert [step.output_scale(scale) for scale in ("log2", "counts")] == ["log2", "linear"]


@pytest.mark.parametrize(
    "step", [Combat(unseen="estimate"), Combat(covariates=["age"]), *STEPS[2:]]
)
@given(
    values=arrays(float, st.tuples(st.just(9), st.integers(0, 4)), elements=st.integers(0, 3)),
    last_batch=st.sampled_from("bc"),
)
def test_degenerate_values_stay_finite(step, values, last_batch):
    age = list("314159265")
    fitted = fit_step(step, make_samples(values, batch=[*"aaaabbbb", last_batch], age=age))
    result = fitted.apply(make_samples(values, batch=list("abcdddeef"), age=age))
    assert result.shape == values.shape
    assert np.isfinite(result).all()


def test_missing_covariate_and_new_level_get_the_fitted_mean():
    fitted = fit_step(Combat(covariates=COVARIATES), load_reference_samples())
    mean_age = str(np.array(R_REFERENCE["columns"]["age"], dtype=float).mean())
    missing = fitted.apply(load_reference_samples(rows=[0], age=[""], stage=[""]))
    assert_close(
        missing, fitted.apply(load_reference_samples(rows=[0], age=[mean_age], stage=["IV"]))
    )
    with pytest.raises(StepError, match="'age' was numeric"):
        fitted.apply(load_reference_samples(rows=[0], age=["old"]))


def test_a_constant_covariate_changes_nothing():
    actual = fit_and_transform(
        Combat(covariates=["sex"]), load_reference_samples(sex=["F"] * len(IS_BATCH_A))
    )
    assert_close(actual, R_REFERENCE["combat"]["plain"])


@pytest.mark.parametrize("settings", [{"covariates": ["outcome"]}, {"batch": "outcome"}])
def test_outcome_is_rejected_as_a_column(settings):
    with pytest.raises(ValidationError, match="label that is to be predicted"):
        Combat(**settings)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (Combat(covariates=["two"]), "confounded with 'batch'"),
        (Combat(reference="A1"), "Did you mean 'a'"),
        (Combat(batch="lone", reference="d"), "needs two samples"),
        (Combat(batch="id"), "a different 'id'"),
        (RemoveBatch(batch="incomplete"), "missing for 8 of 18"),
    ],
)
def test_invalid_batches_raise_an_error(step, message):
    samples = load_reference_samples(
        id=np.arange(len(IS_BATCH_A)).astype(str), incomplete=np.where(IS_BATCH_A, "", "b")
    )
    with pytest.raises(StepError, match=message):
        fit_step(step, samples)
