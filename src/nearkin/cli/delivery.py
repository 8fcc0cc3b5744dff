"""What a mail pipeline needs of `nearkin spam`: no failure looks like a verdict, or loses the mail passing through."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from nearkin.cli.notes import note
from nearkin.errors import NearkinError

FAILURE = 3


def run_as_mail_filter(run: Callable[[int], int], arguments: list[str]) -> int:
    """Run the command with one status for every error, even one that was not foreseen."""
    try:
        status = run(FAILURE)
        sys.stdout.flush()
    except SystemExit:  # how click answers a closed pipe
        status = FAILURE
    except Exception as error:
        note(f"nearkin: {error!r}")
        status = FAILURE
    if status == FAILURE and "--passthrough" in arguments:
        with suppress(OSError, ValueError, AttributeError, NearkinError):
            _write(standard_input())  # nothing is left of it if the command got as far as reading it
    return status


def pass_through(mail: bytes, store: Path | None, cutoffs: dict[str, float]) -> int:
    from nearkin.spam.delivery import marked
    from nearkin.spam.filter import SpamFilter, UntrainedError
    from nearkin.spam.store import default_path

    try:
        try:
            judgement = SpamFilter(store or default_path(), **cutoffs).check(mail)
            value = f"{judgement.verdict}; probability={judgement.probability:.4f}"
        except UntrainedError as error:  # mail must flow from the first day
            note(f"nearkin: {error}")
            value = "unsure; untrained"
        mail = marked(mail, value)
    finally:
        _write(mail)
    return 0


def _write(mail: bytes) -> None:
    rest = memoryview(mail)
    while rest:  # an unbuffered stream may take only a part
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


def standard_input() -> bytes:
    if sys.stdin.isatty():
        raise NearkinError("name a file or folder, or pipe a message to standard input")
    return sys.stdin.buffer.read()
