"""Reading tables and `nearkin predict`, beside pandas and scikit-learn: python -m benchmarks.files"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import best_of, in_own_process, markdown_table, peak_megabytes, write_section

RATINGS, STREAMED_ROWS, WIDTH = 10_000_000, (1_000_000, 4_000_000), 8

PEER_FIT = """
import joblib, pandas
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
table = pandas.read_csv("train.csv")
joblib.dump(make_pipeline(StandardScaler(), KNeighborsRegressor()).fit(table.drop(columns="y"), table["y"]), "m.joblib")
"""
PEER_PREDICT = """
import joblib, pandas
table = pandas.read_csv("new.csv")
table.assign(prediction=joblib.load("m.joblib").predict(table)).to_csv("peer.csv", index=False)
"""


def rows(count: int, seed: int) -> pl.DataFrame:
    return pl.DataFrame(np.random.default_rng(seed).random((count, WIDTH)).round(6), [f"x{n}" for n in range(WIDTH)])


def small_prediction(folder: Path) -> list[float]:
    def python(*arguments: str) -> None:
        subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)

    rows(500, 0).with_columns(y=pl.col("x0") * pl.col("x1") + pl.col("x2")).write_csv(folder / "train.csv")
    rows(100, 1).write_csv(folder / "new.csv")
    python("-m", "nearkin", "fit", "train.csv", "-o", "m.nk")
    python("-c", PEER_FIT)
    commands = ["-m", "nearkin", "predict", "m.nk", "new.csv", "-o", "ours.csv"], ["-c", PEER_PREDICT]
    return [best_of(lambda command=command: python(*command))[0] for command in commands]


def read_seconds(library: str, path: Path, separator: str) -> float:
    if library == "pandas":
        import pandas

        return best_of(lambda: pandas.read_csv(path, sep=separator, engine="c" if separator == "," else "python"))[0]
    from nearkin.files.tables import read_table

    return best_of(lambda: read_table(path))[0]


def reading(folder: Path, count: int, separator: str) -> list[float]:
    random, path = np.random.default_rng(0), folder / "ratings.csv"
    columns = {"user": (1, 70_000), "item": (1, 10_000), "rating": (1, 11), "time": (8 * 10**8, 16 * 10**8)}
    table = pl.DataFrame({name: random.integers(*ends, count) for name, ends in columns.items()})
    path.write_text(table.with_columns(pl.col("rating") / 2).write_csv().replace(",", separator))
    return [in_own_process(read_seconds, library, path, separator) for library in ("nearkin", "pandas")]


def reading_words(folder: Path, count: int) -> list[float]:
    random, path = np.random.default_rng(0), folder / "people.csv"
    words = {"job": ["clerk", "farm hand", "nurse"], "town": [f"Town {n}" for n in range(300)], "owns": ["yes", "no"]}
    table = pl.DataFrame({name: random.choice(levels, count) for name, levels in words.items()})
    table.with_columns(age=random.integers(18, 90, count), pay=random.normal(3000, 500, count).round(2)).write_csv(path)
    return [in_own_process(read_seconds, library, path, ",") for library in ("nearkin", "pandas")]


def streamed_megabytes(folder: Path) -> float:
    from nearkin.cli import run

    assert run(["predict", str(folder / "plain.nk"), str(folder / "many.csv"), "-o", str(folder / "out.csv")]) == 0
    return peak_megabytes()


def streaming(folder: Path) -> str:
    import nearkin

    nearkin.Regressor(k=3, plain=True).fit(rows(100, 0), np.arange(100.0)).save(folder / "plain.nk")
    lines = []
    for count in STREAMED_ROWS:
        rows(count, 1).write_csv(folder / "many.csv")
        size, peak = (folder / "many.csv").stat().st_size / 2**20, in_own_process(streamed_megabytes, folder)
        lines.append([f"{count:,}", f"{size:,.0f}", f"{peak:,.0f}"])
    return markdown_table(["Rows predicted", "CSV file, MB", "Peak memory, MB"], lines)


def speed(folder: Path) -> str:
    times = {
        "`nearkin predict`, 100 rows from 500, start to finish": small_prediction(folder),
        f"Read {RATINGS:,} ratings": reading(folder, RATINGS, ","),
        f"Read {RATINGS // 10:,} ratings with `::`": reading(folder, RATINGS // 10, "::"),
        f"Read {RATINGS // 5:,} rows of categories and numbers": reading_words(folder, RATINGS // 5),
    }
    lines = [[job, f"{ours:.2f}", f"{peer:.2f}", f"{peer / ours:.1f}"] for job, (ours, peer) in times.items()]
    return markdown_table(["Job", "nearkin, s", "pandas (and scikit-learn), s", "Ratio"], lines)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or ["speed", "streaming"]:
            print(text := {"speed": speed, "streaming": streaming}[part](Path(scratch)))
            write_section("files.md", part, text)
