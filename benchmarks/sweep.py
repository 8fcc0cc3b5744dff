"""Searches of every size, beside the fastest peer for each. `--write` draws the heat map in the docs. Needs 16 GB."""

import argparse
import itertools
import math
import sys
from typing import Any

import numpy as np

from benchmarks.contenders import CONTENDERS, Work
from benchmarks.harness import ROOT, best_of, in_own_process, write_section
from benchmarks.search import caption, environment

POINTS, WIDTHS = (100, 1000, 10_000, 100_000, 1_000_000), (2, 8, 32, 256, 1536)
KS, BATCHES = (1, 10, 100), (1, 100, 10_000)
# A batch that would take a peer longer than about this many multiply-adds is timed on its first queries, and scaled.
_MOST_WORK, _FEWEST_QUERIES = 10**10, 1000
_WIDEST_TREE = 8

Cell = tuple[int, int, int, int]


def measure(contender: str) -> dict[Cell, float]:
    values = np.random.default_rng(0).standard_normal((max(POINTS) + max(BATCHES)) * max(WIDTHS), np.float32)
    for width in (2, 32):  # so that no cell waits for either of nearkin's methods to compile
        CONTENDERS[contender](values[:320_000].reshape(-1, width), Work())(values[: 20_000 * width].reshape(-1, width))
    times = {}
    for count, width in itertools.product(POINTS, WIDTHS):
        if "kdtree" in contender.lower() and width > _WIDEST_TREE:
            continue
        points = values[: count * width].reshape(count, width)
        search = CONTENDERS[contender](points, Work())
        for k, batch in itertools.product(KS, BATCHES):
            timed = min(batch, max(_FEWEST_QUERIES, _MOST_WORK // (count * (width + 32))))
            queries = values[-timed * width :].reshape(timed, width)
            seconds = best_of(lambda: search(queries, k), repeats=7, patience=0.1)[0]  # noqa: B023
            times[count, width, k, batch] = seconds * batch / timed
    return times


def draw(ratios: dict[Cell, float]) -> None:
    from matplotlib.colors import LogNorm
    from matplotlib.figure import Figure

    figure = Figure((10, 8), layout="constrained")
    panels: Any = figure.subplots(len(KS), len(BATCHES), sharex=True, sharey=True)
    for (k, batch), axes in zip(itertools.product(KS, BATCHES), panels.flat, strict=True):
        grid = np.array([[ratios[count, width, k, batch] for width in WIDTHS] for count in POINTS])
        axes.imshow(grid, "RdBu", norm=LogNorm(1 / 40, 40), aspect="auto")
        for (row, column), ratio in np.ndenumerate(grid):
            label = f"{ratio:.{0 if ratio >= 10 else 1}f}"
            axes.text(column, row, label, ha="center", va="center", color="white" if ratio > 8 else "black")
        axes.set_title(f"k = {k}, {batch:,} {'query' if batch == 1 else 'queries'}", fontsize=10)
        axes.set_xticks(range(len(WIDTHS)), [f"{width:,}" for width in WIDTHS])
        axes.set_yticks(range(len(POINTS)), [f"{count:,}" for count in POINTS])
    figure.suptitle("The fastest peer's search time over nearkin's (blue: nearkin is faster)")
    figure.supxlabel("Columns")
    figure.supylabel("Points")
    figure.savefig(ROOT / "docs" / "sweep.png", dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    names = [name for name in CONTENDERS if name not in ("sparse_dot_topn", "FAISS, batched")]
    times = {name: in_own_process(measure, name, environment=environment(name)) for name in names}
    ours = times.pop("nearkin")
    ratios = {cell: min(peer.get(cell, math.inf) for peer in times.values()) / ours[cell] for cell in ours}
    slower = [cell for cell in ours if ratios[cell] < 1]
    for cell in slower:
        print(cell, f"{ours[cell] * 1000:.3f} ms, ratio {ratios[cell]:.2f}", file=sys.stderr)
    over_scikit = min(times["scikit-learn"][cell] / ours[cell] for cell in ours)
    summary = (
        f"Over {len(ours)} cells, the least ratio to scikit-learn is {over_scikit:.1f}. Where nearkin takes more than "
        "a millisecond, the least ratio to any peer is "
        f"{min(ratios[cell] for cell in ours if ours[cell] > 0.001):.1f}. "
        f"A peer is faster in {len(slower)} cells, by at most "
        f"{max((ours[cell] * (1 - ratios[cell]) for cell in slower), default=0) * 1000:.2f} ms."
    )
    print(summary)
    if options.write:
        write_section("benchmarks.md", "sweep", f"{summary}\n\n{caption()}")
        draw(ratios)


if __name__ == "__main__":
    main()
