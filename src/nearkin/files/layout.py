"""Finds the table among the first rows of a sheet: below any titles, with or without a header."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, starmap
from typing import NamedTuple

import polars as pl

from nearkin.files.cells import NO_NUMBER
from nearkin.files.names import are_numbered, folded

SAMPLE_ROWS = 100
_MOST_TITLE_ROWS, _COLUMNS_JUDGED, _FEWEST_TO_COMPARE = 30, 60, 4
_NAME = re.compile(r"[^\W\d]{1,20}")
_QUANTITY = re.compile(r"[-+−(]?[$€£¥]? ?[-.,]?\d[\d\s.,:/'’TZ+-]*([eE][-+]?\d+)?\)?( ?[%$€£¥])?|[-+]?inf", re.I)
_FOOTER = re.compile(r"(grand )?totals?:?|gesamt|summe|合计|总计|合計|```", re.I)

Rows = list[list[str]]


class Layout(NamedTuple):
    header: list[str] | None
    first: int  # the first row of data


def is_quantity(cell: str) -> bool:
    """Whether a cell is a number, a date or a time."""
    return _QUANTITY.fullmatch(cell) is not None


def find_layout(rows: Rows, header: bool | None = None, expected: Sequence[str] = ()) -> Layout:
    """`rows` are the first rows that are not empty. A row with one of the `expected` names is surely the header."""
    rows = [[cell.strip() for cell in row] for row in rows]
    top = _below_titles(rows)
    if header is False:
        return Layout(None, top)
    measures = _measures(rows[top + 1 :])
    place = _named_row(rows, expected)
    if place is None:
        place = _row_above_numbers(rows, measures)
    if place is None and (header or _is_header(rows[top], rows[top + 1 :], measures, expected)):
        place = top
    if place is None:
        if top:
            logging.getLogger("nearkin").info(f"Left out the title {' '.join(rows[0]).strip()[:60]!r}.")
        return Layout(None, top)
    first = place + 1
    if first + 1 < len(rows) and _is_units(rows[first], measures):
        logging.getLogger("nearkin").info("Left out the row of units below the header.")
        first += 1
    return Layout([re.sub(r"^# +(?=\w+$)", "", rows[place][0]), *rows[place][1:]], first)


def without_footer(cells: pl.DataFrame) -> pl.DataFrame:
    """Drop a last row of totals, or the fence that ends a table copied from Markdown."""
    if len(cells) < 2:
        return cells
    name, label = next(((name, cell) for name, cell in cells.row(-1, named=True).items() if cell), ("", None))
    if not isinstance(label, str) or not _FOOTER.fullmatch(label.strip()) or (cells[name] == label).sum() > 1:
        return cells
    if cells.width == 1 and label != "```":
        return cells
    logging.getLogger("nearkin").info(f"Left out the last row, {label!r}, which is not an example.")
    return cells[:-1]


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _below_titles(rows: Rows) -> int:
    """A title is a lone text, a comment, or a line with too few separators, above fuller rows."""
    width = sorted(map(len, rows))[len(rows) // 2]
    fullest = max(map(_filled, rows))
    for place, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        lone = _filled(row) == 1 < fullest and not any(map(is_quantity, row)) and (fullest > 2 or row[0])
        comment = row[0].startswith("# ") and len(row) != width
        if not (lone or comment or len(row) <= min(2, width // 4)):
            return place
    return 0


def _cells(rows: Rows, column: int) -> list[str]:
    return [row[column] for row in rows if column < len(row) and row[column].lower() not in NO_NUMBER]


def _measures(body: Rows) -> list[int]:
    """The columns that hold numbers or dates. The first rows count least, since they may still be headings."""
    body = body[min(len(body) // 2, _MOST_TITLE_ROWS) :]
    width = max(map(len, body), default=0)
    judged = sorted({*range(min(width, _COLUMNS_JUDGED)), width - 1} - {-1})
    columns = ((column, _cells(body, column)) for column in judged)
    return [column for column, cells in columns if sum(map(is_quantity, cells)) > 0.7 * len(cells)]


def _named_row(rows: Rows, expected: Sequence[str]) -> int | None:
    names = {folded(name) for name in expected if not is_quantity(name)}
    counts = [len(names & set(map(folded, row))) for row in rows[:_MOST_TITLE_ROWS]] if names else [0]
    return counts.index(max(counts)) if 2 * max(counts) >= max(len(names), 1) else None


def _row_above_numbers(rows: Rows, measures: list[int]) -> int | None:
    """The fullest of the top rows, if it has words where the rest have numbers."""
    best, fullest = None, 0
    for place, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        cells = [cell for column in measures for cell in _cells([row], column)]
        numbers = [cell for cell in cells if is_quantity(cell)]
        worded = len(numbers) < len(cells) and (not numbers or _heads_with_numbers(row, numbers, rows[place + 1 :]))
        if worded and _filled(row) > max(fullest, 1 if any(_filled(other) > 1 for other in rows) else 0):
            best = place
        elif numbers and _filled(row) > 2:
            break
        fullest = max(fullest, _filled(row))
    return best


def _heads_with_numbers(row: list[str], numbers: list[str], body: Rows) -> bool:
    """Years, dates and ids can head columns too, after a name; measurements and repeated values cannot."""
    measured = len(set(numbers)) < len(numbers) or any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in numbers)
    return not (measured or re.search(r"\d", row[0]) or _has_recurring_word(row, body))


def _has_recurring_word(row: list[str], body: Rows) -> bool:
    words = ((column, cell) for column, cell in enumerate(row[:_COLUMNS_JUDGED]) if not is_quantity(cell))
    return any(cell in _cells(body, column) for column, cell in words)


def _is_like_the_rest(row: list[str], body: Rows) -> bool:
    """Whether a row of words is data: more of them recur in their columns than stand out from them."""
    columns = [(cell, _cells(body, column)) for column, cell in enumerate(row[:_COLUMNS_JUDGED])]
    return sum(cell in cells for cell, cells in columns) > sum(starmap(_stands_out, columns))


def _stands_out(cell: str, cells: list[str]) -> bool:
    """Whether this is a new value in a column where every other recurs, or a lone word among phrases or codes."""
    if len(cells) < _FEWEST_TO_COMPARE or cell in cells or cell.lower() in NO_NUMBER:
        return False
    rare = [other for other, count in Counter(cells).items() if count == 1]
    return not rare or (bool(_NAME.fullmatch(cell)) and not any(map(_NAME.fullmatch, rare)))


def _is_header(row: list[str], body: Rows, measures: list[int], expected: Sequence[str]) -> bool:
    """Judge a top row that has no words above numbers."""
    if not any(is_quantity(cell) for cell in row):
        return not (_is_like_the_rest(row, body) or measures or (expected and are_numbered(expected)))
    if not body or len(set(row)) < len(row) or not all(re.fullmatch(r"\d+|\d[\d/-]{5,}", cell) for cell in row[1:]):
        return False
    if not row[0]:  # the empty corner of a sheet whose rows have names
        return len(set(_cells(body, 0))) == len(body)
    if len(row) > 2 and not any(cell.isdecimal() for cell in row[1:]):
        return all(cell.isdecimal() or "." in cell for cell in _cells(body, 1))  # dates above numbers
    # Years, or the numbers that pandas gives to columns, and not a row of small counts that rise by chance.
    numbered = row[1:] if not is_quantity(row[0]) else row
    unlike = len(row) > 8 or len(row[-1]) == 4 or any("." in cell for cell in body[0])
    return _counts_up(numbered) and not _counts_up(body[0][1:]) and unlike and (len(numbered) > 2 or len(row[-1]) == 4)


def _counts_up(cells: list[str]) -> bool:
    whole = len(cells) > 1 and all(cell.isdecimal() for cell in cells)
    return whole and all(int(after) == int(before) + 1 for before, after in pairwise(cells))


def _is_units(row: list[str], measures: list[int]) -> bool:
    filled = [column for column, cell in enumerate(row[:_COLUMNS_JUDGED]) if cell]
    marks = [row[column] for column in filled]
    worded = any(mark == "-" or mark.lower() not in NO_NUMBER for mark in marks)
    return len(row) > 1 and worded and set(filled) <= set(measures) and not any(map(is_quantity, marks))
