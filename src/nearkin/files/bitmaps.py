"""Text bitmaps: rows of 0 and 1, one picture a file, named like `7_12.txt` for the 12th picture of a 7."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np

from nearkin.errors import NearkinError
from nearkin.files.streams import unpacking

LARGEST_BITMAP_BYTES = 1 << 26
# Spaces, line ends aside, and the bytes that UTF-8 and UTF-16 add to a file of ASCII digits.
_IGNORED = b" \t,;\0\xef\xbb\xbf\xff\xfe"
_SPLITS = {"train": re.compile("train", re.I), "test": re.compile("test", re.I)}


def parse_bitmap(content: bytes, name: str) -> np.ndarray:
    if len(content) > LARGEST_BITMAP_BYTES:
        raise NearkinError(f"{name} is past the limit of 64 MiB for a text bitmap")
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


def archive_of(path: Path) -> Path | None:
    """The zip file that `path` is, or lies inside, as in digits.zip/testDigits."""
    return next((part for part in (path, *path.parents) if part.suffix.lower() == ".zip" and part.is_file()), None)


def read_bitmaps(path: Path, split: str) -> tuple[np.ndarray, list[str]]:
    """The pictures and names in a folder, a zip or one file. `split` picks between training and test folders."""
    named = [(name, parse_bitmap(content, f"{path}: {name}")) for name, content in _contents(path, split)]
    if not named:
        raise NearkinError(f"{path} holds no text bitmaps, which are named like 0_3.txt")
    for name, picture in named:
        if picture.shape != named[0][1].shape:
            raise NearkinError(f"{path}: {name} has shape {picture.shape}, but {named[0][0]} has {named[0][1].shape}")
    return np.stack([picture for _, picture in named]), [name for name, _ in named]


def label_of(name: str) -> str | None:
    label, separator, _ = PurePosixPath(name).stem.rpartition("_")
    return label if separator else None


def _contents(path: Path, split: str) -> Iterator[tuple[str, bytes]]:
    if archive := archive_of(path):
        inner = "/".join((*path.relative_to(archive).parts, ""))
        with unpacking(archive), zipfile.ZipFile(archive) as members:
            names = [name.removeprefix(inner) for name in members.namelist() if name.startswith(inner)]
            for name in _chosen(names, split):
                with members.open(inner + name) as file:
                    yield name, file.read(LARGEST_BITMAP_BYTES + 1)
        return
    folder = path if path.is_dir() else path.parent
    files = path.rglob("*") if path.is_dir() else [path]
    for name in _chosen([file.relative_to(folder).as_posix() for file in files], split):
        with (folder / name).open("rb") as file:
            yield name, file.read(min(LARGEST_BITMAP_BYTES, (folder / name).stat().st_size) + 1)


def _chosen(names: list[str], split: str) -> list[str]:
    names = [name for name in names if name.lower().endswith(".txt") and not re.search(r"(^|/)(\.|__MACOSX)", name)]
    names = [name for name in names if label_of(name)] or names
    splits = {key: [name for name in names if word.search(name.rpartition("/")[0])] for key, word in _SPLITS.items()}
    divided = all(splits.values()) and set(splits["train"]).isdisjoint(splits["test"])
    return sorted(splits[split] if divided else names)
