"""Pictures or recordings in a folder, a zip or one file, labelled by subfolder or by names like `7_anything.png`."""

import io
import os
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np

from nearkin.errors import NearkinError
from nearkin.files import bitmaps
from nearkin.files.audio import read_sound
from nearkin.files.images import read_image
from nearkin.files.streams import unpacking

LONGEST_SIDE = 1024  # an example is scaled down to this as it is read
LARGEST_MEMBER_BYTES = 1 << 28
# Formats that cannot be read are listed too, so that they get a message and are not passed over.
_IMAGES = re.compile(r"\.(png|jpe?g|jfif|tiff?|bmp|gif|webp|p[bgpn]m|hei[cf]|avif)$", re.I)
_SOUNDS = re.compile(r"\.(wav|flac|ogg|opus|mp3|aiff?|au|m4a)$", re.I)
_HIDDEN = re.compile(r"(^|/)(\.|__MACOSX)")
_SPLIT = re.compile(r"(?<![a-z])((?i:train|test|val))(?i:ing|id|idation)?(?i:set|data)?(?![a-z])")


@dataclass(frozen=True)
class MediaFiles(Sequence[Any]):
    """Files that are read only when taken, so that a folder of large photos never has to fit in memory."""

    names: list[str]
    root: Path = Path()
    archive: zipfile.ZipFile | None = None
    inner: str = ""  # what comes before each name in the archive

    @property
    def are_sounds(self) -> bool:
        return bool(self.names and _SOUNDS.search(self.names[0]))

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, which: Any) -> Any:
        if isinstance(which, int | np.integer):
            return self._read(self.names[which])
        names = self.names[which] if isinstance(which, slice) else np.array(self.names, object)[which].tolist()
        return MediaFiles(names, self.root, self.archive, self.inner)

    def labels(self) -> list[str]:
        """The subfolders' names if there are several; or else what comes before `_` in each file's name."""
        folders = _parting_folders(self.names)
        labels = [name.partition("_")[0] if "_" in name else "" for name in map(_stem, self.names)]
        if len(set(folders)) > 1:
            labels = folders
        elif "/" in self.names[0] and len(set(labels) - {""}) < 2:
            labels = [PurePosixPath(name).parent.name for name in self.names]
        if "" in labels:
            raise NearkinError(
                f"{self.root / self.names[labels.index('')]} has no label; keep the files in a subfolder for each "
                "label, or name them like label_anything"
            )
        return [unicodedata.normalize("NFC", label) for label in labels]

    def _read(self, name: str) -> Any:
        path = self.root / name
        with path.open("rb") if self.archive is None else _unzipped(self.archive, self.inner + name, path) as file:
            return _reader(name)(file, str(path))


def is_media_name(path: Any) -> bool:
    """Whether this is a path that ends as a picture's or a recording's does."""
    return isinstance(path, str | os.PathLike) and any(kind.search(str(path)) for kind in (_IMAGES, _SOUNDS))


def may_hold_media(path: Path) -> bool:
    return path.is_dir() or is_media_name(path) or bool(_archive_of(path)) or bitmaps.looks_like_bitmap(path)


def find_media(path: Path, split: str = "test") -> MediaFiles:
    """`path` may lie inside a zip, as digits.zip/testDigits does. `split` picks between training and test folders."""
    archive, inner = None, ""
    if zip_path := _archive_of(path):
        inner = "/".join((*path.relative_to(zip_path).parts, ""))
        with unpacking(zip_path):
            archive = zipfile.ZipFile(zip_path)
        names = [name.removeprefix(inner) for name in archive.namelist() if name.startswith(inner)]
    elif path.is_dir():
        names = list(_names_under(path))
    else:
        return MediaFiles([path.name], path.parent)
    return MediaFiles(_in_split(_of_one_kind(names, path), split), path, archive, inner)


def _names_under(root: Path) -> Iterator[str]:
    seen = set()
    for folder, inner, files in os.walk(root, followlinks=True):
        if (real := Path(folder).resolve()) in seen:  # a link that leads back
            inner.clear()
            continue
        seen.add(real)
        inner.sort()
        start = "/".join((*Path(folder).relative_to(root).parts, ""))
        yield from (start + file for file in files)


def _archive_of(path: Path) -> Path | None:
    return next((part for part in (path, *path.parents) if part.suffix.lower() == ".zip" and part.is_file()), None)


def _unzipped(archive: zipfile.ZipFile, member: str, path: Path) -> IO[bytes]:
    if archive.getinfo(member).file_size > LARGEST_MEMBER_BYTES:
        raise NearkinError(f"{path} is past the limit of 256 MiB for a file in a zip")
    try:
        with unpacking(path):
            return io.BytesIO(archive.read(member))
    except RuntimeError:
        raise NearkinError(f"{path} is encrypted or packed in a rare way; unpack the zip first") from None


def _reader(name: str) -> Callable[[IO[bytes], str], Any]:
    if _SOUNDS.search(name):
        return read_sound
    if name.lower().endswith(".txt"):
        return bitmaps.read_bitmap
    return lambda file, name: read_image(file, name, colour=True, longest=LONGEST_SIDE)


def _of_one_kind(names: list[str], path: Path) -> list[str]:
    names = sorted(name for name in names if not _HIDDEN.search(name))
    images, sounds = (list(filter(kind.search, names)) for kind in (_IMAGES, _SOUNDS))
    if images and sounds:
        raise NearkinError(f"{path} mixes pictures, such as {images[0]}, with recordings, such as {sounds[0]}")
    texts = [name for name in names if re.search(r"\.txt$", name, re.I)]
    texts = [name for name in texts if not re.match("readme|licen[cs]e", _stem(name), re.I)]
    if not (found := images or sounds or texts):
        raise NearkinError(f"{path} holds no pictures, recordings or text bitmaps")
    return found


def _in_split(names: list[str], split: str) -> list[str]:
    """One part of a set that is divided into training and test folders; otherwise all of it."""
    matches = [_SPLIT.search(folder) if folder else None for folder in _parting_folders(names)]
    parts = [match[1].lower() if match else "" for match in matches]
    if "" in parts or "train" not in parts or len(set(parts)) < 2:
        return names
    wanted = split if split in parts else "val"
    return [name for name, part in zip(names, parts, strict=True) if part == wanted]


def _parting_folders(names: list[str]) -> list[str]:
    """Each file's first folder below those that all share, or ""."""
    folders = [name.split("/")[:-1] for name in names]
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*folders, strict=False))))
    return ["".join(parts[shared : shared + 1]) for parts in folders]


def _stem(name: str) -> str:
    return name.rpartition("/")[2].rpartition(".")[0]
