"""A page's marks as lines, in reading order."""

from dataclasses import dataclass
from itertools import compress
from statistics import median

import cv2
import numpy as np

from nearkin.ocr.columns import blocks_of
from nearkin.ocr.grids import painted
from nearkin.ocr.ink import Ink
from nearkin.ocr.pictures import text_and_pictures

# Lengths are in typical heights of a mark.
_LETTERS, _FINEST = (0.65, 2.1), 0.25


def find_lines(ink: Ink) -> list[np.ndarray]:
    """The marks of each line."""
    height = ink.typical_height()
    if not height:
        return []
    blocks = blocks_of(ink.boxes, *text_and_pictures(ink, height), height)
    return [line for block in blocks for line in _lines(ink, block, height)]


@dataclass
class _Row:
    letters: np.ndarray  # boxes
    marks: list[np.ndarray]

    def __post_init__(self) -> None:
        self.letters = self.letters[np.argsort(self.letters[:, 0] + self.letters[:, 2])]
        self.height = median((self.letters[:, 3] - self.letters[:, 1]).tolist())
        self.top, self.bottom = int(self.letters[:, 1].min()), int(self.letters[:, 3].max())

    def holds(self, other: "_Row") -> bool:
        """Whether another row is only this one's dots or commas."""
        level = other.bottom > self.top - 0.4 * self.height and other.top < self.bottom + 0.1 * self.height
        return level and 2 * other.height < self.height and 2 * len(other.letters) <= len(self.letters)

    def offsets(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far each box's middle is from the middle of the letters nearest to it, and its gap to those letters."""
        letters = self.letters
        places = np.searchsorted(letters[:, 0] + letters[:, 2], boxes[:, 0] + boxes[:, 2])
        near = letters.take(places[:, None] + np.arange(-3, 3), axis=0, mode="clip")
        down = (boxes[:, 1] + boxes[:, 3] - (near[..., 1] + near[..., 3]).sum(axis=1) / 6) / 2
        return down, np.maximum(near[..., 0] - boxes[:, 2:3], boxes[:, :1] - near[..., 2]).min(axis=1)


def _lines(ink: Ink, marks: np.ndarray, height: float) -> list[np.ndarray]:
    """Letters of the usual size found the lines; larger and smaller marks join those, or found their own."""
    sizes = ink.heights[marks] / height
    rows: list[_Row] = []
    loose = [marks[sizes <= _LETTERS[0]]]
    for run in _runs(ink.boxes, marks[(sizes > _LETTERS[0]) & (sizes <= _LETTERS[1])]):
        if not _place(ink.boxes, run, rows):
            loose.append(run)
    large, parts = _split_between(ink, marks[sizes > _LETTERS[1]], rows)
    boxes = ink.boxes
    for run in _runs(boxes, large):
        _place(boxes, run, rows)
    headings = [row for row in rows if row.height > _LETTERS[1] * height]
    dots = [any(heading.holds(row) for heading in headings) for row in rows]
    loose += [run for row in compress(rows, dots) for run in row.marks]
    rows = [row for row, dot in zip(rows, dots, strict=True) if not dot]
    left = _attach(boxes, np.concatenate([*loose, parts[ink.areas[parts] > 0]]), rows)
    fine = boxes[left, 3] - boxes[left, 1] > max(_FINEST * height, 5)
    fine_rows: list[_Row] = []
    for run in _runs(boxes, left[fine]):
        _place(boxes, run, fine_rows)
    fine_rows = [row for row in fine_rows if len(row.letters) >= 4]
    _attach(boxes, left[~fine], fine_rows)
    rows = sorted(rows + fine_rows, key=lambda row: median(row.letters[:, 1].tolist()))
    return [np.concatenate(row.marks) for row in rows]


def _runs(boxes: np.ndarray, marks: np.ndarray) -> list[np.ndarray]:
    """Marks whose middle bands meet when drawn out sideways; the longest run first."""
    if not len(marks):
        return []
    own = boxes[marks].astype(float)
    heights = own[:, 3] - own[:, 1]
    bands = own + heights[:, None] * [-1.2, 0.33, 1.2, -0.33]
    bands = (bands - np.tile(bands[:, :2].min(axis=0), 2)) / np.tile(np.median(heights) / [2, 10], 2)
    runs = cv2.connectedComponents(painted(bands), connectivity=4)[1][bands[:, 1].astype(int), bands[:, 0].astype(int)]
    order = np.argsort(runs, kind="stable")
    return sorted(np.split(marks[order], np.flatnonzero(np.diff(runs[order])) + 1), key=len, reverse=True)


def _place(boxes: np.ndarray, run: np.ndarray, rows: list[_Row]) -> bool:
    """Add a run to the row that it is level with, or as a new row; but not a comma or a tail that hangs from one."""
    new = _Row(boxes[run], [run])
    best, least, hanging = None, 0.62, False
    for number, row in enumerate(rows):
        reach = row.height if len(run) < len(row.letters) / 2 else 0  # only a short run may hang from a row
        if row.top - reach < new.bottom and new.top < row.bottom + reach and new.height < 2.6 * row.height:
            down, gaps = row.offsets(new.letters)
            offset = abs(down[np.argsort(gaps)[:4]].mean()) / max(row.height, new.height)
            if offset < least:
                best, least = number, offset
            lesser = new.height < 1.1 * row.height and 2 * len(run) < len(row.letters)
            hanging |= lesser and offset < 1.15 and gaps.min() < row.height
    if best is not None:
        rows[best] = _Row(np.vstack([rows[best].letters, new.letters]), [*rows[best].marks, run])
    elif not hanging:
        rows.append(new)
    return best is not None or not hanging


def _split_between(ink: Ink, marks: np.ndarray, rows: list[_Row]) -> tuple[np.ndarray, np.ndarray]:
    """Part letters that touch across two lines. Returns the marks that are just large, and the parts of the rest."""
    own, levels = ink.boxes[marks], {mark: list[float]() for mark in marks.tolist()}
    for row in rows:
        if not np.any((own[:, 1] < row.bottom) & (own[:, 3] > row.top)):
            continue
        down, gaps = row.offsets(own)
        inside = (
            (np.abs(down) < (own[:, 3] - own[:, 1]) / 2) & (gaps < 2 * row.height) & (own[:, 0] > row.letters[0, 0])
        )
        for mark, level in zip(marks[inside].tolist(), ((own[:, 1] + own[:, 3]) / 2 - down)[inside], strict=True):
            levels[mark].append(level)
    shared = np.array([len(found) > 1 for found in levels.values()], bool)
    borders = [np.convolve(sorted(levels[mark]), [0.5, 0.5], "valid") for mark in marks[shared].tolist()]
    cuts = np.array([(0, 1, y) for ys in borders for y in ys], float).reshape(-1, 3)
    ink.split(marks[shared], cuts, np.cumsum([0, *map(len, borders)]))
    return marks[~shared], np.append(marks[shared], np.arange(len(ink.areas) - len(cuts), len(ink.areas)))


def _attach(boxes: np.ndarray, marks: np.ndarray, rows: list[_Row]) -> np.ndarray:
    """Give dots, stops and fragments to the nearest row, and return those that are near none."""
    own = boxes[marks]
    owners, least = np.full(len(marks), -1), np.full(len(marks), 1.25)
    for number, row in enumerate(rows):
        near = np.flatnonzero((own[:, 3] > row.top - row.height) & (own[:, 1] < row.bottom + row.height))
        if not len(near):
            continue
        down, gaps = row.offsets(own[near])
        offsets = np.abs(down / row.height + 0.1)  # more belongs above the letters than below them
        closer = (offsets < least[near]) & (gaps < 3 * row.height)
        owners[near[closer]], least[near[closer]] = number, offsets[closer]
    for number, row in enumerate(rows):
        row.marks.append(marks[owners == number])
    return marks[owners < 0]
