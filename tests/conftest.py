import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from nearkin.cli import run

settings.register_profile("quick", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("quick")

DATA = Path(os.environ.get("NEARKIN_DATA", Path(__file__).parents[2] / "shared" / "data"))


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def complaint(self):
        """The one line with which a command fails."""
        lines = [line for line in self.err.splitlines() if not line.startswith("Compiling")]
        assert self.status != 0
        assert len(lines) == 1
        return lines[0]


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which are not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the public data sets are absent; NEARKIN_DATA names their folder")
    return DATA


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capfd.readouterr()
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capfd.readouterr())

    return call
