"""The base of every validated, immutable record."""

from pydantic import BaseModel, ConfigDict


class FrozenModel(BaseModel):
    """An immutable model that rejects unknown keys and non-finite numbers."""

    # defer_build reduces start-up time: a command builds only the models that it uses.
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )
