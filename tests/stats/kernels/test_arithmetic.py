"""The processor-independent arithmetic, against exact references and LAPACK."""

import math
from decimal import Context, Decimal

import numpy as np
import pytest

from restudy.stats.kernels.eigenvectors import compute_eigenvectors
from restudy.stats.kernels.elementary import compute_exp, compute_log, compute_log2
from restudy.stats.kernels.reductions import (
    compute_gram_matrix,
    multiply_matrices,
    sum_products,
    sum_values,
)
from restudy.stats.kernels.tree_arrays import presort_features
from restudy.stats.linkage.replicate_detection import find_largest_indices

DECIMAL = Context(prec=40)
LN2 = DECIMAL.ln(2)
EXP_ARGUMENTS = np.r_[np.linspace(-745, 709.7, 1001), np.linspace(-2, 2, 1001), 1e-20]
LOG_ARGUMENTS = np.r_[np.geomspace(5e-324, 1e308, 1001), np.linspace(0.5, 2, 1001), 1 + 2e-16]


@pytest.mark.parametrize(
    ("function", "reference", "arguments"),
    [
        (compute_exp, DECIMAL.exp, EXP_ARGUMENTS),
        (compute_log, DECIMAL.ln, LOG_ARGUMENTS),
        (compute_log2, lambda x: DECIMAL.divide(DECIMAL.ln(x), LN2), LOG_ARGUMENTS),
    ],
)
def test_elementary_function_is_accurate_to_one_ulp(function, reference, arguments):
    for argument, actual in zip(arguments, function(arguments), strict=True):
        error = abs(Decimal(actual) - reference(Decimal(argument)))
        assert error < Decimal(math.ulp(actual)), argument


@pytest.mark.parametrize(
    ("function", "reference", "arguments"),
    [
        (compute_exp, np.exp, [0, 710, -746, 1e300, -1e300, np.inf, -np.inf, np.nan]),
        (compute_log, np.log, [1, 0, -0.0, -1, np.inf, -np.inf, np.nan]),
        (compute_log2, np.log2, [0, -1, np.inf, np.nan, *np.ldexp(1.0, np.arange(-1074, 1024))]),
    ],
)
def test_elementary_function_is_exact_at_special_values(function, reference, arguments):
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(function(arguments), reference(arguments))


def test_sums_include_each_element_once_at_every_length():
    # Integers add exactly. The NaN padding exposes a read outside the slice.
    for length in range(70):
        integers = np.random.default_rng(length).integers(1, 1000, length)
        values = np.pad(integers.astype(float), 20, constant_values=np.nan)[20:-20]
        assert sum_values(values) == integers.sum()
        assert sum_products(values, values) == integers @ integers


@pytest.mark.parametrize("shape", [(3, 0, 2), (0, 4, 2), (1, 1, 1), (7, 19, 3), (53, 1030, 101)])
def test_matrix_products_equal_integer_arithmetic(shape):
    rng = np.random.default_rng(0)
    left, right = rng.integers(-99, 99, shape[:2]), rng.integers(-99, 99, shape[1:])
    np.testing.assert_array_equal(multiply_matrices(left, right), left @ right)
    np.testing.assert_array_equal(compute_gram_matrix(left), left @ left.T)


def test_matrix_product_does_not_depend_on_the_row_index():
    rng = np.random.default_rng(0)
    rows = np.tile(rng.normal(size=37), (11, 1))
    assert len(np.unique(multiply_matrices(rows, rng.normal(size=(37, 5))), axis=0)) == 1


def test_matrix_product_rejects_mismatched_shapes():
    with pytest.raises(ValueError, match=r"\(2, 3\) and \(4, 2\)"):
        multiply_matrices(np.ones((2, 3)), np.ones((4, 2)))


@pytest.mark.parametrize(
    "factor",
    [
        np.array([[2.0]]),
        np.zeros((3, 3)),
        np.eye(5),
        np.ones((6, 2)),
        np.kron(np.eye(4), np.random.default_rng(0).normal(size=(5, 5))),
        np.random.default_rng(0).normal(size=(60, 20)) * 1e-100,
        np.random.default_rng(0).normal(size=(60, 90)) * 1e100,
    ],
)
def test_eigenvectors_match_lapack(factor):
    matrix = factor @ factor.T
    values, vectors = compute_eigenvectors(matrix, len(matrix))
    tolerance = 1e-12 * values[0]
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix)[::-1], 0, tolerance)
    np.testing.assert_allclose(vectors @ matrix, values[:, None] * vectors, 0, tolerance)
    np.testing.assert_allclose(vectors @ vectors.T, np.eye(len(matrix)), 0, 1e-11)


def test_sorts_order_ties_by_index():
    values = np.random.default_rng(0).integers(6, size=(300, 4)).astype(float)
    expected = np.argsort(values.T, axis=1, kind="stable")
    np.testing.assert_array_equal(presort_features(values)[1], expected)
    np.testing.assert_array_equal(find_largest_indices(-values.T, 70), expected[:, :70])
