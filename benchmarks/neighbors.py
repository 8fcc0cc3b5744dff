"""Times `nearkin.neighbors` beside scikit-learn. `--write` puts the table into the docs."""

import argparse
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import DATA, best_of, in_own_process, markdown_table, peak_megabytes, write_section
from nearkin.files.arrays import read_array

Job = Callable[[], Any]


def one_row(kind: Any) -> Job:
    X, y = _labelled(1000, 4)
    model, rows = kind().fit(X, y), _labelled(1000, 4, seed=1)[0][:, None]
    return lambda: [model.predict(row) for row in rows]


def mnist(kind: Any) -> Job:
    train, test = (
        read_array(DATA / "mnist" / f"{name}-images-idx3-ubyte.gz").reshape(-1, 784).astype(np.float32)
        for name in ("train", "t10k")
    )
    labels = read_array(DATA / "mnist" / "train-labels-idx1-ubyte.gz")
    return lambda: kind().fit(train, labels).predict(test)


def imputer(kind: Any) -> Job:
    generator = np.random.default_rng(0)
    X = generator.standard_normal((20_000, 20))
    X[generator.random(X.shape) < 0.2] = np.nan
    return lambda: kind().fit_transform(X)


def outliers(kind: Any) -> Job:
    X, _ = _labelled(30_000, 8)
    return lambda: kind().fit(X).negative_outlier_factor_


def radius_votes(kind: Any) -> Job:
    (X, y), (queries, _) = _labelled(100_000, 3), _labelled(20_000, 3, seed=1)
    return lambda: kind(0.15, weights="distance", outlier_label=0).fit(X, y).predict(queries)


def small_table(kind: Any) -> Job:
    X, y = _labelled(1000, 10)
    return lambda: [kind().fit(X[:800], y[:800]).predict(X[800:]) for _ in range(100)]


def _labelled(rows: int, columns: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    X = np.random.default_rng(seed).standard_normal((rows, columns))
    return X, np.digitize(X.sum(axis=1), [-1, 1])


class Case(NamedTuple):
    estimator: str
    work: str
    prepare: Callable[[Any], Job]


CASES = {
    case.prepare.__name__: case
    for case in (
        Case("KNeighborsClassifier", "1,000 x 4; 1,000 calls of `predict`, one row each", one_row),
        Case("KNeighborsClassifier", "MNIST pixels as float32, 60,000 x 784; fit, and predict 10,000", mnist),
        Case("KNeighborsRegressor", "800 x 10; fit, and predict 200, 100 times", small_table),
        Case("RadiusNeighborsClassifier", "100,000 x 3; fit, and predict 20,000", radius_votes),
        Case("LocalOutlierFactor", "30,000 x 8; fit", outliers),
        Case("KNNImputer", "20,000 x 20, a fifth missing; `fit_transform`", imputer),
    )
}


def measure(library: str, case: Case) -> tuple[float, float, np.ndarray]:
    """Seconds, the megabytes that the work added to the process's peak, and the answer."""
    warnings.simplefilter("ignore")
    module = "sklearn.impute" if (library, case.estimator) == ("sklearn", "KNNImputer") else f"{library}.neighbors"
    job, before = case.prepare(getattr(import_module(module), case.estimator)), peak_megabytes()
    seconds, answer = best_of(job, repeats=7, patience=5)
    return seconds, peak_megabytes() - before, np.asarray(answer)


def compare(case: Case) -> list[str]:
    (theirs, their_memory, expected), (ours, memory, answer) = (
        in_own_process(measure, library, case) for library in ("sklearn", "nearkin")
    )
    return [
        f"`{case.estimator}`: {case.work}",
        f"{theirs:.3g} s, {their_memory:,.0f} MB",
        f"{ours:.3g} s, {memory:,.0f} MB",
        f"{theirs / ours:.1f}",
        f"{np.isclose(answer, expected).mean():.2%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; all by default")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    names = arguments.cases or [name for name in CASES if name != "mnist" or DATA.is_dir()]
    header = ["Work", "scikit-learn", "nearkin", "Times as fast", "Same answers"]
    table = markdown_table(header, [compare(CASES[name]) for name in names])
    print(table)
    if arguments.write:
        write_section("from-scikit-learn.md", "speed", table)


if __name__ == "__main__":
    main()
