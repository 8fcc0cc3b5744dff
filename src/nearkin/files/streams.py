"""Opens a file, compressed or not, and turns its bytes into text."""

import bz2
import codecs
import gzip
import lzma
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from nearkin.errors import NearkinError
from nearkin.files.atomic import PathLike

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
STANDARD_INPUT = "-"
BLOCK_BYTES = 1 << 24
# What spreadsheets and editors save. Each further one would win wrong guesses on a few accented words.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "gb18030")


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
    import chardet

    telling = b"\n".join(line for line in content.split(b"\n") if not _is_plain(line))  # the rest would drown these
    return chardet.detect(telling, include_encodings=_ENCODINGS)["encoding"] or "utf-8"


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
