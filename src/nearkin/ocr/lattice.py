"""The ways to make glyphs of a page's marks, here called pieces: a span of neighbouring pieces may be one glyph."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.ocr.ink import Ink
from nearkin.ocr.kernels.marks import copy_spans

_WIDEST = 1.7  # in heights of a tall letter
_WIDEST_BREAK = 0.38  # in units
_MOST_PIECES = 14


@dataclass
class Lattice:
    pieces: np.ndarray  # marks, line after line and from left to right
    starts: np.ndarray  # each line's first piece
    first: np.ndarray  # each span's first piece, in order
    stop: np.ndarray
    lines: np.ndarray
    boxes: np.ndarray
    areas: np.ndarray
    strays: int  # the marks of the page that are in no line

    @classmethod
    def of(cls, ink: Ink, owners: np.ndarray, doubtful: np.ndarray, units: np.ndarray, tall: float) -> Self:
        """`owners` is each mark's line, or -1. Pieces that lie side by side are joined only if one is `doubtful`."""
        pieces = np.flatnonzero((owners >= 0) & (ink.areas > 0))
        pieces = pieces[np.lexsort((ink.boxes[pieces, 0] + ink.boxes[pieces, 2], owners[pieces]))]
        own, lines, doubtful = ink.boxes[pieces], owners[pieces], doubtful[pieces]
        first, boxes, open_to_doubt = np.arange(len(pieces)), own, doubtful
        spans = [(first, first + 1, boxes)]
        for length in range(1, _MOST_PIECES):
            last = np.minimum(first + length, len(pieces) - 1)
            added, unit, open_to_doubt = own[last], units[lines[first]], open_to_doubt | doubtful[last]
            narrower = np.minimum(added[:, 2] - added[:, 0], boxes[:, 2] - boxes[:, 0])
            joins = added[:, 0] - boxes[:, 2] < np.where(open_to_doubt, _WIDEST_BREAK * unit, -0.3 * narrower)
            boxes = np.hstack([np.minimum(boxes, added)[:, :2], np.maximum(boxes, added)[:, 2:]])
            joins &= (last == first + length) & (lines[first] == lines[last])
            joins &= boxes[:, 2] - boxes[:, 0] < _WIDEST * tall * unit
            first, boxes, open_to_doubt = first[joins], boxes[joins], open_to_doubt[joins]
            spans.append((first, first + length + 1, boxes))
        first, stop, boxes = map(np.concatenate, zip(*spans, strict=True))
        order = np.argsort(first, kind="stable")
        first, stop, totals = first[order], stop[order], np.cumsum(np.append(0, ink.areas[pieces]))
        starts = np.searchsorted(lines, np.arange(len(units) + 1))
        strays = int(np.count_nonzero(ink.areas)) - len(pieces)
        return cls(pieces, starts, first, stop, lines[first], boxes[order], totals[stop] - totals[first], strays)

    def crops(self, ink: Ink, spans: np.ndarray) -> list[np.ndarray]:
        places = np.full(len(ink.areas), -1)
        places[self.pieces] = np.arange(len(self.pieces))
        boxes = self.boxes[spans]
        shapes = boxes[:, :1:-1] - boxes[:, 1::-1]
        ends = np.cumsum(np.append(0, shapes.prod(axis=1))).tolist()
        pixels = np.empty(ends[-1], bool)
        copy_spans(ink.labels, places, self.first[spans], self.stop[spans], boxes, pixels)
        return [np.ndarray(shape, bool, pixels, start) for start, shape in zip(ends, shapes.tolist(), strict=False)]

    def keys(self) -> np.ndarray:
        """A number for each span that depends only on its ink, and so outlasts a cut."""
        return np.column_stack([self.boxes, self.areas]) @ np.random.default_rng(0).integers(1 << 62, size=5)

    def are_enclosed(self) -> np.ndarray:
        """Whether each span lies wholly over or under the piece before or after it, as the dot of an i does."""
        alone = self.stop - self.first == 1
        boxes, lines, enclosed = self.boxes[alone], self.lines[alone], np.zeros(len(alone), bool)
        for beside in (self.first - 1, self.stop % len(boxes)):
            overlaps = np.minimum(boxes[beside, 2], self.boxes[:, 2]) - np.maximum(boxes[beside, 0], self.boxes[:, 0])
            enclosed |= (overlaps > 0.7 * (self.boxes[:, 2] - self.boxes[:, 0])) & (lines[beside] == self.lines)
        return enclosed

    def covered(self, spans: np.ndarray) -> np.ndarray:
        """The marks of some spans that do not overlap."""
        edges = np.zeros(len(self.pieces) + 1, int)
        edges[self.first[spans]] = 1
        edges[self.stop[spans]] -= 1
        return self.pieces[np.cumsum(edges)[:-1] > 0]
