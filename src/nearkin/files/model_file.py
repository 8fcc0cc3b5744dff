"""The one file format for every kind of model. docs/model-file.md gives the layout.

A model's state is a tree of dicts, lists, JSON scalars and NumPy arrays. The arrays are stored raw, so they can be
memory-mapped, and the rest is JSON, so reading a file runs no code.
"""

import json
import math
import re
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
CHUNK_BYTES = 1 << 16
ALIGNMENT = 64
# Smaller files are read into memory, where nothing done to the file later can reach them.
MAPPED_FROM_BYTES = 1 << 26

_WRITTEN_AT_ONCE = 16 * CHUNK_BYTES
_OPENING = struct.Struct("<8sQ")  # magic, version
_CLOSING = struct.Struct("<QQ8s")  # the description's length and checksum, magic
_STORABLE = "biufSUMm"
_STORED_TYPE = re.compile(rf"[<|][{_STORABLE}][1-9]\d*(\[\w+\])?")
_LONGEST_EMPTY = 1 << 20


class Deferred:
    """An array that a load leaves unread. Its owner calls `check` for the parts that an answer rests on."""

    def __init__(self, array: np.ndarray, checksums: np.ndarray | None = None, path: PathLike = "") -> None:
        self.array = array
        self._checksums = np.empty(0, np.uint64) if checksums is None else checksums
        self._unchecked = np.ones(len(self._checksums), bool)
        self.path = path

    def new_marks(self) -> np.ndarray:
        """A clear flag for each chunk; or no flags, once every chunk has been checked."""
        return np.zeros(len(self._unchecked), bool)

    def check(self, marks: np.ndarray | None = None) -> np.ndarray:
        """Check the marked chunks, or all of them, and return the array."""
        if len(unchecked := self._unchecked):
            content = _bytes_of(self.array).data
            for chunk in np.flatnonzero(unchecked if marks is None else unchecked & marks).tolist():
                if checksum(content[chunk * CHUNK_BYTES : (chunk + 1) * CHUNK_BYTES]) != self._checksums[chunk]:
                    raise _damaged(self.path)
                unchecked[chunk] = False
            if not unchecked.any():
                self._unchecked = unchecked[:0]
        return self.array

    def rows(self, ids: np.ndarray) -> np.ndarray:
        """Some rows, checked."""
        if len(marks := self.new_marks()):
            size = self.array.strides[0]
            for offset in (*range(0, size, CHUNK_BYTES), size - 1):
                marks[(ids * size + offset) // CHUNK_BYTES] = True
        return self.check(marks)[ids]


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
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError) as error:
        raise _damaged(path) from error


def require(sound: Any) -> None:
    """Within `understanding`, refuse a state that is well formed but could not have been saved."""
    if not sound:
        raise ValueError("the parts of the state do not agree")


def is_array(value: Any, dtype: Any, *shape: int) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == dtype and value.shape == shape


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
    offset, content, checksums = file.tell(), _bytes_of(array).data, []
    for start in range(0, len(content), _WRITTEN_AT_ONCE):
        block = content[start : start + _WRITTEN_AT_ONCE]
        checksums += [checksum(block[at : at + CHUNK_BYTES]) for at in range(0, len(block), CHUNK_BYTES)]
        file.write(block)
    file.write(np.array(checksums, "<u8").data)
    return {"dtype": array.dtype.str, "shape": array.shape, "offset": offset}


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
    dtype, shape, offset = description["dtype"], description["shape"], description["offset"]
    require(_STORED_TYPE.fullmatch(dtype) and offset > 0 and offset % ALIGNMENT == 0)
    # NumPy checks that the values lie in the file, but an array with no values could claim any other lengths.
    require(all(0 <= length <= max(len(content), _LONGEST_EMPTY) for length in shape))
    array = np.ndarray(shape, dtype, content.data, offset)
    checksums = np.ndarray(-(-array.nbytes // CHUNK_BYTES), "<u8", content.data, offset + array.nbytes)
    return Deferred(array, checksums, path)
