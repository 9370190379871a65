"""A step that fits nothing, so that a dry run traces a protocol in milliseconds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from restudy.core.tags import Role
from restudy.stats.arrays import Floats, Texts
from restudy.steps.base import Context, Fitted, Samples, Selection


@dataclass(frozen=True, eq=False)
class StubStep(Fitted):
    """Replaces a step of `role`, and its fit. It keeps every feature and changes no value."""

    role: Role
    output_count: int
    """The number of columns that a model returns for the target."""
    features: Texts | tuple[()] = ()

    def fit(self, samples: Samples, context: Context) -> Fitted:
        """Return a selection of every feature, or a stub with the features' names."""
        if self.role == "select":
            return Selection(np.arange(len(samples.features)), len(samples.features))
        return replace(self, features=samples.features)

    def apply(self, samples: Samples) -> Any:
        """Return the input values, a constant column or a constant prediction, by role."""
        if self.role == "transform":
            return samples.values
        if self.role == "annotate":
            return np.full(len(samples.values), "group", dtype=object)
        # The last output for every sample, so that every row reaches every stage of a cascade.
        return np.tile(np.eye(self.output_count)[-1], (len(samples.values), 1))

    def importances(self) -> Floats:
        """Return 1 for each feature."""
        return np.ones(len(self.features))
