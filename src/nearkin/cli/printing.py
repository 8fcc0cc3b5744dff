"""Results go to standard output: a table on a terminal, CSV in a pipe, JSON on request. The rest goes to stderr."""

import json
import re
import signal
import sys
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nearkin.cli.notes import note, release_notes

if TYPE_CHECKING:
    import polars as pl


def print_json(value: Any) -> None:
    release_notes()
    click.echo(json.dumps(value, ensure_ascii=False, default=str))


def emit(table: "pl.DataFrame", output: Path | None = None, as_json: bool = False) -> None:
    emit_batches([table], output, as_json)


def emit_batches(
    batches: Iterable["pl.DataFrame"], output: Path | None, as_json: bool, verbatim: Collection[str] = ()
) -> None:
    """Print or write a table as its parts arrive. For `verbatim`, see `write_batches`."""
    from nearkin.files.writing import write_batches, write_csv, write_json

    if output and str(output) != "-":
        with _stoppable():
            count = write_batches(batches, output, verbatim)
        note(f"Wrote {count:,} row{'s' * (count != 1)} to {output}")
    elif sys.stdout.isatty() and not as_json:
        for batch in batches:
            print_table(batch.columns, batch.rows())
    else:
        batches = _after_notes(batches)
        sys.stdout.flush()
        if as_json:
            with _stoppable():
                write_json(batches, sys.stdout.buffer, verbatim)
        else:
            write_csv(batches, sys.stdout.buffer)
        sys.stdout.flush()


def _after_notes(batches: Iterable["pl.DataFrame"]) -> Iterator["pl.DataFrame"]:
    for batch in batches:
        release_notes()
        yield batch


@contextmanager
def _stoppable() -> Iterator[None]:
    """Let SIGINT and SIGTERM unwind the work, which clears up its unfinished files."""

    def throw(error: BaseException) -> None:
        raise error

    def stop(number: int, _: Any) -> None:
        error = KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number)
        stack.callback(throw, error)  # again on the way out, as Polars may turn the first into an error of its own
        throw(error)

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, stop))
        yield


def print_table(header: list[Any], rows: list[Any]) -> None:
    """Print aligned columns, numbers to the right."""
    from rich.cells import cell_len

    release_notes()
    lines = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    numeric = [_are_numbers([row[column] for row in rows[:100]]) for column in range(len(header))]
    for number, line in enumerate(lines):
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        cells = (gap + cell if right else cell + gap for cell, gap, right in zip(line, gaps, numeric, strict=True))
        click.secho("  ".join(cells).rstrip(), bold=number == 0 or None)


def _are_numbers(values: list[Any]) -> bool:
    spelt = all(re.fullmatch(r"[-\d.,e]*|NA|\?", value.strip()) for value in values if isinstance(value, str))
    return spelt or any(isinstance(value, int | float) for value in values)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e6 else f"{value:.10g}"
    return "" if value is None else re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value))  # users' text is no escape code
