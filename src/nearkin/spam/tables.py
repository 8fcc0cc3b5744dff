"""A table with a message in each row: which column is the text, and which the label."""

from pathlib import Path

import polars as pl

from nearkin.errors import NearkinError, RowError, about
from nearkin.files.names import find_column
from nearkin.files.tables import read_cells
from nearkin.spam.labels import named_label, read_label

_TEXT_NAMES = ("text", "message", "body", "sms", "content")
_LABEL_NAMES = ("label", "class", "category", "target")


def read_texts(path: Path, text_column: str | None) -> tuple[pl.DataFrame, list[str]]:
    """The table's cells as they stand, and the text of each row."""
    batch = read_cells(path)
    if batch.has_header and batch.from_text and _header_is_a_row(batch.cells):
        batch = read_cells(path, header=False)
    table = batch.cells
    with about(path):
        column = table[find_column(table.columns, text_column)] if text_column else _text_column(table)
    return table, column.cast(pl.String).fill_null("").to_list()


def read_labelled(
    path: Path, is_spam: bool | None, text_column: str | None, label_column: str | None
) -> list[tuple[str, bool]]:
    """Each text that is not empty, with its label: `is_spam`, or else the table's own."""
    table, texts = read_texts(path, text_column)
    with about(path):
        if not texts:
            raise NearkinError("it has no rows")
        if is_spam is None:
            labels = _labels(table[find_column(table.columns, label_column)] if label_column else _label_column(table))
        elif label_column or any(map(_spells_both_labels, table)):
            raise NearkinError("it has labels of its own; name it before --spam or --ham")
        else:
            labels = [is_spam] * len(texts)
    return [(text, label) for text, label in zip(texts, labels, strict=True) if text.strip()]


def _header_is_a_row(table: pl.DataFrame) -> bool:
    """A header of "ham" over a column of "ham" and "spam" is the first message's label, unless "text" is beside it."""
    words = ("ham", "spam")
    if not len(table) or any(name.casefold() in _TEXT_NAMES for name in table.columns):
        return False
    return any(column.name.casefold() in words and str(column[0]).casefold() in words for column in table)


def _text_column(table: pl.DataFrame) -> pl.Series:
    strings = table.select(pl.col(pl.String, pl.Categorical).cast(pl.String).fill_null(""))
    if not (texts := [column for column in strings if _share_of_labels(column) < 1]):
        raise NearkinError("it has no column of text; name one with --text-column")
    named = [column for column in texts if column.name.casefold() in _TEXT_NAMES]
    return max(named or texts, key=lambda column: column.str.len_bytes().sum())


def _label_column(table: pl.DataFrame) -> pl.Series:
    possible = [column for column in table if _share_of_labels(column) > 0.5]
    spelt = [column for column in possible if named_label(str(column.drop_nulls()[0])) is not None]
    named = [one for one in possible if one.name.casefold() in _LABEL_NAMES or named_label(one.name) is not None]
    best = spelt or named or possible
    if len(best) != 1:
        raise NearkinError(
            f"it has {'several columns' if best else 'no column'} of labels (spam and ham, or 1 and 0); "
            "name one with --label-column, or put --spam or --ham before the file"
        )
    return best[0]


def _labels(column: pl.Series) -> list[bool]:
    meanings = {value: read_label(value) for value in column.unique()}
    labels = [meanings.get(value) for value in column]
    if None in labels:
        row = labels.index(None)
        raise RowError(row, f"has {column[row]!r} in column {column.name!r}, not spam (1) or ham (0)")
    one_is_ham = named_label(column.name) is False and all(named_label(str(value)) is None for value in meanings)
    return [label != one_is_ham for label in labels]


def _share_of_labels(column: pl.Series) -> float:
    sample = column.head(200).to_list()
    return sum(read_label(value) is not None for value in sample) / max(1, len(sample))


def _spells_both_labels(column: pl.Series) -> bool:
    return column.n_unique() == 2 and {named_label(str(value)) for value in column.unique()} == {False, True}
