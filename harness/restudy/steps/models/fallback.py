"""The models used when the training rows have no feature, or lack a class."""

from dataclasses import dataclass, replace

import numpy as np

from restudy.core.target import Target
from restudy.stats.arrays import Floats, Ints
from restudy.steps.base import Context, FittedModel, Learned, Model, Samples


@dataclass(frozen=True, eq=False)
class FeaturelessModel(FittedModel):
    """Gives every sample the target's featureless prediction, such as the class prevalences."""

    output: Floats
    feature_count: int

    def apply(self, samples: Samples) -> Floats:
        return np.tile(self.output, (len(samples.values), 1))

    def importances(self) -> Floats:
        return np.zeros(self.feature_count)

    def narrowed(self, step: Model) -> FittedModel:
        return self


@dataclass(frozen=True, eq=False)
class ClassSubsetModel(FittedModel):
    """A model fitted on the classes at `class_indices`, which scores every other class 0."""

    model: FittedModel
    class_indices: Ints

    def apply(self, samples: Samples) -> Floats:
        scores = np.zeros((len(samples.values), len(samples.classes)))
        classes = tuple(samples.classes[index] for index in self.class_indices)
        scores[:, self.class_indices] = self.model.apply(replace(samples, classes=classes))
        return scores

    def importances(self) -> Floats:
        return self.model.importances()

    def narrowed(self, step: Model) -> FittedModel:
        return replace(self, model=self.model.narrowed(step))

    def learned(self) -> Learned:
        return self.model.learned()


def fit_with_fallback(
    target: Target, model: Model, samples: Samples, context: Context
) -> FittedModel:
    """Fit `model` on `samples`, whose target is `target`, or else a fallback."""
    if not target.is_learnable or not len(samples.features):
        return FeaturelessModel(target.predict_without_features(), len(samples.features))
    observed, output_indices = target.restrict_to_observed_outputs()
    if len(output_indices) == len(target.output_names):
        return model.fit(samples, context)
    samples = replace(samples, classes=observed.classes, given_labels=observed.values)
    return ClassSubsetModel(model.fit(samples, context), output_indices)
