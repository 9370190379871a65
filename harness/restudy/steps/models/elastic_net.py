"""The elastic net, with glmnet's settings."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from restudy.steps.base import Context, Learned, Model, Samples
from restudy.steps.models.linear_models import FittedLinear, get_coefficient_values
from restudy.steps.reporting import get_convergence_notes

PenaltyStrength = Annotated[float, Field(ge=1e-10)]
CARET_GRID_ALPHA = 0.5
DEFAULT_PATH_POSITION = 0.5


class ElasticNet(Model):
    """Logistic regression with glmnet's elastic-net penalty, on standardized features."""

    name = "elastic_net"
    departure = "The elastic net is solved by restudy's own code, for the same optimum as glmnet."

    alpha: float = Field(default=0.5, ge=0, le=1)
    """The LASSO fraction of the penalty; the rest is ridge. caret tries 0.1, 0.55 and 1."""
    strength: PenaltyStrength | None = None
    """glmnet's lambda. Without it, `path_position` derives one from the data."""
    path_position: float = Field(default=DEFAULT_PATH_POSITION, ge=0, le=1)
    """A lambda from glmnet's path at alpha 0.5: 0 is its start. caret tries 0.25, 0.5 and 0.75."""

    @model_validator(mode="after")
    def _validate_single_strength(self) -> Self:
        if self.strength is not None and self.path_position != DEFAULT_PATH_POSITION:
            raise ValueError("expected `strength` or `path_position`, got both; remove one")
        return self

    def fit(self, samples: Samples, context: Context) -> FittedLinear:
        from restudy.stats.learners.classifier_utilities import sort_rows_canonically
        from restudy.stats.learners.regularization_path import ElasticNetProblem

        values, labels = sort_rows_canonically(samples.values, samples.labels)
        problem = ElasticNetProblem(values, labels, len(samples.classes))
        strength = self.strength or problem.compute_strength(self.path_position, CARET_GRID_ALPHA)
        path = problem.fit_path_to_strength(strength, self.alpha)
        weights, intercepts = problem.unstandardize_coefficients(path.standardized_coefficients[-1])
        reported = {"strength": strength, **get_coefficient_values(samples, weights, intercepts)}
        report = Learned(reported, notes=get_convergence_notes(path.has_converged))
        return FittedLinear(weights, intercepts, np.abs(weights).mean(axis=0), report)
