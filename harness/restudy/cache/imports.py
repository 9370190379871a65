"""Finds the files that a module depends on, without importing anything."""

import ast
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import all_suffixes
from importlib.util import find_spec
from pathlib import Path

SITE_DIRECTORY_NAMES = ("site-packages", "dist-packages")
_IGNORED_MODULES = sys.stdlib_module_names | {"restudy", "__main__"}
"""The environment hash covers the standard library and restudy."""


def find_dependencies(module_name: str, module_file: Path) -> tuple[list[Path], list[Path]]:
    """Return `(sources, libraries)`: the sorted paths of top-level packages and modules.

    `sources` are the module's own package, the rest of its distribution, and all that these
    import from outside site-packages, transitively. `libraries` are what they import from other
    distributions in site-packages. Imports inside functions count, and so does a string that names
    a sibling module. A module name that is computed at run time is not found.
    """
    module_roots = _find_roots(module_name.partition(".")[0]) or [module_file]
    pending = [*module_roots, *(path for root in module_roots for path in _list_distribution(root))]
    sources, libraries = set(pending), set()
    visited_names = set(_IGNORED_MODULES)
    while pending:
        for name in _find_imported_names(pending.pop()) - visited_names:
            visited_names.add(name)
            for root in set(_find_roots(name)) - sources:
                if root.parent.name in SITE_DIRECTORY_NAMES:
                    libraries.add(root)
                else:
                    sources.add(root)
                    pending.append(root)
    return sorted(sources), sorted(libraries)


def list_files(root: Path) -> list[Path]:
    """Return `root` if it is a file, or else the files below it, sorted.

    Bytecode and hidden files are excluded. Symbolic links are followed, each directory once.
    """
    if root.is_file():
        return [root]
    paths: list[Path] = []
    visited_directories = set()
    for directory, subdirectories, names in os.walk(root, followlinks=True):
        real_directory = os.path.realpath(directory)
        if real_directory in visited_directories:
            subdirectories.clear()
            continue
        visited_directories.add(real_directory)
        subdirectories[:] = sorted(filter(_is_source_name, subdirectories))
        paths += (Path(directory, name) for name in sorted(filter(_is_source_name, names)))
    return [path for path in paths if path.is_file()]


def _is_source_name(name: str) -> bool:
    return not name.startswith(".") and name != "__pycache__"


def _find_roots(name: str) -> list[Path]:
    """Return the file or directories of the top-level module `name`, if it can be imported."""
    if name in _IGNORED_MODULES:
        return []
    try:
        spec = find_spec(name)
    except ImportError, ValueError:
        return []
    if spec is None:
        return []
    if spec.submodule_search_locations:
        return [Path(location) for location in spec.submodule_search_locations]
    return [Path(spec.origin)] if spec.origin else []


def _list_distribution(root: Path) -> Iterator[Path]:
    """Yield the top-level packages and modules that were installed together with `root`."""
    for record in root.parent.glob("*.dist-info/RECORD"):
        with suppress(OSError):
            lines = record.read_text("utf-8", "replace").splitlines()
            names = {line.partition(",")[0].partition("/")[0] for line in lines}
            if root.name in names:
                for name in filter(_is_source_name, names):
                    if name.isidentifier() or name.endswith(tuple(all_suffixes())):
                        yield root.parent / name


def _find_imported_names(root: Path) -> set[str]:
    """Return the top-level names that the Python files in `root` may import."""
    imported: set[str] = set()
    quoted: set[str] = set()
    for path in list_files(root):
        if path.suffix == ".py" or path == root:
            with suppress(OSError, SyntaxError, ValueError):
                file_imported, file_quoted = _parse_names(path.read_bytes())
                imported |= file_imported
                quoted |= file_quoted
    return imported | {name for name in quoted if _is_module(root.parent / name)}


def _is_module(stem: Path) -> bool:
    return (stem / "__init__.py").is_file() or stem.with_suffix(".py").is_file()


@lru_cache(maxsize=1024)
def _parse_names(source: bytes) -> tuple[frozenset[str], frozenset[str]]:
    """Return the top-level names that `source` imports, and those that its strings start with."""
    imported: list[str] = []
    quoted: list[str] = []
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        tree = ast.parse(source)
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=aliases):
                imported += (alias.name for alias in aliases)
            case ast.ImportFrom(module=str(name), level=0):
                imported.append(name)
            case ast.Call(
                func=ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(str(name)), *_],
            ):
                imported.append(name)
            case ast.Constant(str(text)):
                quoted.append(text)
    return _get_top_level_names(imported), _get_top_level_names(quoted)


def _get_top_level_names(names: list[str]) -> frozenset[str]:
    return frozenset(filter(str.isidentifier, (name.partition(".")[0] for name in names)))
