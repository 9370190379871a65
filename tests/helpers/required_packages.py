"""Skips the tests of a step whose `required_packages` are not installed."""

from importlib.util import find_spec

import pytest


def skip_without_packages(step_class):
    """Skip the calling test or module if a package that the step requires is absent."""
    for package, instructions in step_class.required_packages.items():
        if find_spec(package) is None:
            pytest.skip(f"requires {package}. {instructions}", allow_module_level=True)
