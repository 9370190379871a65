"""The symmetric eigenproblem, without the BLAS reductions of LAPACK's dense solvers."""

import math

import numpy as np
from scipy.linalg import eigh_tridiagonal

from restudy.stats.arrays import Floats
from restudy.stats.kernels.compilation import compile_kernel
from restudy.stats.kernels.reductions import add_scaled, sum_products

NEGLIGIBLE_SQUARED_NORM = 1e-200
"""Relative to the largest element. A smaller row needs no reflection, and could underflow."""


def compute_eigenvectors(matrix: Floats, vector_count: int) -> tuple[Floats, Floats]:
    """Return all eigenvalues, descending, and the first `vector_count` unit eigenvectors (rows)."""
    scale = np.abs(matrix).max() or 1.0
    reflectors = np.ascontiguousarray(matrix / scale)
    off_diagonal = _tridiagonalize(reflectors)
    # The MRRR driver calls no BLAS reduction, unlike the default divide-and-conquer driver.
    values, vectors = eigh_tridiagonal(reflectors.diagonal(), off_diagonal, lapack_driver="stemr")
    rows = np.array(vectors.T[::-1][:vector_count], order="C")
    _apply_reflectors(reflectors, rows)
    return values[::-1] * scale, rows


@compile_kernel
def _tridiagonalize(matrix: Floats) -> Floats:
    """Reduce `matrix` in place by Householder reflections, and return the off-diagonal.

    The diagonal remains in `matrix`. To its right, each row stores the v of a reflection I - v v'.
    """
    size = len(matrix)
    off_diagonal = np.zeros(size - 1)
    for pivot in range(size - 1):
        start = pivot + 1
        reflector = matrix[pivot, start:]
        squared_norm = sum_products(reflector, reflector)
        if squared_norm < NEGLIGIBLE_SQUARED_NORM:
            reflector[:] = 0.0
            continue
        norm = math.copysign(math.sqrt(squared_norm), reflector[0])
        off_diagonal[pivot] = -norm
        reflector[0] += norm
        reflector /= math.sqrt(norm * reflector[0])
        update = np.empty(size - start)
        for row in range(len(update)):
            update[row] = sum_products(matrix[start + row, start:], reflector)
        add_scaled(update, -sum_products(update, reflector) / 2, reflector)
        for row in range(len(update)):
            target = matrix[start + row, start:]
            row_reflector, row_update = reflector[row], update[row]
            for column in range(len(update)):
                target[column] -= row_reflector * update[column] + row_update * reflector[column]
    return off_diagonal


@compile_kernel(_nrt=False)
def _apply_reflectors(reflectors: Floats, vectors: Floats) -> None:
    """Transform each row of `vectors` from the tridiagonal basis to the original one."""
    for row in range(len(vectors)):
        for pivot in range(len(reflectors) - 2, -1, -1):
            reflector, tail = reflectors[pivot, pivot + 1 :], vectors[row, pivot + 1 :]
            add_scaled(tail, -sum_products(reflector, tail), reflector)
