"""Opens a file, compressed or not, and reads its text in blocks."""

import bz2
import gzip
import logging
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
from nearkin.files.charsets import codec_of

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
STANDARD_INPUT = "-"
TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".xlsx", ".xls", ".ods", ".parquet", ".pq", ".json", ".jsonl", ".ndjson")
BLOCK_BYTES = 1 << 23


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
    ending = "." + str(path).rpartition(".")[2].lower()  # making a Path takes as long as reading a mail
    with unpacking(path), _OPENERS.get(ending, open)(path, "rb") as stream:
        yield stream


def utf8_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """The text as UTF-8, in blocks of whole lines. The first block that is not plain ASCII settles the encoding."""
    decoder, encoding, rest = None, "ascii", b""
    try:
        while content := stream.read(BLOCK_BYTES):
            if decoder is None and (not content.isascii() or b"\0" in content[:4]):
                codec = codec_of(content)
                decoder, encoding = codec.incrementaldecoder(), codec.name
                if not encoding.startswith("utf"):
                    logging.getLogger("nearkin").info(f"Read text as {encoding}. If it looks wrong, save it as UTF-8.")
            text = decoder.decode(content).encode() if decoder else content
            end = len(text) if len(content) < BLOCK_BYTES else text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1
            if end:
                yield rest + memoryview(text)[:end]
            rest = text[end:] if end else rest + text
        if rest := rest + (decoder.decode(b"", final=True).encode() if decoder else b""):
            yield rest
    except UnicodeError:
        raise NearkinError(f"it is not text, or is only partly in {encoding}; save it as UTF-8") from None
