"""python -m benchmarks.interfaces [JOB]... [--skip-first-ever | --write]"""

import argparse
import json
import tempfile
from contextlib import chdir

import numpy as np

from benchmarks.harness import markdown_table, write_section
from benchmarks.interfaces.jobs import JOBS
from benchmarks.interfaces.timing import ROWS, first_ever, measure, shell


def column(job, size, with_first_ever):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        body = json.dumps(job.write_input(np.random.default_rng(0), *size)).encode()
        shell(job.setup)
        ours, theirs = measure(job.ours, "model.nk", job.route, body), measure(job.peer, "peer.model", job.route, body)
        if with_first_ever:
            ours |= first_ever(job.ours, "model.nk")
    return {
        row: _figure(1000 * seconds) + (f" ({_figure(theirs[row] / seconds)}×)" if row in theirs else "")
        for row, seconds in ours.items()
    }


def table(job, with_first_ever):
    columns = [column(job, size, with_first_ever and size == job.sizes[1]) for size in job.sizes]
    rows = [[title, *(cells.get(row, "") for cells in columns)] for row, title in ROWS.items() if row in columns[1]]
    return markdown_table(["Milliseconds", *(job.label.format(*size) for size in job.sizes)], rows)


def _figure(value):
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}; by default, all")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--skip-first-ever", action="store_true", help="leave out the runs that compile")
    choice.add_argument("--write", action="store_true", help="put the tables in docs/interfaces.md")
    options = parser.parse_args()
    for name in options.jobs or JOBS:
        print(text := table(JOBS[name], not options.skip_first_ever), end="\n\n", flush=True)
        if options.write:
            write_section("interfaces.md", name, text)
