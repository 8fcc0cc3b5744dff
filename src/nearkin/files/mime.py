"""A raw mail's headers and parts.

`email` reads parameters and encoded words here, but its parser is not used: it takes five times as long, fails on deep
nesting, and splits every attachment into lines.
"""

import binascii
import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.errors import HeaderParseError
from email.message import Message
from functools import lru_cache
from typing import Self

from nearkin.files.charsets import decoded

_MOST_PARTS = 10_000
_HEADER_BYTES, _ALL_HEADERS_BYTES = 1024, 1 << 21
_MOST_PARAMETERS = 16  # `email` takes time in the square of their number
_SHORTEST_CODED = 40

SHOWN_HEADERS = ("from", "reply-to", "to", "cc", "subject", "x-mailer", "user-agent")
_READ_HEADERS = (
    *SHOWN_HEADERS,
    "date",
    "message-id",
    "content-type",
    "content-transfer-encoding",
    "content-disposition",
)
_FOLDED_LINE = rb"[^\n]*+(?:\n[ \t][^\n]*+)*+"
_HEADER_BLOCK = re.compile(rb"(?:(?:From |[!-9;-~]++[ \t]*+:)%b(?:\n|\Z))*+" % _FOLDED_LINE)
_READ_HEADER = re.compile(rb"\n(%b)[ \t]*:(%b)" % ("|".join(_READ_HEADERS).encode(), _FOLDED_LINE), re.I)
_SIGN_OF_MAIL = re.compile(
    rb"^(?:from|to|subject|date|received|return-path|message-id|mime-version|content-type)[ \t]*:", re.I | re.M
)
_DASHED_LINE = re.compile(rb"\n--([^\n]*)")
_BASE64_LINES = re.compile(rb"(?:\s*+[A-Za-z0-9+/]++=*+[ \t\r]*+(?:\n|\Z))++")
_ENCODED_WORDS = re.compile(r"=\?[\w*.:-]+\?[bq]\?[ ->@-~]*\?=(?: ?=\?[\w*.:-]+\?[bq]\?[ ->@-~]*\?=)*", re.I | re.A)


@dataclass
class Part:
    kind: str  # such as text/plain
    encoding: str  # such as base64
    parameters: dict[str, str]
    start: int  # of its content, in the message
    stop: int = 0

    @classmethod
    def with_headers(cls, headers: dict[str, bytes], start: int) -> Self:
        kind, parameters = _parsed(headers.get("content-type", b""))
        _, more = _parsed(headers.get("content-disposition", b""))
        encoding = headers.get("content-transfer-encoding", b"").decode("latin-1").lower()
        return cls(kind, encoding, more | parameters, start)

    @property
    def charset(self) -> str:
        return self.parameters.get("charset", "")


def header_end(message: bytes) -> int:
    """Where a mail's header lines end; 0 for anything that is not a mail."""
    end = _block_end(message, 0)
    return end if _SIGN_OF_MAIL.search(message, 0, end) else 0


def headers_in(block: bytes) -> dict[str, bytes]:
    """The first of each header that matters, unfolded."""
    found = _READ_HEADER.findall(b"\n" + block[:_ALL_HEADERS_BYTES])
    return {name.decode().lower(): b" ".join(value[:_HEADER_BYTES].split()) for name, value in reversed(found)}


@lru_cache(4096)
def header_text(value: bytes, charset: str) -> str:
    text = decoded(value, charset)
    # Neighbouring encoded words are decoded together, since a character may be cut between two of them.
    return _ENCODED_WORDS.sub(_encoded_words, text) if "=?" in text else text


def parts(message: bytes, part: Part) -> Iterator[Part]:
    """Every part, in order. Nesting does not matter, so one pass cuts at every declared boundary."""
    openings: set[bytes] = set()
    for _ in range(_MOST_PARTS):
        if part.kind == "message/rfc822" and part.encoding not in ("base64", "quoted-printable"):
            begin = message.find(b"\n", part.start) + 1 or len(message)
        else:
            if boundary := part.kind.startswith("multipart/") and part.parameters.get("boundary", "").strip():
                openings.add(boundary.encode("latin-1", "replace"))
            lines = _DASHED_LINE.finditer(message, part.start - 1) if openings else iter(())
            cut = next((line for line in lines if not openings.isdisjoint(_boundaries_in(line[1]))), None)
            part.stop = cut.start() if cut else len(message)
            if boundary and cut and cut[1].rstrip() in openings:
                part.stop = part.start  # a preamble is not shown, unless no part follows it
            yield part
            if cut is None:
                return
            begin = min(cut.end() + 1, len(message))
        end = _block_end(message, begin)
        part = Part.with_headers(headers_in(message[begin:end]), end)


def _boundaries_in(line: bytes) -> tuple[bytes, bytes]:
    line = line.rstrip()
    return line, line.removesuffix(b"--")


def unwrapped(content: bytes, encoding: str) -> bytes:
    """Undo a transfer encoding."""
    if encoding == "quoted-printable":
        return binascii.a2b_qp(content)
    if encoding != "base64" or not (coded := _BASE64_LINES.match(content)):
        return content
    rest = content[coded.end() :]  # a mailing list's footer, unless the header lies and a word only looked coded
    if rest.strip() and coded.end() < _SHORTEST_CODED and b"=" not in coded[0]:
        return content
    runs = filter(None, coded[0].translate(None, b" \t\r\n").split(b"="))  # some mailers pad every line
    return b"".join(binascii.a2b_base64(run[: len(run) - (len(run) % 4 == 1)] + b"==") for run in runs) + b"\n" + rest


def _block_end(message: bytes, start: int) -> int:
    return _HEADER_BLOCK.match(message, start).end()  # type: ignore[union-attr]


@lru_cache(256)
def _parsed(value: bytes) -> tuple[str, dict[str, str]]:
    """A header's type and parameters."""
    header = Message()
    header["content-type"] = b";".join(value.split(b";")[:_MOST_PARAMETERS]).decode("latin-1")
    try:
        parameters = header.get_params([])[1:]
    except (TypeError, ValueError):  # `email` trips over some broken continuations
        parameters = []
    return header.get_content_type(), {key: text if isinstance(text, str) else text[2] for key, text in parameters}


def _encoded_words(match: re.Match[str]) -> str:
    from email.header import decode_header

    try:
        pieces = decode_header(match[0])
    except HeaderParseError:
        return match[0]
    return "".join(decoded(piece, name or "") if isinstance(piece, bytes) else piece for piece, name in pieces)
