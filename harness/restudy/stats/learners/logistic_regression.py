"""Binary logistic regression without a penalty, as in R's glm."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import expit, ndtr

from restudy.stats.arrays import Floats, Ints

DEVIANCE_TOLERANCE = 1e-8
COLLINEARITY_TOLERANCE = 1e-9
MAX_LOGIT = 30.0


@dataclass(frozen=True, eq=False)
class LogisticFit:
    """An unpenalized fit with Wald tests. Each array has shape (1 + features,), intercept first.

    A feature that is a linear combination of earlier ones has coefficient 0, and NaN otherwise.
    """

    coefficients: Floats
    standard_errors: Floats
    p_values: Floats
    has_converged: bool
    is_separated: bool
    """Whether every sample is classified correctly, or a logit exceeds `MAX_LOGIT`."""


def fit_logistic(values: Floats, labels: Ints, max_iterations: int) -> LogisticFit:
    """Fit 0/1 `labels` by IRLS, with the initial values and the stopping rule of R's glm."""
    full_design = np.column_stack([np.ones(len(values)), values])
    column_indices = _find_independent_columns(full_design)
    design, signs = full_design[:, column_indices], 2.0 * labels - 1
    logits = signs * np.log(3)
    deviance, has_converged = np.inf, False
    for _ in range(max_iterations):
        clipped_logits = np.clip(logits, -MAX_LOGIT, MAX_LOGIT)
        root_weights = np.sqrt(expit(clipped_logits) * expit(-clipped_logits))
        response = logits * root_weights + signs * expit(-signs * clipped_logits) / root_weights
        orthogonal, triangular = np.linalg.qr(design * root_weights[:, None])
        estimates = solve_triangular(triangular, orthogonal.T @ response, check_finite=False)
        logits = design @ estimates
        previous_deviance, deviance = deviance, 2 * np.logaddexp(0, -signs * logits).sum()
        if abs(deviance - previous_deviance) < DEVIANCE_TOLERANCE * (deviance + 0.1):
            has_converged = True
            break
    coefficients = np.zeros(full_design.shape[1])
    coefficients[column_indices] = estimates
    standard_errors = np.full(full_design.shape[1], np.nan)
    inverse_triangular = solve_triangular(triangular, np.eye(len(column_indices)))
    standard_errors[column_indices] = np.linalg.norm(inverse_triangular, axis=1)
    is_separated = bool(np.abs(logits).max() > MAX_LOGIT or (signs * logits > 0).all())
    p_values = 2 * ndtr(-np.abs(coefficients) / standard_errors)
    return LogisticFit(coefficients, standard_errors, p_values, has_converged, is_separated)


def _find_independent_columns(design: Floats) -> list[int]:
    """Return the indices of the columns that are not linear combinations of earlier columns."""
    basis = np.empty((min(design.shape), len(design)))
    column_indices: list[int] = []
    for column_index, column in enumerate(design.T):
        current_basis, residual = basis[: len(column_indices)], column
        for _ in range(2):  # The second pass removes the rounding error of the first.
            residual = residual - (current_basis @ residual) @ current_basis
        norm = np.linalg.norm(residual)
        if norm > COLLINEARITY_TOLERANCE * np.linalg.norm(column):
            basis[len(column_indices)] = residual / norm
            column_indices.append(column_index)
            if len(column_indices) == len(basis):
                break
    return column_indices
