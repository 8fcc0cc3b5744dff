"""Each target takes any bytes and an empty folder. It may succeed or raise `NearkinError`; all else is a finding."""

import gzip
import io
import json
import struct
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from formats.asking import FIXTURES, answer
from xxhash import xxh3_64_intdigest

from nearkin.errors import NearkinError
from nearkin.files.arrays import read_array
from nearkin.files.bitmaps import read_bitmap
from nearkin.files.mail import MOST_TEXT, essence, read_mail
from nearkin.files.model_file import MAGIC, VERSION, Deferred, read_model, write_model
from nearkin.loading import open_model

MODELS = [path for path in FIXTURES if path.suffix == ".nk"]
ARRAY_NAMES = ("a.idx", "a.fvecs", "a.ivecs", "a.bvecs", "a.npy", "a.idx.gz", "a.fvecs.gz", "a.npy.gz")
_ODD_VALUES = (None, True, -1, 0, 1, 7, 2**31, 2**62, 0.5, float("nan"), "", "x", [], [0], {}, np.zeros(2))
_ODD_NUMBERS = (-(2**31), -2, -1, 0, 1, 100, 2**31 - 1)
_MUTATION = struct.Struct("<HBBH")  # which part of the state, how, to what, and where in an array


def arrays(content, folder):
    """IDX, .fvecs and .npy. The first byte picks the file's name."""
    path = folder / ARRAY_NAMES[sum(content[:1]) % len(ARRAY_NAMES)]
    path.write_bytes(gzip.compress(content[1:], 1) if path.suffix == ".gz" else content[1:])
    with suppress(NearkinError):
        assert read_array(path).nbytes <= len(content)


def bitmap(content, _):
    with suppress(NearkinError):
        picture = read_bitmap(io.BytesIO(content), "a.txt")
        assert picture.ndim == 2 and picture.max() <= 1


def mail(content, _):
    """Any bytes are a message, so not even `NearkinError` is allowed."""
    assert len(read_mail(content).body.encode().decode()) <= MOST_TEXT
    essence(content)


def container(content, folder):
    """A model file's bytes as they are, and then as the description of a file whose checksum holds."""
    for version in (content, sealed(content)):
        (folder / "a.nk").write_bytes(version)
        with suppress(NearkinError):
            read_model(folder / "a.nk")


def model(content, folder):
    """A fixture with parts of its state changed, saved with valid checksums, opened and asked to predict."""
    fixture = MODELS[sum(content[:1]) % len(MODELS)]
    kind, state = read_model(fixture)
    for start in range(1, min(len(content) - _MUTATION.size + 1, 3 * _MUTATION.size), _MUTATION.size):
        which, *change = _MUTATION.unpack_from(content, start)
        if places := list(_places(state)):
            _mutate(*places[which % len(places)], *change)
    write_model(folder / "a.nk", kind, state)
    with suppress(NearkinError):
        answer(open_model(folder / "a.nk"), fixture)


def sealed(description):
    """A model file with this description, after 64 bytes of zeros for its arrays to lie in."""
    closing = struct.pack("<QQ8s", len(description), xxh3_64_intdigest(description), MAGIC)
    return struct.pack("<8sQ", MAGIC, VERSION) + bytes(112) + description + closing


def seeds(target):
    """Sound inputs for the fuzzer to start from."""
    np.save(npy := io.BytesIO(), np.arange(6.0).reshape(2, 3))
    idx, vectors = struct.pack(">4B2I4B", 0, 0, 8, 2, 2, 2, 1, 2, 3, 4), struct.pack("<5i", 4, 1, 2, 3, 4)
    array = {"dtype": "<f8", "shape": [0, 3], "offset": 64}
    state = {"dict": [["a", {"array": array}], [1, {"deferred": array}], ["c", {"objects": [[2], [1, "x"]]}]]}
    parts = (
        b'From: =?utf-8?b?5YWN6LS5?= <a@example.com>\nContent-Type: multipart/mixed; boundary="b"\n\n'
        b"--b\nContent-Type: text/html; charset=gbk\nContent-Transfer-Encoding: quoted-printable\n\n"
        b"<a href=x>=C3=E2&amp;</a>\n--b\nContent-Transfer-Encoding: base64\n\naGVsbG8=\n"
        b"--b\nContent-Type: image/png; name*0*=utf-8''a.png\n\n\xff\n"
        b"--b\nContent-Type: message/rfc822\n\nSubject: =?latin-1?q?=E9?=\n\n\xe9t\xe9\n--b--\n"
    )
    files = (idx, vectors, vectors, vectors[:8], npy.getvalue(), idx, vectors, npy.getvalue())
    return {
        arrays: [bytes([number]) + content for number, content in enumerate(files)],
        bitmap: [b"010\r\n111\r\n", "0 1\n1 0".encode("utf-16")],
        mail: [parts, "Subject: a\n\nb".encode("utf-16")],
        container: [json.dumps({"kind": "index", "state": state}).encode(), MODELS[-1].read_bytes()[:64]],
        model: [bytes([number]) + bytes(_MUTATION.size) for number in range(len(MODELS))],
    }[target]


def _places(part) -> Iterator:
    """Every (container, key) in a state, but for the later items of long lists."""
    keys = part if isinstance(part, dict) else range(min(len(part), 6)) if isinstance(part, list) else ()
    for key in keys:
        yield part, key
        yield from _places(part[key])


def _mutate(owner, key, how, value, where):
    old = owner[key].array if isinstance(owner[key], Deferred) else owner[key]
    if how % 8 == 0:
        del owner[key]
    elif how % 8 == 1 or not (isinstance(old, np.ndarray) and old.size and old.ndim and old.dtype.kind in "biuf"):
        owner[key] = old[:-1] if isinstance(old, list) and how % 2 else _ODD_VALUES[value % len(_ODD_VALUES)]
    else:
        if how % 8 == 2:
            new = (old[:-1], old[..., :-1], old[:0], old[None], old.T, np.concatenate([old, old]))[value % 6]
        elif how % 8 == 3:
            new = old.astype(("?", "u1", "i4", "i8", "f2", "f4", "f8", "U4")[value % 8])
        else:
            odd = (*_ODD_NUMBERS, np.nan, np.inf) if old.dtype.kind == "f" else _ODD_NUMBERS
            new = old.copy()
            new.flat[where % new.size] = np.array(odd[value % len(odd)]).astype(new.dtype)
        owner[key] = Deferred(np.ascontiguousarray(new)) if isinstance(owner[key], Deferred) else new


TARGETS = {target.__name__: target for target in (arrays, bitmap, mail, container, model)}
