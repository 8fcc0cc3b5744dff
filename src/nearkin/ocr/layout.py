"""Marks into columns and lines, in reading order."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import cv2
import numpy as np

from nearkin.ocr.ink import Ink, are_pictures
from nearkin.ocr.kernels.marks import paint

# Lengths are in typical heights of a mark.
_LETTERS, _LARGE, _FINE = (0.65, 2.1), (2.1, 12.0), (0.35, 0.65)
_NARROWEST_COLUMN = 11
# A gutter of some width needs so much height of text on one of its sides, and the last figure on the other.
_GUTTERS, _SHORTEST_COLUMN = ((1.0, 16), (1.7, 8), (2.5, 3)), 3


def find_lines(ink: Ink) -> list[np.ndarray]:
    """The marks of each line."""
    height = ink.typical_height()
    if not height:
        return []
    wanted = (ink.areas > max(1, 0.006 * height**2)) & (ink.heights < _LARGE[1] * height)
    wanted &= (ink.widths < 7 * height) | ((ink.heights > 0.7 * height) & (ink.widths < 20 * ink.heights))
    for left, top, right, bottom in ink.boxes[are_pictures(ink, height)]:
        wanted &= ~np.all((ink.boxes >= [left, top, 0, 0]) & (ink.boxes <= [np.inf, np.inf, right, bottom]), axis=1)
    blocks = _blocks(ink.boxes, np.flatnonzero(wanted), height)
    return [line for block in blocks for line in _lines(ink, block, height)]


def _blocks(boxes: np.ndarray, marks: np.ndarray, height: float) -> Iterator[np.ndarray]:
    """Split at the tallest gutter: what is above it comes first, then its left, its right and what is below."""
    waiting = [marks]
    while waiting:
        marks = waiting.pop()
        own = boxes[marks]
        gutter = _gutter(own[own[:, 3] - own[:, 1] > _LETTERS[0] * height], height)
        if gutter is not None:
            x, top, bottom = gutter
            across, down = (own[:, 0] + own[:, 2]) / 2, (own[:, 1] + own[:, 3]) / 2
            parts = np.select([down < top, down > bottom, across < x], [0, 3, 1], 2)
            if np.ptp(parts):
                waiting += [marks[parts == part] for part in (3, 2, 1, 0)]
                continue
        if len(marks):
            yield marks


def _gutter(boxes: np.ndarray, height: float) -> tuple[float, float, float] | None:
    """The x, top and bottom of the white strip that has the most running text on both its sides."""
    if len(boxes) < 40:
        return None
    cell, origin = height / 4, np.tile(boxes[:, :2].min(axis=0), 2)
    filled = _painted((boxes - origin) / [cell, 2 * cell, cell, 2 * cell])
    # Running text inks a good share of a column's width, which the cells of a table or a receipt do not.
    reach = 4 * _NARROWEST_COLUMN
    closed = cv2.morphologyEx(filled, cv2.MORPH_CLOSE, np.ones((1, 9), np.uint8))
    running = cv2.erode(closed, np.ones((1, reach | 1), np.uint8), borderValue=0).astype(bool)
    before, after = np.maximum.accumulate(running, axis=1), np.maximum.accumulate(running[:, ::-1], axis=1)[:, ::-1]
    best, most = None, 0
    for width, least in _GUTTERS:
        blocked = cv2.dilate(filled, np.ones((1, int(4 * width) | 1), np.uint8)).astype(bool)
        sides = np.array([_run_sums(before, blocked), _run_sums(after, blocked)])
        rows = sides.sum(axis=0) * ((sides.min(axis=0) >= 2 * _SHORTEST_COLUMN) & (sides.max(axis=0) >= 2 * least))
        y, x = np.unravel_index(rows.argmax(), rows.shape)
        if rows[y, x] > most:
            walls = np.flatnonzero(blocked[:, x])
            top, bottom = walls[walls < y].max(initial=-1) + 1, walls[walls > y].min(initial=len(rows))
            # A line that crosses the gutter keeps its dots and its tails.
            top, bottom = top + (0.5 if top else -np.inf), bottom - (0.5 if bottom < len(rows) else -np.inf)
            best = origin[0] + (x + 0.5) * cell, origin[1] + top * 2 * cell, origin[1] + bottom * 2 * cell
            most = rows[y, x]
    return best


def _run_sums(values: np.ndarray, blocked: np.ndarray) -> np.ndarray:
    """Sums down each column, which start again at each blocked cell."""
    totals = np.cumsum(values, axis=0, dtype=np.int32)
    return totals - np.maximum.accumulate(totals * blocked, axis=0)


def _painted(boxes: np.ndarray) -> np.ndarray:
    cells = np.hstack([np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])]).astype(int)
    canvas = np.zeros(cells[:, :1:-1].max(axis=0), np.uint8)
    paint(cells, canvas)
    return canvas


@dataclass
class _Row:
    letters: np.ndarray  # boxes
    marks: list[np.ndarray]

    def __post_init__(self) -> None:
        self.letters = self.letters[np.argsort(self.letters[:, 0] + self.letters[:, 2])]
        self.height = float(np.median(self.letters[:, 3] - self.letters[:, 1]))
        self.top, self.bottom = self.letters[:, 1].min(), self.letters[:, 3].max()

    def holds(self, other: "_Row") -> bool:
        """Whether another row is only this one's dots or commas."""
        level = other.bottom > self.top - 0.4 * self.height and other.top < self.bottom + 0.1 * self.height
        return level and 2 * other.height < self.height and 2 * len(other.letters) <= len(self.letters)

    def offsets(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far each box's middle is from the middle of the letters nearest to it, and its gap to those letters."""
        letters = self.letters
        places = np.searchsorted(letters[:, 0] + letters[:, 2], boxes[:, 0] + boxes[:, 2])
        near = letters[np.clip(places[:, None] + np.arange(-3, 3), 0, len(letters) - 1)]
        down = (boxes[:, 1] + boxes[:, 3] - (near[..., 1] + near[..., 3]).mean(axis=1)) / 2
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
    fine = boxes[left, 3] - boxes[left, 1] > max(_FINE[0] * height, 5)
    fine_rows: list[_Row] = []
    for run in _runs(boxes, left[fine]):
        _place(boxes, run, fine_rows)
    fine_rows = [row for row in fine_rows if len(row.letters) >= 4]
    _attach(boxes, left[~fine], fine_rows)
    rows = sorted(rows + fine_rows, key=lambda row: np.median(row.letters[:, 1]))
    return [np.concatenate(row.marks) for row in rows]


def _runs(boxes: np.ndarray, marks: np.ndarray) -> list[np.ndarray]:
    """Marks whose middle bands meet when drawn out sideways; the longest run first."""
    if not len(marks):
        return []
    own = boxes[marks].astype(float)
    heights = own[:, 3] - own[:, 1]
    bands = own + heights[:, None] * [-1.2, 0.33, 1.2, -0.33]
    bands = (bands - np.tile(bands[:, :2].min(axis=0), 2)) / np.tile(np.median(heights) / [2, 10], 2)
    runs = cv2.connectedComponents(_painted(bands), connectivity=4)[1][bands[:, 1].astype(int), bands[:, 0].astype(int)]
    order = np.argsort(runs, kind="stable")
    return sorted(np.split(marks[order], np.flatnonzero(np.diff(runs[order])) + 1), key=len, reverse=True)


def _place(boxes: np.ndarray, run: np.ndarray, rows: list[_Row]) -> bool:
    """Add a run to the row that it is level with, or as a new row; but not a comma or a tail that hangs from one."""
    new = _Row(boxes[run], [run])
    best, least, hanging = None, 0.62, False
    for number, row in enumerate(rows):
        if row.top - row.height < new.bottom and new.top < row.bottom + row.height and new.height < 2.6 * row.height:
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
    for row in rows if len(marks) else ():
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
        down, gaps = row.offsets(own[near])
        offsets = np.abs(down / row.height + 0.1)  # more belongs above the letters than below them
        closer = (offsets < least[near]) & (gaps < 3 * row.height)
        owners[near[closer]], least[near[closer]] = number, offsets[closer]
    for number, row in enumerate(rows):
        row.marks.append(marks[owners == number])
    return marks[owners < 0]
