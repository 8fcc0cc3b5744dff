"""A glyph as the directions of its edges, whatever its place, size, slant or colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nearkin.features.axes import Axes
from nearkin.features.coder import Coder
from nearkin.files.images import greys
from nearkin.search.threads import run_parallel, slices

WIDTH, AXES = 7 * 7 * 12, 200
_AT_ONCE = 512
_POOL = 0.45  # the spread of each place, as a share of the gap between places


def glyph_features(
    crops: Sequence[np.ndarray] | np.ndarray,
    unslant: bool = True,
    find_ink: bool = True,
    aspect: float = 0.5,
    span: float = 4.6,
    pen: float = 0,
) -> np.ndarray:
    """One float32 row of length 1 for each 2-D crop, of any size.

    With `find_ink`, the border tells paper from ink; without it, 0 is paper and more is ink, so a crop may be cut
    tight. A glyph's shorter side is stretched part of the way to a square: `aspect` is 0 for none and 1 for all.
    The frame is `span` standard deviations of the ink and 32 pixels wide; strokes under `pen` of those are widened.
    """
    from nearkin.features.kernels.glyphs import FRAME, LANES, PLACES, describe

    gap = FRAME / PLACES
    offsets = np.arange(FRAME)[:, None] + 0.5 - (np.arange(LANES) + 0.5) * gap
    pooling = np.exp(-0.5 * (offsets / (_POOL * gap)) ** 2).astype(np.float32)
    pooling[pooling < 1e-9] = 0  # saves work, and some processors are very slow with the tiniest floats
    style = np.array([unslant, aspect, span, pen], np.float64)
    rows = np.empty((len(crops), WIDTH), np.float32)

    def code(part: slice) -> None:
        batch = crops[part]
        pixels = np.concatenate(batch, axis=None, dtype=np.float32)
        shapes = np.array([crop.shape for crop in batch], np.int64)
        describe(pixels, shapes, find_ink, style, pooling, rows[part])

    run_parallel(code, slices(len(crops), _AT_ONCE, 32))
    return rows


@dataclass(frozen=True)
class Glyphs(Coder):
    name = "glyphs"

    def describe(self, items: Any) -> np.ndarray:
        return glyph_features(greys(items), aspect=0.6, span=4.1, pen=4)

    def fitted(self, descriptions: np.ndarray, classes: np.ndarray | None) -> Self:
        if len(descriptions) < WIDTH:
            return self
        return self._with_axes(Axes.fit(descriptions, AXES).discounting(descriptions, classes, shrinkage=1))
