"""Enforces the size limit. Downloads, and files that restudy did not write, are never deleted."""

import math
import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from restudy.cache.atomic import is_temporary_name
from restudy.cache.directory import DOWNLOAD_SUBDIRECTORIES, FITS_SUBDIRECTORY, TABLES_SUBDIRECTORY
from restudy.cache.entries import is_entry
from restudy.cache.legacy import is_legacy_entry
from restudy.errors import RestudyError

DEFAULT_LIMIT_GB = "5"
MIN_FILE_BYTES = 4096
"""A smaller file still occupies one block of the file system."""
ABANDONED_DOWNLOAD_SECONDS = 3600
"""A partial download that is unmodified for this long has no process writing to it."""


class _CachedFile(NamedTuple):
    modified_time: float
    size: int
    path: str


def get_size_limit() -> float:
    """Return `RESTUDY_CACHE_LIMIT_GB` in bytes."""
    setting = os.environ.get("RESTUDY_CACHE_LIMIT_GB") or DEFAULT_LIMIT_GB
    try:
        gigabytes = float(setting)
    except ValueError:
        gigabytes = math.nan
    if not gigabytes >= 0:
        raise RestudyError(f"RESTUDY_CACHE_LIMIT_GB must be a number, 0 or more; got '{setting}'.")
    return gigabytes * 1e9


def prune_cache(cache_directory: Path) -> None:
    """Delete restudy's least recently used entries and temporary files down to the size limit.

    Other files do not count towards the limit. Other processes may use or prune the cache
    concurrently.
    """
    size_limit = get_size_limit()
    candidates = [
        *_scan_files(cache_directory, (FITS_SUBDIRECTORY, TABLES_SUBDIRECTORY)),
        *filter(_is_abandoned_download, _scan_files(cache_directory, DOWNLOAD_SUBDIRECTORIES)),
    ]
    if sum(file.size for file in candidates) <= size_limit:
        return  # The usual case, decided without opening a file.
    owned_files = [file for file in candidates if _is_owned(Path(file.path), cache_directory)]
    total_size = sum(file.size for file in owned_files)
    for file in sorted(owned_files):
        if total_size <= size_limit:
            break
        with suppress(OSError):
            Path(file.path).unlink(missing_ok=True)
            total_size -= file.size


def _scan_files(cache_directory: Path, subdirectories: Iterable[str]) -> Iterator[_CachedFile]:
    """Yield the regular files in `subdirectories`, following no symbolic link inside them."""
    for subdirectory in subdirectories:
        for directory, _, names in os.walk(cache_directory / subdirectory):
            for name in names:
                with suppress(OSError):
                    status = os.lstat(path := f"{directory}{os.sep}{name}")
                    if stat.S_ISREG(status.st_mode):
                        size = max(status.st_size, MIN_FILE_BYTES)
                        yield _CachedFile(status.st_mtime, size, path)


def _is_abandoned_download(file: _CachedFile) -> bool:
    idle_seconds = time.time() - file.modified_time
    return idle_seconds > ABANDONED_DOWNLOAD_SECONDS and is_temporary_name(Path(file.path).name)


def _is_owned(path: Path, cache_directory: Path) -> bool:
    """Return whether restudy wrote `path`. A copy of an entry elsewhere belongs to the user."""
    relative_path = path.relative_to(cache_directory)
    try:
        return (
            is_temporary_name(path.name)
            or (len(relative_path.parts) == 2 and is_entry(path))
            or is_legacy_entry(cache_directory, relative_path.as_posix())
        )
    except OSError:
        return False
