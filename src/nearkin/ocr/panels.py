"""Text on a panel of one flat colour, such as a button, a speech bubble, a dark bar or a table's heading."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

_STEP = 4  # flat colours are looked for in every so many pixels
_MOST_COLOURS, _SAME = 12, 6  # levels this close are one colour
_FEWEST_LETTERS, _SMALLEST_LETTER = 2, 5  # pixels


class _Panel(NamedTuple):
    area: float
    level: int
    outline: np.ndarray


def lift_panels(page: np.ndarray, darkness: np.ndarray) -> None:
    """Within each panel, rewrite `darkness` as the distance from the panel's own colour, lighter or darker."""
    coarse, square = np.ascontiguousarray(page[::_STEP, ::_STEP]), np.ones((3, 7), np.uint8)
    counts = np.bincount(coarse[cv2.morphologyEx(coarse, cv2.MORPH_GRADIENT, square) == 0], minlength=256)
    levels: list[int] = []
    while counts.any() and len(levels) < _MOST_COLOURS:
        levels.append(level := int(counts.argmax()))
        counts[max(0, level - _SAME) : level + _SAME + 1] = 0
    if panels := [panel for level in levels[1:] for panel in _panels(page, level)]:
        # The largest comes first, since a panel may lie on another.
        for _, level, outline in sorted([*panels, *_panels(page, levels[0])], key=lambda panel: -panel.area):
            left, top, width, height = cv2.boundingRect(outline)
            left, top = max(0, left - 2), max(0, top - 2)
            part = np.s_[top : top + height + 4, left : left + width + 4]
            inside = cv2.drawContours(np.zeros_like(page[part]), [outline], 0, 1, cv2.FILLED, offset=(-left, -top)) > 0
            distances = np.abs(page[part][inside].astype(np.float32) - level)
            darkness[part][inside] = distances * (255 / max(distances.max(), level, 255 - level))
            cv2.drawContours(darkness, [outline], 0, 0, 3)  # its soft edge would be left as a frame


def _panels(page: np.ndarray, level: int) -> Iterator[_Panel]:
    """The areas of a colour that have a plain outline, and holes that may be letters."""
    outlines, links = cv2.findContours(
        cv2.inRange(page, level - _SAME, level + _SAME), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE
    )
    parents = links[0, :, 3]
    for number in np.flatnonzero(np.bincount(parents + 1)[1:] >= _FEWEST_LETTERS).tolist():
        outline = outlines[number]
        area = cv2.contourArea(outline)
        if area < 0.93 * cv2.contourArea(cv2.convexHull(outline)):
            continue
        left, top, width, height = cv2.boundingRect(outline)
        inner = np.flatnonzero(parents == number).tolist()
        holes = np.array([cv2.boundingRect(outlines[hole])[3] - 2 for hole in inner])  # their heights
        counts = np.bincount(page[top : top + height, left : left + width].ravel(), minlength=256)
        own = int(np.argmax(counts * (np.abs(np.arange(256) - level) <= _SAME)))
        # A bold glyph such as 8 or 田 is a plain shape with holes too, but they take up more of it.
        solid = counts[own] > (0.5 if len(holes) > 9 else 0.8) * width * height
        if solid and np.mean(holes >= _SMALLEST_LETTER) > 0.4 and (len(holes) > 2 or width > height):
            yield _Panel(area, own, outline)
