"""Every way to make glyphs of a line's marks: marks are cut into pieces, and a span of pieces may be one glyph."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.ocr.ink import Ink

# Lengths are in the line's unit.
_WIDEST, _WIDEST_BREAK, _MOST_PIECES = 1.7, 0.32, 14  # the first is in heights of a tall letter
_THINNEST_PIECE, _THICKEST_JOINT = 0.2, 0.62
_ITALIC_SLANT = 0.24


@dataclass
class Lattice:
    pieces: np.ndarray  # marks, line after line and from left to right
    starts: np.ndarray  # each line's first piece
    first: np.ndarray  # each span's first piece, in order
    stop: np.ndarray
    lines: np.ndarray
    boxes: np.ndarray
    areas: np.ndarray

    @classmethod
    def of(cls, ink: Ink, lines: list[np.ndarray], units: np.ndarray, tall: float) -> Self:
        sizes = [len(line) for line in lines]
        pieces, owners = np.concatenate(lines), np.repeat(np.arange(len(lines)), sizes)
        pieces = pieces[np.lexsort((ink.boxes[pieces, 0] + ink.boxes[pieces, 2], owners))]
        own, unit = ink.boxes[pieces], units[owners]
        first, boxes = np.arange(len(pieces)), own
        spans = [(first, first + 1, boxes)]
        for length in range(1, _MOST_PIECES):
            inside = first + length < len(pieces)
            first, boxes = first[inside], boxes[inside]
            added = own[first + length]
            joins = (owners[first] == owners[first + length]) & (
                added[:, 0] - boxes[:, 2] < _WIDEST_BREAK * unit[first]
            )
            boxes = np.hstack([np.minimum(boxes, added)[:, :2], np.maximum(boxes, added)[:, 2:]])
            joins &= boxes[:, 2] - boxes[:, 0] < _WIDEST * tall * unit[first]
            first, boxes = first[joins], boxes[joins]
            spans.append((first, first + length + 1, boxes))
        first, stop, boxes = map(np.concatenate, zip(*spans, strict=True))
        order = np.argsort(first, kind="stable")
        first, stop, totals = first[order], stop[order], np.cumsum([0, *ink.areas[pieces]])
        return cls(
            pieces, np.cumsum([0, *sizes]), first, stop, owners[first], boxes[order], totals[stop] - totals[first]
        )

    def crops(self, ink: Ink, spans: np.ndarray) -> list[np.ndarray]:
        wanted, crops = np.zeros(len(ink.areas), bool), []
        for first, stop, (left, top, right, bottom) in zip(
            self.first[spans].tolist(), self.stop[spans].tolist(), self.boxes[spans].tolist(), strict=True
        ):
            marks = self.pieces[first:stop]
            wanted[marks] = True
            crops.append(wanted.take(ink.labels[top:bottom, left:right]))
            wanted[marks] = False
        return crops

    def keys(self) -> np.ndarray:
        """A number for each span that depends only on its ink, and so outlasts a cut."""
        return np.column_stack([self.boxes, self.areas]) @ np.random.default_rng(0).integers(1 << 62, size=5)


def cut(ink: Ink, units: dict[int, float]) -> dict[int, list[int]]:
    """Cut some marks, each given with its unit, wherever two letters may touch."""

    def divide(mark: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        # Italics have their thin places along a slant, which then shows in a sharper profile.
        views = (view - view.min() for view in (columns, columns + (_ITALIC_SLANT * rows).astype(int)))
        places = max(views, key=lambda view: np.sum(np.bincount(view) ** 2))
        return np.searchsorted(_joints(np.bincount(places), units[mark]), places, "right")

    return dict(zip(units, ink.split(list(units), divide), strict=True))


def _joints(profile: np.ndarray, unit: float) -> list[int]:
    """The thinnest places, no two of them close."""
    least = max(2, round(_THINNEST_PIECE * unit))
    thickness = np.convolve(profile, [0.2, 0.6, 0.2], "same").tolist()
    joints: list[int] = []
    for place in sorted(range(least, len(profile) - least + 1), key=thickness.__getitem__):
        if thickness[place] > _THICKEST_JOINT * unit:
            break
        if (
            all(abs(place - joint) >= least for joint in joints)
            and thickness[place] <= min(thickness[place - 1 : place + 2]) + 0.5
        ):
            joints.append(place)
    return sorted(joints)
