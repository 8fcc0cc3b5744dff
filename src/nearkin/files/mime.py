"""A raw mail as the text that its reader sees. Any bytes at all can be read, in time that grows with their length."""

import binascii
import codecs
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from functools import lru_cache

import webencodings

from nearkin.files.html_text import visible_text

MOST_TEXT = 100_000  # characters read from one message
MOST_PARTS = 10_000
_MOST_BYTES = 1 << 21  # decoded in one message, markup included
_HEADER_BYTES = 1024
_MOST_PARAMETERS = 16  # `email` takes time in the square of their number
_SHORTEST_CODED = 40
_DETECTION_BYTES = 512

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
_BLANKS = re.compile(r"(\s)\s+")
_EIGHT_BITS = re.compile(rb"[\x80-\xff]")
_QUOTED_FROM = re.compile(rb"\n>+From ")
_LOOKS_LIKE_HTML = re.compile(r"\s*<(?:html|!doctype html|head|body)\b", re.I)


@dataclass
class Mail:
    body: str
    headers: dict[str, str] = field(default_factory=dict)  # those of SHOWN_HEADERS that it has, decoded
    links: list[str] = field(default_factory=list)  # the addresses behind HTML links and pictures
    formats: list[str] = field(default_factory=list)  # its parts' types, charsets, encodings and file endings


@dataclass
class _Part:
    kind: str
    encoding: str
    parameters: dict[str, str]
    start: int  # of its content, in the message
    stop: int = 0


def read_mail(message: bytes | str) -> Mail:
    """Decode a raw mail. A str, or bytes that do not open with a mail's headers, is plain text."""
    if isinstance(message, str):
        return Mail(_clipped(message[:_MOST_BYTES]))
    message = unmarked(message)
    if not (end := header_end(message)):
        return Mail(_clipped(_text(message[:_MOST_BYTES], "")))
    headers = _headers(message[:end])
    top = _part(headers, end)
    charset = top.parameters.get("charset", "")
    mail = Mail("", {name: _header_text(headers[name], charset) for name in SHOWN_HEADERS if name in headers})
    texts, room = [], _MOST_BYTES
    for part in _parts(message, top):
        charset = part.parameters.get("charset", "")
        mail.formats += filter(None, (part.kind, charset, part.encoding))
        if part.kind.startswith(("text/", "multipart/", "message/")):
            content = message[part.start : min(part.stop, part.start + room // 2)]  # leave room for later parts
            room -= len(content)
            text = _text(_unwrapped(content, part.encoding), charset)
            if part.kind == "text/html" or _LOOKS_LIKE_HTML.match(text):
                text, links = visible_text(text)
                mail.links += links
            texts.append(text.strip())
        elif name := part.parameters.get("filename") or part.parameters.get("name"):
            mail.formats.append("." + name.rpartition(".")[2][:8])
    mail.body = _clipped("\n\n".join(filter(None, texts)))
    return mail


def unmarked(message: bytes) -> bytes:
    """Without what an editor adds on saving: a byte order mark, UTF-16, old Mac line ends, empty lines on top."""
    if message.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        message = message.decode("utf-16", "replace").encode()
    if b"\n" not in message:
        message = message.replace(b"\r", b"\n")
    return message.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")


def header_end(message: bytes) -> int:
    """Where a mail's header lines end; 0 for anything that is not a mail."""
    end = _block_end(message, 0)
    return end if _SIGN_OF_MAIL.search(message, 0, end) else 0


def essence(message: bytes | str) -> bytes:
    """What every copy of a message shares, whatever its line ends and whatever headers its delivery added."""
    if isinstance(message, str):
        message = message.encode(errors="replace")
        return message.replace(b"\r\n", b"\n").strip()
    message = unmarked(message).replace(b"\r\n", b"\n")
    end = header_end(message)
    body = message[end:].strip()
    if not end:
        return body
    return repr(sorted(_headers(message[:end]).items())).encode() + _QUOTED_FROM.sub(b"\nFrom ", b"\n" + body)


def _clipped(text: str) -> str:
    """Padding that no reader sees must not push the words past the limit."""
    if len(text) > MOST_TEXT:
        unseen = {ord(character): None for character in set(text) if unicodedata.category(character) == "Cf"}
        text = _BLANKS.sub(r"\1", text.translate(unseen))
    return text[:MOST_TEXT]


def _block_end(message: bytes, start: int) -> int:
    return _HEADER_BLOCK.match(message, start).end()  # type: ignore[union-attr]


def _headers(block: bytes) -> dict[str, bytes]:
    """The first of each header that matters, unfolded."""
    found = _READ_HEADER.findall(b"\n" + block[:_MOST_BYTES])
    return {name.decode().lower(): b" ".join(value[:_HEADER_BYTES].split()) for name, value in reversed(found)}


def _part(headers: dict[str, bytes], start: int) -> _Part:
    kind, parameters = _parsed(headers.get("content-type", b""))
    _, more = _parsed(headers.get("content-disposition", b""))
    return _Part(
        kind, headers.get("content-transfer-encoding", b"").decode("latin-1").lower(), more | parameters, start
    )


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


def _parts(message: bytes, part: _Part) -> Iterator[_Part]:
    """Every part, in order.

    `email`'s parser recurses into nested parts and splits attachments into lines, so neither its time nor its memory
    is bounded. Nesting does not matter here, and one pass that cuts at every declared boundary finds the parts.
    """
    openings: set[bytes] = set()
    for _ in range(MOST_PARTS):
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
        part = _part(_headers(message[begin:end]), end)


def _boundaries_in(line: bytes) -> tuple[bytes, bytes]:
    line = line.rstrip()
    return line, line.removesuffix(b"--")


def _unwrapped(content: bytes, encoding: str) -> bytes:
    if encoding == "quoted-printable":
        return binascii.a2b_qp(content)
    if encoding != "base64" or not (coded := _BASE64_LINES.match(content)):
        return content
    rest = content[coded.end() :]  # a mailing list's footer, unless the header lies and a word only looked coded
    if rest.strip() and coded.end() < _SHORTEST_CODED and b"=" not in coded[0]:
        return content
    runs = filter(None, coded[0].translate(None, b" \t\r\n").split(b"="))  # some mailers pad every line
    return b"".join(binascii.a2b_base64(run[: len(run) - (len(run) % 4 == 1)] + b"==") for run in runs) + b"\n" + rest


def _text(content: bytes, charset: str) -> str:
    """Decode as a browser would. Mail often names the wrong charset, or none."""
    if content.isascii() and b"\0" not in content and b"\x1b" not in content:  # unlike UTF-16 and ISO-2022
        return content.decode().replace("\r\n", "\n")
    declared = webencodings.lookup(charset) if charset.isascii() else None
    if not content.isascii():
        if _is_utf8(content):
            declared = webencodings.UTF8
        elif declared is None or declared is webencodings.UTF8 or "ascii" in charset.lower():
            declared = webencodings.lookup(_guessed_charset(content))
    if declared is None or declared.name == "replacement":
        declared = webencodings.lookup("windows-1252")
    return webencodings.decode(content, "gb18030" if declared.name == "gbk" else declared)[0].replace("\r\n", "\n")


def _guessed_charset(content: bytes) -> str:
    # `streams` has a detector too, but loading that one takes as long as all the rest of a delivery.
    from chardetng_py import EncodingDetector

    first = max(0, _EIGHT_BITS.search(content).start() - 16)  # type: ignore[union-attr]
    detector = EncodingDetector()
    detector.feed(content[first : first + _DETECTION_BYTES], last=False)
    return detector.guess(tld=None, allow_utf8=False)


def _is_utf8(content: bytes) -> bool:
    """A stray byte, or a cut in mid-character, does not stop it being UTF-8."""
    text = content.decode(errors="replace")
    faults = text.count("\ufffd") - content.count(b"\xef\xbf\xbd")
    return len(content) - len(text) > 4 * faults


def _header_text(value: bytes, charset: str) -> str:
    text = _text(value, charset)
    if "=?" not in text:
        return text
    # Neighbouring encoded words are decoded together, since a character may be cut between two of them.
    return _ENCODED_WORDS.sub(_encoded_words, text)


def _encoded_words(match: re.Match[str]) -> str:
    try:
        pieces = decode_header(match[0])
    except HeaderParseError:
        return match[0]
    return "".join(_text(piece, name or "") if isinstance(piece, bytes) else piece for piece, name in pieces)
