"""Selection by the LASSO, with glmnet's settings."""

from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field

from restudy.errors import StepError
from restudy.exhibits import Plot, PlotSeries
from restudy.results import Value
from restudy.stats.arrays import Floats, Ints
from restudy.steps.base import Context, Learned, Samples, Selection, Selector
from restudy.steps.models.elastic_net import PenaltyStrength
from restudy.steps.reporting import get_convergence_notes

if TYPE_CHECKING:
    from restudy.stats.learners.regularization_path import DevianceCurve

LASSO_ALPHA = 1.0


class Lasso(Selector):
    """Keeps the features of a cross-validated logistic LASSO, as cv.glmnet does."""

    name = "lasso"
    departure = (
        "The LASSO is solved by restudy's own code, for the same optimum as glmnet. "
        "Its folds are stratified by class, and those of cv.glmnet are not."
    )

    strength: Literal["min", "1se"] | PenaltyStrength = "min"
    """glmnet's lambda: a number, the minimum deviance (min), or one standard error above (1se)."""
    folds: int = Field(default=10, ge=3)
    """The number of cross-validation folds."""
    together: Literal["", "patient"] = ""
    """`patient` keeps each patient's samples in one fold."""

    @property
    def uses_labels(self) -> bool:
        return True

    @property
    def random(self) -> bool:
        return isinstance(self.strength, str)

    @property
    def uses_patients(self) -> bool:
        return bool(self.together)

    def keep_patients_together(self) -> Self:
        return self.model_copy(update={"together": "patient"}) if self.random else self

    def fit(self, samples: Samples, context: Context) -> Selection:
        from restudy.stats.learners.classifier_utilities import sort_rows_canonically
        from restudy.stats.learners.regularization_path import (
            ElasticNetProblem,
            cross_validate_lasso,
        )

        class_count = len(samples.classes)
        patients = np.arange(len(samples.labels)) if samples.patients is None else samples.patients
        rows, patients = sort_rows_canonically(
            np.column_stack([samples.values, samples.labels]), patients
        )
        values, labels = np.ascontiguousarray(rows[:, :-1]), rows[:, -1].astype(np.int64)
        first_rows = np.sort(np.unique(patients, return_index=True)[1])
        if (class_size := np.bincount(labels[first_rows], minlength=class_count).min()) < 2:
            unit = "patients" if self.together else "samples"
            raise StepError(
                f"it needs 2 {unit} in every class, and one has {class_size}. Merge or drop it."
            )
        problem = ElasticNetProblem(values, labels, class_count)
        full_path = problem.fit_path(LASSO_ALPHA)
        reported: dict[str, Value] = {}
        exhibits = []
        if isinstance(self.strength, str):
            patient_folds = np.empty(patients.max() + 1, dtype=np.int64)
            patient_folds[patients[first_rows]] = self._assign_folds(
                labels[first_rows], context.rng()
            )
            folds, strengths = patient_folds[patients], full_path.strengths
            curve = cross_validate_lasso(values, labels, class_count, strengths, folds)
            index_by_rule = {"min": curve.min_deviance_index, "1se": curve.one_standard_error_index}
            for rule, index in index_by_rule.items():
                reported[f"strength_{rule}"] = float(strengths[index])
            exhibits.append(_build_deviance_plot(strengths, curve, index_by_rule))
            path, path_index = full_path, index_by_rule[self.strength]
        else:
            path, path_index = problem.fit_path_to_strength(self.strength, LASSO_ALPHA), -1
        reported["strength"] = float(path.strengths[path_index])
        is_selected, entry_order = path.get_support()[path_index], full_path.compute_entry_order()
        # A feature can enter the model and leave it again, so the selected ones are moved first.
        ranking = entry_order[np.argsort(-is_selected[entry_order], kind="stable")]
        report = Learned(reported, exhibits, get_convergence_notes(path.has_converged))
        return Selection(ranking, int(is_selected.sum()), report)

    def _assign_folds(self, labels: Ints, rng: np.random.Generator) -> Ints:
        fold_indices = np.empty_like(labels)
        order = np.lexsort((rng.random(len(labels)), labels))
        fold_indices[order] = np.arange(len(labels)) % min(self.folds, len(labels))
        return fold_indices


def _build_deviance_plot(
    strengths: Floats, curve: DevianceCurve, index_by_rule: dict[str, int]
) -> Plot:
    x = np.log(strengths).tolist()
    point_labels = {
        index: ", ".join(rule for rule in index_by_rule if index_by_rule[rule] == index)
        for index in index_by_rule.values()
    }
    return Plot(
        title="Cross-validation of the LASSO",
        x_label="log(lambda)",
        y_label="Holdout deviance, with one standard error",
        series=[
            PlotSeries(x=x, y=curve.deviance.tolist(), style="points", point_labels=point_labels),
            PlotSeries(x=x, y=(curve.deviance - curve.standard_error).tolist(), style="guide"),
            PlotSeries(x=x, y=(curve.deviance + curve.standard_error).tolist(), style="guide"),
        ],
    )
