"""Soft voting over features that are themselves scores, as they are after `stack`."""

from dataclasses import dataclass

import numpy as np

from restudy.errors import StepError
from restudy.stats.arrays import Bools, Floats
from restudy.steps.base import Context, FittedModel, Model, Samples


class Average(Model):
    """The mean of the scores of a stack's members (soft voting)."""

    name = "average"

    @property
    def learns(self) -> bool:
        return False

    @property
    def uses_labels(self) -> bool:
        return False

    def fit(self, samples: Samples, context: Context) -> FittedAverage:
        suffixes = [f":{name}" for name in samples.classes] if len(samples.classes) > 2 else [""]
        class_mask = np.array(
            [[feature.endswith(suffix) for suffix in suffixes] for feature in samples.features]
        )
        if not class_mask.any(axis=0).all():
            raise StepError("it needs a score for every class. Put `stack` before it.")
        return FittedAverage(class_mask)


@dataclass(frozen=True, eq=False)
class FittedAverage(FittedModel):
    """Averages the features that score each class."""

    class_mask: Bools
    """Shape (features, outputs): the class that each feature scores. Of two, only the positive."""

    def apply(self, samples: Samples) -> Floats:
        from restudy.stats.kernels.reductions import multiply_matrices

        scores = samples.values
        if len(out_of_range := scores[(scores < 0) | (scores > 1)]):
            raise StepError(
                f"it needs scores from 0 to 1, and got {out_of_range[0]:g}. Put `stack` before it."
            )
        means: Floats = multiply_matrices(scores, self.class_mask) / self.class_mask.sum(axis=0)
        return np.hstack([1 - means, means]) if means.shape[1] == 1 else means
