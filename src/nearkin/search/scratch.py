"""Working memory that each thread keeps, since fresh pages cost as much as a short search does."""

import math
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from nearkin.files.model_file import ALIGNMENT, aligned_empty

# From this size NumPy asks for huge pages, which suit scattered writes.
_SMALLEST_KEPT, _LARGEST_KEPT = 4 << 20, 16 << 20
_NOT_WORTH_KEEPING = 1 << 16

_kept = threading.local()

Scratch = TypeVar("Scratch")


def kept(make: Callable[..., Scratch]) -> Callable[..., Scratch]:
    """Give a thread the scratch that it made last, if it asks for the same sizes and they are modest."""
    last = threading.local()

    @wraps(make)
    def again(*sizes: int) -> Scratch:
        if getattr(last, "sizes", None) == sizes:
            return last.scratch
        scratch = make(*sizes)
        last.sizes, last.scratch = (sizes, scratch) if max(sizes) < _NOT_WORTH_KEEPING else (None, None)
        return scratch

    return again


def borrow(purpose: str, *arrays: tuple[tuple[int, ...], Any]) -> list[np.ndarray]:
    """Uninitialised arrays of these (shape, dtype), good until this thread borrows for the same purpose again."""
    sizes = [math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in arrays]
    total = sum(sizes) + ALIGNMENT * len(sizes)
    if not _NOT_WORTH_KEEPING < total <= _LARGEST_KEPT:
        return [np.empty(shape, dtype) for shape, dtype in arrays]
    if len(getattr(_kept, purpose, ())) < total:
        setattr(_kept, purpose, aligned_empty((max(total, _SMALLEST_KEPT),), np.uint8))
    result, offset = [], 0
    for (shape, dtype), size in zip(arrays, sizes, strict=True):
        result.append(np.ndarray(shape, dtype, getattr(_kept, purpose), offset))
        offset += size + -size % ALIGNMENT
    return result
