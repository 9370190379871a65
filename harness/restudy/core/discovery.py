"""Finds the steps and metrics that a package defines, so that none needs registering."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType


def find_package_members(package: ModuleType) -> Iterator[object]:
    """Import every module below `package`, recursively, and yield its top-level objects."""
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        yield from list(vars(import_module(module.name)).values())
