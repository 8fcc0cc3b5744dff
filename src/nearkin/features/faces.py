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

SHAPE = [56, 46]  # of a portrait
LARGEST_CUT_OUT = 128  # a picture no larger is taken to be all face
_DIRECTIONS, _ROWS, _COLUMNS = 12, 10, 4
_SMALLEST_FACE, _FIRM_VOTES = 24, 6  # the detector's window, and how many windows must agree
# A portrait's height, its width, and how far its centre lies above that of the detector's box, in box widths.
_TALL, _WIDE, _RISE = 1.25, 1.03, 0.06
# The detector's box is rough, so a query is cut at several (scale, down, across). Examples take the first.
_CUTS = list(itertools.product((1, 0.92, 1.08, 0.84), (0, -0.05, 0.05), (0, -0.05, 0.05)))


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class Faces(Coder):
    name = "faces"

    def describe(self, items: Any) -> np.ndarray:
        return describe_portraits(np.concatenate([_main_face(picture, 1) for picture in items]))

    def readings(self, items: Any) -> tuple[np.ndarray, np.ndarray]:
        rows = [describe_portraits(_main_face(picture, len(_CUTS))) for picture in items]
        return np.concatenate(rows), np.array(list(map(len, rows)))

    def drawn(self, items: Any) -> Any:
        return [_main_face(picture, 1)[0] for picture in items]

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


def portraits(grey: np.ndarray, box: Box, count: int = len(_CUTS)) -> np.ndarray:
    """Up to `count` ways to cut the face in a box from its picture."""
    reach = box.width
    x, y = box.left + box.width // 2, box.top + box.height // 2 - round(_RISE * box.width)
    rows, columns = (np.arange(middle - reach, middle + reach) for middle in (y, x))
    around = Image.fromarray(grey.take(rows, 0, mode="clip").take(columns, 1, mode="clip"))
    cuts = []
    for scale, down, across in _CUTS[:count]:
        centre, half = 1 + np.array([across, down]), scale / 2 * np.array([_WIDE, _TALL])
        left, top, right, bottom = reach * np.concatenate([centre - half, centre + half])
        cuts.append(around.resize((SHAPE[1], SHAPE[0]), Image.Resampling.BILINEAR, (left, top, right, bottom)))
    return np.array(cuts)


def describe_portraits(faces: np.ndarray) -> np.ndarray:
    """A row of length 1 for each portrait. The mirror image cancels much of a turn of the head, or of side light."""
    down, across = np.gradient(faces.astype(np.float32), axis=(1, 2))
    strength, turn = np.hypot(down, across) ** 1.5, np.arctan2(down, across) * np.float32(_DIRECTIONS / (2 * np.pi))
    rows, columns, half = _pooling(SHAPE[0], _ROWS), _pooling(SHAPE[1], _COLUMNS), _DIRECTIONS // 2
    shares = (np.maximum(np.abs(np.abs(turn - way) - half) - half + 1, 0) for way in range(-half, half))
    cells = np.stack([rows.T @ (strength * share) @ columns for share in shares], axis=1)
    cells += cells[:, (half - np.arange(_DIRECTIONS)) % _DIRECTIONS, :, ::-1]
    cells = cells[..., : _COLUMNS // 2].reshape(len(faces), -1)
    return np.sqrt(cells / np.maximum(cells.sum(axis=1, keepdims=True), 1e-30))


def _main_face(picture: np.ndarray, count: int) -> np.ndarray:
    """Portraits of the largest face; or the whole picture, if it is a portrait already or shows no face."""
    grey = as_bytes(as_picture(picture))
    if max(grey.shape) > LARGEST_CUT_OUT:
        for smallest, votes in ((1 / 6, _FIRM_VOTES), (1 / 16, _FIRM_VOTES), (1 / 6, 3)):
            if boxes := find_faces(grey, smallest, votes):
                box = max(boxes, key=lambda box: box.width)
                if _TALL * box.width < 0.8 * max(grey.shape):
                    return portraits(grey, box, count)
                break
    return resized(grey, SHAPE)[None]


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
