"""Marks a mail with its verdict on its way to the mailbox. Every other byte stays as it came."""

import re

HEADER = "X-Nearkin-Spam"
_OLD_MARK = re.compile(rb"^%b[ \t]*:[^\n]*+(?:\n[ \t][^\n]*+)*+\n?" % HEADER.encode(), re.I | re.M)
_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?(?:From (?![ \t]*:)[^\n]*\n)?")  # mbox's line, which must stay first


def marked(mail: bytes, value: str) -> bytes:
    """The mail with the header on top, and without any earlier or forged copy of it."""
    start = _PREAMBLE.match(mail).end()  # type: ignore[union-attr]
    newline = b"\r\n" if mail[start : mail.find(b"\n", start) + 1].endswith(b"\r\n") else b"\n"
    # As for a delivery agent, the headers run to the first empty line, whatever stands before it.
    blank = re.compile(rb"^\r?\n" if newline == b"\r\n" else rb"^\n", re.M).search(mail[start:])
    end = start + blank.start() if blank else len(mail)
    header = f"{HEADER}: {value}".encode() + newline
    return b"".join((mail[:start], header, _OLD_MARK.sub(b"", mail[start:end]), memoryview(mail)[end:]))
