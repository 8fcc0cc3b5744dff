"""Threads for serial `nogil` kernels.

Numba's own `prange` aborts under concurrent callers or after a fork, depending on its threading layer; a plain pool
does neither.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, TypeVar

from nearkin.errors import NearkinError

Task = TypeVar("Task")
Result = TypeVar("Result")

_cap: int | None = None
_blas_lock = Lock()
_blas_limits: list[Any] = []


def set_threads(count: int | None) -> None:
    """Use at most `count` threads from now on; None goes back to NEARKIN_THREADS, or to every usable core."""
    global _cap
    _cap = None if count is None else _positive(count, "the number of threads")


def thread_count() -> int:
    """The cores that this process may use, within the user's cap."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if _cap:
        return min(cores, _cap)
    if setting := os.environ.get("NEARKIN_THREADS"):
        return min(cores, _positive(setting, "NEARKIN_THREADS"))
    # joblib and Dask set this in their workers, to share the cores out.
    setting = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(setting) or cores) if setting.isdecimal() else cores


def run_parallel(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """Return `work(task)` for each task, in order. An error or Ctrl-C drops the tasks that have not started."""
    threads = min(len(tasks), thread_count()) if len(tasks) > 1 else 1
    if threads == 1:
        return [work(task) for task in tasks]
    results: list[Any] = [None] * len(tasks)
    waiting = list(reversed(range(len(tasks))))

    def drain() -> None:
        try:
            while True:
                try:
                    position = waiting.pop()
                except IndexError:
                    return
                results[position] = work(tasks[position])
        finally:
            waiting.clear()

    # The caller works too, so a busy pool or a nested call cannot deadlock.
    helpers = [_pool().submit(drain) for _ in range(threads - 1)]
    try:
        drain()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return results


def slices(count: int, most: int, least: int = 1, multiple: int = 1) -> list[slice]:
    """Cut `count` items into even slices of about `most` or fewer, the same number for each thread.

    Fewer than twice `least` items are not worth waking a thread for, and stay together.
    """
    if count <= most and count < 2 * least:
        return [slice(0, count)] if count else []
    threads = min(thread_count(), max(1, count // least))
    size = -(-count // (threads * -(-count // (most * threads))))
    size += -size % multiple
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For small matrices beside our own threads, from which BLAS's idle ones would take cores by spinning.

    The limit is the whole process's, so only the last block to end lifts it.
    """
    from threadpoolctl import threadpool_limits

    with _blas_lock:
        _blas_limits.append(_blas_limits[0] if _blas_limits else threadpool_limits(1, "blas"))
    try:
        yield
    finally:
        with _blas_lock:
            limit = _blas_limits.pop()
            if not _blas_limits:
                limit.restore_original_limits()


def _positive(count: int | str, name: str) -> int:
    if not str(count).isdecimal() or int(count) < 1:
        raise NearkinError(f"{name} must be a whole number of 1 or more, not {count!r}")
    return int(count)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="nearkin")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(
        before=_blas_lock.acquire, after_in_parent=_blas_lock.release, after_in_child=_blas_lock.release
    )
