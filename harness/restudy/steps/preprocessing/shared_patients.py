"""Removal of the patients that an external cohort shares. The engine executes it."""

from restudy.steps.base import Step


class DropShared(Step):
    """Drops from the cohort every patient who is also in an external cohort."""

    name = "drop_shared"
    role = "resample"

    @property
    def learns(self) -> bool:
        return False
