"""Selection by the importances of the preceding model. The engine executes it."""

from dataclasses import replace

from pydantic import Field

from restudy.core.tags import StepTags
from restudy.steps.base import Step


class TopImportant(Step):
    """Keeps the features that the model before it finds most important.

    A tie goes to the feature that comes first.
    """

    name = "top_important"
    role = "select"

    k: int = Field(ge=1)
    """How many to keep."""

    @property
    def learns(self) -> bool:
        return False

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), requires_model=True)
