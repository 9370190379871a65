"""Selectors that score the features and keep a fixed number."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from restudy.core.tags import StepTags
from restudy.core.target import BINARY_TARGETS
from restudy.errors import StepError
from restudy.stats.arrays import Ints
from restudy.stats.group_moments import compute_group_moments
from restudy.stats.inference import feature_scores
from restudy.steps.base import Context, Samples, Selection, Selector

BINARY_SCORES = ("correlation", "absolute_correlation", "t_score")


def get_validated_labels(samples: Samples, *, requires_binary: bool) -> Ints:
    """Return the labels. Raise StepError unless at least two classes occur among them."""
    labels = samples.binary_labels() if requires_binary else samples.labels
    if (class_count := len(np.unique(labels))) < 2:
        raise StepError(
            f"it needs samples of two classes, and its {len(labels)} samples have {class_count}. "
            "Fit it on more samples, or stratify the split."
        )
    return labels


class TopFeatures(Selector):
    """Keeps the k features that best separate the classes."""

    name = "top_features"

    by: Literal[
        "anova", "correlation", "absolute_correlation", "t_score", "fisher", "mrmr", "relieff"
    ] = "anova"
    """The score. `correlation` is signed, with the positive class, and `t_score` is Welch's; these
    and `absolute_correlation` need two classes. `fisher` (between over within scatter) ranks as
    `anova` does. `mrmr` divides F by the mean correlation with the features already selected."""
    k: int = Field(default=10, ge=1)
    """The number of features to keep; all, if there are fewer."""
    neighbours: int = Field(default=10, ge=1)
    """For `relieff`: the number of nearest samples of each class that a sample is compared with."""

    @property
    def uses_labels(self) -> bool:
        return True

    def get_tags(self) -> StepTags:
        tags = super().get_tags()
        return replace(tags, targets=BINARY_TARGETS) if self.by in BINARY_SCORES else tags

    def fit(self, samples: Samples, context: Context) -> Selection:
        ranking = self._rank_features(samples)
        return Selection(ranking, min(self.k, len(ranking)))

    def _rank_features(self, samples: Samples) -> Ints:
        labels = get_validated_labels(samples, requires_binary=self.by in BINARY_SCORES)
        if self.by == "relieff":
            scores = feature_scores.compute_relieff_scores(samples.values, labels, self.neighbours)
            return feature_scores.argsort_descending(scores)
        moments = compute_group_moments(samples.values, labels)
        match self.by:
            case "mrmr":
                return feature_scores.rank_by_mrmr(samples.values, moments, self.k)
            case "anova" | "fisher":
                scores = feature_scores.compute_fisher_scores(moments)
            case "t_score":
                scores = feature_scores.compute_t_scores(moments)
            case "correlation":
                scores = feature_scores.compute_label_correlations(moments)
            case "absolute_correlation":
                scores = np.abs(feature_scores.compute_label_correlations(moments))
        return feature_scores.argsort_descending(scores)


class MostVariable(Selector):
    """Keeps the k features of highest variance, without reading the outcome."""

    name = "most_variable"
    leak = "preprocessing"

    k: int = Field(default=1000, ge=1)
    """The number of features to keep; all, if there are fewer."""

    def fit(self, samples: Samples, context: Context) -> Selection:
        variances = feature_scores.compute_variances(samples.values)
        ranking = feature_scores.argsort_descending(variances)
        return Selection(ranking, min(self.k, len(ranking)))
