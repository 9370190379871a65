"""The figures that an analysis can request of its predictions, each for the targets it suits."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Literal

import numpy as np

from restudy.core.folds import ScoredFold
from restudy.core.target import BINARY_TARGETS, CLASS_TARGETS, TargetKind
from restudy.exhibits import Exhibit, Heatmap, Plot, PlotSeries
from restudy.stats.arrays import Floats, Ints
from restudy.stats.inference import curves
from restudy.stats.inference.classification import compute_confusion_matrices

FigureName = Literal["roc", "precision_recall", "calibration", "confusion"]
type _Curve = Callable[[Ints, Floats], tuple[Floats, Floats]]
type _Builder = Callable[[Mapping[str, ScoredFold]], Iterator[Exhibit]]


def _build_confusion_matrices(partitions: Mapping[str, ScoredFold]) -> Iterator[Exhibit]:
    for partition_name, fold in partitions.items():
        classes, weights = fold.target.classes, np.ones((1, len(fold.target)))
        (counts,) = compute_confusion_matrices(
            fold.target.values, fold.prediction.calls, len(classes), weights
        )
        yield Heatmap(
            title=f"Confusion matrix: {partition_name}",
            row_label="Actual",
            column_label="Predicted",
            rows=list(classes),
            columns=list(classes),
            counts=counts.tolist(),
        )


def _build_curve_plot(
    curve: _Curve,
    title: str,
    x_label: str,
    y_label: str,
    partitions: Mapping[str, ScoredFold],
    has_diagonal: bool = True,
) -> Iterator[Exhibit]:
    series = [PlotSeries(x=[0, 1], y=[0, 1], style="guide")] if has_diagonal else []
    for partition_name, fold in partitions.items():
        if fold.target.is_learnable:
            x, y = curve(fold.target.values, fold.prediction.scores)
            series.append(
                PlotSeries(name=partition_name, x=x.round(3).tolist(), y=y.round(3).tolist())
            )
    yield Plot(title=title, x_label=x_label, y_label=y_label, series=series)


_BUILDERS: dict[str, tuple[frozenset[TargetKind], _Builder]] = {
    "confusion": (CLASS_TARGETS, _build_confusion_matrices),
    "roc": (
        BINARY_TARGETS,
        partial(
            _build_curve_plot,
            curves.compute_roc_curve,
            "ROC curve",
            "1 - specificity",
            "Sensitivity",
        ),
    ),
    "precision_recall": (
        BINARY_TARGETS,
        partial(
            _build_curve_plot,
            curves.compute_precision_recall_curve,
            "Precision and recall",
            "Recall",
            "Precision",
            has_diagonal=False,
        ),
    ),
    "calibration": (
        BINARY_TARGETS,
        partial(
            _build_curve_plot,
            curves.compute_calibration_curve,
            "Calibration",
            "Predicted",
            "Observed",
        ),
    ),
}


def build_performance_figures(
    partitions: Mapping[str, ScoredFold], figure_names: Sequence[str] | None = None
) -> Iterator[Exhibit]:
    """Yield the named figures, or the target's defaults, from each partition's pooled folds.

    A figure that does not suit the target is skipped.
    """
    if not partitions:
        return
    target_kind = next(iter(partitions.values())).target.kind
    for figure_name in target_kind.figures if figure_names is None else figure_names:
        suitable_targets, build_figures = _BUILDERS[figure_name]
        if target_kind in suitable_targets:
            yield from build_figures(partitions)
