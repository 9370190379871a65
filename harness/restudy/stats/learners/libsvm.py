"""Support vector machines, solved by libsvm from a processor-independent kernel matrix."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from sklearn.svm import SVC

from restudy.stats.arrays import Floats, Ints
from restudy.stats.kernels.elementary import compute_exp, compute_softmax
from restudy.stats.kernels.reductions import compute_gram_matrix, multiply_matrices
from restudy.stats.learners.classifier_utilities import fit_estimator

MAX_STORED_KERNEL = 4_000
"""With more samples than this, libsvm computes the kernel itself, in bounded memory."""
MAX_ITERATIONS = 10_000_000
"""libsvm's default limit, which scikit-learn removes."""
TIE_BREAK_MARGIN = 1e-9


@dataclass(frozen=True, eq=False)
class SvmSolution:
    """A fitted one-versus-one classifier. Pairs are ordered as by `itertools.combinations`."""

    support_vectors: Floats
    gamma: float | None
    """The coefficient of the RBF kernel; None for the linear kernel."""
    weights: Floats
    """Shape (support vectors, class pairs). A positive margin votes for the first of a pair."""
    intercepts: Floats
    class_count: int
    """The class count."""
    has_converged: bool

    def predict_scores(self, values: Floats) -> Floats:
        """Return scores that sum to 1 and increase with the margins, shape (samples, classes).

        They are not calibrated. The class with the highest score is libsvm's prediction.
        """
        kernel_matrix = _compute_kernel_matrix(values, self.support_vectors, self.gamma)
        margins = multiply_matrices(kernel_matrix, self.weights) + self.intercepts
        votes = np.zeros((len(values), self.class_count))
        margin_sums = np.zeros_like(votes)
        class_pairs = combinations(range(self.class_count), 2)
        for margin, (first, second) in zip(margins.T, class_pairs, strict=True):
            votes[:, first] += margin > 0
            votes[:, second] += margin <= 0
            margin_sums[:, first] += margin
            margin_sums[:, second] -= margin
        if self.class_count == 2:
            logits = margin_sums / 2
        else:
            logits = votes + margin_sums / (3 * (np.abs(margin_sums) + 1))
        # libsvm resolves a tied vote to the first class, regardless of the margins.
        logits[np.arange(len(values)), votes.argmax(axis=1)] = logits.max(axis=1) + TIE_BREAK_MARGIN
        return compute_softmax(logits)

    def compute_weight_norms(self) -> Floats:
        """Return each feature's weight under the linear kernel, as a norm over the class pairs."""
        feature_weights = multiply_matrices(self.weights.T, self.support_vectors)
        norms: Floats = np.sqrt((feature_weights**2).sum(axis=0))
        return norms


def fit_svm(values: Floats, labels: Ints, c: float, gamma: float | None) -> SvmSolution:
    """Fit a C-SVC with the cost `c`. The kernel is RBF, or linear if `gamma` is None."""
    if len(values) <= MAX_STORED_KERNEL:
        kernel, inputs = "precomputed", _compute_kernel_matrix(values, values, gamma)
    else:
        kernel, inputs = "linear" if gamma is None else "rbf", values
    solver = SVC(C=c, kernel=kernel, gamma=gamma or 1.0, max_iter=MAX_ITERATIONS, random_state=0)
    has_converged = fit_estimator(solver, inputs, labels)
    class_count, support_labels = len(solver.classes_), labels[solver.support_]
    dual_coefficients = solver.dual_coef_
    pair_weights = [
        dual_coefficients[second - 1] * (support_labels == first)
        + dual_coefficients[first] * (support_labels == second)
        for first, second in combinations(range(class_count), 2)
    ]
    sign = -1 if class_count == 2 else 1  # For two classes, scikit-learn negates libsvm's margin.
    return SvmSolution(
        support_vectors=values[solver.support_],
        gamma=gamma,
        weights=sign * np.column_stack(pair_weights),
        intercepts=sign * solver.intercept_,
        class_count=class_count,
        has_converged=has_converged,
    )


def _compute_kernel_matrix(left: Floats, right: Floats, gamma: float | None) -> Floats:
    products = compute_gram_matrix(left) if left is right else multiply_matrices(left, right.T)
    if gamma is None:
        return products
    squared_distances = np.add.outer((left**2).sum(axis=1), (right**2).sum(axis=1)) - 2 * products
    return compute_exp(-gamma * np.maximum(squared_distances, 0))
