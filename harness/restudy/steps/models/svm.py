"""Support vector machines."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from restudy.stats.arrays import Floats, Ints
from restudy.steps.base import Context, FittedModel, Learned, Model, Samples
from restudy.steps.reporting import get_convergence_notes

if TYPE_CHECKING:
    from restudy.stats.learners.libsvm import SvmSolution


@dataclass(frozen=True, eq=False)
class FittedSvm(FittedModel):
    """A libsvm solution for the values minus `means`, divided by `scales`."""

    solution: SvmSolution
    means: Floats
    scales: Floats
    values: Floats
    """The training values, from which the importances are computed on demand."""
    labels: Ints
    ranks_by_weight: bool

    def apply(self, samples: Samples) -> Floats:
        return self.solution.predict_scores((samples.values - self.means) / self.scales)

    def importances(self) -> Floats:
        from restudy.stats.learners.classifier_utilities import compute_auc_importances

        if not self.ranks_by_weight:
            return compute_auc_importances(self.values, self.labels)
        return self.solution.compute_weight_norms()

    def learned(self) -> Learned:
        return Learned(
            {"support_vectors": len(self.solution.support_vectors)},
            notes=get_convergence_notes(self.solution.has_converged),
        )


class Svm(Model):
    """A support vector machine (libsvm), with scikit-learn's defaults."""

    name = "svm"
    departure = (
        "SVM scores are an increasing function of the margin, without Platt's cross-validated "
        "scaling: the predicted classes are libsvm's, but the scores are not calibrated "
        "probabilities."
    )

    kernel: Literal["rbf", "linear"] = "rbf"
    """The radial basis kernel, or the inner product."""
    c: float = Field(default=1.0, gt=0)
    """The cost of a sample on the wrong side of the margin."""
    gamma: Literal["scale", "auto"] | Annotated[float, Field(gt=0)] = "scale"
    """For the rbf kernel: a number, auto (1 / features) or scale (1 / (features x variance))."""
    standardize: bool = False
    """Scale each feature to unit variance first, as kernlab does."""
    importance: Literal["auto", "auc"] = "auto"
    """auc ranks each feature by its own AUC, as caret does. auto does so for the rbf kernel, and
    ranks by the size of the weights for the linear one."""

    def fit(self, samples: Samples, context: Context) -> FittedSvm:
        from restudy.stats.learners.classifier_utilities import (
            compute_feature_scales,
            sort_rows_canonically,
        )
        from restudy.stats.learners.libsvm import fit_svm

        values, labels = sort_rows_canonically(samples.values, samples.labels)
        # Both kernels give the same model after centring, and stay accurate on large values.
        means = values.mean(axis=0)
        scales = compute_feature_scales(values, ddof=1) if self.standardize else np.ones_like(means)
        scaled = (values - means) / scales
        gamma = self._resolve_gamma(scaled if self.standardize else values)
        solution = fit_svm(scaled, labels, self.c, gamma)
        ranks_by_weight = self.kernel == "linear" and self.importance == "auto"
        return FittedSvm(solution, means, scales, values, labels, ranks_by_weight)

    def _resolve_gamma(self, values: Floats) -> float | None:
        if self.kernel == "linear":
            return None
        if not isinstance(self.gamma, str):
            return self.gamma
        variance = float(values.var()) if self.gamma == "scale" else 1.0
        return 1 / (int(values.shape[1]) * (variance or 1.0))
