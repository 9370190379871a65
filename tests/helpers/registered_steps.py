"""Registers steps that a test defines, as an installed package's entry points would."""

from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

from restudy.steps import registry


@contextmanager
def register_steps(*step_types):
    """Make `step_types` available to specs inside the `with` statement."""
    entry_points = [
        SimpleNamespace(value=step_type.__name__, load=lambda loaded=step_type: loaded)
        for step_type in step_types
    ]
    registry.get_step_types.cache_clear()
    try:
        with (
            patch.object(registry, "entry_points", lambda group: entry_points),
            # A test module cannot be imported by name, which hashing its source requires.
            patch("restudy.engine.keys.compute_class_hash", repr),
        ):
            yield
    finally:
        registry.get_step_types.cache_clear()
