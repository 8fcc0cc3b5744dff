"""Downloads MNIST, and checks each file against its known checksum."""

import hashlib
import http.client
import io
import logging
import urllib.request
from collections.abc import Sequence
from gzip import GzipFile
from pathlib import Path
from typing import IO

from nearkin.errors import NearkinError
from nearkin.files.atomic import replacing
from nearkin.files.streams import unpacking

MIRRORS = ("https://ossci-datasets.s3.amazonaws.com/mnist/", "https://storage.googleapis.com/cvdf-datasets/mnist/")
# SHA-256 of each file once unpacked, which holds however a mirror has compressed it.
MNIST = {
    "train-images-idx3-ubyte.gz": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels-idx1-ubyte.gz": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images-idx3-ubyte.gz": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels-idx1-ubyte.gz": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}
_LARGEST_BYTES = 1 << 26
_PATIENCE_SECONDS = 30


def fetch_mnist(folder: Path, mirrors: Sequence[str] = MIRRORS) -> list[Path]:
    """Download the files that `folder` lacks, each from the first mirror that gives it whole."""
    if odd := [mirror for mirror in mirrors if not mirror.lower().startswith(("http://", "https://"))]:
        raise NearkinError(f"a mirror's address must start with https:// or http://, not {odd[0]!r}")
    folder.mkdir(parents=True, exist_ok=True)
    for name, checksum in MNIST.items():
        path = folder / name
        if not path.exists():
            content = _download(name, checksum, mirrors)
            with replacing(path) as file:
                file.write(content)
            logging.getLogger("nearkin").info(f"Fetched {path}")
            continue
        with path.open("rb") as file:
            if _checksum(file, str(path)) != checksum:
                raise NearkinError(f"{path} is not MNIST's file of that name; move it away, or fetch to another folder")
    return [folder / name for name in MNIST]


def _download(name: str, checksum: str, mirrors: Sequence[str]) -> bytes:
    faults = []
    for mirror in mirrors:
        address = f"{mirror.rstrip('/')}/{name}"
        try:
            with urllib.request.urlopen(address, timeout=_PATIENCE_SECONDS) as response:
                content: bytes = response.read(_LARGEST_BYTES)
            if _checksum(io.BytesIO(content), "it") == checksum:
                return content
            faults.append(f"{address}: its checksum is wrong")
        except (OSError, ValueError, http.client.HTTPException) as error:
            faults.append(f"{address}: {error}")
    raise NearkinError(f"could not fetch {'; nor '.join(faults)}. Try again, or name another --mirror")


def _checksum(packed: IO[bytes], name: str) -> str:
    with unpacking(name), GzipFile(fileobj=packed) as file:
        return hashlib.sha256(file.read(_LARGEST_BYTES)).hexdigest()
