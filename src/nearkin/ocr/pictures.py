"""Which of a page's marks may be text, and where its photos, halftones and drawings lie.

Lengths are in typical heights of a mark.
"""

import cv2
import numpy as np

from nearkin.ocr.baselines import are_lined_up
from nearkin.ocr.grids import at_least, bridged, painted, widened
from nearkin.ocr.ink import Ink

_TALLEST_LETTER = 12
_BLOT, _SPECK = 2, 0.3  # a blot is larger than this both ways, and a speck smaller
_CROWDED = 2.0  # specks in a square of one height
_BRIDGE, _THINNEST_PART, _SMALLEST_PICTURE = 6, 3, 9
_MOST_TEXT = 0.12  # of a picture's area; with more, it is a tint or a grid behind text


def text_and_pictures(ink: Ink, height: float) -> tuple[np.ndarray, np.ndarray]:
    """The marks that may be text, and small boxes that together cover the pictures."""
    wanted = (ink.areas > max(1, 0.006 * height**2)) & (ink.heights < _TALLEST_LETTER * height)
    wanted &= (ink.widths < 7 * height) | ((ink.heights > 0.7 * height) & (ink.widths < 20 * ink.heights))
    bars = (ink.heights > 0.4 * height) & (ink.widths > 3 * np.maximum(ink.heights, height))
    solidest = np.where(np.abs(ink.heights / height - 1.15) < 0.45, 0.82, 0.6)  # more if it may be touching letters
    wanted &= ~bars | (ink.areas < solidest * ink.widths * ink.heights)
    wanted &= (ink.heights < _BLOT * height) | (ink.areas > 0.13 * ink.widths * ink.heights)  # else a drawing's line
    step = max(1, round(height / 2))
    labels, cells = ink.labels[::step, ::step], height / step
    rows, columns = ((ink.boxes[:, [1, 0]] + ink.boxes[:, [3, 2]]) // (2 * step)).T
    letters = wanted & are_lined_up(ink.boxes / height)

    blots = (np.minimum(ink.widths, ink.heights) > _BLOT * height) & ~letters
    specks = np.zeros(labels.shape, np.float32)
    np.add.at(specks, (rows, columns), np.maximum(ink.widths, ink.heights) < _SPECK * height)
    crowded = cv2.blur(specks, (5, 5)) * cells**2 > _CROWDED
    areas = bridged((blots[labels] | crowded).view(np.uint8), _BRIDGE * cells, _BRIDGE * cells)
    areas = at_least(areas, _THINNEST_PART * cells, _THINNEST_PART * cells)
    if not areas.any():
        return np.flatnonzero(wanted), np.empty((0, 4), np.int64)

    _, parts, sizes, _ = cv2.connectedComponentsWithStats(areas)
    text = painted(ink.boxes[letters] / step, labels.shape)
    are_pictures = np.bincount(parts.ravel(), text.ravel()) < _MOST_TEXT * sizes[:, cv2.CC_STAT_AREA]
    are_pictures &= sizes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].min(axis=1) > _SMALLEST_PICTURE * cells
    pictures = are_pictures.take(parts.astype(int)) & (parts > 0) & (widened(text, cells, 6 * cells) == 0)
    corners = np.argwhere(pictures[::2, ::2])[:, ::-1] * 2 * step
    return np.flatnonzero(wanted & ~pictures[rows, columns]), np.hstack([corners, corners + 2 * step])
