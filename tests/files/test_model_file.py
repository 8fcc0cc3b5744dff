import struct

import numpy as np
import pytest

import nearkin
from nearkin import NearkinError
from nearkin.files import model_file
from nearkin.files.model_file import read_model, write_model

STATE = {
    "plain": [1, 2.5, "é\n", None, True, float("inf"), {"array": 1, 7: []}],
    "arrays": [
        np.arange(6.0).reshape(2, 3).T,
        np.array(["a", "漢字"]),
        np.array(["2020-01-02"], "M8[D]"),
        np.array([1, 2], ">i4"),
        np.array([1, "one", None], object),
        np.empty((0, 3)),
        np.array(5),
    ],
}


@pytest.fixture
def saved(tmp_path):
    write_model(tmp_path / "model.nk", "test", STATE)
    return tmp_path / "model.nk"


@pytest.mark.parametrize("mapped", [False, True])
def test_state_comes_back(saved, monkeypatch, mapped):
    if mapped:
        monkeypatch.setattr(model_file, "MAPPED_FROM_BYTES", 0)
    kind, state = read_model(saved)
    assert (kind, state["plain"]) == ("test", STATE["plain"])
    assert [array.tolist() for array in state["arrays"]] == [array.tolist() for array in STATE["arrays"]]
    assert state["arrays"][0].flags.writeable != mapped


def test_every_truncation_is_noticed(saved):
    content = saved.read_bytes()
    for length in range(len(content)):
        saved.write_bytes(content[:length])
        with pytest.raises(NearkinError, match=r"damaged|not a nearkin"):
            read_model(saved)


def test_no_changed_byte_changes_the_state_unnoticed(saved):
    content, expected, noticed = saved.read_bytes(), repr(read_model(saved)), 0
    for place in range(len(content)):
        saved.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        try:
            assert repr(read_model(saved)) == expected  # the byte was padding
        except NearkinError:
            noticed += 1
    assert noticed > len(content) / 2


def test_a_newer_file_asks_for_an_upgrade(saved):
    content = saved.read_bytes()
    saved.write_bytes(content[:8] + struct.pack("<Q", model_file.VERSION + 1) + content[16:])
    with pytest.raises(NearkinError, match=r"newer.*upgrade"):
        nearkin.load(saved)


def test_a_file_cannot_name_code_to_run(saved):
    write_model(saved, "os:system", {})
    with pytest.raises(NearkinError, match="does not know"):
        nearkin.load(saved)


def test_a_state_of_the_wrong_shape_is_damage(saved):
    write_model(saved, "index", {"metric": 3})
    with pytest.raises(NearkinError, match="damaged"):
        nearkin.load(saved)


def test_a_failed_save_leaves_the_old_file_whole(saved):
    content = saved.read_bytes()
    with pytest.raises(NearkinError, match="cannot hold"):
        write_model(saved, "test", {"first": np.ones(9999), "then": object()})
    assert saved.read_bytes() == content
    assert list(saved.parent.iterdir()) == [saved]


def test_saving_again_keeps_permissions_and_links(saved):
    saved.chmod(0o600)
    link = saved.with_name("link.nk")
    link.symlink_to(saved)
    write_model(link, "new", {})
    assert (read_model(saved)[0], saved.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)
