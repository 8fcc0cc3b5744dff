"""Threads, forks, start-up and the compilation cache."""

import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import oracle
import pytest
from threadpoolctl import threadpool_info

import nearkin
from nearkin.search.threads import one_blas_thread, run_parallel, slices, thread_count

LARGE_SEARCH = """
import logging, numpy, nearkin
logging.basicConfig(level="INFO")
nearkin.Index(numpy.random.default_rng(0).random((40_000, 32))).search(numpy.zeros(32), 1)
"""


def python(code, cwd=None, **settings):
    result = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | settings, cwd=cwd, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result


@pytest.fixture(scope="module")
def job():
    points, queries = oracle.sample("gaussian", 0, 30_000, 32, queries=100)
    index, expected = nearkin.Index(points), oracle.nearest(points, queries[:10], 5)
    return lambda *_: oracle.assert_same([side[:10] for side in index.search(queries, 5)], expected)


def test_eight_threads_search_at_once(job):
    with ThreadPoolExecutor(8) as pool:
        assert len(list(pool.map(job, range(32)))) == 32


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_searches(job):
    job()
    child = multiprocessing.get_context("fork").Process(target=job, daemon=True)
    child.start()
    child.join(300)
    assert child.exitcode == 0


def test_threads_can_be_capped(monkeypatch):
    monkeypatch.setenv("NEARKIN_THREADS", "1")
    assert thread_count() == 1
    assert set(run_parallel(lambda _: threading.get_ident(), range(50))) == {threading.get_ident()}
    with pytest.raises(nearkin.NearkinError, match="1 or more"):
        nearkin.set_threads(0)


def test_overlapping_limits_on_blas_leave_it_as_it_was():
    before, first, second = threadpool_info(), one_blas_thread(), one_blas_thread()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} <= {1}
    assert threadpool_info() == before


def test_ctrl_c_drops_the_work_that_has_not_started():
    done, caller, interrupted = [], threading.get_ident(), threading.Event()

    def work(task):
        if threading.get_ident() == caller:
            interrupted.set()
            raise KeyboardInterrupt
        interrupted.wait()
        done.append(threading.Event().wait(0.01))

    with pytest.raises(KeyboardInterrupt):
        run_parallel(work, range(10_000))
    assert len(done) < 5000


@pytest.mark.parametrize("count", [0, 1, 5, 503, 504, 505, 10_000])
def test_slices_cover_everything_once(count):
    assert [item for part in slices(count, 504, 2, 6) for item in range(count)[part]] == list(range(count))


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import nearkin", "numpy numba sklearn"),
        ("from nearkin.cli import run; run(['--help'])", "numpy numba sklearn"),
        ("import nearkin; nearkin.Index([[0, 1], [2, 3]]).search([[1, 1]], 1)", "numba sklearn scipy"),
    ],
)
def test_start_up_imports_nothing_heavy(code, unwanted):
    modules = python(f"{code}\nimport sys; print(*sys.modules)").stdout.split()
    assert set(unwanted.split()).isdisjoint(modules)


def test_a_second_process_compiles_nothing():
    python(LARGE_SEARCH)
    assert "Compiling" not in python(LARGE_SEARCH).stderr


@pytest.fixture
def package(tmp_path):
    """A kernel that calls a helper in another file."""
    header = "from nearkin.search.kernels.jit import helper, kernel\n"
    (tmp_path / "outer.py").write_text(header + "from inner import value\n@kernel\ndef run():\n    return value()\n")
    (tmp_path / "inner.py").write_text(header + "@helper\ndef value():\n    return 1\n")
    return tmp_path


RUN_KERNEL = "import logging, outer; logging.basicConfig(level='INFO'); print(outer.run())"


def test_a_changed_helper_is_compiled_again(package):
    first = python(RUN_KERNEL, package)
    assert (first.stdout, "Compiling" in first.stderr) == ("1\n", True)
    (package / "inner.py").write_text((package / "inner.py").read_text().replace("return 1", "return 22"))
    assert python(RUN_KERNEL, package).stdout == "22\n"


def test_nowhere_to_write_a_cache(package):
    Path(package / "__pycache__").touch()  # a file where a folder is needed stops even root
    nowhere = str(package / "__pycache__" / "home")
    assert python(RUN_KERNEL, package, HOME=nowhere, XDG_CACHE_HOME=nowhere, NUMBA_CACHE_DIR="").stdout == "1\n"
    assert not list(package.rglob("*.nbc"))
