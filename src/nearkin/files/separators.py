"""Finds what separates the cells of a text table.

`csv.Sniffer` gives up on titles, comments and short rows. CleverCSV takes as long to load as Polars, and knows neither
`::` nor a table of one column.
"""

import re
from collections import Counter

from nearkin.files.delimited import NO_SEPARATOR, Dialect, first_lines, sampled
from nearkin.files.layout import SAMPLE_ROWS, Rows, is_quantity

_SEPARATORS = ("\t", "::", ";", ",", "|", " ")  # of two that fit equally well, the first is less likely to be text


def find_dialect(text: bytes) -> Dialect:
    """Choose the separator that gives the most rows the same width."""
    head = first_lines(text, 3 * SAMPLE_ROWS)
    cut_short = len(head) < len(text)
    best, best_share = sampled(head, NO_SEPARATOR, cut_short), 0.0
    for separator in (mark for mark in _SEPARATORS if mark.encode() in head):
        dialect = sampled(head, separator, cut_short)
        judged = [row for row in dialect.sample if len(row) > 1 or not row[0].startswith(("#", "```", "sep="))]
        widths = Counter(len(row) for row in judged if len(row) > 1)
        if not widths or 2 * widths.total() < len(judged) or _splits_values(separator, judged):
            continue
        share = max(widths.values()) / len(judged)
        if share > best_share and (separator != " " or best_share < 0.5):
            best, best_share = dialect, share
    return best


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
