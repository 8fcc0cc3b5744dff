"""A raw mail as the text that its reader sees. Any bytes at all can be read, in time that grows with their length."""

import codecs
import re
import unicodedata
from dataclasses import dataclass, field

from nearkin.files import mime
from nearkin.files.charsets import decoded
from nearkin.files.html_text import visible_text

MOST_TEXT = 100_000  # characters read from one message
_MOST_BYTES = 1 << 21  # decoded in one message, markup included

_BLANKS = re.compile(r"(\s)\s+")
_QUOTED_FROM = re.compile(rb"\n>+From ")
_LOOKS_LIKE_HTML = re.compile(r"\s*<(?:html|!doctype html|head|body)\b", re.I)


@dataclass
class Mail:
    body: str
    headers: dict[str, str] = field(default_factory=dict)  # those of `mime.SHOWN_HEADERS` that it has, decoded
    links: list[str] = field(default_factory=list)  # the addresses behind HTML links and pictures
    formats: list[str] = field(default_factory=list)  # its parts' types, charsets, encodings and file endings


def read_mail(message: bytes | str) -> Mail:
    """Decode a raw mail. A str, or bytes that do not open with a mail's headers, is plain text."""
    if isinstance(message, str):
        return Mail(_clipped(message[:_MOST_BYTES]))
    message = as_sent(message)
    if not (end := mime.header_end(message)):
        return Mail(_clipped(_text(message[:_MOST_BYTES])))
    headers = mime.headers_in(message[:end])
    top = mime.Part.with_headers(headers, end)
    shown = {name: mime.header_text(headers[name], top.charset) for name in mime.SHOWN_HEADERS if name in headers}
    mail, texts, room = Mail("", shown), [], _MOST_BYTES
    for part in mime.parts(message, top):
        mail.formats += filter(None, (part.kind, part.charset, part.encoding))
        if part.kind.startswith(("text/", "multipart/", "message/")):
            content = message[part.start : min(part.stop, part.start + room // 2)]  # leave room for later parts
            room -= len(content)
            text = _text(mime.unwrapped(content, part.encoding), part.charset)
            if part.kind == "text/html" or _LOOKS_LIKE_HTML.match(text):
                text, links = visible_text(text)
                mail.links += links
            texts.append(text.strip())
        elif name := part.parameters.get("filename") or part.parameters.get("name"):
            mail.formats.append("." + name.rpartition(".")[2][:8])
    mail.body = _clipped("\n\n".join(filter(None, texts)))
    return mail


def as_sent(message: bytes) -> bytes:
    """Without what an editor adds on saving: a byte order mark, UTF-16, old Mac line ends, empty lines on top."""
    if message.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        message = decoded(message).encode()
    if b"\n" not in message:
        message = message.replace(b"\r", b"\n")
    return message.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")


def essence(message: bytes | str) -> bytes:
    """What every copy of a message shares, whatever its line ends and whatever headers its delivery added."""
    if isinstance(message, str):
        return _unix_lines(message.encode(errors="replace")).strip()
    message = _unix_lines(as_sent(message))
    end = mime.header_end(message)
    body = message[end:].strip()
    if not end:
        return body
    body = _QUOTED_FROM.sub(b"\nFrom ", b"\n" + body) if b">From " in body else b"\n" + body
    return repr(sorted(mime.headers_in(message[:end]).items())).encode() + body


def _unix_lines(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n") if b"\r" in content else content  # one byte is found far faster than two


def _text(content: bytes, charset: str = "") -> str:
    text = decoded(content, charset)
    return text.replace("\r\n", "\n") if "\r" in text else text


def _clipped(text: str) -> str:
    """Padding that no reader sees must not push the words past the limit."""
    if len(text) > MOST_TEXT:
        foreign = "" if text.isascii() else set(text)
        unseen = {ord(character): None for character in foreign if unicodedata.category(character) == "Cf"}
        text = _BLANKS.sub(r"\1", text.translate(unseen) if unseen else text)
    return text[:MOST_TEXT]
