"""Finds the messages in files and folders: single mails, plain text, mbox and Maildir."""

import logging
import os
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

from nearkin.errors import NearkinError
from nearkin.files.atomic import PathLike
from nearkin.files.mail import as_sent
from nearkin.files.mime import header_end
from nearkin.files.streams import opened

_BLOCK_BYTES = 1 << 16
# Asking for a time and a header keeps a body's own "From ..." from splitting a mail that was never escaped.
_ENVELOPE = re.compile(rb"From [^\n]{0,300}?\d\d:\d\d[^\n]{0,100}\n(?=[!-9;-~]{1,100}:)")
_LONGEST_ENVELOPE = 600
_NEXT_MAIL = re.compile(rb"\n" + _ENVELOPE.pattern)
_ESCAPED_FROM = re.compile(rb"\n>(>*From )")
_INDEX_FILES = re.compile(r"\..*|dovecot.*|.*\.msf|msgFilterRules\.dat|Thumbs\.db|desktop\.ini|table_of_contents")


def read_messages(path: PathLike) -> Iterator[tuple[str, bytes]]:
    """Each message in a file or under a folder, with a name for it, in order of name. They are read as needed."""
    if os.path.isdir(path):  # noqa: PTH112
        return _in_folder(os.fspath(path))
    return _in_file(os.fspath(path), named=True)


def _in_folder(folder: str, one_mail_each: bool = False) -> Iterator[tuple[str, bytes]]:
    entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    # A Maildir's tmp holds unfinished mail, and its other folders (.Junk, .Trash) are mailboxes of their own.
    is_maildir = {"cur", "new"} <= {entry.name for entry in entries}
    for entry in entries:
        if _INDEX_FILES.fullmatch(entry.name) or (is_maildir and entry.name not in ("cur", "new")):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _in_folder(entry.path, is_maildir)
        elif entry.is_file():
            try:
                yield from _in_file(entry.path, one_mail=one_mail_each)
            except FileNotFoundError:  # a mail client moved it just now
                logging.getLogger("nearkin").warning("Skipped %s, which is gone", entry.path)


def _in_file(path: str, named: bool = False, one_mail: bool = False) -> Iterator[tuple[str, bytes]]:
    with opened(path) as stream:
        first = stream.read(_BLOCK_BYTES)
        is_whole, start = len(first) < _BLOCK_BYTES, as_sent(first)
        if not first.endswith(start):  # saved by an editor in another form, which must be undone as a whole
            start = first = as_sent(first + stream.read())
        if b"\0" in start[:1024] and not header_end(start):
            if named:
                raise NearkinError(
                    f"{path} is neither mail nor text; unpack an archive, or export mail as mbox or .eml"
                )
            logging.getLogger("nearkin").warning("Skipped %s, which is neither mail nor text", path)
        elif one_mail or not _ENVELOPE.match(start) or path.lower().endswith(".eml"):
            if content := first if is_whole else first + stream.read():
                yield path, content
        elif is_whole and start.find(b"From ", 1) < 0:  # nothing to split or unescape
            yield path, start
        else:
            mails = _split(start, stream)
            opening, second = next(mails), next(mails, None)
            if second is None:
                yield path, opening
                return
            for number, mail in enumerate(chain((opening, second), mails), 1):
                yield f"{path}:{number}", mail


def _split(first: bytes, stream: IO[bytes]) -> Iterator[bytes]:
    """The mails of an mbox. The standard library's reader cannot take a compressed one, and is many times slower."""
    pending, searched = bytearray(first), 0
    while True:
        start = 0
        for cut in [found.start() + 1 for found in _NEXT_MAIL.finditer(pending, searched)]:
            yield _ESCAPED_FROM.sub(rb"\n\1", bytes(pending[start:cut]))
            start = cut
        del pending[:start]
        searched = max(0, len(pending) - _LONGEST_ENVELOPE)
        if not (block := stream.read(_BLOCK_BYTES)):
            break
        pending += block
    yield _ESCAPED_FROM.sub(rb"\n\1", bytes(pending))
