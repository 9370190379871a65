"""Computed values on disk, by key."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from restudy.cache.entries import read_entry, write_entry
from restudy.cache.keys import compute_key
from restudy.cache.source_hash import get_environment_hash

_MISSING = object()


@dataclass(frozen=True)
class Cache:
    """A directory of entries, which any number of processes may share.

    A key is any part that `compute_key` accepts. It is combined with `get_environment_hash()`, so
    an entry is only read by the code that wrote it. A value consists of JSON types and arrays.
    A missing, damaged or unreadable entry is a miss, and a failed write is ignored: a read-only
    or full directory costs only time.
    """

    directory: Path

    def get(self, key: object, default: Any = None) -> Any:
        """Return the value stored for `key`, or `default` on a miss."""
        path = self._get_path(key)
        try:
            value = read_entry(path)
        except OSError, ValueError:
            return default
        with suppress(OSError):
            os.utime(path)  # Pruning deletes entries in order of modification time.
        return value

    def set(self, key: object, value: object) -> None:
        """Store `value` for `key`."""
        with suppress(OSError):
            write_entry(self._get_path(key), value)

    def get_or_compute[T](
        self,
        key: object,
        compute: Callable[[], T],
        should_store: Callable[[T], bool] = lambda value: True,
    ) -> T:
        """Return the value for `key`. On a miss, compute it, and store it if `should_store`."""
        value: T = self.get(key, _MISSING)
        if value is _MISSING:
            value = compute()
            if should_store(value):
                self.set(key, value)
        return value

    def _get_path(self, key: object) -> Path:
        return self.directory / compute_key(get_environment_hash(), key)
