import gzip
import io
import struct

import numpy as np
import pytest

from nearkin import NearkinError
from nearkin.files.arrays import read_array, usual_labels

PICTURES = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
IDX = struct.pack(">4B3I", 0, 0, 8, 3, *PICTURES.shape) + PICTURES.tobytes()
FVECS = struct.pack("<i2fi2f", 2, 0.5, 1, 2, 3, 4)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("train-images-idx3-ubyte", IDX, PICTURES),
        ("floats.idx", struct.pack(">4BI2f", 0, 0, 13, 1, 2, 0.5, -1), [0.5, -1]),
        ("base.fvecs", FVECS, [[0.5, 1], [3, 4]]),
        ("POINTS.NPY", npy(PICTURES), PICTURES),
    ],
)
def test_each_format(tmp_path, name, content, expected, packed):
    path = tmp_path / (name + ".gz" * packed)
    path.write_bytes(gzip.compress(content) if packed else content)
    np.testing.assert_array_equal(read_array(path), expected)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.idx", b"", "not an IDX"),
        ("a.idx", IDX[:-1], "cut short"),
        ("a.idx", IDX + b"x", "damaged"),
        ("a.idx", IDX[:4] + b"\xff" * 12, "limit"),
        ("a.idx.gz", gzip.compress(IDX)[:-12], "cut short"),
        ("a.fvecs", b"", "empty"),
        ("a.fvecs", FVECS[:-1], "cut short"),
        ("a.fvecs", b"\xff\xff\xff\x7f" + FVECS, "cut short"),
        ("a.fvecs", FVECS[:12] + b"\3" + FVECS[13:], "row 1"),
        ("a.npy", b"", "not a whole"),
        ("a.npy", npy(PICTURES)[:-1], "not a whole"),
        ("a.npy", npy(np.array([print], object)), "not a whole"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(NearkinError, match=f"{name}.*{message}"):
        read_array(tmp_path / name)


@pytest.mark.parametrize("dash", ["-", "."])
def test_labels_are_found_by_their_usual_name(tmp_path, dash):
    labels = tmp_path / f"t10k-labels{dash}idx1-ubyte.gz"
    labels.touch()
    assert usual_labels(tmp_path / f"t10k-images{dash}idx3-ubyte") == labels
    assert usual_labels(tmp_path / f"train-images{dash}idx3-ubyte") is None
