"""Draws valid settings for any step from the types and the defaults of its fields."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import numpy as np
from pydantic import ValidationError

from restudy.steps.base import Step

MAX_ATTEMPTS = 200
DEFAULT_PROBABILITY = 0.4
SMALL_INTEGERS = (2, 2, 3, 4)
FRACTIONS = (0.3, 0.5)
_PROBE = "probe"


def choose_option(rng, options):
    """Return a random element of the sequence `options`."""
    return options[rng.integers(len(options))]


@cache
def classify_text_field(step_type: type[Step], field_name: str) -> str:
    """Return `column` or `reference_file` if the step reads what the field names, or else ""."""
    fields = step_type.model_fields
    required = {name: "other" for name, info in fields.items() if info.is_required()}
    for probe in (_PROBE, (_PROBE,)):
        step = step_type.model_construct(**(required | {field_name: probe}))
        with suppress(TypeError, AttributeError):
            if _PROBE in tuple(step.columns()):
                return "column"
            if _PROBE in tuple(step.references()):
                return "reference_file"
    return ""


@dataclass
class SettingsGenerator:
    """Draws settings whose text fields name things that exist."""

    rng: np.random.Generator
    names_by_kind: dict
    """The names of each `column`, `reference_file` and `feature`, and other fields' values."""

    def draw_settings(self, step_type):
        """Return settings, by their keys in a spec, that `step_type` accepts, and the step."""
        for _ in range(MAX_ATTEMPTS):
            settings = {
                info.alias or name: value
                for name, info in step_type.model_fields.items()
                if (value := self._draw_field(step_type, name)) is not None
            }
            with suppress(ValidationError):
                return settings, step_type.model_validate(settings)
        raise AssertionError(f"{MAX_ATTEMPTS} draws gave no valid settings of '{step_type.name}'")

    def _draw_field(self, step_type, name):
        """Return a value for the field, or None for its default."""
        info = step_type.model_fields[name]
        # A large count of repetitions is slow, and a small limit on a size is an error.
        is_count = name in step_type.effort_floors
        is_limit = name.startswith("max_") and isinstance(info.default, int) and info.default > 200
        if is_limit or (name == "repeats" and self.rng.random() < 0.8):
            return None
        if not (info.is_required() or is_count) and self.rng.random() < DEFAULT_PROBABILITY:
            return None
        kind = name if name in self.names_by_kind else classify_text_field(step_type, name)
        is_first_field = name == next(iter(step_type.model_fields))
        if not kind and (info.is_required() or (is_first_field and info.default == ())):
            kind = "feature"
        texts = self.names_by_kind.get(kind, [None])
        if name in texts and (kind == "reference_file" or self.rng.random() < 0.6):
            texts = [name]
        value = self._draw_value(info.annotation, texts)
        minima = [bound.ge for bound in info.metadata if hasattr(bound, "ge")]
        return max([value, *minima]) if isinstance(value, int) else value

    def _draw_value(self, annotation, texts):
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Literal:
            return choose_option(self.rng, arguments)
        if origin in (Union, UnionType):
            return self._draw_value(choose_option(self.rng, arguments), texts)
        if origin is Annotated:
            return self._draw_value(arguments[0], texts)
        if origin in (tuple, list):
            item_count = 1 + (self.rng.random() < 0.3)
            items = [self._draw_value(arguments[0], texts) for _ in range(item_count)]
            return None if None in items else list(dict.fromkeys(items))
        options = {bool: (False, True), int: SMALL_INTEGERS, float: FRACTIONS, str: texts}
        if annotation is NoneType or annotation not in options:
            return None
        return choose_option(self.rng, options[annotation])
