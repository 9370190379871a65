"""Vectorised sums and matrix products with a fixed order of additions.

The order depends only on the number of terms, so a result depends neither on the processor's
register width nor on the index of a row or column in its matrix.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from restudy.stats.arrays import Floats
from restudy.stats.kernels.compilation import compile_kernel, to_read_only_array
from restudy.stats.kernels.simd import (
    VECTOR_WIDTH,
    SimdVectorArray,
    allocate_vectors,
    broadcast_scalar,
    load_vector,
    load_vector_from_slice,
    select_elements,
    store_vector,
    sum_elements,
)

TAIL_MASKS = np.repeat([0.0, 1.0], VECTOR_WIDTH)
"""The SIMD vector that begins at index n is 1 in its last n elements, and 0 in the others."""
PANEL_TERM_COUNT = 192
"""This many SIMD vectors fit in the L1 cache."""


@compile_kernel(forceinline=True, _nrt=False)
def _mask_tail(last_vector: Any, length: int) -> Any:
    """Zero the elements of `last_vector`, an array's end, that the main loop also adds."""
    is_in_tail = load_vector_from_slice(TAIL_MASKS, length % VECTOR_WIDTH) == 1
    return select_elements(is_in_tail, last_vector, 0)


@compile_kernel(forceinline=True, _nrt=False)
def sum_values(values: Floats) -> float:
    """Return the sum of a contiguous one-dimensional array."""
    length, total = len(values), 0.0
    if length < VECTOR_WIDTH:
        for index in range(length):
            total += values[index]
        return total
    totals = _mask_tail(load_vector_from_slice(values, length - VECTOR_WIDTH), length)
    for vector_index in range(length // VECTOR_WIDTH):
        totals = totals + load_vector_from_slice(values, vector_index * VECTOR_WIDTH)
    return float(sum_elements(totals))


@compile_kernel(forceinline=True, _nrt=False)
def sum_products(first: Floats, second: Floats) -> float:
    """Return the dot product of two contiguous one-dimensional arrays of equal length."""
    length, total = len(first), 0.0
    if length < VECTOR_WIDTH:
        for index in range(length):
            total += first[index] * second[index]
        return total
    start = length - VECTOR_WIDTH
    products = load_vector_from_slice(first, start) * load_vector_from_slice(second, start)
    totals = _mask_tail(products, length)
    for vector_index in range(length // VECTOR_WIDTH):
        start = vector_index * VECTOR_WIDTH
        products = load_vector_from_slice(first, start) * load_vector_from_slice(second, start)
        totals = totals + products
    return float(sum_elements(totals))


@compile_kernel(forceinline=True, _nrt=False)
def add_scaled(target: Floats, factor: float, source: Floats) -> None:
    """Add `factor * source` to the one-dimensional array `target`."""
    for index in range(len(target)):
        target[index] += factor * source[index]


@compile_kernel(_nrt=False)
def _add_matrix_product(
    left: Floats, right: Floats, is_symmetric: bool, panel: SimdVectorArray, products: Floats
) -> None:
    """Add `left @ right` to `products`. If `is_symmetric`, only the lower triangle is complete.

    Each element of a SIMD vector accumulates one column, in the order of the terms. `panel` is a
    buffer of PANEL_TERM_COUNT + 2 vectors: a submatrix of `right`, then two rows of sums.
    """
    for first_term in range(0, len(right), PANEL_TERM_COUNT):
        terms = slice(first_term, first_term + PANEL_TERM_COUNT)
        right_rows = right[terms]
        for first_column in range(0, right.shape[1], VECTOR_WIDTH):
            columns = slice(first_column, first_column + VECTOR_WIDTH)
            for term in range(len(right_rows)):
                store_vector(panel, term, 0)
                source = right_rows[term, columns]
                add_scaled(panel[term, : len(source)], 1.0, source)
            for row in range(first_column if is_symmetric else 0, len(left), 2):
                upper_row, lower_row = left[row, terms], left[min(row + 1, len(left) - 1), terms]
                upper_sums = lower_sums = broadcast_scalar(panel, 0)
                for term in range(len(right_rows)):
                    factors = load_vector(panel, term)
                    upper_sums = upper_sums + factors * upper_row[term]
                    lower_sums = lower_sums + factors * lower_row[term]
                store_vector(panel, PANEL_TERM_COUNT, upper_sums)
                store_vector(panel, PANEL_TERM_COUNT + 1, lower_sums)
                for offset in range(min(2, len(left) - row)):
                    sums = panel[PANEL_TERM_COUNT + offset]
                    add_scaled(products[row + offset, columns], 1.0, sums)


def _compute_product(left: ArrayLike, right: ArrayLike, is_symmetric: bool) -> Floats:
    left, right = to_read_only_array(left), to_read_only_array(right)
    if left.shape[1] != len(right):
        raise ValueError(f"Cannot multiply shapes {left.shape} and {right.shape}.")
    products = np.zeros((len(left), right.shape[1]))
    panel = allocate_vectors(PANEL_TERM_COUNT + 2, np.float64)
    _add_matrix_product(left, right, is_symmetric, panel, products)
    return products


def multiply_matrices(left: ArrayLike, right: ArrayLike) -> Floats:
    """Return `left @ right` for a matrix `right` and a matrix or vector `left`."""
    products = _compute_product(np.atleast_2d(left), right, is_symmetric=False)
    return products if np.ndim(left) == 2 else products[0]


def compute_gram_matrix(matrix: Floats) -> Floats:
    """Return `multiply_matrices(matrix, matrix.T)`, with half the operations."""
    products = _compute_product(matrix, matrix.T, is_symmetric=True)
    return np.where(np.tri(len(matrix), dtype=bool), products, products.T)
