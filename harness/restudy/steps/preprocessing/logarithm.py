"""The logarithm of each value."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from restudy.errors import StepError
from restudy.stats.arrays import Floats, Texts
from restudy.steps.base import Context, FittedTransform, Samples, Transform


class Log(Transform):
    """Takes the logarithm to base 2 of each value plus an offset."""

    name = "log"
    accepts_missing = True
    scales = ("counts", "linear", "unknown")

    offset: float = Field(default=1, ge=0)
    """Added to each value first."""
    floor: float | None = None
    """Lower values are raised to this before the offset, as for background-subtracted arrays."""

    @property
    def learns(self) -> bool:
        return False

    def output_scale(self, scale: str) -> str:
        return "log2"

    def fit(self, samples: Samples, context: Context) -> FittedLog:
        return FittedLog(samples.features, self.offset, self.floor)


@dataclass(frozen=True, eq=False)
class FittedLog(FittedTransform):
    """Computes log2(max(value, floor) + offset). NaN stays NaN."""

    features: Texts
    offset: float
    floor: float | None

    def apply(self, samples: Samples) -> Floats:
        from restudy.stats.kernels.elementary import compute_log2

        shifted = samples.values + self.offset
        if self.floor is not None:
            np.maximum(shifted, self.floor + self.offset, out=shifted)
        if (shifted <= 0).any():
            raise StepError(
                f"it needs positive values after the offset of {self.offset:g}, and got "
                f"{np.nanmin(shifted):g}. Set `floor`, raise `offset`, or drop the step if these "
                "are logs."
            )
        return compute_log2(shifted, overwrite=True)
