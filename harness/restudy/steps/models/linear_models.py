"""Classifiers whose score is a function of a weighted sum of the features."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from restudy.core.tags import StepTags
from restudy.core.target import BINARY_TARGETS
from restudy.errors import StepError
from restudy.results import Value
from restudy.stats.arrays import Floats, Ints, Texts
from restudy.steps.base import Context, FittedModel, Learned, Model, Samples
from restudy.steps.descriptive.nomogram import MAX_NOMOGRAM_FEATURE_COUNT, build_nomogram
from restudy.steps.reporting import get_convergence_notes

MAX_LOG_ODDS_RATIO = 700
"""The exponential of a slightly larger number overflows."""
DEFAULT_MAX_ITERATIONS = 100

type _Solution = tuple[Floats, Floats, bool]
"""Weights, intercepts, and whether the solver converged."""


@dataclass(frozen=True, eq=False)
class FittedLinear(FittedModel):
    """A model whose logits are linear in the features."""

    weights: Floats
    """Shape (outputs, features), on the logit scale; two classes have one output."""
    intercepts: Floats
    """Shape (outputs,)."""
    feature_importances: Floats
    report: Learned
    is_one_vs_rest: bool = False
    """Each output is a separate binary model, and their probabilities are normalized."""

    def apply(self, samples: Samples) -> Floats:
        from restudy.stats.kernels.reductions import multiply_matrices
        from restudy.stats.learners.classifier_utilities import convert_logits_to_probabilities

        logits = multiply_matrices(samples.values, self.weights.T) + self.intercepts
        if self.is_one_vs_rest:
            logits = -np.logaddexp(0, -logits)
        return convert_logits_to_probabilities(logits)

    def importances(self) -> Floats:
        return self.feature_importances

    def learned(self) -> Learned:
        return self.report


class Logistic(Model):
    """Logistic regression: with scikit-learn's defaults, or unpenalized as in R's glm."""

    name = "logistic"
    departure = (
        "With the default penalty and solver, Newton's method finds the optimum that "
        "scikit-learn's L-BFGS approximates. On unscaled features, L-BFGS can stop far from it. "
        "Where a spec names liblinear, newton-cg minimizes liblinear's objective."
    )

    penalty: Literal["l2", "none"] = "l2"
    """With none and two classes it reports `coefficient.NAME`, `odds_ratio.NAME` and `p.NAME`."""
    c: float = Field(default=1.0, gt=0)
    """The inverse of the penalty's strength."""
    solver: Literal["lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"] = "lbfgs"
    """scikit-learn's solver for the penalized fit. For lbfgs, Newton's method finds the optimum.
    liblinear fits each class against the rest, and penalizes the intercept too."""
    max_iterations: int | None = Field(default=None, ge=1, le=10_000_000)
    """The solver's limit. By default 100; 25 as in R for two classes without a penalty."""
    nomogram: bool = False
    """Draw the model as a nomogram. It needs two classes and `penalty: none`."""

    @model_validator(mode="after")
    def _validate_penalty_settings(self) -> Self:
        if self.penalty == "none" and (self.c != 1 or self.solver != "lbfgs"):
            raise ValueError("`c` and `solver` have no effect with `penalty: none`; remove them")
        if self.nomogram and self.penalty != "none":
            raise ValueError("a nomogram needs `penalty: none`")
        return self

    @property
    def random(self) -> bool:
        return self.solver in ("sag", "saga")

    def get_tags(self) -> StepTags:
        tags = super().get_tags()
        return replace(tags, targets=BINARY_TARGETS) if self.nomogram else tags

    def fit(self, samples: Samples, context: Context) -> FittedLinear:
        from restudy.stats.learners.classifier_utilities import sort_rows_canonically

        class_count = len(samples.classes)
        labels = samples.binary_labels() if self.nomogram else samples.labels
        values, labels = sort_rows_canonically(samples.values, labels)
        if self.penalty == "none" and class_count == 2:
            return self._fit_glm(values, labels, samples)
        if self.penalty == "l2" and self.solver == "lbfgs":
            solution = self._solve_by_newton(values, labels, class_count)
        else:
            solution = self._solve_by_scikit_learn(values, labels, class_count, context.seed)
        weights, intercepts, has_converged = solution
        return FittedLinear(
            weights=weights,
            intercepts=intercepts,
            feature_importances=np.abs(weights).mean(axis=0) * values.std(axis=0),
            report=Learned(notes=get_convergence_notes(has_converged)),
            is_one_vs_rest=self.solver == "liblinear" and class_count > 2,
        )

    def _solve_by_newton(self, values: Floats, labels: Ints, class_count: int) -> _Solution:
        from restudy.stats.learners.classifier_utilities import binarize_labels
        from restudy.stats.learners.ridge_logistic import fit_ridge_logistic

        max_iterations = self.max_iterations or DEFAULT_MAX_ITERATIONS
        targets = binarize_labels(labels, class_count)
        return fit_ridge_logistic(values, targets, self.c, max_iterations)

    def _solve_by_scikit_learn(
        self, values: Floats, labels: Ints, class_count: int, seed: int
    ) -> _Solution:
        from sklearn.linear_model import LogisticRegression

        from restudy.stats.learners.classifier_utilities import fit_estimator

        alpha = 1 / self.c if self.penalty == "l2" else 0.0
        # scikit-learn 1.10 replaces `C` with `alpha`; imbalanced-learn requires 1.9, which has only
        # `C`. Sample weights cannot replace both: with them, sag and saga diverge in 1.9.
        if hasattr(LogisticRegression(), "alpha"):
            penalty = {"alpha": alpha}
        else:
            penalty = {"C": self.c if alpha else np.inf}
        # liblinear's intercept is the penalized weight of a constant feature.
        is_liblinear = self.solver == "liblinear"
        design = np.column_stack([values, np.ones(len(values))]) if is_liblinear else values
        is_one_vs_rest = is_liblinear and class_count > 2
        targets = [labels == label for label in range(class_count)] if is_one_vs_rest else [labels]
        weights, intercepts, has_converged = [], [], True
        for target in targets:
            estimator = LogisticRegression(
                **penalty,
                solver="newton-cg" if is_liblinear else self.solver,
                fit_intercept=not is_liblinear,
                max_iter=self.max_iterations or DEFAULT_MAX_ITERATIONS,
                random_state=seed % 2**32 if self.random else 0,
            )
            has_converged &= fit_estimator(estimator, design, target)
            weights.extend(estimator.coef_[:, : values.shape[1]])
            intercepts.extend(estimator.coef_[:, -1] if is_liblinear else estimator.intercept_)
        return np.array(weights), np.array(intercepts), has_converged

    def _fit_glm(self, values: Floats, labels: Ints, samples: Samples) -> FittedLinear:
        from restudy.stats.learners.logistic_regression import fit_logistic

        features = samples.features
        if self.nomogram and len(features) > MAX_NOMOGRAM_FEATURE_COUNT:
            raise StepError(
                f"a nomogram shows at most {MAX_NOMOGRAM_FEATURE_COUNT} features, and there are "
                f"{len(features)}. Select fewer first."
            )
        fit = fit_logistic(values, labels, self.max_iterations or 25)
        intercept, weights = float(fit.coefficients[0]), fit.coefficients[1:]
        reported = {"intercept": intercept, **_get_wald_values(features, weights, fit.p_values[1:])}
        notes = [*get_convergence_notes(fit.has_converged)]
        if fit.is_separated:
            notes.append("Some fitted probabilities are 0 or 1, so the Wald tests are unreliable.")
        if aliased_count := int(np.isnan(fit.standard_errors).sum()):
            notes.append(f"Features excluded as collinear with earlier ones: {aliased_count}.")
        exhibits = []
        if self.nomogram:
            positive_class = samples.classes[1]
            exhibits.append(build_nomogram(values, features, intercept, weights, positive_class))
        absolute_z_scores = np.nan_to_num(np.abs(weights) / fit.standard_errors[1:])
        report = Learned(reported, exhibits, notes)
        return FittedLinear(weights[None], np.array([intercept]), absolute_z_scores, report)


class Linear(Model):
    """Least squares on a 0/1 outcome. Scores keep the order of the fitted values, and their 0.5."""

    name = "linear"

    def fit(self, samples: Samples, context: Context) -> FittedLeastSquares:
        from restudy.stats.learners.classifier_utilities import (
            binarize_labels,
            compute_feature_scales,
            sort_rows_canonically,
        )

        values, labels = sort_rows_canonically(samples.values, samples.labels)
        targets = binarize_labels(labels, len(samples.classes))
        means, scales = values.mean(axis=0), compute_feature_scales(values)
        prevalences = targets.mean(axis=1)
        pseudoinverse = np.linalg.pinv((values - means) / scales, rtol=1e-10)
        standardized_weights = (targets - prevalences[:, None]) @ pseudoinverse.T
        weights = standardized_weights / scales
        intercepts = prevalences - weights @ means
        # Importances are proportional to |t|, since all coefficients share the residual variance.
        relative_errors = np.where(np.isinf(scales), 1.0, np.linalg.norm(pseudoinverse, axis=1))
        importances = np.abs(standardized_weights).mean(axis=0) / relative_errors
        report = Learned(get_coefficient_values(samples, weights, intercepts))
        return FittedLeastSquares(weights, intercepts, importances, report)


@dataclass(frozen=True, eq=False)
class FittedLeastSquares(FittedLinear):
    """A linear model of 0/1 indicators, whose fitted values an arctangent maps into (0, 1)."""

    def apply(self, samples: Samples) -> Floats:
        fitted_values = samples.values @ self.weights.T + self.intercepts
        # Slope 1 at 0.5, and tails too heavy to round distinct values to the same score.
        scores: Floats = 0.5 + np.arctan(np.pi * (fitted_values - 0.5)) / np.pi
        if scores.shape[1] == 1:
            return np.hstack([1 - scores, scores])
        scores /= scores.sum(axis=1, keepdims=True)
        return scores


def get_coefficient_values(
    samples: Samples, weights: Floats, intercepts: Floats
) -> dict[str, Value]:
    """Return `intercept` and each `coefficient.NAME` of a binary model; nothing for any other."""
    if len(weights) > 1:
        return {}
    pairs = zip(samples.features, weights[0].tolist(), strict=True)
    coefficients = {f"coefficient.{feature}": weight for feature, weight in pairs}
    return {"intercept": float(intercepts[0]), **coefficients}


def _get_wald_values(features: Texts, weights: Floats, p_values: Floats) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for feature, weight, p_value in zip(features, weights, p_values, strict=True):
        is_estimated = not math.isnan(p_value)
        has_odds_ratio = is_estimated and weight < MAX_LOG_ODDS_RATIO
        values[f"coefficient.{feature}"] = float(weight) if is_estimated else None
        values[f"odds_ratio.{feature}"] = math.exp(weight) if has_odds_ratio else None
        values[f"p.{feature}"] = float(p_value) if is_estimated else None
    return values
