"""Text bitmaps: rows of 0 and 1, one picture a file."""

from pathlib import Path
from typing import IO

import numpy as np

from nearkin.errors import NearkinError

LARGEST_BITMAP_BYTES = 1 << 24
# Spaces, line ends aside, and the bytes that UTF-8 and UTF-16 add to a file of ASCII digits.
_IGNORED = b" \t,;\0\xef\xbb\xbf\xff\xfe"


def read_bitmap(file: IO[bytes], name: str) -> np.ndarray:
    content = file.read(LARGEST_BITMAP_BYTES + 1)
    if len(content) > LARGEST_BITMAP_BYTES:
        raise NearkinError(f"{name} is past the limit of 16 MiB for a text bitmap")
    lines = content.translate(None, _IGNORED).split()
    if not lines:
        raise NearkinError(f"{name} is empty")
    for number, line in enumerate(lines, 1):
        if line.strip(b"01"):
            raise NearkinError(f"{name}: row {number} holds something other than 0 and 1")
        if len(line) != len(lines[0]):
            raise NearkinError(f"{name}: row {number} has {len(line)} pixels, but the first has {len(lines[0])}")
    return (np.frombuffer(b"".join(lines), np.uint8) - ord("0")).reshape(len(lines), -1)


def looks_like_bitmap(path: Path) -> bool:
    if path.suffix.lower() != ".txt":
        return False
    with path.open("rb") as file:
        lines = file.read(4096).translate(None, _IGNORED[4:]).split()
    return bool(lines) and len(lines[0]) >= 3 and not b"".join(lines).strip(b"01")
