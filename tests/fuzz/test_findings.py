"""What fuzzing found. `make fuzz` leaves an input that fails in findings/, where it stays as a test."""

import gzip
import json
import struct
import tracemalloc
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from fuzz.targets import MODELS, TARGETS, sealed, seeds

from nearkin import NearkinError
from nearkin.files.arrays import read_array
from nearkin.files.model_file import read_model, write_model
from nearkin.loading import open_model

FINDINGS = sorted(Path(__file__).with_name("findings").iterdir())


def npy(shape="(2, 3)", dtype="'<f8'", tail="}"):
    header = f"{{'descr': {dtype}, 'fortran_order': False, 'shape': {shape}{tail}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + bytes(48)


def model_with(**array):
    state = {"array": {"dtype": "<f8", "shape": [0], "offset": 64} | array}
    return sealed(json.dumps({"kind": "index", "state": state}).encode())


@pytest.mark.parametrize("finding", FINDINGS, ids=lambda path: path.name)
def test_a_finding_stays_mended(finding, tmp_path):
    TARGETS[finding.name.partition("-")[0]](finding.read_bytes(), tmp_path)


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_the_targets_take_their_seeds(target, tmp_path):
    for seed in seeds(target):
        target(seed, tmp_path)


@pytest.mark.parametrize("ending", ["", ".gz"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.idx", struct.pack(">4B2I", 0, 0, 8, 2, 2**16, 2**16)),
        ("a.idx", struct.pack(">4B4I", 0, 0, 14, 4, *[2**32 - 1] * 4)),
        ("a.fvecs", struct.pack("<2i", 2**31 - 1, 0)),
        ("a.npy", npy(f"({2**27}, 3)")),
        ("a.npy", npy(f"({2**70}, 3)")),
        ("a.npy", npy(f"({2**50}, 0)")),
        ("a.npy", npy(f"({2**50}, 3)", "'V0'")),
        ("a.npy", npy("(-1, 3)")),
        ("a.npy", npy(tail=", (")),
        ("a.npy", npy(dtype="()")),
        ("a.npy", b"\x93NUMPY\2\0\xff\xff\xff\xff"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_false_header_is_refused_before_anything_is_allocated(tmp_path, name, content, ending):
    path = tmp_path / (name + ending)
    path.write_bytes(gzip.compress(content) if ending else content)
    tracemalloc.start()
    try:
        with pytest.raises(NearkinError, match=name):
            read_array(path)
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "array",
    [
        {"dtype": ",f8"},
        {"dtype": "|O8"},
        {"dtype": "<U0", "shape": [2**50]},
        {"shape": [2**50, 0]},
        {"shape": [2**19]},
        {"shape": [-1]},
        {"offset": 65},
    ],
    ids=str,
)
def test_an_array_that_no_save_wrote_is_damage(tmp_path, array):
    (path := tmp_path / "a.nk").write_bytes(model_with())
    assert read_model(path)[1].shape == (0,)
    path.write_bytes(model_with(**array))
    with pytest.raises(NearkinError, match="damaged"):
        read_model(path)


@pytest.mark.parametrize(
    ("name", "place", "change"),
    [
        ("alphabet", "lexicon 0", lambda starts: starts + 100),
        ("alphabet", "lexicon 3", lambda trigrams: trigrams[:2]),
        ("alphabet", "texts", lambda texts: texts[:-1]),
        ("forecaster", "history tables 0", lambda content: content[:-20]),
        ("forecaster", "history names 1", lambda _: "day"),
        ("index-bits", "segments 0 saved strategy", lambda _: None),
        ("index-tree", "metric name", lambda _: "x"),
        ("index-tree", "metric whitening", lambda _: 7),
        ("index-tree", "names", lambda _: np.zeros(2)),
        ("index-unprepared", "width", lambda _: 2**31),
        ("media-faces", "coder fields directions", lambda directions: directions[:, 1:]),
        ("media-glyphs", "examples class_count", lambda _: 2**62),
        ("media-glyphs", "examples targets", lambda targets: targets - 2),
        ("media-pixels", "coder fields shape", lambda _: [0]),
        ("recommender-plain", "catalogue titles 0", lambda _: 1),
        ("recommender-plain", "method metric", lambda _: np.zeros(2)),
        ("recommender-plain", "pandas", lambda _: np.zeros(2)),
        ("recommender-plain", "method k", lambda _: ""),
        ("recommender-ratings", "ratings stars", lambda stars: stars[:-1]),
        ("recommender-ratings", "ratings weights", lambda weights: weights[:-1]),
        ("table-bayes", "tallies 2 counts", lambda counts: counts[:-1]),
        ("table-bayes", "columns all 2 levels 0", lambda _: None),
        ("table-classifier", "classes", lambda classes: classes[:-1]),
        ("table-classifier", "geometry basis numbers owners", lambda owners: owners + 9),
        ("table-classifier", "geometry trend", lambda trend: trend.T),
        ("table-plain-regressor", "k", lambda _: None),
        ("table-regressor", "examples points", lambda points: points + 2**31),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_state_that_no_save_wrote_is_damage(tmp_path, name, place, change):
    kind, state = read_model([path for path in MODELS if path.stem == name][-1])
    *parents, key = (int(step) if step.isdigit() else step for step in place.split())
    owner = reduce(getitem, parents, state)
    owner[key] = change(owner[key])
    write_model(tmp_path / "a.nk", kind, state)
    with pytest.raises(NearkinError, match=r"a\.nk is damaged"):
        open_model(tmp_path / "a.nk")
