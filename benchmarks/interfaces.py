"""Every job through Python, the command and HTTP, on generated input of three sizes."""

import argparse
import base64
import http.client
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import nearkin
from benchmarks.harness import best_of, markdown_table, write_section
from benchmarks.serve import server
from benchmarks.typeset import typeset
from nearkin.ocr import teach

RNG = np.random.default_rng(0)
WORDS = np.array(
    [
        "the",
        "and",
        "of",
        "to",
        "in",
        "is",
        "that",
        "it",
        "was",
        "for",
        "on",
        "are",
        "with",
        "they",
        "be",
        "at",
        "one",
        "have",
        "this",
        "from",
    ]
)


class Job(NamedTuple):
    """Each command runs in a folder that holds the input, and the model is model.nk."""

    fit: Callable[[], Any]
    fit_command: str | None
    use: Callable[[Any], Any]
    use_command: str
    route: str
    body: dict[str, Any]


def search(count: int) -> Job:
    points, queries = RNG.standard_normal((count, 64), np.float32), RNG.standard_normal((1000, 64), np.float32)
    np.save("points.npy", points)
    np.save("queries.npy", queries)
    commands = "index points.npy -o model.nk", "search model.nk queries.npy"
    body = {"queries": queries.tolist(), "k": 10}
    return Job(
        lambda: nearkin.Index(points), commands[0], lambda index: index.search(queries), commands[1], "/search", body
    )


def table(count: int) -> Job:
    rows = pl.DataFrame(RNG.normal(size=(count + 1000, 10)).round(3), [f"x{column}" for column in range(10)])
    rows = rows.with_columns(kind=RNG.choice(WORDS, len(rows)))
    target = rows["x0"] * rows["x1"] + (rows["kind"] < "m") + pl.Series(RNG.normal(0, 0.3, len(rows)))
    rows[1000:].with_columns(y=target[1000:]).write_csv("train.csv")
    rows[:1000].write_csv("new.csv")
    return Job(
        lambda: nearkin.Regressor().fit(rows[1000:], target[1000:]),
        "fit train.csv --target y -o model.nk",
        lambda model: model.predict(rows[:1000]),
        "predict model.nk new.csv",
        "/predict",
        {"rows": rows[:1000].to_dicts()},
    )


def glyphs(count: int) -> Job:
    from sklearn.datasets import load_digits

    digits = load_digits()
    chosen = RNG.integers(len(digits.target), size=count + 1000)
    pictures = np.pad(
        np.kron(digits.images[chosen].astype(np.uint8), np.ones((3, 3), np.uint8)), ((0, 0), (2, 2), (2, 2))
    )
    pictures *= RNG.integers(10, 16, pictures.shape, np.uint8)
    for name, array in (("train", pictures[1000:]), ("labels", digits.target[chosen[1000:]]), ("new", pictures[:1000])):
        np.save(f"{name}.npy", array)
    return Job(
        lambda: nearkin.Classifier(features="glyphs").fit(pictures[1000:], digits.target[chosen[1000:]]),
        "fit train.npy --labels labels.npy --features glyphs -o model.nk",
        lambda model: model.predict(pictures[:1000]),
        "predict model.nk new.npy",
        "/predict",
        {"rows": pictures[:1000].tolist()},
    )


def ratings(count: int) -> Job:
    users, items = RNG.integers(count // 50, size=count), (count // 50 * RNG.random(count) ** 2).astype(int)
    rows = pl.DataFrame({"user": users, "item": items, "rating": 1 + (users + items) % 5}).unique(["user", "item"])
    rows.write_csv("ratings.csv")
    return Job(
        lambda: nearkin.Recommender().fit(rows),
        "recommend fit ratings.csv -o model.nk",
        lambda model: model.recommend([1]),
        "recommend top model.nk 1",
        "/recommend",
        {"user": 1},
    )


def messages(count: int) -> Job:
    labels = RNG.random(count + 1000) < 0.3
    texts = [" ".join(f"w{word}" for word in RNG.zipf(1.3, 30) * (1 + label) % 50_000) for label in labels]
    pl.DataFrame({"label": np.where(labels, "spam", "ham"), "text": texts})[1000:].write_csv("train.csv")
    pl.DataFrame({"text": texts[:1000]}).write_csv("new.csv")

    def fit() -> Any:
        (learner := nearkin.SpamFilter()).learn(texts[1000:], labels[1000:])
        return learner

    commands = "spam learn train.csv --store model.nk", "spam check new.csv --store model.nk"
    return Job(
        fit, commands[0], lambda model: model.score(texts[:1000]), commands[1], "/predict", {"rows": texts[:1000]}
    )


def days(count: int) -> Job:
    sales = 100 + 30 * (np.arange(count) % 7 > 4) + RNG.normal(0, 5, count)
    rows = pl.DataFrame({"day": np.datetime64("1990-01-01") + np.arange(count), "sales": sales.round()})
    rows.write_csv("sales.csv")
    return Job(
        lambda: nearkin.Forecaster(date="day", target="sales").fit(rows),
        None,
        lambda model: model.predict(7),
        "forecast model.nk --steps 7",
        "/predict",
        {"steps": 7},
    )


def page(count: int) -> Job:
    from matplotlib.font_manager import findfont

    typeset(" ".join(RNG.choice(WORDS, count)), findfont("DejaVu Serif"), size=30, width=120).save("page.png")
    body = {"image": base64.b64encode(Path("page.png").read_bytes()).decode()}

    return Job(teach, None, lambda _: nearkin.read_text("page.png"), "ocr page.png", "/read", body)


JOBS = {
    "Points x 64; 1,000 queries": (search, 1000, 100_000),
    "Table rows x 11; 1,000 predictions": (table, 300, 10_000),
    "Glyphs; 1,000 predictions": (glyphs, 300, 5000),
    "Ratings; one user's list": (ratings, 2000, 100_000),
    "Messages; 1,000 checked": (messages, 200, 5000),
    "Days; a week's forecast": (days, 100, 1000),
    "Words on a page to read": (page, 10, 300),
}


def command_seconds(command: str, fresh: bool = False) -> float:
    def run() -> None:
        if fresh:
            Path("model.nk").unlink(missing_ok=True)
        subprocess.run([sys.executable, "-m", "nearkin", *command.split()], check=True, capture_output=True)

    return best_of(run, repeats=2, patience=2)[0]


def http_seconds(job: Job) -> float:
    with server(Path("model.nk").resolve()) as (port, _):
        connection, body = http.client.HTTPConnection("127.0.0.1", port), json.dumps(job.body).encode()

        def post() -> None:
            connection.request("POST", job.route, body)
            response = connection.getresponse()
            assert (answer := response.read()) and response.status == 200, answer

        return best_of(post)[0]


def measure(job: Job) -> list[float | None]:
    fitting, model = best_of(job.fit, repeats=2, patience=2)
    by_command = command_seconds(job.fit_command, fresh=True) if job.fit_command else model.save("model.nk")
    return [
        fitting,
        by_command,
        best_of(lambda: job.use(model))[0],
        command_seconds(job.use_command),
        http_seconds(job),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    options, rows = parser.parse_args(), []
    for name, (make, small, usual) in JOBS.items():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            warm_up = make(usual)
            warm_up.use(warm_up.fit())
        for size in (small, usual, 10 * usual):
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                rows.append(
                    [name, f"{size:,}", *("" if time is None else f"{time:.3f}" for time in measure(make(size)))]
                )
                print(*rows[-1], file=sys.stderr)
    header = ["Seconds", "Size", "Fit: Python", "Fit: command", "Use: Python", "Use: command", "Use: HTTP"]
    print(result := markdown_table(header, rows))
    if options.write:
        write_section("benchmarks.md", "interfaces", result)


if __name__ == "__main__":
    main()
