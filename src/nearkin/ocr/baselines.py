"""Tells letters from other marks, before any is read, by the way that they line up."""

import numpy as np

_FEWEST = 5, 3  # of marks of the usual size, and of larger ones, which line up less often by chance


def are_lined_up(boxes: np.ndarray) -> np.ndarray:
    """Whether each box is one of several, alike in size, that stand close together on one baseline, as letters do.

    Boxes are measured in typical heights of a mark.
    """
    found, marks = np.zeros(len(boxes), bool), np.flatnonzero(boxes[:, 3] - boxes[:, 1] > 0.5)
    for shift in (0, 0.5):  # a baseline may fall on the edge of a band
        bands = np.floor(boxes[marks, 3] / 0.25 + shift)
        order = np.lexsort((boxes[marks, 0], bands))
        own = boxes[marks[order]]
        heights = own[:, 3] - own[:, 1]
        lesser, greater = np.minimum(heights[1:], heights[:-1]), np.maximum(heights[1:], heights[:-1])
        linked = (np.diff(bands[order]) == 0) & (own[1:, 0] - own[:-1, 2] < 1.5 * lesser) & (greater < 1.8 * lesser)
        chains = np.cumsum(np.append(0, ~linked))[: len(marks)]
        found[marks[order]] |= np.bincount(chains)[chains] >= np.where(heights < 2, *_FEWEST)
    return found
