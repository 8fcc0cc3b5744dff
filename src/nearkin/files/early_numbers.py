"""Has Polars parse numbers as it splits a block, which takes half the time of making text and converting it.

The result must be what `cells.plain_numbers` would make of the text, so a block that might differ is turned down.
"""

import re

import numpy as np
import polars as pl

from nearkin.files import cells

_STEP = 1 << 17  # bytes whose masks stay in the processor's cache


class EarlyNumbers:
    def __init__(self, head: pl.DataFrame, mark: str) -> None:
        """`head` is the table's first rows, as text."""
        self._mark, self._decimal_comma = mark, cells.has_decimal_commas(head, mark)
        self._schema = self._schema_for(head)

    def learn(self, text: pl.DataFrame) -> None:
        """From now on, expect numbers only in the columns where these rows have nothing else."""
        if self._schema:
            self._schema = self._schema_for(text)

    def _schema_for(self, text: pl.DataFrame) -> dict[str, pl.DataType]:
        found = cells.plain_numbers(text, self._decimal_comma)
        numbers = {one.name: one.dtype for one in found if 0 < one.count() == text[one.name].count()}
        return numbers and dict(text.schema) | numbers

    def parse(self, block: bytes, quote: str | None) -> pl.DataFrame | None:
        if not (schema := self._schema) or _may_hold_ids(block, self._mark):
            return None
        try:
            frame = pl.read_csv(block, has_header=False, separator=self._mark, quote_char=quote, schema=schema)
        except (pl.exceptions.PolarsError, OSError):  # the second, where text starts as a compressed file does
            return None
        numbers = frame.select(pl.exclude(pl.String))
        ends = numbers.select(pl.all().nan_max()).row(0) + numbers.min().row(0)
        return frame if all(end is None or abs(end) < 1e18 for end in ends) else None  # no NaN, and no long id


def _may_hold_ids(block: bytes, mark: str) -> bool:
    """Whether a cell starts as 007 or +44 does, perhaps after a space or a quote."""
    content, has_plus = np.frombuffer(block, np.uint8), b"+" in block
    for start in range(0, len(content), _STEP):
        part = content[start : start + _STEP + 2]
        before, first, second = part[:-2], part[1:-1], part[2:]
        opens = (first == ord("0")) | (first == ord("+")) if has_plus else first == ord("0")
        opens &= before <= ord(",") if mark <= "," else (before <= ord(",")) | (before == ord(mark))
        opens &= second >= ord("0")
        if opens.any() and (opens & (second <= ord("9"))).any():
            return True
    return re.match(rb"[0+]\d", block) is not None
