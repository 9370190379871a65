"""An in-memory LRU cache in front of the disk cache, which receives only slow results."""

import time
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from restudy.cache.disk import Cache

MAX_MEMORY_BYTES = 300_000_000
ENTRY_OVERHEAD_BYTES = 10_000
MIN_STORED_SECONDS = 0.05
MAX_STORED_BYTES_PER_SECOND = 5_000_000
"""A result goes to disk if it was slow, and is small for the CPU time that it took."""
SIZE_SAMPLE_COUNT = 50
_SCALAR_TYPES = (str, float, int)
_SEQUENCE_TYPES = (list, tuple)


class ResultCache:
    """Computed values by key. Without `directory`, nothing is read from or written to disk."""

    def __init__(self, directory: Path | None = None) -> None:
        self._disk = None if directory is None else Cache(directory)
        self._entries: OrderedDict[str, tuple[Any, int]] = OrderedDict()
        self._total_bytes = 0

    def memoize[T](self, key: str, compute: Callable[[], T], extra_bytes: int = 0) -> T:
        """Return the value for `key` from memory, or compute it. It may be any object.

        `extra_bytes` is the memory that the value retains outside its own arrays.
        """
        if key in self._entries:
            self._entries.move_to_end(key)
            cached: T = self._entries[key][0]
            return cached
        value = compute()
        size = _estimate_size(value) + extra_bytes + ENTRY_OVERHEAD_BYTES
        self._entries[key] = value, size
        self._total_bytes += size
        while self._total_bytes > MAX_MEMORY_BYTES and len(self._entries) > 1:
            _, (_, evicted_size) = self._entries.popitem(last=False)
            self._total_bytes -= evicted_size
        return value

    def get_or_compute[T](
        self, key: str, compute: Callable[[], T], get_elapsed_seconds: Callable[[], float] = float
    ) -> T:
        """Return the value for `key` from memory or disk, or compute it.

        The value must consist of JSON types and arrays. `get_elapsed_seconds` gives the CPU time
        of earlier work that `compute` reuses, which a hit on disk would save too.
        """

        def read_or_compute() -> T:
            if self._disk is None:
                return compute()
            start_time = time.process_time()

            def should_store(value: T) -> bool:
                seconds = max(time.process_time() - start_time, get_elapsed_seconds())
                max_bytes = seconds * MAX_STORED_BYTES_PER_SECOND
                return seconds >= MIN_STORED_SECONDS and _estimate_size(value) <= max_bytes

            return self._disk.get_or_compute(key, compute, should_store)

        return self.memoize(key, read_or_compute)

    def read_from_disk(self, key: str) -> Any:
        """Return the value on disk, or None if the entry is absent or damaged."""
        return self._disk.get(key) if self._disk else None

    def write_to_disk(self, key: str, value: Any) -> None:
        """Store `value` on disk, however quickly it was computed."""
        if self._disk:
            self._disk.set(key, value)


def _estimate_size(value: object, max_depth: int = 4) -> int:
    """Estimate the bytes in the arrays that `value` contains, which outweigh the rest."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    children = getattr(value, "__dict__", value)
    if isinstance(children, dict):
        children = list(children.values())
    if max_depth == 0 or not isinstance(children, _SEQUENCE_TYPES) or not children:
        return 0
    sample = children[:SIZE_SAMPLE_COUNT]
    sample_size = 0
    for child in sample:
        if not isinstance(child, _SCALAR_TYPES):
            sample_size += _estimate_size(child, max_depth - 1)
    return sample_size * len(children) // len(sample)
