"""Hashes that change when code does: restudy's, a library's, or an installed step's."""

import inspect
import os
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from restudy.cache.imports import find_dependencies, list_files
from restudy.cache.keys import compute_key

PACKAGE_DIRECTORY = Path(__file__).parents[1]
MAX_CONTENT_BYTES = 2**20
"""A larger file is identified by its size and modification time, and is not read."""
_IMPORT_TIME_NS = time.time_ns()


@cache
def get_environment_hash() -> str:
    """Hash every file of restudy, and the versions of Python and of every installed library."""
    return compute_key(
        sys.version, list(_list_distributions()), *_read_sources([PACKAGE_DIRECTORY])
    )


def compute_source_hash(roots: Iterable[Path]) -> str:
    """Hash the files in `roots`, which are files or directories, independently of libraries."""
    return compute_key(*_read_sources(roots))


def compute_class_hash(cls: type) -> str:
    """Hash the package or module that defines `cls`, and all that it imports.

    The hash is random if no file shows what the class does: it was defined in a notebook or
    inside a function, or a source file changed while this process was running.
    """
    try:
        defining_file = Path(inspect.getfile(cls))
    except OSError, TypeError:
        return uuid.uuid4().hex
    importable: object = sys.modules.get(cls.__module__)
    for name in cls.__qualname__.split("."):
        importable = getattr(importable, name, None)
    if importable is not cls or not defining_file.is_file():
        return uuid.uuid4().hex
    sources, libraries = find_dependencies(cls.__module__, defining_file)
    # The version does not show that a library was patched, or reinstalled from another commit.
    library_states = [_get_file_state(path) for root in libraries for path in list_files(root)]
    return compute_key(cls.__module__, cls.__qualname__, library_states, *_read_sources(sources))


def _list_distributions() -> Iterator[str]:
    """Yield `NAME-VERSION.dist-info` in import order, which decides between two versions."""
    for directory in dict.fromkeys(filter(None, sys.path)):
        with suppress(OSError):
            names = os.listdir(directory)  # noqa: PTH208  Path objects take ten times as long.
            yield from sorted(name for name in names if name.endswith((".dist-info", ".egg-info")))


def _read_sources(roots: Iterable[Path]) -> Iterator[object]:
    """Yield the relative path and the content of each file in `roots`."""
    for root in roots:
        for path in list_files(root):
            yield path.relative_to(root.parent).as_posix()
            size, modified_ns = state = _get_file_state(path)
            if path.suffix == ".py" and _IMPORT_TIME_NS < modified_ns <= time.time_ns():
                yield uuid.uuid4().hex  # The loaded module may be older than the file.
            with suppress(OSError):
                yield path.read_bytes() if size <= MAX_CONTENT_BYTES else state


def _get_file_state(path: Path) -> tuple[int, int]:
    """Return the size and the modification time in nanoseconds, or zeros if `path` is gone."""
    try:
        status = path.stat()
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime_ns
