"""Memory, an index larger than memory, and a Dask cluster. The large index needs 25 GB of disk under TMPDIR."""

import argparse
import tempfile
import threading
import time
import tracemalloc
from pathlib import Path

import numpy as np

import nearkin
from benchmarks.harness import best_of, in_own_process, markdown_table, write_section
from benchmarks.search_cases import gaussian
from tests import oracle

WIDTH, BLOCK = 128, 500_000
Row = tuple[str, str]


def memory(count: int, width: int, identical: bool = False) -> Row:
    points, queries = gaussian(count, width, 2000)
    if identical:
        points[:] = 1
    nearkin.Index(points[:150_000]).search(queries)
    tracemalloc.start()
    index = nearkin.Index(points)
    seconds = best_of(lambda: index.search(queries) and None)[0]
    kept, peak = ((size - points.nbytes) / count for size in tracemalloc.get_traced_memory())
    name = f"{count:,} x {width}{', identical' if identical else ''}: bytes a point, beyond one copy"
    return name, f"{kept:.0f} kept, {peak:.0f} at the peak; 2,000 queries in {seconds:.3f} s"


def write_points(path: Path, count: int) -> None:
    points, generator = np.lib.format.open_memmap(path, "w+", np.float32, (count, WIDTH)), np.random.default_rng(0)
    for start in range(0, count, BLOCK):
        generator.standard_normal(dtype=np.float32, out=points[start : start + BLOCK])
    points.flush()


def larger_than_memory(folder: Path, count: int) -> list[Row]:
    small, queries = gaussian(1_000_000, WIDTH, 1008)
    index = nearkin.Index(small)
    in_memory = len(small) / best_of(lambda: index.search(queries))[0]
    del index, small
    peak = [0.0]

    def watch() -> None:
        while True:
            peak[0] = max(peak[0], int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]) / 1e6)
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    build, index = best_of(lambda: nearkin.Index.from_file(folder / "points.npy"), repeats=1)
    search, answer = best_of(lambda: index.search(queries), repeats=1)
    index.save(folder / "points.nk")
    opening, index = best_of(lambda: nearkin.load(folder / "points.nk"), repeats=1)
    again, reopened = best_of(lambda: index.search(queries), repeats=1)
    oracle.assert_same(reopened, answer)
    points = np.load(folder / "points.npy", mmap_mode="r")
    truth = [np.linalg.norm(points[start : start + 5000] - queries[0], axis=1) for start in range(0, count, 5000)]
    np.testing.assert_array_equal(answer[1][0], np.argsort(np.concatenate(truth))[:10])
    return [
        (f"{count:,} x {WIDTH} float32, from a .npy file: build", f"{build:.1f} s"),
        ("1,008 queries", f"{search:.1f} s, {count / search / in_memory:.2f} of the in-memory rate per point"),
        ("Opening the saved index", f"{opening:.3f} s"),
        ("Its first 1,008 queries, with checksums", f"{again:.1f} s, {count / again / in_memory:.2f} of that rate"),
        ("The process's own memory at its peak", f"{peak[0]:.2f} GB"),
    ]


def cluster_seconds(workers: int) -> float:
    import dask.array as da
    from distributed import Client, LocalCluster

    from nearkin.cluster import ShardedIndex

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": None}
    with LocalCluster(n_workers=workers, threads_per_worker=1, **options) as local, Client(local):
        index = ShardedIndex(da.random.default_rng(0).standard_normal((2 * BLOCK, WIDTH), (BLOCK, WIDTH), dtype="f4"))
        queries = gaussian(0, WIDTH, 8000)[1]
        index.search(queries[:100])
        return best_of(lambda: index.search(queries), repeats=2, patience=10)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=20_000_000)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    rows = [in_own_process(memory, *case) for case in ((10**6, 128), (10**6, 3), (10**6, 128, True))]
    one, two = cluster_seconds(1), cluster_seconds(2)
    rows.append(
        ("1,000,000 x 128, 8,000 queries: one worker, two workers", f"{one:.2f} s, {two:.2f} s: {one / two:.2f} times")
    )
    with tempfile.TemporaryDirectory() as folder:
        in_own_process(write_points, Path(folder) / "points.npy", options.points)
        rows += in_own_process(larger_than_memory, Path(folder), options.points)
    print(table := markdown_table(["Measure", "Result"], rows))
    if options.write:
        write_section("scale.md", "scale", table)


if __name__ == "__main__":
    main()
