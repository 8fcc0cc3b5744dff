"""Identical rows are searched once; the collector hands the answer on to each twin."""

import numpy as np

from nearkin.search.records import NO_IDS, read_only

_SAMPLE = 2048
# Twins are looked for when more than this share of a sample repeats.
_NOTICEABLE = 0.01


def distinct_rows(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to search, and each row's next twin; the latter is empty where twins are too few to matter."""
    if len(points) > 4 * _SAMPLE:
        sample = points[np.sort(np.random.default_rng(0).choice(len(points), _SAMPLE, replace=False))]
        if np.mean(_link(sample)[1] >= 0) <= _NOTICEABLE:
            return np.arange(len(points), dtype=np.int32), NO_IDS
    table, twins = _link(points)
    firsts = np.sort(table[table >= 0])
    return firsts, twins if len(firsts) < len(points) else NO_IDS


def _link(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from nearkin.search.kernels.twins import link_twins

    content = read_only(points.view(np.uint8))
    weights = np.random.default_rng(0).integers(1 << 32, size=content.shape[1:], dtype=np.uint32)
    table, twins = np.full(2 * len(points), -1, np.int32), np.empty(len(points), np.int32)
    link_twins(content, weights, table, twins)
    return table, twins
