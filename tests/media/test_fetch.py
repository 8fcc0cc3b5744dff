import gzip
import hashlib
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from nearkin.files import fetching

CONTENT = b"a stand-in for the digits" * 9


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """The address of a server of the folder `served`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "served").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path / "served")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def served(tmp_path, monkeypatch, mirror):
    monkeypatch.setattr(fetching, "MNIST", {"one.gz": hashlib.sha256(CONTENT).hexdigest()})
    (tmp_path / "served" / "one.gz").write_bytes(gzip.compress(CONTENT))
    return tmp_path / "served" / "one.gz"


def test_the_real_files_pass(cli, data, mirror, tmp_path):
    shutil.copytree(data / "mnist", tmp_path / "served", dirs_exist_ok=True)
    assert cli("fetch", "mnist", "--mirror", mirror).out.split() == [f"mnist/{name}" for name in fetching.MNIST]


def test_the_next_mirror_is_tried_and_nothing_is_fetched_twice(cli, mirror, served, tmp_path):
    assert cli("fetch", "mnist", "-o", "a/b", "--mirror", f"{mirror}/gone", "--mirror", mirror).status == 0
    assert gzip.decompress((tmp_path / "a/b/one.gz").read_bytes()) == CONTENT
    served.unlink()
    assert cli("fetch", "mnist", "-o", "a/b", "--mirror", mirror).status == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(b"other"), "checksum is wrong"),
        (gzip.compress(CONTENT)[:20], "cut short"),
        (b"<html>", "damaged"),
    ],
    ids=range(3),
)
def test_a_bad_download_leaves_no_file(cli, mirror, served, tmp_path, content, cause):
    served.write_bytes(content)
    assert cause in cli("fetch", "mnist", "--mirror", mirror).complaint
    assert not list((tmp_path / "mnist").iterdir())


def test_a_users_own_file_is_not_overwritten(cli, mirror, served, tmp_path):
    (tmp_path / "one.gz").write_bytes(gzip.compress(b"mine"))
    assert "one.gz is not MNIST's" in cli("fetch", "mnist", "-o", ".", "--mirror", mirror).complaint
    assert gzip.decompress((tmp_path / "one.gz").read_bytes()) == b"mine"


def test_a_mirror_must_be_a_web_address(cli):
    assert "must start with https://" in cli("fetch", "mnist", "--mirror", "served").complaint
