"""Messages, with their labels, from whatever a user points at: mailboxes, folders and tables.

Polars is imported only for a table.
"""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from nearkin.errors import NearkinError
from nearkin.files.mail import as_sent
from nearkin.files.mailboxes import read_messages
from nearkin.files.streams import TABLE_ENDINGS, opened, plain_name
from nearkin.spam.labels import named_label
from nearkin.spam.tokens import Message

_LABELLED_ROW = re.compile(rb'^"?(?:ham|spam)"?[\t,;]|[\t,;]"?(?:ham|spam)"?\r?$', re.I | re.M)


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
        if self.text_column or self.label_column or plain_name(self.path).suffix in TABLE_ENDINGS:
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
        from nearkin.spam.tables import read_texts

        return ((f"{self.path}:{row}", text) for row, text in enumerate(read_texts(self.path, self.text_column)[1]))

    def labelled(self) -> Iterable[tuple[Message, bool]]:
        """Each message with its label: the source's own, a table's column, or the name of a folder such as `spam`."""
        if self.is_table():
            from nearkin.spam.tables import read_labelled

            return read_labelled(self.path, self.is_spam, self.text_column, self.label_column)
        if self.is_spam is not None:
            return ((message, self.is_spam) for _, message in read_messages(self.path))
        return self._labelled_by_folder()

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
