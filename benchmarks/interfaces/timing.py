"""Times one side of a job, each part in a new process, in the current folder."""

import http.client
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks.harness import ROOT, best_of

ROWS = {
    "fit": "Fit: Python",
    "fit command": "Fit: command",
    "call": "Use: Python",
    "command": "Use: command",
    "request": "Use: HTTP",
    "first call": "Cold: Python's first call",
    "launch": "Cold: the server's first answer",
    "first request": "Cold: that request alone",
    "first-ever fit": "First ever: fit command",
    "first-ever command": "First ever: use command",
}
_CACHE = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("nearkin") / "benchmarks")
_ENVIRONMENT = os.environ | {"PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'src'}", "NUMBA_CACHE_DIR": str(_CACHE)}


def shell(command, **settings):
    done = subprocess.run(command, shell=True, env=_ENVIRONMENT | settings, capture_output=True)
    assert done.returncode == 0, f"{command}\n{done.stderr.decode()}"
    return done.stdout


def measure(side, model, route, body):
    """Seconds, by row. For a program of its own, one run stands for every warm interface."""
    times = {"fit command": _compiled(_command, side.fit, model)} if side.fit else {}
    times["command"] = _compiled(_command, side.use)
    if not side.timings:
        return (
            times
            | dict.fromkeys(["first call", "call", "request"], times["command"])
            | {"fit": times.get("fit command")}
        )
    in_python = map(float, _compiled(shell, side.timings).split())
    times |= zip(["first call", "call", "fit"], in_python, strict=False)
    return times | _compiled(_served, side.serve, route, body)


def first_ever(side, model):
    """Fit, and then use, with caches that start empty."""
    Path(model).unlink()
    commands = {"first-ever fit": side.fit, "first-ever command": side.use}
    with tempfile.TemporaryDirectory() as empty:
        run = partial(shell, NUMBA_CACHE_DIR=empty, XDG_CACHE_HOME=empty)
        return {row: best_of(partial(run, command), repeats=1)[0] for row, command in commands.items() if command}


def _compiled(timing, *arguments):
    """Time it again if it had to compile."""
    while True:
        began, result = time.time(), timing(*arguments)
        if all(file.stat().st_mtime < began for file in _CACHE.rglob("*.nbc")):
            return result


def _command(command, made=None):
    def run():
        if made:  # a spam store would otherwise know the mails already
            shutil.rmtree(made) if Path(made).is_dir() else Path(made).unlink(missing_ok=True)
        assert shell(command) or made, f"{command} printed nothing"

    return best_of(run, repeats=2, patience=1)[0]


def _served(command, route, body):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    connection, began = http.client.HTTPConnection("127.0.0.1", port), time.perf_counter()

    def post():
        connection.request("POST", route, body)
        response = connection.getresponse()
        assert (answer := response.read()) and response.status == 200, answer

    with subprocess.Popen(f"exec {command} {port}", shell=True, env=_ENVIRONMENT, stderr=subprocess.PIPE) as server:
        try:
            while not connection.sock:
                assert server.poll() is None, server.stderr.read().decode()
                time.sleep(0.01)
                with suppress(ConnectionError):
                    connection.connect()
            first = best_of(post, repeats=1)[0]
            launch = time.perf_counter() - began
            return {"launch": launch, "first request": first, "request": best_of(post, repeats=20, patience=0.3)[0]}
        finally:
            server.kill()
