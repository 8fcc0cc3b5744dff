"""The jobs: their sizes, and the commands that each side runs in a folder that holds the input."""

import os
import shlex
import sys
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.interfaces import inputs
from benchmarks.search import environment

_PYTHON = shlex.quote(sys.executable)


class Side(NamedTuple):
    """Shell commands. A peer that is a program of its own has neither `timings` nor `serve`."""

    fit: str | None
    use: str
    timings: str | None = None
    serve: str | None = None  # takes the port


class Job(NamedTuple):
    label: str  # takes the numbers of examples and of questions
    sizes: list[tuple[int, int]]
    write_input: Callable
    route: str
    ours: Side
    peer: Side
    setup: str = "true"


def _ours(name, fit, use):
    nearkin, timings = f"{_PYTHON} -m nearkin", f"{_PYTHON} -m benchmarks.interfaces.child ours:{name} timings"
    return Side(fit and f"{nearkin} {fit}", f"{nearkin} {use}", timings, f"{nearkin} serve model.nk --port")


def _script(name, settings=None, python=_PYTHON):
    variables = " ".join(f"{name}={value}" for name, value in (settings or {}).items())
    child = f"env {variables} {python} -m benchmarks.interfaces.child peers:{name}"
    return Side(*(f"{child} {action}" for action in Side._fields))


JOBS = {
    "search": Job(
        "{:,} points, {:,} queries",
        [(1000, 10), (100_000, 1000), (1_000_000, 1000)],
        inputs.search,
        "/search",
        _ours("Search", "index points.npy -o model.nk", "search model.nk queries.npy"),
        _script("Faiss", environment("FAISS")),
    ),
    "table": Job(
        "{:,} rows, {:,} new",
        [(300, 10), (10_000, 1000), (100_000, 10_000)],
        inputs.table,
        "/predict",
        _ours("Table", "fit train.csv --target y -o model.nk", "predict model.nk new.csv"),
        _script("TablePipeline"),
    ),
    "glyphs": Job(
        "{:,} glyphs, {:,} new",
        [(300, 10), (5000, 500), (50_000, 5000)],
        inputs.glyphs,
        "/predict",
        _ours("Glyphs", "fit train.npy --labels labels.npy --features glyphs -o model.nk", "predict model.nk new.npy"),
        _script("GlyphPipeline"),
    ),
    "ratings": Job(
        "{:,} ratings, {} list",
        [(2000, 1), (100_000, 1), (1_000_000, 1)],
        inputs.ratings,
        "/recommend",
        _ours("Ratings", "recommend fit ratings.csv -o model.nk", "recommend top model.nk 1"),
        _script("Implicit", {"OPENBLAS_NUM_THREADS": 1} | environment("FAISS")),  # as implicit asks
    ),
    "spam": Job(
        "{:,} mails, {:,} new",
        [(200, 10), (5000, 1000), (50_000, 10_000)],
        inputs.mails,
        "/predict",
        _ours(
            "Mails",
            "spam learn --spam spam.mbox --ham ham.mbox --store model.nk",
            "spam check new.mbox --store model.nk",
        ),
        Side(
            "bogofilter -C -d peer.model -M -s <spam.mbox && bogofilter -C -d peer.model -M -n <ham.mbox",
            "bogofilter -C -d peer.model -M -T <new.mbox || test $? -lt 3",
        ),
    ),
    "forecast": Job(
        "{:,} days, {} ahead",
        [(100, 7), (1000, 7), (10_000, 7)],
        inputs.forecast,
        "/predict",
        _ours("Forecast", "forecast sales.csv --target sales --steps 7 --save model.nk", "forecast model.nk --steps 7"),
        _script("AutoEts", python=shlex.quote(os.environ.get("STATSFORECAST_PYTHON", sys.executable))),
    ),
    "ocr": Job(
        "A page of {1:,} words",
        [(0, 10), (0, 300), (0, 3000)],
        inputs.page,
        "/read",
        _ours("Page", None, "ocr page.png"),
        Side(None, "OMP_THREAD_LIMIT=1 tesseract page.png -"),  # its threads only slow it
        setup=f"{_PYTHON} -c \"import nearkin.ocr; nearkin.ocr.teach().save('model.nk')\"",
    ),
}
