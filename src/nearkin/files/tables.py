"""The one table reader: delimited text, workbooks, Parquet and JSON, whole or in batches.

A file is first split into cells as they stand (`table_batches`), and only then given types (`Batch.typed`), so
that `predict` can hand back the very cells that it was given.
"""

import gzip
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from nearkin.errors import NearkinError, about
from nearkin.files import cells, delimited, json_rows
from nearkin.files.atomic import PathLike
from nearkin.files.frames import to_polars
from nearkin.files.layout import find_layout, without_footer
from nearkin.files.model_file import MAGIC
from nearkin.files.names import distinct_names, listed, numbered_names
from nearkin.files.parquet import is_parquet, parquet_batches
from nearkin.files.separators import find_dialect
from nearkin.files.streams import opened, plain_name, utf8_blocks

_ZIP, _OLD_WORKBOOK, _PARQUET, _GZIP = b"PK\3\4", b"\xd0\xcf\x11\xe0", b"PAR1", b"\x1f\x8b"


class _Request(NamedTuple):
    header: bool | None
    expected: Sequence[str] = ()
    parse_numbers: bool = False  # see `delimited.cell_batches`


@dataclass
class Batch:
    """Some of a table's rows, as the file holds them."""

    cells: pl.DataFrame
    has_header: bool = True
    from_text: bool = False  # every cell is text, since the format has no types
    trusted: bool = False  # the format's own types are the last word
    decimal_comma: bool | None = None

    def typed(self, kinds: Mapping[str, str] | None = None) -> pl.DataFrame:
        """`kinds` may name columns as any of the kinds in `cells`, whatever their values suggest."""
        if not self.trusted:
            return cells.typed(self.cells, self.decimal_comma, kinds)
        kinds = {name: kind for name, kind in (kinds or {}).items() if kind in (cells.NUMBER, cells.BOOLEAN)}
        spelt = pl.DataFrame([column for column in self.cells if column.name in kinds])
        return self.cells.with_columns(cells.typed(spelt, self.decimal_comma, kinds))


def read_table(path: PathLike, header: bool | None = None) -> pl.DataFrame:
    """Read any table, or standard input for "-". With no header, the columns are column_1, column_2 and so on."""
    with _naming(path):
        is_large = Path(path).is_file() and Path(path).stat().st_size > delimited.HEAD_BYTES
        return ((is_large and _numbers_as_read(path, header)) or read_cells(path, header)).typed()


def read_cells(path: PathLike, header: bool | None = None, expected: Sequence[str] = ()) -> Batch:
    """The whole table as one batch."""
    return _joined(list(table_batches(path, header, expected)))


def table_batches(path: PathLike, header: bool | None = None, expected: Sequence[str] = ()) -> Iterator[Batch]:
    """At least one batch, and memory for only a few. `expected` column names help to tell a header from data."""
    return _batches(path, _Request(header, expected))


def files_in(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    try:
        with about(path):
            yield
    except pl.exceptions.PolarsError as error:
        raise NearkinError(f"{path} cannot be read as a table: {str(error).splitlines()[0]}") from None


def _joined(batches: list[Batch]) -> Batch:
    return replace(batches[0], cells=pl.concat([batch.cells for batch in batches], how="diagonal_relaxed"))


def _numbers_as_read(path: PathLike, header: bool | None) -> Batch | None:
    """The whole table, without ever holding its plain numbers as text. None if text follows in such a column."""
    batches = []
    is_text: dict[str, bool] = {}
    try:
        for batch in _batches(path, _Request(header, parse_numbers=True)):
            if batch.from_text:
                batch.cells = batch.cells.with_columns(cells.plain_numbers(batch.cells, batch.decimal_comma))
                now = {column.name: column.dtype == pl.String for column in batch.cells if column.count()}
                if any(is_text.setdefault(name, text) != text for name, text in now.items()):
                    return None
            batches.append(batch)
    except NearkinError:  # such as a nameless column that starts empty; a real fault is met again
        return None
    return _joined(batches)


def _batches(path: PathLike, request: _Request) -> Iterator[Batch]:
    with _naming(path):
        if is_parquet(path):
            yield from (Batch(to_polars(frame), trusted=True) for frame in parquet_batches(path))
            return
        with opened(path) as stream:
            yield from _batches_in(stream, plain_name(path).suffix, request)


def _batches_in(stream: Any, ending: str, request: _Request) -> Iterator[Batch]:
    magic = stream.peek(4)[:4]
    if stream.peek(len(MAGIC)).startswith(MAGIC):
        raise NearkinError("it is a saved model, where a table of data is needed")
    if magic == _PARQUET:
        yield Batch(to_polars(pl.read_parquet(stream.read())), trusted=True)
    elif magic.startswith(_GZIP):
        yield from _batches_in(gzip.GzipFile(fileobj=stream), ending, request)
    elif magic == _ZIP and ending == ".zip":
        with zipfile.ZipFile(stream) as archive:
            names = files_in(archive)
            if len(names) != 1:
                raise NearkinError(f"it holds {len(names):,} files ({listed(names)}); unpack it and name one")
            with archive.open(names[0]) as member:
                yield from _batches_in(member, "", request)
    elif magic in (_ZIP, _OLD_WORKBOOK):
        from nearkin.files.workbooks import read_workbook

        frame, heading = read_workbook(stream.read(), request.header, request.expected)
        yield from _finished(iter([frame]), heading, "")
    else:
        yield from _text_batches(utf8_blocks(stream), ending, request)


def _text_batches(blocks: Iterator[bytes], ending: str, request: _Request) -> Iterator[Batch]:
    first = next(blocks, b"")
    blocks, start = chain([first], blocks), first[:1000].lstrip()
    if not start and not first.strip():
        raise NearkinError("it is empty")
    if json_rows.is_json(ending, start):
        batches = json_rows.record_batches(blocks, start)
        for records in chain([next(batches, [])], batches):
            table = to_polars(records) if records else pl.DataFrame()
            yield Batch(table, not records or isinstance(records[0], dict), decimal_comma=False)
        return
    if start.count(b"\0") > 100:
        raise NearkinError("it is not text, nor a kind of table that nearkin reads")
    dialect = find_dialect(first)
    if not dialect.sample:
        raise NearkinError("it is empty")
    layout = find_layout(dialect.sample, request.header, request.expected)
    frames = map(_without_empty_rows, delimited.cell_batches(blocks, dialect, layout, request.parse_numbers))
    for batch in _finished(frames, layout.header, dialect.separator):
        yield replace(batch, from_text=True)


def _without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    first = frame.to_series()
    if not first.has_nulls() and (first.dtype != pl.String or str(first.min()) >= "!"):
        return frame
    return frame.filter(
        pl.any_horizontal(pl.exclude(pl.String).is_not_null(), pl.col(pl.String).str.strip_chars() != "")
    )


def _finished(frames: Iterator[pl.DataFrame], header: list[str] | None, separator: str) -> Iterator[Batch]:
    """Name the columns, and drop a row of totals, and the empty, nameless columns at either side."""
    frame = next(frames)
    if not frame.width:
        raise NearkinError("it is empty")
    heading = ((header or []) + [""] * frame.width)[: frame.width]
    used = [place for place, name in enumerate(heading) if name or _has_values(frame[:, place])] or [0]
    left, right = used[0] if header else 0, used[-1] + 1
    names = distinct_names(heading[left:right]) if header else numbered_names(right)
    decimal_comma = cells.has_decimal_commas(frame, separator)
    for following in chain((frame for frame in frames if len(frame)), [None]):
        if any(map(_has_values, [*frame[:, :left], *frame[:, right:]])):
            raise NearkinError("far down, it has values in a column that has no name; name it in the header")
        frame = frame[:, left:right].rename(dict(zip(frame.columns[left:right], names, strict=True)))
        yield Batch(without_footer(frame) if following is None else frame, bool(header), decimal_comma=decimal_comma)
        frame = frame if following is None else following


def _has_values(column: pl.Series) -> bool:
    return column.count() > 0 and (column.dtype != pl.String or (column.str.strip_chars() != "").any())
