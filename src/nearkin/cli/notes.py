"""Notes go to standard error. They wait for the first result, so that a user's mistake is the only line printed."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

_waiting: list[str] | None = None


def note(message: str) -> None:
    if _waiting is None:
        click.echo(message, err=True)
    else:
        _waiting.append(message)


def release_notes() -> None:
    """Print the notes that wait, and from now on each as it comes."""
    global _waiting
    waiting, _waiting = _waiting or [], None
    for message in waiting:
        note(message)


@contextmanager
def holding_notes() -> Iterator[None]:
    """Run a command, with the library's log among its notes. Those that still wait when it fails are dropped."""
    global _waiting
    logger = logging.getLogger("nearkin")
    logger.handlers, logger.propagate = [_Handler()], False
    logger.setLevel(logging.INFO)
    _waiting = []
    try:
        yield
        release_notes()
    finally:
        _waiting = None


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "at_once", False):  # it explains a wait
            print(record.getMessage(), file=sys.stderr)  # which a progress bar keeps above itself
        else:
            note(record.getMessage())
