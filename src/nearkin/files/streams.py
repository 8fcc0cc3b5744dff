"""Opens a file, compressed or not."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from nearkin.errors import NearkinError
from nearkin.files.atomic import PathLike

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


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
    with unpacking(path), _OPENERS.get(Path(path).suffix.lower(), open)(path, "rb") as stream:
        yield stream
