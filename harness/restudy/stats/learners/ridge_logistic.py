"""Logistic regression with a ridge penalty, solved to its optimum by Newton's method."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg.lapack import dgemqrt, dgeqrt, dpotrf, dpotrs
from scipy.special import expit

from restudy.stats.arrays import Floats

DECREMENT_TOLERANCE = 1e-12
FULL_STEP_DECREMENT = 1e-6
"""Below this Newton decrement, rounding in the objective could mislead a line search."""
DIAGONAL_DAMPING = 1e-12
"""Keeps the Hessian positive definite where rounding loses the penalty beside large values."""
CONJUGATE_GRADIENT_TOLERANCE = 1e-3
MAX_CONJUGATE_GRADIENT_ITERATIONS = 200
QR_BLOCK_SIZE = 32


def fit_ridge_logistic(
    values: Floats, targets: Floats, c: float, max_iterations: int
) -> tuple[Floats, Floats, bool]:
    """Minimize `c` * total log loss + |weights|**2 / 2, which is scikit-learn's objective.

    `targets` are 0/1, shape (outputs, samples): one output for two classes, or else one per class.
    Return the weights (outputs, features), the intercepts, and whether the iteration converged.
    """
    sample_count, feature_count = values.shape
    means = values.mean(axis=0)
    centered = values - means
    is_wide = feature_count > sample_count
    if is_wide:
        # The optimum lies in the span of the samples, and the penalty is invariant to rotation.
        block_size = min(QR_BLOCK_SIZE, sample_count)
        reflectors, blocks, _ = dgeqrt(block_size, centered.T, overwrite_a=True)
        centered = np.triu(reflectors[:sample_count]).T
    design = np.column_stack([np.ones(sample_count), centered])
    penalties = np.r_[0, np.full(centered.shape[1], 1 / c)]
    estimates, has_converged = _RidgeProblem(design, targets, penalties).minimize_objective(
        max_iterations
    )
    weights = estimates[:, 1:]
    if is_wide:
        padded = np.pad(weights.T, ((0, feature_count - sample_count), (0, 0)))
        weights = dgemqrt(reflectors, blocks, padded)[0].T
    return weights, estimates[:, 0] - weights @ means, has_converged


@dataclass(frozen=True, eq=False)
class _RidgeProblem:
    """Estimates, gradients and steps have shape (outputs, columns of `design`)."""

    design: Floats
    targets: Floats
    penalties: Floats

    def minimize_objective(self, max_iterations: int) -> tuple[Floats, bool]:
        estimates = np.zeros((len(self.targets), len(self.penalties)))
        objective, probabilities = self._evaluate_estimates(estimates)
        for _ in range(max_iterations):
            gradient = (probabilities - self.targets) @ self.design + self.penalties * estimates
            step = self._solve_newton_system(probabilities, gradient)
            decrement = float(np.vdot(gradient, step))
            if decrement < DECREMENT_TOLERANCE:
                return estimates - step, True
            while True:
                new_objective, probabilities = self._evaluate_estimates(estimates - step)
                is_sufficient = new_objective <= objective - decrement / 4
                if is_sufficient or not FULL_STEP_DECREMENT < decrement < np.inf:
                    break
                step, decrement = step / 2, decrement / 2
            estimates, objective = estimates - step, new_objective
        return estimates, False

    def _evaluate_estimates(self, estimates: Floats) -> tuple[float, Floats]:
        """Return the objective divided by `c`, and the probabilities, (outputs, samples)."""
        logits = estimates @ self.design.T
        if len(logits) == 1:
            log_normalizers, probabilities = np.logaddexp(0, logits[0]), expit(logits)
        else:
            log_normalizers = np.logaddexp.reduce(logits)
            probabilities = np.exp(logits - log_normalizers)
        loss = log_normalizers.sum() - np.vdot(self.targets, logits)
        return float(loss + np.vdot(estimates, self.penalties * estimates) / 2), probabilities

    def _solve_newton_system(self, probabilities: Floats, gradient: Floats) -> Floats:
        """Solve directly for one output, or else by block-preconditioned conjugate gradients."""
        factors = list(map(self._factorize_hessian_block, probabilities))
        if len(factors) == 1:
            return _solve_blocks(factors, gradient)
        precondition = partial(_solve_centered_blocks, factors)
        step, residual = np.zeros_like(gradient), gradient
        direction = precondition(residual)
        norm = initial_norm = np.vdot(residual, direction)
        for _ in range(MAX_CONJUGATE_GRADIENT_ITERATIONS):
            product = self._multiply_by_hessian(probabilities, direction)
            curvature = np.vdot(direction, product)
            if norm <= initial_norm * CONJUGATE_GRADIENT_TOLERANCE**2 or curvature <= 0:
                break
            length = norm / curvature
            step, residual = step + length * direction, residual - length * product
            preconditioned = precondition(residual)
            previous_norm, norm = norm, np.vdot(residual, preconditioned)
            direction = preconditioned + norm / previous_norm * direction
        return step

    def _factorize_hessian_block(self, probabilities: Floats) -> Floats:
        variances = np.maximum(probabilities * (1 - probabilities), np.finfo(float).eps)
        weighted = self.design * np.sqrt(variances)[:, None]
        hessian = weighted.T @ weighted
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + DIAGONAL_DAMPING) + self.penalties)
        factor: Floats = dpotrf(hessian.T, clean=False, overwrite_a=True)[0]
        return factor

    def _multiply_by_hessian(self, probabilities: Floats, direction: Floats) -> Floats:
        changes = probabilities * (direction @ self.design.T)
        changes -= probabilities * changes.sum(axis=0)
        return changes @ self.design + self.penalties * direction


def _solve_blocks(factors: list[Floats], rows: Floats) -> Floats:
    return np.array([dpotrs(factor, row)[0] for factor, row in zip(factors, rows, strict=True)])


def _solve_centered_blocks(factors: list[Floats], rows: Floats) -> Floats:
    """A shift common to all outputs changes no probability, so the optimum sums to 0 over them."""
    solution = _solve_blocks(factors, rows - rows.mean(axis=0))
    centered: Floats = solution - solution.mean(axis=0)
    return centered
