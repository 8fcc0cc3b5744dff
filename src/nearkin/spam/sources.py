"""Messages, with their labels, from whatever a user points at: mailboxes, folders and tables."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from nearkin.errors import NearkinError
from nearkin.files.mail import as_sent
from nearkin.files.mailboxes import read_messages
from nearkin.files.streams import opened, plain_name
from nearkin.spam.labels import named_label, read_label
from nearkin.spam.tokens import Message

if TYPE_CHECKING:
    import polars as pl

_TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".xlsx", ".xls", ".ods", ".parquet", ".pq", ".json", ".jsonl", ".ndjson")
_LABELLED_ROW = re.compile(rb'^"?(?:ham|spam)"?[\t,;]|[\t,;]"?(?:ham|spam)"?\r?$', re.I | re.M)
_TEXT_NAMES = ("text", "message", "body", "sms", "content")
_LABEL_NAMES = ("label", "class", "category", "target")


@dataclass(frozen=True)
class Source:
    """A file or folder of messages. A table has a message in each row."""

    path: Path
    is_spam: bool | None = None  # the label of all its messages, if the user gave one
    text_column: str | None = None
    label_column: str | None = None

    def is_table(self) -> bool:
        if self.path.is_dir():
            return False
        if self.text_column or self.label_column or plain_name(self.path).suffix in _TABLE_ENDINGS:
            return True
        if not self.path.is_file():  # a pipe can be read only once
            return False
        with opened(self.path) as stream:
            start = as_sent(stream.read(4096))
        return 2 * len(_LABELLED_ROW.findall(start)) > max(2, start.count(b"\n"))

    def messages(self) -> Iterator[tuple[str, Message]]:
        """Each message, with a name for it."""
        if not self.is_table():
            return read_messages(self.path)
        return ((f"{self.path}:{row}", text) for row, text in enumerate(self.table()[1]))

    def labelled(self) -> Iterator[tuple[Message, bool]]:
        """Each message with its label: the source's own, a table's column, or the name of a folder such as `spam`."""
        if self.is_table():
            table, texts = self.table()
            labels = self._column_labels(table) if self._uses_column(table) else [self.is_spam] * len(texts)
            return ((text, bool(label)) for text, label in zip(texts, labels, strict=True) if text.strip())
        if self.is_spam is not None:
            return ((message, self.is_spam) for _, message in read_messages(self.path))
        return self._labelled_by_folder()

    def table(self) -> tuple["pl.DataFrame", list[str]]:
        """A table's cells as they stand, and the text of each row."""
        import polars as pl

        from nearkin.files.tables import read_cells

        batch = read_cells(self.path)
        if batch.has_header and batch.from_text and self._header_is_a_row(batch.cells):
            batch = read_cells(self.path, header=False)
        table = batch.cells
        strings = table.select(pl.col(pl.String, pl.Categorical).cast(pl.String).fill_null(""))
        texts = [column for column in strings if _share_of_labels(column) < 1]
        if self.text_column:
            return table, self._column(table, self.text_column).cast(pl.String).fill_null("").to_list()
        if not texts:
            raise NearkinError(f"{self.path} has no column of text; name one with --text-column")
        named = [column for column in texts if column.name.casefold() in _TEXT_NAMES]
        return table, max(named or texts, key=lambda column: column.str.len_bytes().sum()).to_list()

    @staticmethod
    def _header_is_a_row(table: "pl.DataFrame") -> bool:
        """A header of "ham" over a column of "ham" and "spam" is the first message's label."""
        words = ("ham", "spam")
        if any(name.casefold() in _TEXT_NAMES for name in table.columns):
            return False
        return any(c.name.casefold() in words and str(c[0]).casefold() in words for c in table if len(c))

    def _column(self, table: "pl.DataFrame", name: str) -> "pl.Series":
        if name not in table.columns:
            raise NearkinError(f"{self.path} has no column {name!r}; its columns are {', '.join(table.columns[:20])}")
        return table[name]

    def _uses_column(self, table: "pl.DataFrame") -> bool:
        if self.is_spam is not None and (self.label_column or any(map(_spells_both_labels, table))):
            raise NearkinError(f"{self.path} has labels of its own; name it before --spam or --ham")
        return self.is_spam is None

    def _column_labels(self, table: "pl.DataFrame") -> list[bool | None]:
        column = self._column(table, self.label_column) if self.label_column else self._label_column(table)
        meanings = {value: read_label(value) for value in column.unique()}
        labels = [meanings.get(value) for value in column]
        if None in labels:
            row = labels.index(None)
            raise NearkinError(
                f"{self.path}: row {row} has {column[row]!r} in column {column.name!r}, not spam (1) or ham (0)"
            )
        if named_label(column.name) is False and not any(named_label(str(value)) is not None for value in meanings):
            return [not label for label in labels]  # such as is_ham
        return labels

    def _label_column(self, table: "pl.DataFrame") -> "pl.Series":
        possible = [column for column in table if _share_of_labels(column) > 0.5]
        spelt = [column for column in possible if named_label(str(column.drop_nulls()[0])) is not None]
        named = [c for c in possible if c.name.casefold() in _LABEL_NAMES or named_label(c.name) is not None]
        best = spelt or named or possible
        if len(best) != 1:
            raise NearkinError(
                f"{self.path} has {'several columns' if best else 'no column'} of labels (spam and ham, or 1 and 0); "
                "name one with --label-column, or put --spam or --ham before the file"
            )
        return best[0]

    def _labelled_by_folder(self) -> Iterator[tuple[Message, bool]]:
        label_of = cache(self._folder_label)
        for name, message in read_messages(self.path):
            if (label := label_of(name.rpartition(os.sep)[0])) is None:
                raise NearkinError(f"is {name} spam or ham? Put --spam or --ham before {self.path}")
            yield message, label

    def _folder_label(self, folder: str) -> bool | None:
        """Only folders inside the source count: a folder "spam" may well hold a project's ham."""
        inside = Path(folder).relative_to(self.path).parts if self.path.is_dir() else ()
        return next((label for label in map(named_label, reversed(inside)) if label is not None), None)


def _share_of_labels(column: "pl.Series") -> float:
    sample = column.head(200).to_list()
    return sum(read_label(value) is not None for value in sample) / max(1, len(sample))


def _spells_both_labels(column: "pl.Series") -> bool:
    return column.n_unique() == 2 and {named_label(str(value)) for value in column.unique()} == {False, True}
