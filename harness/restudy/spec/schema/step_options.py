"""The keys that every step accepts, and the patterns of names."""

from typing import Literal

from pydantic import Field, field_validator

from restudy.frozen import FrozenModel

NAME_PATTERN = r"^\w[\w+-]*$"
STUDY_ID_PATTERN = r"^\w([\w.+-]*\w)?$"


class StepOptions(FrozenModel):
    """The keys that any step takes beside its own."""

    id: str = Field("", pattern=NAME_PATTERN)
    """Its name in addresses and findings. By default the step's name, numbered from the second."""
    fit_on: tuple[str, ...] = ()
    """The partitions that it is fitted on, if not `train`: `all` (the whole cohort), `train`,
    `test`, `cv`, `external` or an external cohort's name; `out_of_fold` for a calibration."""
    chosen_on: str = ""
    """The cohort on whose outcomes its settings, such as a gene list, were chosen elsewhere."""
    subgroup: str = ""
    """For a descriptive step: one of the cohort's subgroups."""
    features: Literal["current", "all"] = "current"
    """For a descriptive step: `all` gives it the features from before any selection."""
    without_copies: bool = False
    """Fit on each sample once, excluding the copies that up-sampling made."""

    @field_validator("fit_on", mode="before")
    @classmethod
    def _wrap_single_name(cls, partition_names: object) -> object:
        return (partition_names,) if isinstance(partition_names, str) else partition_names
