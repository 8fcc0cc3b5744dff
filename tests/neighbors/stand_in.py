"""A pytest plugin that runs scikit-learn's own installed tests against `nearkin.neighbors`.

It takes a seeded sample of each test's cases; with NEARKIN_ALL_CASES=1, all of them.
"""

import os
import random
from itertools import groupby

import pytest
import sklearn.impute
import sklearn.neighbors

import nearkin.neighbors

CASES_OF_EACH_TEST = 2
# The tests that must fail, by the start of their names.
DIFFERENCES = {
    "test_k_and_radius_neighbors_duplicates": "expects row 1 where rows 0 and 1 are tied",
    "test_precomputed_sparse_invalid": "expects a graph with no diagonal to lose each row's nearest neighbour",
    "test_auto_algorithm[X3": "reads the private name of the tree chosen",
    "test_auto_algorithm[X4": "reads the private name of the tree chosen",
}

for name in nearkin.neighbors.__all__:
    setattr(sklearn.impute if name == "KNNImputer" else sklearn.neighbors, name, getattr(nearkin.neighbors, name))


def pytest_collection_modifyitems(items):
    if not os.environ.get("NEARKIN_ALL_CASES"):
        runnable = [item for item in items if "float32" not in item.name]
        tests = [list(cases) for _, cases in groupby(runnable, lambda item: item.originalname)]
        items[:] = [
            case for cases in tests for case in random.Random(0).sample(cases, min(len(cases), CASES_OF_EACH_TEST))
        ]
    for item in items:
        for start, reason in DIFFERENCES.items():
            if item.name.startswith(start):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
