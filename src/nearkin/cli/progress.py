"""Progress bars, on standard error, if that is a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from nearkin.errors import rows_counted_from

Result = TypeVar("Result")

_PATIENCE_SECONDS = 0.5
_FIRST_BATCH, _LARGEST_BATCH = 1024, 1 << 17


def in_batches(count: int, doing: str, work: Callable[[slice], Result], first: int = 0) -> list[Result]:
    """Work through rows about half a second at a time, with a progress bar once the work proves long.

    `first` is the number of the first row, when these are part of a stream.
    """
    doing += f" from row {first:,}" if first else ""
    results, start, size, began, bar = [], 0, _FIRST_BATCH, time.monotonic(), None
    with ExitStack() as stack:
        while start < count:
            before = time.monotonic()
            with rows_counted_from(first + start):
                results.append(work(slice(start, min(start + size, count))))
            start += size
            if time.monotonic() - before < _PATIENCE_SECONDS / 2:
                size = min(4 * size, _LARGEST_BATCH)
            if bar is None and start < count and time.monotonic() - began > _PATIENCE_SECONDS and sys.stderr.isatty():
                bar = stack.enter_context(_progress(doing, count))
            if bar is not None:
                bar.update(bar.task_ids[0], completed=start)
    return results


@contextmanager
def working(doing: str) -> Iterator[None]:
    """Show a moving bar, on a terminal, during work whose length is not known."""
    with ExitStack() as stack:
        if sys.stderr.isatty():
            stack.enter_context(_progress(doing, None))
        yield


def _progress(doing: str, total: int | None) -> Any:
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task(doing, total=total)
    return bar
