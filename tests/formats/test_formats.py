"""What a release saved, every later release opens. Never make a released fixture again to get these to pass."""

import json
import shutil

import numpy as np
import pytest
from formats.asking import FIXTURES, answer, opened_copy

import nearkin
from nearkin import loading
from nearkin.files.model_file import VERSION, read_model
from nearkin.learn.media_choice import CODERS
from nearkin.search import segment

each_fixture = pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: f"{path.parent.name}/{path.stem}")


def assert_answers(model, fixture):
    found, expected = answer(model, fixture), json.loads(fixture.with_suffix(".json").read_text())
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        if np.asarray(values).dtype.kind == "f":
            np.testing.assert_allclose(found[name], values, rtol=1e-3, atol=1e-3, err_msg=name)
        else:
            assert found[name] == values


@each_fixture
def test_it_answers_as_it_did(fixture, tmp_path):
    assert_answers(opened_copy(fixture, tmp_path), fixture)


@each_fixture
def test_it_can_be_loaded_and_saved_again(fixture, tmp_path):
    nearkin.load(shutil.copy(fixture, tmp_path)).save(tmp_path / "again")
    assert_answers(loading.open_model(tmp_path / "again"), fixture)


def test_every_kind_has_a_fixture():
    current = [path for path in FIXTURES if path.parent.name == f"v{VERSION}"]
    saved = [read_model(path) for path in current if path.suffix == ".nk"]
    segments = [part for kind, state in saved if kind == "index" for part in state["segments"]]
    assert {kind for kind, _ in saved} == set(loading._KINDS)
    assert {state["coder"]["name"] for kind, state in saved if kind == "media"} == set(CODERS)
    assert {part["saved"]["strategy"] for part in segments if part.get("saved")} == set(segment._STRATEGIES)
    assert any(path.suffix == ".db" for path in current)
