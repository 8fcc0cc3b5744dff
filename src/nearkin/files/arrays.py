"""Readers for binary arrays: NumPy's .npy, TEXMEX's .fvecs and MNIST's IDX."""

import io
import math
import re
from collections.abc import Sequence
from pathlib import Path
from tokenize import TokenError
from typing import IO, Literal

import numpy as np

from nearkin.errors import NearkinError
from nearkin.files.streams import opened, plain_name

LARGEST_UNMAPPED_BYTES = 1 << 34
_LONGEST_NPY_HEADER = 1 << 14
_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_IDX_NAME = re.compile(r"idx\d|ubyte|\.idx$")
_VECTOR_TYPES = {".fvecs": "<f4", ".ivecs": "<i4", ".bvecs": "u1"}
_BLOCK = 1 << 20


def is_array_file(path: Path) -> bool:
    name = plain_name(path)
    return name.suffix in (".npy", *_VECTOR_TYPES) or (name.suffix != ".csv" and bool(_IDX_NAME.search(name.name)))


def read_array(path: Path) -> np.ndarray:
    suffix = plain_name(path).suffix
    if suffix == ".npy":
        return _read_npy(path)
    return _read_vectors(path, np.dtype(_VECTOR_TYPES[suffix])) if suffix in _VECTOR_TYPES else _read_idx(path)


def usual_labels(images: Path) -> Path | None:
    """The labels beside an IDX file of images: train-images-idx3-ubyte has train-labels-idx1-ubyte."""
    wanted = plain_name(images).name.replace("images", "labels").replace("idx3", "idx1")
    found = (other for other in sorted(images.parent.iterdir()) if plain_name(other).name == wanted)
    return None if wanted == plain_name(images).name else next((other for other in found if other.is_file()), None)


def _read_npy(path: Path) -> np.ndarray:
    """NumPy's own readers allocate whatever a header claims, its own length included."""
    with opened(path) as stream:
        head = io.BytesIO(stream.read(_LONGEST_NPY_HEADER))
        try:
            first_version = np.lib.format.read_magic(head) == (1, 0)
            read_header = np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
            shape, by_columns, dtype = read_header(head)
            if dtype.hasobject or not dtype.itemsize or min(shape, default=0) < 0 or 0 in shape[1:]:
                raise ValueError(f"it claims the shape {shape} and the type {dtype}")
            order: Literal["C", "F"] = "F" if by_columns else "C"
            if path.suffix.lower() == ".npy":
                if head.tell() + math.prod(shape) * dtype.itemsize > path.stat().st_size:
                    raise ValueError(f"it is too short for the shape {shape}")
                return np.memmap(path, dtype, "r", head.tell(), shape, order)
            stream.seek(head.tell())
            return _promised_values(stream, path, shape, dtype).reshape(shape, order=order)
        except NearkinError:
            raise
        except (ValueError, TypeError, LookupError, OverflowError, SyntaxError, TokenError, RecursionError) as error:
            raise NearkinError(f"{path} is not a whole .npy file of numbers: {error}") from None


def _read_vectors(path: Path, dtype: np.dtype) -> np.ndarray:
    """Each row is its length as an int32, and then its values."""
    with opened(path) as stream:
        content = np.frombuffer(stream.read(), np.uint8)
    width = int.from_bytes(content[:4].tobytes(), "little", signed=True)
    size = 4 + width * dtype.itemsize
    if width < 1 or len(content) % size:
        raise NearkinError(f"{path} is empty, cut short or not in the {plain_name(path).suffix} format")
    rows = content.reshape(-1, size)
    if (odd := np.flatnonzero((rows[:, :4] != rows[0, :4]).any(axis=1))).size:
        raise NearkinError(f"{path}: row {odd[0]} does not have the {width} columns of the first")
    return rows[:, 4:].view(dtype)


def _read_idx(path: Path) -> np.ndarray:
    with opened(path) as stream:
        magic = stream.read(4)
        if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _IDX_TYPES or not 1 <= magic[3] <= 4:
            raise NearkinError(f"{path} is not an IDX file")
        dtype = np.dtype(_IDX_TYPES[magic[2]])
        shape = [int.from_bytes(stream.read(4), "big") for _ in range(magic[3])]
        if not all(shape):
            raise NearkinError(f"{path} claims the shape {shape}, which is empty")
        values = _promised_values(stream, path, shape, dtype)
    return values.reshape(shape).astype(dtype.newbyteorder("="), copy=False)


def _promised_values(stream: IO[bytes], path: Path, shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
    """The rest of the stream, which must be just what its header said."""
    size = math.prod(shape) * dtype.itemsize
    if size > LARGEST_UNMAPPED_BYTES:
        raise NearkinError(f"{path} claims the shape {list(shape)}, which is past the limit of 16 GiB")
    content = bytearray()  # grown as data arrives, so a false header allocates nothing
    while len(content) <= size and (block := stream.read(_BLOCK)):
        content += block
    if len(content) != size:
        raise NearkinError(f"{path} is damaged or cut short: its header promises {size:,} bytes of values")
    return np.frombuffer(content, dtype)
