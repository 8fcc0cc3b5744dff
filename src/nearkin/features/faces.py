"""A face as the directions of its edges, averaged with its mirror image. scikit-image finds the faces in a photo."""

import itertools
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from PIL import Image

from nearkin.errors import needs_extra
from nearkin.features.axes import Axes
from nearkin.features.coder import Coder
from nearkin.files.images import as_bytes, as_picture, fitted_shape, resized
from nearkin.search.index import Index

SHAPE = [56, 46]  # of a portrait
LARGEST_CUT_OUT = 128  # a picture no larger is taken to be all face
_DIRECTIONS, _ROWS, _COLUMNS = 12, 10, 4
_SMALLEST_FACE, _FIRM_VOTES = 24, 6  # the detector's window, and how many windows must agree
# A portrait's height, its width, and how far its centre lies above that of the detector's box, in box widths.
_TALL, _WIDE, _RISE = 1.25, 1.03, 0.06
_MOVES, _MOST_MOVES = list(itertools.product((1, 0.92, 1.08), (0, -0.05, 0.05), (0, -0.05, 0.05))), 4


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    def moved(self, scale: float, across: float, down: float) -> "Box":
        side, middle = self.width * scale, (1 - scale) / 2
        left, top = self.left + self.width * (middle + across), self.top + self.width * (middle + down)
        return Box(round(left), round(top), round(side), round(side))


@dataclass(frozen=True)
class Faces(Coder):
    name = "faces"

    def describe(self, items: Any) -> np.ndarray:
        return _described(self.cropped(items))

    def cropped(self, items: Any) -> Any:
        found = map(_main_face, items)
        return np.array([_portraits(grey, [box])[0] if box else resized(grey, SHAPE) for grey, box in found])

    def encode(self, queries: Any, examples: Index) -> np.ndarray:
        found = list(map(_main_face, queries))
        points = self.project(_described(np.array([resized(grey, SHAPE) for grey, _ in found])))
        for row, (grey, box) in enumerate(found):
            if box:
                points[row] = self.encode_box(grey, box, examples)
        return points

    def encode_box(self, grey: np.ndarray, box: Box, examples: Index) -> np.ndarray:
        """The point for a face in a photo. The detector's box is rough, so it is moved while that nears an example."""
        for _ in range(_MOST_MOVES):
            boxes = [box.moved(*move) for move in _MOVES]
            points = self.project(_described(_portraits(grey, boxes)))
            if not (best := examples.search(points, 1)[0].argmin()):
                break
            box = boxes[best]
        return points[best]

    def fitted(self, descriptions: np.ndarray, classes: np.ndarray | None) -> Self:
        return self._with_axes(Axes(np.eye(descriptions.shape[1])).discounting(descriptions, classes, shrinkage=2))


def find_faces(grey: np.ndarray, smallest: float, votes: int = _FIRM_VOTES) -> list[Box]:
    """The upright, frontal faces that are at least `smallest` times the picture's longer side, from left to right."""
    scale = min(1.0, 1.1 * _SMALLEST_FACE / (smallest * max(grey.shape)))
    small = resized(grey, fitted_shape(grey.shape, round(scale * max(grey.shape))))
    margin = min(small.shape) // 8  # for a face that the picture's edge cuts
    small = np.pad(small, margin, "edge")
    if min(small.shape) < _SMALLEST_FACE:
        return []
    found = _detector().detect_multi_scale(small, 1.1, 1, (_SMALLEST_FACE,) * 2, small.shape, votes)
    boxes: list[Box] = []
    for face in sorted(found, key=lambda face: -face["width"]):
        sides = face["c"] - margin, face["r"] - margin, face["width"], face["height"]
        box = Box(*(round(side / scale) for side in sides))
        if not any(_holds_centre(larger, box) for larger in boxes):
            boxes.append(box)
    return sorted(boxes)


def _portraits(grey: np.ndarray, boxes: list[Box]) -> np.ndarray:
    """The head around each box. Where that passes the picture's edge, the edge is repeated."""
    lefts, tops, sides, _ = np.array(boxes, float).T
    x, y = lefts + sides / 2, tops + sides * (0.5 - _RISE)
    frames = np.stack([x - sides * _WIDE / 2, y - sides * _TALL / 2, x + sides * _WIDE / 2, y + sides * _TALL / 2], 1)
    corner, end = np.floor(frames[:, :2].min(axis=0)).astype(int), np.ceil(frames[:, 2:].max(axis=0)).astype(int)
    columns, rows = (np.arange(corner[axis], end[axis]).clip(0, grey.shape[1 - axis] - 1) for axis in (0, 1))
    around, size = Image.fromarray(grey[np.ix_(rows, columns)]), (SHAPE[1], SHAPE[0])
    return np.array([around.resize(size, Image.Resampling.BILINEAR, tuple(at)) for at in frames - np.tile(corner, 2)])


def _described(faces: np.ndarray) -> np.ndarray:
    """A row of length 1 for each portrait. The mirror image cancels much of a turn of the head, or of side light."""
    down, across = np.gradient(faces.astype(np.float32), axis=(1, 2))
    strength, turn = np.hypot(down, across) ** 1.5, np.arctan2(down, across) * np.float32(_DIRECTIONS / (2 * np.pi))
    # The rim is mostly background.
    strength *= np.sqrt(np.outer(*(np.hanning(side + 4)[2:-2] for side in SHAPE))).astype(np.float32)
    rows, columns, half = _pooling(SHAPE[0], _ROWS), _pooling(SHAPE[1], _COLUMNS), _DIRECTIONS // 2
    shares = (np.maximum(np.abs(np.abs(turn - way) - half) - half + 1, 0) for way in range(-half, half))
    cells = np.stack([rows.T @ (strength * share) @ columns for share in shares], axis=1)
    cells += cells[:, (half - np.arange(_DIRECTIONS)) % _DIRECTIONS, :, ::-1]
    cells = cells[..., : _COLUMNS // 2].reshape(len(faces), -1)
    return np.sqrt(cells / np.maximum(cells.sum(axis=1, keepdims=True), 1e-30))


def _main_face(picture: np.ndarray) -> tuple[np.ndarray, Box | None]:
    """The picture in grey, and its largest face, unless it is a portrait already or shows none."""
    grey = as_bytes(as_picture(picture))
    if max(grey.shape) > LARGEST_CUT_OUT:
        for smallest, votes in ((1 / 6, _FIRM_VOTES), (1 / 16, _FIRM_VOTES), (1 / 6, 3)):
            if boxes := find_faces(grey, smallest, votes):
                box = max(boxes, key=lambda box: box.width)
                return grey, box if _TALL * box.width < 0.8 * max(grey.shape) else None
    return grey, None


def _holds_centre(outer: Box, inner: Box) -> bool:
    x, y = inner.left + inner.width / 2 - outer.left, inner.top + inner.height / 2 - outer.top
    return 0 < x < outer.width and 0 < y < outer.height


def _pooling(pixels: int, cells: int) -> np.ndarray:
    offsets = (np.arange(pixels)[:, None] + 0.5) * cells / pixels - (np.arange(cells) + 0.5)
    return np.exp(-2 * offsets**2).astype(np.float32)


@cache
def _detector() -> Any:
    with needs_extra("faces"):
        from skimage.data import lbp_frontal_face_cascade_filename
        from skimage.feature import Cascade

    return Cascade(lbp_frontal_face_cascade_filename())
