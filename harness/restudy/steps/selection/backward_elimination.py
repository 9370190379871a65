"""Selection by removing features from a model one at a time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from restudy.core.tags import StepTags
from restudy.core.target import BINARY_TARGETS
from restudy.errors import StepError
from restudy.exhibits import BarChart
from restudy.steps.base import Context, Learned, Samples, Selection, Selector

MAX_FEATURE_COUNT = 2000
MAX_BAR_COUNT = 40


class BackwardElimination(Selector):
    """Keeps the k features that most often remain after backward elimination from a linear model.

    Each round regresses the outcome on a stratified subsample and removes, one at a time, the
    feature whose removal increases the error least. Features are ranked by how often they are among
    the last k, and then by how late they are removed. It needs two classes and at most 2,000
    features.
    """

    name = "backward_elimination"
    effort_floors: ClassVar[Mapping[str, int]] = {"rounds": 25}

    k: int = Field(default=10, ge=1)
    """The number of features to keep; all, if there are fewer."""
    rounds: int = Field(default=100, ge=1, le=20_000)
    """The number of subsamples."""
    subsample: float = Field(default=0.8, gt=0, lt=1)
    """The fraction of each class that a round draws, without replacement."""
    ridge: float = Field(default=0.01, ge=1e-6)
    """Added to the diagonal of the features' correlation matrix, so that the model is defined with
    fewer samples than features."""

    @property
    def uses_labels(self) -> bool:
        return True

    @property
    def random(self) -> bool:
        return True

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), targets=BINARY_TARGETS)

    def fit(self, samples: Samples, context: Context) -> Selection:
        from restudy.stats.learners.ridge_elimination import compute_elimination_stability

        if len(samples.features) > MAX_FEATURE_COUNT:
            raise StepError(
                f"it takes at most {MAX_FEATURE_COUNT:,} features, and got "
                f"{len(samples.features):,}. Put `top_features` or `genes` before it."
            )
        labels = samples.binary_labels()
        if len(np.unique(labels)) < 2:
            # As in a cascade's later stage, when the preceding stage makes no false call.
            note = f"Its {len(labels)} samples do not include both classes, so no feature is kept."
            return Selection(np.arange(len(samples.features)), 0, Learned(notes=[note]))
        frequencies, elimination_ranks = compute_elimination_stability(
            samples.values,
            labels,
            selected_count=self.k,
            round_count=self.rounds,
            subsample_fraction=self.subsample,
            ridge=self.ridge,
            rng=context.rng(),
        )
        ranking = np.lexsort((-elimination_ranks, -frequencies))
        selected_count = min(self.k, len(ranking))
        plotted = ranking[: min(selected_count, MAX_BAR_COUNT)]
        chart = BarChart(
            title=f"Features that outlast backward elimination ({self.rounds} rounds)",
            label=f"fraction of rounds among the last {selected_count}",
            bars=dict(zip(samples.features[plotted], frequencies[plotted].tolist(), strict=True)),
        )
        report = Learned(exhibits=[chart] if selected_count else [])
        return Selection(ranking, selected_count, report)
