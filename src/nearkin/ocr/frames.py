"""Each line's baseline and unit, against which a glyph's place and size are measured."""

from dataclasses import dataclass
from statistics import median

import numpy as np

from nearkin.ocr.ink import Ink
from nearkin.ocr.recogniser import Recogniser

_TRIAL_MARKS = 10
_RARITY_WEIGHT = 0.25  # keeps a line of capitals from being taken for small capitals
_ALIKE = 1.14  # heights within this ratio are of one kind of letter


@dataclass
class Frames:
    curves: np.ndarray  # each baseline's y, as three coefficients of a polynomial in x
    units: np.ndarray

    def extents(self, boxes: np.ndarray, lines: np.ndarray) -> np.ndarray:
        """Tops and bottoms above the baseline, and widths, in units."""
        baselines = (_powers(boxes) * self.curves[lines]).sum(axis=1)
        sizes = np.column_stack([baselines - boxes[:, 1], baselines - boxes[:, 3], boxes[:, 2] - boxes[:, 0]])
        return sizes / self.units[lines, None]


def fit_frames(ink: Ink, lines: list[np.ndarray], recogniser: Recogniser) -> Frames:
    """Where a line's boxes allow several frames, as capitals or one short word do, the nearest examples decide."""
    options = [_possible_frames(_letter_boxes(ink, line), recogniser.tall) for line in lines]
    chosen = [frames[0] for frames in options]
    for number, (line, frames) in enumerate(zip(lines, options, strict=True)):
        if len(frames) > 1:
            marks = line[ink.areas[line] >= 0.3 * np.percentile(ink.areas[line], 80)]
            marks = marks[np.argsort(ink.widths[marks] > 1.2 * ink.heights[marks], kind="stable")[:_TRIAL_MARKS]]
            trials = Frames(*map(np.array, zip(*frames, strict=True)))
            extents = trials.extents(
                np.tile(ink.boxes[marks], (len(frames), 1)), np.arange(len(frames)).repeat(len(marks))
            )
            shapes = np.tile(recogniser.describe([ink.mask(mark) for mark in marks]), (len(frames), 1))
            classes, gaps = recogniser.match(recogniser.locate(shapes, extents))
            misfits = (np.log(gaps + 0.1) + _RARITY_WEIGHT * recogniser.rarities[classes]).min(axis=1)
            chosen[number] = frames[misfits.reshape(len(frames), -1).sum(axis=1).argmin()]
    return Frames(*map(np.array, zip(*chosen, strict=True)))


def _letter_boxes(ink: Ink, line: np.ndarray) -> np.ndarray:
    """The boxes of the marks that are no dots or fragments. Letters that touch are sliced roughly apart."""
    boxes = ink.boxes[line]
    heights = np.sort(boxes[:, 3] - boxes[:, 1])
    usual = heights[np.searchsorted(np.cumsum(heights), 0.7 * heights.sum())]
    wide = (boxes[:, 2] - boxes[:, 0] > 1.6 * usual) & (boxes[:, 3] - boxes[:, 1] > 0.5 * usual)
    slices = []
    for mark in line[wide]:
        left, top = ink.boxes[mark, :2]
        mask, step = ink.mask(mark), max(1, int(0.6 * usual))
        inked = np.maximum.reduceat(mask, np.arange(0, mask.shape[1], step), axis=1)
        for place, (above, below) in enumerate(zip(inked.argmax(axis=0), inked[::-1].argmax(axis=0), strict=True)):
            slices.append((left + place * step, top + above, left + (place + 1) * step, top + len(mask) - below))
    boxes = np.vstack([boxes[~wide], np.array(slices, int).reshape(-1, 4)])
    letters = boxes[:, 3] - boxes[:, 1] > 0.55 * usual
    return boxes[letters] if letters.any() else boxes


def _possible_frames(boxes: np.ndarray, tall: float) -> list[tuple[np.ndarray, float]]:
    size = median((boxes[:, 3] - boxes[:, 1]).tolist())
    curves = [_baseline(boxes, size)]
    drops = boxes[:, 3] - _powers(boxes) @ curves[0]
    if len(boxes) < 15 and np.mean(raised := drops < -0.2 * size) > 0.1:  # most letters may have tails
        curves.append(curves[0] + [np.median(drops[raised]), 0, 0])
    frames = []
    for curve in curves:
        tops = np.sort(np.maximum(_powers(boxes) @ curve - boxes[:, 1], 2))
        low, high = (_typical(tops, tops[int(share * len(tops))]) for share in (0.25, 0.9))
        frames.append((curve, low))
        if not 1 / _ALIKE < high / tall / low < _ALIKE:
            frames.append((curve, high / tall))
    return frames


def _typical(heights: np.ndarray, near: float) -> float:
    return float(heights[(heights > near / _ALIKE) & (heights < near * _ALIKE)].mean())


def _baseline(boxes: np.ndarray, size: float) -> np.ndarray:
    """A curve through the letters' feet, which ignores tails, and slopes or bends only as far as they insist."""
    powers, feet = _powers(boxes), boxes[:, 3]
    middle, reach = powers[:, 1].mean(), 10 * size
    centring = np.array([[1, -middle, middle**2], [0, 1, -2 * middle], [0, 0, 1]]) / [1, reach, reach**2]
    terms, curve = powers @ centring, np.array([np.sort(feet)[(len(feet) - 1) // 2], 0.0, 0.0])
    for tolerance in (0.35, 0.15, 0.08):
        weighted = terms.T / (1 + ((feet - terms @ curve) / (tolerance * size)) ** 2) ** 2
        curve = np.linalg.solve(weighted @ terms + np.diag([1e-9, 0.5, 8]), weighted @ feet)
    return centring @ curve


def _powers(boxes: np.ndarray) -> np.ndarray:
    return ((boxes[:, :1] + boxes[:, 2:3]) / 2) ** np.arange(3)
