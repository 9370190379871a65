"""Paired comparisons of AUCs."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from restudy.core.prediction import SCORE_COLUMN
from restudy.core.tags import STANDARD_STATISTICS, OutcomeStatistic, StepTags
from restudy.core.target import BINARY_TARGETS
from restudy.exhibits import TableData
from restudy.results import Value
from restudy.stats.arrays import Floats, Ints
from restudy.stats.inference.classification import compute_auc
from restudy.stats.inference.delong import run_delong_test
from restudy.steps.base import Context, Describer, Learned, Samples
from restudy.steps.columns import parse_numeric_column
from restudy.steps.reporting import TableRow, round_for_table, to_finite_or_none


class Delong(Describer):
    """Compares the AUC of the preceding model with each feature's, by DeLong's paired test.

    It needs two classes. After `stack`, the features are the members' scores. Name a holdout with
    `fit_on`. Reports the model's `auc`, and `auc.FEATURE`, `z.FEATURE` (positive if the model is
    better) and `p.FEATURE`, which is two-sided and not adjusted for the number of features. A
    feature that is lower in the positive class of the training partition is negated first.
    """

    name = "delong"
    accepts_missing = False

    def columns(self) -> Iterable[str]:
        return (SCORE_COLUMN,)

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), targets=BINARY_TARGETS, reads_training_rows=True)

    def get_statistics(self) -> Mapping[str, OutcomeStatistic]:
        feature_auc = OutcomeStatistic(direction="higher", reads_predictions=False)
        return {**STANDARD_STATISTICS, "auc.*": feature_auc}

    def describe(self, samples: Samples, context: Context) -> Learned:
        labels, model_scores = samples.binary_labels(), parse_numeric_column(samples, SCORE_COLUMN)
        model_auc = _compute_unweighted_auc(labels, model_scores)
        values: dict[str, Value] = {"auc": to_finite_or_none(model_auc)}
        rows: list[TableRow] = []
        negated = _find_inverse_features(context.training or samples)
        for feature, column in zip(samples.features, samples.values.T, strict=True):
            scores = -column if feature in negated else column
            z_score, p_value = run_delong_test(labels, model_scores, scores)
            statistics = {
                "auc": _compute_unweighted_auc(labels, scores),
                "z": z_score,
                "p": p_value,
            }
            for key, number in statistics.items():
                values[f"{key}.{feature}"] = to_finite_or_none(number)
            label = f"{feature} (negated)" if feature in negated else feature
            rows.append([label, *map(round_for_table, statistics.values())])
        table = TableData(
            title=f"DeLong tests against the model's AUC of {model_auc:.3f}",
            header=["compared with", "AUC", "z", "p"],
            rows=rows,
        )
        return Learned(values, [table] if rows else [])


def _find_inverse_features(training: Samples) -> set[str]:
    """Return the features whose AUC on `training` is below 0.5."""
    return {
        feature
        for feature, column in zip(training.features, training.values.T, strict=True)
        if _compute_unweighted_auc(training.labels, column) < 0.5
    }


def _compute_unweighted_auc(labels: Ints, scores: Floats) -> float:
    return float(compute_auc(labels == 1, scores, np.ones((1, len(labels))))[0])
