"""Splits delimited text into cells: with Polars where the quotes follow RFC 4180, and else with the `csv` module."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import polars as pl

from nearkin.errors import NearkinError
from nearkin.files.layout import SAMPLE_ROWS, Layout, Rows, is_quantity
from nearkin.files.names import numbered_names

_UNIT_SEPARATOR = "\x1f"  # stands for "::", and for no separator at all
_SEPARATORS = ("\t", "::", ";", ",", "|", " ")  # of two that fit equally well, the first is less likely to be text
_QUOTED_ALWAYS = (";", ",")  # files with the other separators often take quotes literally
_SAMPLE_CHARACTERS, _CELLS_AT_ONCE, _LONGEST_CELL = 1 << 20, 1 << 19, 1 << 24


@dataclass
class Dialect:
    separator: str
    sample: Rows  # the first rows that are not empty
    ends: list[int]  # the line on which each of them ends


def sniff(text: str) -> Dialect:
    """Choose the separator that gives the most rows the same width."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    lines = list(islice(io.StringIO(text[: _head_size(text)], ""), 3 * SAMPLE_ROWS))
    head = "".join(lines)
    cut_short = len(head) < len(text)
    best, best_share = _sample(head, _UNIT_SEPARATOR, cut_short), 0.0
    for separator in (mark for mark in _SEPARATORS if mark in head):
        dialect = _sample(head, separator, cut_short)
        judged = [row for row in dialect.sample if len(row) > 1 or not row[0].startswith(("#", "```", "sep="))]
        widths = Counter(len(row) for row in judged if len(row) > 1)
        if not widths or 2 * widths.total() < len(judged) or _splits_values(separator, judged):
            continue
        usual = max(widths, key=lambda width: (widths[width], width))
        share = widths[usual] / len(judged)
        if share > best_share and (separator != " " or best_share < 0.5):
            best, best_share = dialect, share
    return best


def cell_batches(blocks: Iterator[str], dialect: Dialect, layout: Layout) -> Iterator[pl.DataFrame]:
    """The rows of data, empty ones too, in at least one frame of text."""
    skipped = dialect.ends[layout.first - 1] if layout.first else 0
    first = next(blocks)
    first = first[sum(map(len, islice(io.StringIO(first[: _head_size(first)], ""), skipped))) :] or "\n"
    blocks = (_regular(block, dialect.separator) for block in chain([first], blocks))
    mark, width = _mark(dialect.separator), _width(dialect.sample[layout.first :], layout.header)
    pending, literal, line = "", False, skipped + 1
    for block in chain(blocks, [""]):
        text = pending + block
        end = len(text) if literal or not block else _last_whole_row(text)
        text, pending = text[:end], text[end:]
        regular = not literal and _is_regular(text, mark)
        if not regular and mark in _QUOTED_ALWAYS:
            yield from _by_csv_module(chain([text, pending], blocks), mark, width, line, csv.QUOTE_MINIMAL)
            return
        if not regular:
            text = re.sub(r"\r\n?", "\n", text)
            literal = literal or not _is_regular(text, mark)
        if text:
            yield from _by_polars(text, mark, width, line, literal)
        line += text.count("\n")


def _head_size(text: str) -> int:
    """Enough for a few rows, however wide."""
    end = re.search(r"[\r\n]", text)
    return max(_SAMPLE_CHARACTERS, 4 * end.end()) if end else len(text)


def _width(body: Rows, header: list[str] | None) -> int:
    """The header's width; or the usual one, unless the rows are plainly of many lengths."""
    if header:
        return len(header)
    usual, count = Counter(map(len, body)).most_common(1)[0]
    return usual if count >= 0.8 * len(body) else max(map(len, body))


def _mark(separator: str) -> str:
    return _UNIT_SEPARATOR if separator == "::" else separator


def _regular(text: str, separator: str) -> str:
    """The text with exactly one character between cells."""
    if separator == " " and any(gap in f"\n{text}\n" for gap in ("  ", " \n", "\n ", " \r")):
        return pl.Series([text]).str.replace_all(r'(?mR)("[^"\n]*")|^ +| +$|( ) +', "${1}${2}").item()
    return text.replace("::", _UNIT_SEPARATOR) if separator == "::" else text


def _sample(head: str, separator: str, cut_short: bool) -> Dialect:
    head, mark = _regular(head, separator), _mark(separator)
    whole = re.sub(r"\r\n?", "\n", head[: _last_whole_row(head)] if cut_short else head)
    quoted = mark in _QUOTED_ALWAYS or _is_regular(whole, mark)
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(io.StringIO(head, ""), delimiter=mark, quoting=quoting, skipinitialspace=mark != " ")
    try:
        rows = [(row, reader.line_num) for row in reader if "".join(row).strip()]
    except csv.Error:
        raise NearkinError(f"line {reader.line_num:,} has a cell past the limit of 16 million characters") from None
    rows = (rows[:-1] if cut_short and len(rows) > 1 else rows)[:SAMPLE_ROWS]
    return Dialect(separator, [row for row, _ in rows], [end for _, end in rows])


def _splits_values(separator: str, rows: Rows) -> bool:
    """Whether this is one column after all: of phrases, or of numbers with decimal commas below a name."""
    if separator == ",":
        numbers = all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(row)) for row in rows[1:])
        return numbers and len(rows[0]) == 1
    if separator != " ":
        return False
    body = rows[len(rows) > 1 :]
    cells = [cell for row in body for cell in row[:50]]
    share = sum(is_quantity(cell) and not re.search(r"\d[:/-]\d", cell) for cell in cells) / len(cells)
    return share <= 0.5 and not (share >= 0.25 and {len(row) for row in body} == {max(3, len(body[0]))})


def _last_whole_row(text: str) -> int:
    """Where to cut text that may end within a quoted cell."""
    end, is_open = len(text), '"' in text and text.count('"') % 2
    while is_open:
        start = text.rfind("\n", 0, text.rfind('"', 0, end)) + 1
        is_open, end = (is_open + text.count('"', start, end)) % 2, start
    return end or len(text)


def _is_regular(text: str, mark: str) -> bool:
    """Whether quotes only enclose whole cells, and no line ends in a lone carriage return."""
    if '"' not in text:
        return "\r" not in text or text.count("\r") == text.count("\r\n")
    mark = f"\\x{ord(mark):02x}"
    cell = f'(?:"(?:[^"]|"")*"|[^"\\r\\n{mark}]*)'
    return pl.Series([text]).str.contains(f"\\A(?:{cell}(?:{mark}|\\r?\\n))*{cell}\\z").item()


def _by_polars(text: str, mark: str, width: int, line: int, literal: bool) -> Iterable[pl.DataFrame]:
    names = numbered_names(width)
    try:
        # With a header of our own, the first row's width does not matter.
        content = f"{mark.join(names)}\n{text}".encode()
        return [pl.read_csv(content, separator=mark, quote_char=None if literal else '"', infer_schema=False)]
    except pl.exceptions.PolarsError:  # it does not say which row is too long
        return _by_csv_module([text], mark, width, line, csv.QUOTE_NONE if literal else csv.QUOTE_MINIMAL)


def _by_csv_module(blocks: Iterable[str], mark: str, width: int, line: int, quoting: Any) -> Iterator[pl.DataFrame]:
    lines = chain.from_iterable(io.StringIO(block, "") for block in blocks)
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
