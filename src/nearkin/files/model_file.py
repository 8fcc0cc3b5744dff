"""The one file format for every kind of model. docs/model-file.md gives the layout.

A model's state is a tree of dicts, lists, JSON scalars and NumPy arrays. The arrays are stored raw, so they can be
memory-mapped, and the rest is JSON, so reading a file runs no code.
"""

import json
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from xxhash import xxh3_64_intdigest as checksum

from nearkin.errors import NearkinError
from nearkin.files.atomic import PathLike, replacing

State = dict[str, Any]

MAGIC = b"\x89NEARKIN"
VERSION = 1
CHUNK_BYTES = 1 << 20
ALIGNMENT = 64
# Smaller files are read into memory, where nothing done to the file later can reach them.
MAPPED_FROM_BYTES = 1 << 26

_OPENING = struct.Struct("<8sQ")  # magic, version
_CLOSING = struct.Struct("<QQ8s")  # the description's length and checksum, magic
_STORABLE = "biufSUMm"


class Deferred:
    """An array that a load leaves unread. Its owner calls `check` for the parts that an answer rests on."""

    def __init__(self, array: np.ndarray, checksums: list[int] | None = None, path: PathLike = "") -> None:
        self.array = array
        self._checksums = checksums or []
        self._unchecked = np.ones(len(self._checksums), bool)
        self._path = path
        self.sound = not self._checksums

    def check(self, chunks: np.ndarray | None = None) -> np.ndarray:
        """Check the chunks marked in a mask, or all of them, and return the array."""
        if not self.sound:
            content = _bytes_of(self.array)
            for chunk in np.flatnonzero(self._unchecked if chunks is None else self._unchecked & chunks):
                if checksum(content[chunk * CHUNK_BYTES : (chunk + 1) * CHUNK_BYTES].data) != self._checksums[chunk]:
                    raise _damaged(self._path)
                self._unchecked[chunk] = False
            self.sound = not self._unchecked.any()
        return self.array


def write_model(path: PathLike, kind: str, state: State) -> None:
    """Write a model's state; a failure leaves any earlier file at `path` whole."""
    with replacing(path) as file:
        file.write(_OPENING.pack(MAGIC, VERSION))
        description = json.dumps({"kind": kind, "state": _store(state, file)}, separators=(",", ":")).encode()
        file.write(description + _CLOSING.pack(len(description), checksum(description), MAGIC))


def is_model_file(path: PathLike) -> bool:
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def read_model(path: PathLike) -> tuple[str, State]:
    """Return the kind and the state of a saved model."""
    with Path(path).open("rb") as file:
        opening = file.read(_OPENING.size)
        if not opening.startswith(MAGIC):
            raise NearkinError(f"{path} is not a nearkin model file; `nearkin fit` makes one")
        size = file.seek(0, 2)
        if size < _OPENING.size + _CLOSING.size:
            raise _damaged(path)
        version = _OPENING.unpack(opening)[1]
        if version > VERSION:
            raise NearkinError(
                f"{path} has format version {version}, newer than the {VERSION} that this release reads; "
                "upgrade nearkin"
            )
        if size >= MAPPED_FROM_BYTES:
            content = np.asarray(np.memmap(file, np.uint8, "r"))
        else:
            content = aligned_empty((size,), np.uint8)
            file.seek(0)
            file.readinto(content.data)
    length, expected, magic = _CLOSING.unpack(content[-_CLOSING.size :].tobytes())
    if version < 1 or magic != MAGIC or length > size - _OPENING.size - _CLOSING.size:
        raise _damaged(path)
    description = content[size - _CLOSING.size - length : size - _CLOSING.size].tobytes()
    if checksum(description) != expected:
        raise _damaged(path)
    with understanding(path):
        model = json.loads(description)
        return str(model["kind"]), _restore(model["state"], content, path)


@contextmanager
def understanding(path: PathLike) -> Iterator[None]:
    """Wrap the code that takes a file's state apart, so that a malformed state is reported as damage."""
    try:
        yield
    except NearkinError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise _damaged(path) from error


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that starts on a cache line, as the arrays in a model file do."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % ALIGNMENT
    return memory[start : start + size].view(dtype).reshape(shape)


def _damaged(path: PathLike) -> NearkinError:
    return NearkinError(f"{path} is damaged or cut short; copy it again, or fit the model again")


def _bytes_of(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)


def _store(value: Any, file: BinaryIO) -> Any:
    """Write the arrays in `value`, and return its description. Each JSON object has one key, which names its type."""
    if isinstance(value, dict):
        return {"dict": [[_store(key, file), _store(item, file)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        return [_store(item, file) for item in value]
    if isinstance(value, Deferred):
        return {"deferred": _store_array(value.check(), file)}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": [value.shape, _store(value.ravel().tolist(), file)]}
    if isinstance(value, np.ndarray):
        return {"array": _store_array(value, file)}
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    raise NearkinError(f"a model file cannot hold a {type(value).__name__}, only numbers and text")


def _store_array(array: np.ndarray, file: BinaryIO) -> State:
    if array.dtype.kind not in _STORABLE:
        raise NearkinError(f"a model file cannot hold an array of {array.dtype}")
    array = np.asarray(array, array.dtype.newbyteorder("<"), order="C")
    file.write(bytes(-file.tell() % ALIGNMENT))
    offset, content, checksums = file.tell(), _bytes_of(array), []
    for start in range(0, len(content), CHUNK_BYTES):
        chunk = content[start : start + CHUNK_BYTES].data
        checksums.append(checksum(chunk))
        file.write(chunk)
    return {"dtype": array.dtype.str, "shape": array.shape, "offset": offset, "checksums": checksums}


def _restore(description: Any, content: np.ndarray, path: PathLike) -> Any:
    match description:
        case list():
            return [_restore(item, content, path) for item in description]
        case {"dict": pairs}:
            return dict(_restore(pairs, content, path))
        case {"objects": [shape, items]}:
            return np.fromiter(_restore(items, content, path), object).reshape(shape)
        case {"array": array}:
            return _restore_array(array, content, path).check()
        case {"deferred": array}:
            deferred = _restore_array(array, content, path)
            if len(content) < MAPPED_FROM_BYTES:
                deferred.check()
            return deferred
        case dict():
            raise _damaged(path)
    return description


def _restore_array(description: State, content: np.ndarray, path: PathLike) -> Deferred:
    dtype = np.dtype(description["dtype"])
    if dtype.kind not in _STORABLE or min(description["shape"], default=0) < 0 or description["offset"] < 0:
        raise _damaged(path)
    array = np.ndarray(description["shape"], dtype, content.data, description["offset"])
    if len(description["checksums"]) != -(-array.nbytes // CHUNK_BYTES):
        raise _damaged(path)
    return Deferred(array, description["checksums"], path)
