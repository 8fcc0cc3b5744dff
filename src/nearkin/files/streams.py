"""Opens a file, compressed or not, and turns its bytes into text."""

import bz2
import codecs
import gzip
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from nearkin.errors import NearkinError
from nearkin.files.atomic import PathLike

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
STANDARD_INPUT = "-"
BLOCK_BYTES = 1 << 24
# What spreadsheets and editors save. The rarer ones would win wrong guesses on a few accented words.
_ENCODINGS = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1251", "gb18030", "cp932", "cp949")
_RARER_ENCODINGS, _AMPLE_BYTES = ("cp1250", "cp1253", "cp1254", "big5"), 200


def plain_name(path: PathLike) -> Path:
    """The name in lower case, without the ending that says it is compressed."""
    name = Path(Path(path).name.lower())
    return name.with_suffix("") if name.suffix in _OPENERS else name


@contextmanager
def unpacking(path: PathLike) -> Iterator[None]:
    """Wrap the reading of a compressed file or an archive, so that damage is reported with its name."""
    try:
        yield
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise NearkinError(f"{path} is damaged or cut short: {error}") from None


@contextmanager
def opened(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a file by its ending, or standard input for "-"."""
    if str(path) == STANDARD_INPUT:
        yield sys.stdin.buffer
        return
    with unpacking(path), _OPENERS.get(Path(path).suffix.lower(), open)(path, "rb") as stream:
        yield stream


def encoding_of(content: bytes) -> str:
    """`content` may stop in the middle of a character."""
    if b"\0" not in content[:1000]:
        with suppress(UnicodeError):  # the usual case is spared chardet's start-up
            codecs.utf_8_decode(content)
            return "utf-8-sig"
        if not content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            # Numbers and English would drown the few cells that show the encoding.
            content = b" ".join({cell: 0 for cell in re.split(rb'[\t\n\r,;"]+', content) if not cell.isascii()})
    import chardet

    candidates = _ENCODINGS + (_RARER_ENCODINGS if len(content) > _AMPLE_BYTES else ())
    return chardet.detect(content, include_encodings=candidates)["encoding"] or "utf-8"


def decode(content: bytes) -> str:
    """Text in any common encoding. A byte that fits none becomes U+FFFD."""
    return content.decode(encoding_of(content), "replace")


def text_blocks(stream: IO[bytes]) -> Iterator[str]:
    """The text in blocks of whole lines. The first block that is not plain ASCII settles the encoding."""
    decoder, encoding, rest = None, "ascii", ""
    try:
        while content := stream.read(BLOCK_BYTES):
            if decoder is None and not _is_plain(content):
                encoding = encoding_of(content)
                decoder = codecs.getincrementaldecoder(encoding)()
            text = rest + (decoder.decode(content) if decoder else content.decode())
            end = len(text) if len(content) < BLOCK_BYTES else text.rfind("\n") + 1 or text.rfind("\r", 0, -1) + 1
            rest = text[end:]
            if end:
                yield text[:end]
        if rest := rest + (decoder.decode(b"", final=True) if decoder else ""):
            yield rest
    except UnicodeError:
        raise NearkinError(f"it is not text, or is only partly in {encoding}; save it as UTF-8") from None


def _is_plain(content: bytes) -> bool:
    return content.isascii() and b"\0" not in content
