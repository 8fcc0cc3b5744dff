"""A page's marks as blocks in reading order, by cutting it again and again at its best gutter.

A gutter is a tall white strip with prose on its sides, so tables and receipts stay whole and are read by rows. It
passes through pictures, and through an inset: a caption or a quotation that the columns on both sides flow round.
Lengths are in heights of a short letter, and the maps have 4 cells to that across and 2 down.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from nearkin.ocr.baselines import are_lined_up
from nearkin.ocr.grids import at_least, bridged, painted, widened

_ACROSS, _DOWN = 4, 2
_CELLS = np.array([_ACROSS, _DOWN, _ACROSS, _DOWN])
_SMALLEST_STOP, _SMALLEST_LETTER, _LARGEST_LONE_LETTER, _FEWEST_LETTERS = 0.15, 0.65, 2.5, 40
_WIDEST_SPACE, _SHORTEST_PROSE = 2.2, 17
_GUTTERS = (1.0, 16), (1.7, 8), (2.5, 5.5)  # a width, and the height of prose that it needs on one side
_SHORTEST_COLUMN = 3
_BAND_GAP, _MARGIN_GAP = 2, 3.5  # white from side to side: between parts of a page; beside its header or footer
_TALLEST_LINE, _SHORTEST_TABLE = 2.5, 7
_ABOVE, _LEFT, _RIGHT, _INSET, _BELOW = range(5)


class _Gutter(NamedTuple):
    worth: float
    x: int
    top: int
    bottom: int


def blocks_of(boxes: np.ndarray, marks: np.ndarray, pictures: np.ndarray, height: float) -> Iterator[np.ndarray]:
    """The `marks` of each block. `pictures` are boxes too, and only help to show where the columns are."""
    heights = boxes[marks, 3] - boxes[marks, 1]
    heights = heights[are_lined_up(boxes[marks] / height) & (heights > _SMALLEST_LETTER * height)]
    if len(heights):
        height = min(height, np.percentile(heights, 25))
    waiting = [(marks, pictures)]
    while waiting:
        marks, pictures = waiting.pop()
        parts = _parts(boxes[marks] / height, pictures / height)
        if parts is not None and np.ptp(own := parts[: len(marks)]):
            others = parts[len(marks) :]
            waiting += [(marks[own == part], pictures[others == part]) for part in range(_BELOW, -1, -1)]
        elif len(marks):
            yield marks


def _parts(marks: np.ndarray, pictures: np.ndarray) -> np.ndarray | None:
    """Where each mark, and then each picture, lies from the best gutter; None if there is no gutter."""
    heights = marks[:, 3] - marks[:, 1]
    lined_up = are_lined_up(marks) | are_lined_up(marks[:, [0, 3, 2, 1]] * [1, -1, 1, -1])  # by feet or by tops
    drawn = np.flatnonzero((heights > _LARGEST_LONE_LETTER) & ~lined_up)  # a picture's strokes
    letters = np.setdiff1d(np.flatnonzero(heights > _SMALLEST_LETTER), drawn, assume_unique=True)
    if len(letters) < _FEWEST_LETTERS:
        return None
    boxes = np.vstack([marks, pictures])
    boxes = (boxes - np.tile(boxes[:, :2].min(axis=0), 2)) * _CELLS
    rows, columns = boxes[:, :1:-1].max(axis=0).astype(int) + 1
    stops = boxes[: len(marks)][(heights > _SMALLEST_STOP) & (heights <= _SMALLEST_LETTER)]
    maps = _Maps(boxes[letters], stops, np.vstack([boxes[drawn], boxes[len(marks) :]]), (rows, columns))
    gutter = max(filter(None, (maps.best_gutter(width, least) for width, least in _GUTTERS)), default=None)
    if gutter is None:
        return None
    x, y = (boxes[:, :2] + boxes[:, 2:]).T / 2
    # A line that crosses the gutter keeps its dots and its tails.
    top, bottom = gutter.top + 0.5 if gutter.top else 0, gutter.bottom - 0.5 if gutter.bottom < rows else np.inf
    inset = maps.insets_on(gutter)[y.astype(int), x.astype(int)]
    return np.select([y < top, y > bottom, inset, x < gutter.x + 0.5], [_ABOVE, _BELOW, _INSET, _LEFT], _RIGHT)


class _Maps:
    def __init__(self, letters: np.ndarray, stops: np.ndarray, pictures: np.ndarray, shape: tuple[int, int]) -> None:
        heights = (letters[:, 3:] - letters[:, 1:2]) / _DOWN
        # A heading's spaces may be as wide as a gutter, so its letters spread to fill them.
        spread = 0.35 * _ACROSS * np.maximum(heights - 1.3, 0) * are_lined_up(letters / _CELLS)[:, None] - 0.5
        self.letters, self.pictures = painted(letters + spread * [-1, 0, 1, 0], shape), painted(pictures, shape)
        self.letters |= painted(stops, shape) & widened(self.letters, 1, 1.5 * _ACROSS)  # but no specks further off
        phrases = bridged(self.letters, 1, _WIDEST_SPACE * _ACROSS)
        self.phrases = _flanked(self.letters, phrases)
        self.flanked = (self.phrases > 0).view(np.uint8)
        # Each of the rest is a pair of maps, of what lies anywhere to the left and anywhere to the right.
        self.inked = _on_each_side(self.letters | self.pictures)
        prose = at_least(bridged(phrases, 1, 1.3 * _WIDEST_SPACE * _ACROSS), 1, _SHORTEST_PROSE * _ACROSS)
        self.prose = _on_each_side(prose)
        self.cells = _on_each_side(self.flanked & ~prose)
        self.filled = self.prose | _on_each_side(self.pictures)
        self.middles = _on_each_side(painted(letters + 0.4 * _DOWN * heights * [0, 1, 0, -1], shape))

    def best_gutter(self, width: float, least: float) -> _Gutter | None:
        """The strip of this width that has the most text beside it, of those that part two columns."""
        white = widened(self.letters, 1, width * _ACROSS) == 0
        walls = (widened(self.letters - self.flanked, 1, width * _ACROSS) > 0) | self._closed_bands(white)
        # The map's columns, end to end, fall into runs between their walls.
        starts = np.flatnonzero(np.diff(walls, axis=0, prepend=~walls[:1]).T)
        lengths = np.diff(starts, append=walls.size)

        def heights(cells: np.ndarray) -> np.ndarray:
            return np.add.reduceat(cells.T.ravel(), starts, dtype=np.int32) / _DOWN

        def beside(sides: np.ndarray) -> np.ndarray:
            return np.array([heights(side & white) for side in sides])

        prose, abreast = beside(self.prose), heights(self.inked.all(axis=0) & white)
        fit = ~walls.T.ravel()[starts] & (prose.max(axis=0) >= least) & (abreast >= _SHORTEST_COLUMN)
        if not fit.any():
            return None
        inked, middles = beside(self.inked), beside(self.middles)
        columns = beside(self.filled) >= np.maximum(0.3 * inked, _SHORTEST_COLUMN)
        # A menu or a margin's notes are short like a table's cells, but are not level with the lines beside them.
        menus = (heights(self.middles.all(axis=0) & white) < 0.77 * middles) & (inked >= 2 * _SHORTEST_COLUMN)
        fit &= (columns | menus).all(axis=0) & columns.any(axis=0)
        fit &= beside(self.cells).max(axis=0) < 0.75 * abreast  # a table has short cells between others in every row
        fit &= heights(~white) < 1.5 * abreast
        fit &= middles.all(axis=0)  # a picture alone makes no column
        worths = fit * (sum(map(heights, self.inked)) - heights(~white | (self.pictures > 0)) / 2)
        best = worths.argmax()
        x, top = divmod(starts[best], len(walls))
        return _Gutter(worths[best], x, top, top + lengths[best]) if fit[best] else None

    def insets_on(self, gutter: _Gutter) -> np.ndarray:
        """The insets that a gutter passes through, with room for their dots and stops."""
        rows = slice(gutter.top, gutter.bottom)
        across = self.phrases[rows, max(0, gutter.x - 1) : gutter.x + 2]
        pictures = cv2.connectedComponents(self.pictures)[1]
        crossed = _parts_of(self.phrases, across) | _parts_of(pictures, pictures[rows, gutter.x])
        # A column's own lines may be flanked too, but they reach past the inset or lie against the other lines.
        beyond = ~_on_each_side(widened(crossed.max(axis=0, keepdims=True), 1, 4 * _ACROSS)).all(axis=0)
        against = widened(self.letters - self.flanked, 2.5 * _DOWN, 3 * _ACROSS) > 0
        loose = crossed | (self.flanked - _parts_of(self.phrases, self.phrases[beyond | against])) | self.pictures
        labels = cv2.connectedComponents(bridged(loose, 3 * _DOWN, _WIDEST_SPACE * _ACROSS))[1]
        inset = _parts_of(labels, labels[rows, gutter.x])
        return widened(inset, 2 * _DOWN, 2 * _ACROSS) > widened(self.letters & ~inset, _DOWN, _ACROSS)

    def _closed_bands(self, white: np.ndarray) -> np.ndarray:
        """The bands of the page that stop a gutter: a header or footer, a centred heading, a table, other columns."""
        walls, rows = np.zeros_like(white), np.flatnonzero(self.inked[0, :, -1])
        gaps = np.diff(rows) / _DOWN
        edges = np.flatnonzero(gaps > _BAND_GAP)
        for number, band in enumerate(np.split(rows, edges + 1) if len(edges) else ()):
            part, height = slice(band[0], band[-1] + 1), (band[-1] - band[0]) / _DOWN
            margin = gaps[edges[0]] if number == 0 else gaps[edges[-1]] if number == len(edges) else 0
            left, right = np.flatnonzero(self.inked[:, band].all(axis=0).any(axis=0))[[0, -1]] / white.shape[1]
            centred = left > 0.05 and abs(left + right - 1) < 0.04
            if height < _TALLEST_LINE * (1 + centred) and (centred or margin > _MARGIN_GAP):
                walls[part] = True
            elif height > _SHORTEST_TABLE:
                beside_prose = (self.filled[:, band].any(axis=0) & white[band]).mean(axis=0)
                walls[part] = (beside_prose < 0.3) & self.inked[:, band].all(axis=0).any(axis=0)
            else:
                walls[part] = ~white[part].all(axis=0)
        return walls


def _flanked(letters: np.ndarray, phrases: np.ndarray) -> np.ndarray:
    """Numbers the letters of each phrase that has a tall white strip on both sides, and more letters beyond both."""
    strips = np.zeros_like(letters)
    for width, least in _GUTTERS:
        strips |= at_least(1 - widened(letters, 1, width * _ACROSS), 1.5 * least * _DOWN, 1)
    amid_letters = _on_each_side(widened(letters, 3 * _DOWN, 1)).all(axis=0)
    between = np.logical_and(*_on_each_side(strips & amid_letters))[letters > 0]
    # A strip ends a phrase if it runs along the edge of several lines, and does not just poke between two words.
    edges = at_least(strips & bridged(widened(letters, 1, 4 * _ACROSS), 4 * _DOWN, 1), 6 * _DOWN, 1)
    labels = cv2.connectedComponents(phrases & ~edges, connectivity=4)[1][letters > 0]
    flanked = np.zeros(letters.shape, np.int32)
    flanked[letters > 0] = labels * (np.bincount(labels, between - 0.5) > 0)[labels]
    return flanked


def _parts_of(labels: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """A map of the cells that have any of these numbers, other than 0."""
    return np.isin(labels, numbers[numbers > 0]).view(np.uint8)


def _on_each_side(grid: np.ndarray) -> np.ndarray:
    """Two maps: whether anything lies at or to the left of each cell, and whether at or to the right."""
    places, width = np.arange(grid.shape[1], dtype=np.int32), grid.shape[1]
    first = np.where(grid.any(axis=1), grid.argmax(axis=1), width).astype(np.int32)
    last = np.where(first < width, width - 1 - grid[:, ::-1].argmax(axis=1), -1).astype(np.int32)
    return np.array([places >= first[:, None], places <= last[:, None]])
