"""Finds every step: those below `restudy.steps`, and those that other packages declare."""

import inspect
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import entry_points
from typing import TypeIs

from restudy import steps
from restudy.core.discovery import find_package_members
from restudy.errors import SpecError
from restudy.steps.base import Step

ENTRY_POINT_GROUP = "restudy.steps"


@cache
def get_step_types() -> Mapping[str, type[Step]]:
    """Return every concrete step class that defines `name`, by name in alphabetical order."""
    by_name: dict[str, type[Step]] = {}
    for step_type in (*filter(_is_step_type, find_package_members(steps)), *_load_entry_points()):
        if by_name.setdefault(step_type.name, step_type) is not step_type:
            modules = f"{by_name[step_type.name].__module__} and {step_type.__module__}"
            raise SpecError(f"two steps are named '{step_type.name}', in {modules}. Rename one.")
    return dict(sorted(by_name.items()))


def _load_entry_points() -> Iterator[type[Step]]:
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            loaded = entry_point.load()
        except Exception as error:
            raise SpecError(
                f"the installed step '{entry_point.value}' fails to load: {error}"
            ) from error
        if not _is_step_type(loaded):
            raise SpecError(
                f"the entry point '{entry_point.value}' is not a step class with a `name`."
            )
        yield loaded


def _is_step_type(candidate: object) -> TypeIs[type[Step]]:
    return (
        inspect.isclass(candidate)
        and Step in candidate.__mro__
        and "name" in vars(candidate)
        and not inspect.isabstract(candidate)
    )
