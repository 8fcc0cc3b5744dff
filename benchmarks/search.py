"""Times `Index` beside its peers. `--write` puts the tables and the chart into the docs."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.contenders import CONTENDERS
from benchmarks.harness import DATA, ROOT, best_of, in_own_process, markdown_table, write_section
from benchmarks.search_cases import SUITES, Case
from tests import oracle

Times = dict[str, tuple[float, float]]  # contender: seconds to build, seconds to search

_AVX2_ONLY = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt",
    "OPENBLAS_CORETYPE": "Haswell",
    "FAISS_OPT_LEVEL": "avx2",
    "FAISS_SIMD_LEVEL": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
_CHECKED_QUERIES = 3


def environment(contender: str, suite: str = "") -> dict[str, str]:
    """FAISS ships an old OpenBLAS, which takes recent processors for slow ones unless it is told."""
    if suite.endswith("avx2"):
        return _AVX2_ONLY
    cpu = Path("/proc/cpuinfo")
    has_avx512 = cpu.exists() and "avx512f" in cpu.read_text()
    return {"OPENBLAS_CORETYPE": "SkylakeX"} if contender.startswith("FAISS") and has_avx512 else {}


def measure(contender: str, case: Case) -> tuple[float, float]:
    points, queries = case.data()
    build, work = CONTENDERS[contender], case.work
    if queries is None and contender.startswith("FAISS"):
        queries, work = points, work._replace(k=work.k + 1)
    build(points[:10_000], work)(points[:2000])
    build(points, work)(points[:8])  # nearkin may have answered that in NumPy, and have yet to compile
    build_time, search = best_of(lambda: build(points, work), patience=1)
    if case.one_at_a_time:
        return build_time, best_of(lambda: [search(query[None]) for query in queries])[0]
    search_time, answer = best_of(lambda: search(queries), repeats=5, patience=1)
    if contender == "nearkin":
        _check(points, queries, case, answer)
    return build_time, search_time


def _check(points: Any, queries: Any, case: Case, answer: Any) -> None:
    asked = (points if queries is None else queries)[:_CHECKED_QUERIES]
    if hasattr(points, "toarray"):  # too large to make dense: check the nearest distance by a matrix product
        cosines = (asked.astype(float) @ points.astype(float).T).toarray()
        np.testing.assert_allclose(answer[0][:_CHECKED_QUERIES, 0], 1 - cosines.max(axis=1), atol=1e-6)
        return
    for row, distances in enumerate(oracle.all_distances(points, asked, case.work.metric)):
        if queries is None:
            distances[row] = np.inf
        count = np.count_nonzero(distances <= case.work.radius) if case.work.radius else case.work.k
        ids = np.argsort(distances, kind="stable")[:count]
        oracle.assert_same([side[row] for side in answer], (distances[ids], ids))


def ratio(times: Times, with_build: bool = False) -> float:
    """The fastest peer's time over nearkin's."""
    totals = {name: search + build * with_build for name, (build, search) in times.items()}
    return min(seconds for name, seconds in totals.items() if name != "nearkin") / totals["nearkin"]


def table(results: dict[str, Times]) -> str:
    names = [name for name in CONTENDERS if any(name in times for times in results.values())]
    rows = [
        [
            case,
            *("{:.3f} + {:.3f}".format(*times[name]) if name in times else "" for name in names),
            f"**{ratio(times):.1f}**",
            f"{ratio(times, with_build=True):.1f}",
        ]
        for case, times in results.items()
    ]
    return markdown_table(["Seconds: build + search", *names, "Search ratio", "With build"], rows)


def caption(suite: str = "") -> str:
    """Where figures come from, since one page holds those of several machines."""
    from llvmlite.binding import get_host_cpu_name  # not in the peers' processes, which import this module

    from nearkin.search.kernels.processors import PROCESSOR
    from nearkin.search.threads import thread_count

    commit = subprocess.run(["git", "rev-parse", "--short", "HEAD"], capture_output=True, text=True, cwd=ROOT).stdout
    kernel = "avx2" if suite.endswith("avx2") else PROCESSOR.name
    return f"Processor `{get_host_cpu_name()}`, {thread_count()} cores, kernel `{kernel}`, commit {commit.strip()}."


def draw_chart(results: dict[str, Times], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((8, 4.8), layout="constrained")
    axes = figure.subplots()
    colours = {
        "nearkin": "#1f6feb",
        "FAISS, batched": "#24292f",
        "FAISS": "#6e7781",
        "intelex": "#afb8c1",
        "scikit-learn": "#d0d7de",
    }
    for place, (name, colour) in enumerate(colours.items()):
        rates = [times[name][1] for times in results.values()]
        bars = axes.barh(np.arange(len(rates)) + 0.17 * place - 0.34, rates, 0.16, color=colour, label=name)
        if name == "nearkin":
            gains = [f"{ratio(times):.1f} times the fastest peer" for times in results.values()]
            axes.bar_label(bars, gains, padding=4, color=colour, fontsize=8, fontweight="bold")
    axes.set_yticks(range(len(results)), list(results))
    axes.invert_yaxis()
    axes.set_xlabel("Seconds for 10,000 exact queries, k = 10 (shorter is better)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; all by default")
    parser.add_argument("--write", action="store_true")
    for suite in (options := parser.parse_args()).suites or SUITES:
        results: dict[str, Times] = {}
        for case in SUITES[suite]:
            if case.needs_data and not DATA.is_dir():
                continue
            results[case.name] = {
                name: in_own_process(measure, name, case, environment=environment(name, suite))
                for name in ("nearkin", *case.peers)
            }
            print(case.name, json.dumps(results[case.name]), file=sys.stderr)
        print(table(results), end="\n\n")
        if options.write:
            write_section("benchmarks.md", suite, f"{table(results)}\n\n{caption(suite)}")
            if suite == "dense":
                draw_chart(results, ROOT / "docs" / "speed.png")


if __name__ == "__main__":
    main()
