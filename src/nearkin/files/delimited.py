"""Splits delimited text into cells: with Polars where the quotes follow RFC 4180, and else with the `csv` module.

The text is UTF-8 bytes throughout, which is what Polars reads.
"""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.files.early_numbers import EarlyNumbers
from nearkin.files.layout import SAMPLE_ROWS, Layout, Rows
from nearkin.files.names import numbered_names

NO_SEPARATOR = "\x1f"  # which also stands in for "::"
HEAD_BYTES = 1 << 20
_QUOTED_ALWAYS = (";", ",")  # files with the other separators often take quotes literally
_CELLS_AT_ONCE, _LONGEST_CELL = 1 << 19, 1 << 24
_PIECES_AHEAD = 2
_SPARE_SPACES = (b"  ", b" \n", b"\n ", b" \r")
_QUOTE, _RETURN, _NEWLINE = b'"\r\n'


@dataclass
class Dialect:
    separator: str
    sample: Rows  # the first rows that are not empty
    ends: list[int]  # the line on which each of them ends


class _Piece(NamedTuple):
    """Whole rows of text."""

    text: bytes
    line: int  # the number of its first line
    quote: str | None
    rest: Iterator[bytes] | None = None  # all the later text, once quotes no longer show where rows end


def first_lines(text: bytes, count: int) -> bytes:
    """Up to `count` lines. If they are very long, then a few of them, and the start of the next."""
    end = re.search(rb"[\r\n]", text)
    size = max(HEAD_BYTES, 4 * end.end()) if end else len(text)
    return b"".join(line[0] for line in islice(re.finditer(rb"[^\r\n]*(?:\r\n?|\n)?", text[:size]), count))


def sampled(head: bytes, separator: str, cut_short: bool) -> Dialect:
    """The first rows, as this separator would split them."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    head, mark = _with_one_mark(head, separator), _mark(separator)
    whole = head[: _last_whole_row(head)] if cut_short else head
    quoted = mark in _QUOTED_ALWAYS or _follows_rfc(_with_newlines(whole), mark)
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    lines = io.StringIO(head.decode(errors="ignore"), "")  # the cut may fall within a character
    reader = csv.reader(lines, delimiter=mark, quoting=quoting, skipinitialspace=mark != " ")
    try:
        rows = [(row, reader.line_num) for row in reader if "".join(row).strip()]
    except csv.Error:
        raise NearkinError(f"line {reader.line_num:,} has a cell past the limit of 16 million characters") from None
    rows = (rows[:-1] if cut_short and len(rows) > 1 else rows)[:SAMPLE_ROWS]
    return Dialect(separator, [row for row, _ in rows], [end for _, end in rows])


def cell_batches(
    blocks: Iterator[bytes], dialect: Dialect, layout: Layout, parse_numbers: bool
) -> Iterator[pl.DataFrame]:
    """The rows of data, empty ones too, in at least one frame of text.

    With `parse_numbers`, columns that hold plain numbers in the first megabyte may come as numbers after it.
    """
    skipped = dialect.ends[layout.first - 1] if layout.first else 0
    first = next(blocks)
    start = len(first_lines(first, skipped))
    cut = (parse_numbers and first.find(b"\n", start + HEAD_BYTES) + 1) or len(first)
    opening = filter(None, [first[start:cut] or b"\n", first[cut:]])
    blocks = (_with_one_mark(block, dialect.separator) for block in chain(opening, blocks))
    mark, width = _mark(dialect.separator), _width(dialect.sample[layout.first :], layout.header)
    pieces = _pieces(blocks, mark, skipped + 1)
    if parse_numbers:
        return _with_numbers(pieces, mark, width)
    return chain.from_iterable(_as_text(piece, mark, width) for piece in pieces)


def _pieces(blocks: Iterator[bytes], mark: str, line: int) -> Iterator[_Piece]:
    pending, literal = b"", False
    for block in chain(blocks, [b""]):
        text = pending + block
        end = len(text) if literal or not block else _last_whole_row(text)
        text, pending = text[:end], text[end:]
        regular = not literal and _follows_rfc(text, mark)
        if not regular and mark in _QUOTED_ALWAYS:
            yield _Piece(text, line, '"', chain([pending], blocks))
            return
        if not regular:
            text = _with_newlines(text)
            literal = literal or not _follows_rfc(text, mark)
        if text:
            yield _Piece(text, line, None if literal or b'"' not in text else '"')
        line += int(np.count_nonzero(np.frombuffer(text, np.uint8) == _NEWLINE))  # five times as fast as `count`


def _as_text(piece: _Piece, mark: str, width: int) -> Iterable[pl.DataFrame]:
    if piece.rest is None:
        header = f"{mark.join(numbered_names(width))}\n".encode()  # with this, the first row's width does not matter
        with suppress(pl.exceptions.PolarsError):  # it does not say which row is too long
            return [pl.read_csv(header + piece.text, separator=mark, quote_char=piece.quote, infer_schema=False)]
    quoting = csv.QUOTE_MINIMAL if piece.quote else csv.QUOTE_NONE
    return _by_csv_module(chain([piece.text], piece.rest or ()), mark, width, piece.line, quoting)


def _with_numbers(pieces: Iterator[_Piece], mark: str, width: int) -> Iterator[pl.DataFrame]:
    frames = iter(_as_text(next(pieces), mark, width))
    yield (head := next(frames))
    yield from frames
    numbers = EarlyNumbers(head, mark)
    with ThreadPoolExecutor(_PIECES_AHEAD) as pool:  # so that Polars is busy while the next piece is read and checked
        started = ((one, None if one.rest else pool.submit(numbers.parse, one.text, one.quote)) for one in pieces)
        waiting = deque(islice(started, _PIECES_AHEAD))
        while waiting:
            piece, parsed = waiting.popleft()
            waiting.extend(islice(started, 1))
            if parsed and (frame := parsed.result()) is not None:
                yield frame
                continue
            for frame in _as_text(piece, mark, width):
                numbers.learn(frame)
                yield frame


def _width(body: Rows, header: list[str] | None) -> int:
    """The header's width; or the usual one, unless the rows are plainly of many lengths."""
    if header:
        return len(header)
    usual, count = Counter(map(len, body)).most_common(1)[0]
    return usual if count >= 0.8 * len(body) else max(map(len, body))


def _mark(separator: str) -> str:
    return NO_SEPARATOR if separator == "::" else separator


def _with_one_mark(text: bytes, separator: str) -> bytes:
    """The text with exactly one character between cells."""
    if separator == " " and (b" " in (text[:1], text[-1:]) or any(gap in text for gap in _SPARE_SPACES)):
        lines = pl.Series([text.decode(errors="ignore")])
        return lines.str.replace_all(r'(?mR)("[^"\n]*")|^ +| +$|( ) +', "${1}${2}").item().encode()
    return text.replace(b"::", NO_SEPARATOR.encode()) if separator == "::" else text


def _with_newlines(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _last_whole_row(text: bytes) -> int:
    """Where to cut text that may end within a quoted cell."""
    end, is_open = len(text), b'"' in text and text.count(b'"') % 2
    while is_open:
        start = text.rfind(b"\n", 0, text.rfind(b'"', 0, end)) + 1
        is_open, end = (is_open + text.count(b'"', start, end)) % 2, start
    return end or len(text)


def _follows_rfc(text: bytes, mark: str) -> bool:
    """Whether quotes only enclose whole cells, and no line ends in a lone carriage return."""
    if b'"' not in text and b"\r" not in text:
        return True
    content = np.frombuffer(text, np.uint8)
    quotes, returns = np.flatnonzero(content == _QUOTE), np.flatnonzero(content == _RETURN)
    lone_returns = returns[content.take(returns + 1, mode="clip") != _NEWLINE]
    may_touch_quote = np.isin(np.arange(256), [ord(mark), _QUOTE, _RETURN, _NEWLINE])  # "" closes and opens again
    return bool(
        len(quotes) % 2 == 0
        and may_touch_quote.take(content.take(quotes[::2] - 1, mode="clip")).all()
        and may_touch_quote.take(content.take(quotes[1::2] + 1, mode="clip")).all()
        and (np.searchsorted(quotes, lone_returns) % 2).all()
    )


def _by_csv_module(blocks: Iterable[bytes], mark: str, width: int, line: int, quoting: Any) -> Iterator[pl.DataFrame]:
    lines = chain.from_iterable(io.StringIO(block.decode(), "") for block in blocks)
    ended = "\0the end"  # a quote that is never closed swallows this
    reader = csv.reader(chain(lines, ["\n", ended]), delimiter=mark, quoting=quoting, skipinitialspace=True)
    rows, start = [], line
    try:
        for row in reader:
            if row == [ended]:
                break
            if row and row[-1].endswith(ended):
                raise csv.Error
            if any(cell.strip() for cell in row[width:]):
                advice = "put quotes around a cell that holds the separator"
                raise NearkinError(f"line {start:,} has {len(row):,} cells, but the table has {width:,}; {advice}")
            rows.append([cell or None for cell in row[:width]] + [None] * (width - len(row)))
            start = line + reader.line_num
            if len(rows) * width >= _CELLS_AT_ONCE:
                yield _frame(rows, width)
                rows = []
    except csv.Error:
        raise NearkinError(f"line {start:,} opens a quote that is never closed") from None
    yield _frame(rows, width)


def _frame(rows: list[list[str | None]], width: int) -> pl.DataFrame:
    return pl.DataFrame(rows, dict.fromkeys(numbered_names(width), pl.String), orient="row")
