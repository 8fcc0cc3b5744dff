"""scikit-learn's own checks and tests, run on the drop-ins."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import sklearn.impute
import sklearn.neighbors
from sklearn.utils.estimator_checks import check_estimator

from nearkin import neighbors

OURS = [name for name in neighbors.__all__ if getattr(getattr(neighbors, name), "__module__", "").startswith("nearkin")]
CLASSES = [getattr(neighbors, name) for name in OURS if name[0].isupper()]
THEIR_TESTS = [
    *(f"sklearn.neighbors.tests.test_{name}" for name in ("neighbors", "lof", "graph", "neighbors_pipeline")),
    *(f"sklearn.impute.tests.test_{name}" for name in ("knn", "common")),
]


@pytest.mark.parametrize("name", OURS)
def test_arguments_and_defaults_are_scikit_learns(name):
    def arguments(function):
        return [(p.name, p.kind, repr(p.default)) for p in inspect.signature(function).parameters.values()]

    theirs = getattr(sklearn.impute if name == "KNNImputer" else sklearn.neighbors, name)
    assert arguments(getattr(neighbors, name)) == arguments(theirs)


def test_every_name_of_sklearn_neighbors_can_be_imported():
    assert set(sklearn.neighbors.__all__) <= set(neighbors.__all__)
    assert len(OURS) == 11


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [kind() for kind in CLASSES], ids=repr)
def test_check_estimator(estimator):
    failures = [result for result in check_estimator(estimator, on_fail=None) if result["status"] == "failed"]
    assert [(result["check_name"], result["exception"]) for result in failures] == []


def test_scikit_learns_own_tests_pass(tmp_path):
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "SKLEARN_RUN_FLOAT32_TESTS": "1",
    }
    (tmp_path / "pytest.ini").touch()
    options = ["-p", "stand_in", "-c", "pytest.ini", "-q", "--tb=short", "--assert=plain", "--disable-warnings"]
    command = [sys.executable, "-m", "pytest", *options, "--pyargs", *THEIR_TESTS]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    print(result.stdout, result.stderr)
    assert result.returncode == 0
    assert int(re.search(r"(\d+) passed", result.stdout)[1]) > 100
    assert "xfailed" in result.stdout  # the known differences show that these were our classes
