"""DESeq2, against unmodified pydeseq2 and against R."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

pytest.importorskip("pydeseq2", reason="requires pydeseq2, which is installed on Python 3.14 only")

from restudy.stats.expression.deseq2 import run_deseq2
from tests.helpers.pydeseq2_reference import run_pydeseq2
from tests.helpers.simulated_counts import simulate_counts

R_CASES = json.loads(
    (Path(__file__).parents[2] / "oracles" / "dispersion_trends.json").read_text("utf-8")
)["cases"]


@pytest.mark.parametrize("sample_count", [10, 70])
def test_compiled_backend_matches_default_pydeseq2(sample_count):
    counts, labels = simulate_counts(sample_count, 300)
    counts[:, 0] = 0
    counts[labels == 0, 1] = 0
    actual, expected = run_deseq2(counts, labels, 0.05), run_pydeseq2(counts, labels)
    assert_allclose(actual.log2_fold_change, expected.log2FoldChange, atol=2e-3)
    assert_allclose(np.log(actual.p_values), np.log(expected.pvalue), rtol=0.01, atol=0.01)
    assert (expected.padj < 0.05).any()
    assert_array_equal(actual.adjusted_p_values < 0.05, expected.padj < 0.05)


@settings(max_examples=8)
@given(st.integers(8, 30), st.integers(1, 30), st.integers(0, 1000))
def test_p_values_do_not_depend_on_row_order(sample_count, gene_count, seed):
    counts, labels = simulate_counts(sample_count, gene_count, seed)
    counts[:, 0] += 1
    result = run_deseq2(counts, labels, 0.05)
    reversed_result = run_deseq2(counts[::-1], labels[::-1], 0.05)
    assert_allclose(result.p_values, reversed_result.p_values, rtol=1e-6)


def test_size_factors_use_positive_counts_if_every_gene_has_a_zero():
    counts, labels = simulate_counts(30, 60)
    counts[np.arange(60) % 30, np.arange(60)] = 0
    result = run_deseq2(counts, labels, 0.05)
    assert "positive counts" in result.notes[0]
    assert np.isfinite(result.p_values).all()


@pytest.mark.parametrize(
    ("name", "fit_type"),
    [("decreasing", "parametric"), ("increasing", "local"), ("peaked", "local")],
)
def test_dispersion_trend_matches_r(name, fit_type):
    case = R_CASES[name]
    result = run_deseq2(np.array(case["counts"], dtype=float), np.array(case["labels"]), 0.05)
    assert case["fit_type"] == fit_type
    assert ["local regression" in note for note in result.notes] == [True] * (fit_type == "local")
    expected_p = np.array(case["p"], dtype=float)
    expected_adjusted_p = np.array(case["adjusted_p"], dtype=float)
    assert_allclose(result.log2_fold_change, case["log2_fold_change"], atol=1e-3)
    # For a few genes, R's line search stops before the maximum of the dispersion's likelihood.
    assert_allclose(np.log(result.p_values), np.log(expected_p), rtol=0.05, atol=0.001)
    assert np.nanmedian(np.abs(np.log(result.p_values / expected_p))) < 0.001
    assert_array_equal(result.adjusted_p_values < 0.05, expected_adjusted_p < 0.05)


@pytest.mark.parametrize("copy_count", [1, 20])
def test_too_few_distinct_genes_for_a_local_regression_use_the_mean(copy_count):
    rng, labels = np.random.default_rng(0), np.arange(20) % 2
    variable_genes = rng.negative_binomial([20, 1], [20 / 70, 1 / 5001], (20, 2))
    counts = np.hstack([np.tile(variable_genes, copy_count), np.full((20, 3 * copy_count), 100)])
    result = run_deseq2(counts.astype(float), labels, 0.05)
    assert "their mean" in result.notes[0]
    assert np.isfinite(result.p_values).all()


def test_importing_the_module_does_not_disable_future_warnings():
    code = (
        "import warnings, restudy.stats.expression.deseq2; warnings.warn('visible', FutureWarning)"
    )
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "FutureWarning: visible" in process.stderr
