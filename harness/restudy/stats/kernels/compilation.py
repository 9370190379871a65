"""The decorator that compiles every kernel, and the disk cache of the compiled code."""

import ast
import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, Literal, TypedDict, Unpack, overload

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numpy.typing import ArrayLike

from restudy.stats.arrays import Floats


class KernelOptions(TypedDict, total=False):
    """The permitted numba options. `fastmath` is excluded: its results depend on the processor."""

    inline: Literal["always"]
    """Inline the function in numba's IR, before type inference."""
    forceinline: bool
    """Inline the function in LLVM, so that the caller's loop can be vectorised."""
    _nrt: bool
    """False disables reference counting, and with it array allocation."""


@overload
def compile_kernel[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def compile_kernel[Function: Callable[..., Any]](
    **options: Unpack[KernelOptions],
) -> Callable[[Function], Function]: ...
def compile_kernel(function: Any = None, /, **options: Unpack[KernelOptions]) -> Any:
    """Compile `function` on its first call, with IEEE 754 division by zero.

    The machine code is cached if numba finds a writable directory. Otherwise each process compiles.
    """
    if function is None:
        return partial(compile_kernel, **options)
    # Without the GIL, the thread that ends an orphaned worker can run during a long kernel.
    numba_options: dict[str, Any] = {"error_model": "numpy", "nogil": True, **options}
    dispatcher: Any = njit(**numba_options)(function)
    with suppress(RuntimeError):  # numba's error for "no writable cache directory"
        dispatcher._cache = _KernelCache(function)
    return dispatcher


def to_read_only_array(values: ArrayLike) -> Floats:
    """Return `values` as contiguous, read-only float64, copying only if necessary.

    numba compiles a kernel again for each combination of dtype, layout and writability.
    """
    array = np.ascontiguousarray(values, dtype=np.float64).view()
    array.flags.writeable = False
    return array


class _KernelCache(FunctionCache):
    """A cache that is invalidated by an edit to the kernel's module or to a module it imports.

    numba's default cache checks only the kernel's file, although the machine code includes the
    functions and constants of other files.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        self._cache_file = IndexDataCacheFile(
            self.cache_path, self._impl.filename_base, _hash_sources(function.__module__)
        )


@cache
def _hash_sources(module_name: str) -> bytes:
    """Hash a module's source and, recursively, its top-level imports from the same package."""
    source = inspect.getsource(sys.modules[module_name])
    imported_names = []
    for statement in ast.parse(source).body:
        match statement:
            case ast.Import(names=aliases):
                imported_names += [alias.name for alias in aliases]
            case ast.ImportFrom(module=str(parent), names=aliases):
                imported_names += [parent, *(f"{parent}.{alias.name}" for alias in aliases)]
    digest = hashlib.sha256(source.encode())
    package_prefix = module_name.partition(".")[0] + "."
    for name in imported_names:
        if name.startswith(package_prefix) and name in sys.modules:
            digest.update(_hash_sources(name))
    return digest.digest()
