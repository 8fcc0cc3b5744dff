"""The decorators that hold every Numba option, and a compilation cache that cannot go stale."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
import numba.extending
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from xxhash import xxh3_64_hexdigest

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba compiles a helper again for each integer type, and for each literal, that it is called with.
int64 = cast(Callable[[Any], int], np.int64)
# An intrinsic is called without its first argument, so its Python signature would only mislead.
intrinsic = cast(Callable[[Any], Any], numba.extending.intrinsic)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: on first use, cached on disk, without the GIL and with strict floats.

    It may not allocate, which spares its loops all reference counting; the caller passes in scratch arrays.
    """
    return _cached(_compile(function, _nrt=False))


def allocating_kernel(function: Function) -> Function:
    """As `kernel`, for a function that makes arrays of its own."""
    return _cached(_compile(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and that does not allocate."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def inline(function: Function) -> Function:
    """As `helper`, for a function in an inner loop."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)


def loose_helper(function: Function) -> Function:
    """As `inline`, with sums in any order so that they vectorise. Never for a distance that is reported."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True, fastmath={"reassoc", "contract"})


def _compile(function: Function, **options: Any) -> Function:
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": False, **options}
    return cast(Function, numba.njit(**options)(function))


def _cached(dispatcher: Any) -> Any:
    with suppress(RuntimeError, OSError):  # nowhere to write: compile in each process
        dispatcher._cache = _SourceKeyedCache(dispatcher.py_func)
    return dispatcher


class _SourceKeyedCache(FunctionCache):
    """Numba watches only a kernel's own file, and would keep old code when a helper elsewhere changes."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        folders = (Path(function.__code__.co_filename).parent, Path(__file__).parent)
        self._cache_file._source_stamp = tuple(map(_digest, folders))

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), os.environ.get("NEARKIN_KERNEL"), os.environ.get("NUMBA_BOUNDSCHECK")

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import all its implementations, and SciPy. Compiled code needs only the allocator.
        rtsys.initialize(target_context)
        with suppress(OSError, EOFError, UnpicklingError):  # a damaged cache is compiled again
            if (compiled := self._load_overload(sig, target_context)) is not None:
                return compiled
        _say_compiling()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError, EOFError, UnpicklingError):  # a full disk costs a later compilation, not this answer
            super().save_overload(sig, data)


@cache
def _digest(folder: Path) -> str:
    return xxh3_64_hexdigest(b"".join(source.read_bytes() for source in sorted(folder.glob("*.py"))))


@cache
def _say_compiling() -> None:
    message = "Compiling for this processor. This takes some seconds, the first time only."
    logging.getLogger("nearkin").info(message, extra={"at_once": True})


if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would inherit a lock that nobody will release.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock._lock._at_fork_reinit,  # type: ignore[attr-defined]
    )
