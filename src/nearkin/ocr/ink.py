"""A grey page as connected marks: dark on light, evenly lit, level, of a handy size and without rules."""

from dataclasses import dataclass

import cv2
import numpy as np

from nearkin.errors import NearkinError
from nearkin.ocr.baselines import are_lined_up
from nearkin.ocr.darkness import Darkness
from nearkin.ocr.kernels.marks import measure, split

MOST_MARKS = 300_000
_SMALLEST, _ENLARGED, _LARGEST, _REDUCED = 18, 26, 72, 48  # heights of a typical mark, in pixels
_MOST_ENLARGED_PIXELS = 50_000_000
_MOST_SKEW, _LEAST_SKEW = 12.0, 0.25  # degrees
_RULE_LENGTH = 6  # typical heights


@dataclass
class Ink:
    labels: np.ndarray  # each pixel's mark; 0 is paper, and keeps its row in the other arrays
    boxes: np.ndarray  # left, top, right, bottom
    areas: np.ndarray
    to_page: np.ndarray  # the affine map back to the pixels of the page as it came

    @property
    def widths(self) -> np.ndarray:
        return self.boxes[:, 2] - self.boxes[:, 0]

    @property
    def heights(self) -> np.ndarray:
        return self.boxes[:, 3] - self.boxes[:, 1]

    def typical_height(self) -> float:
        """The height of the letters, or 0. Specks count for little because they are small, pictures as they are few."""
        upright = (self.heights >= 5) & (self.heights < 15 * self.widths)
        height, count = _commonest(self.heights[upright])
        # The few letters of a large title may outweigh the rest, as on a slide. Far more marks would be a halftone.
        smaller = self.boxes[upright & (self.heights < height / 2)]
        if count < len(smaller) < 30 * count:
            letters = smaller[are_lined_up(smaller / (height / 4))]
            if len(letters) > max(count, len(smaller) / 2):
                return _commonest(letters[:, 3] - letters[:, 1])[0]
        return height

    def mask(self, mark: int) -> np.ndarray:
        left, top, right, bottom = self.boxes[mark]
        return self.labels[top:bottom, left:right] == mark

    def split(self, marks: np.ndarray, cuts: np.ndarray, offsets: np.ndarray) -> None:
        """Add a mark for each cut; the kernel of this name says how."""
        self.boxes, self.areas = np.pad(self.boxes, ((0, len(cuts)), (0, 0))), np.pad(self.areas, (0, len(cuts)))
        split(self.labels, marks, cuts, offsets, self.boxes, self.areas)


def _commonest(heights: np.ndarray) -> tuple[float, int]:
    """The height near which most lie, with the greater ones weighted up, and how many are near it."""
    if not len(heights):
        return 0.0, 0
    heights = np.sort(heights)
    first, stop = np.searchsorted(heights, heights / 1.3), np.searchsorted(heights, heights * 1.3, "right")
    best = np.argmax((stop - first - 0.95) * heights**1.5)
    return float(np.median(heights[first[best] : stop[best]])), stop[best] - first[best]


def find_ink(page: np.ndarray) -> Ink:
    darkness = Darkness.of(page)
    ink = _marks(darkness.black(), np.eye(2, 3))
    height = ink.typical_height()
    if not height:
        return ink
    scale = _ENLARGED / height if height < _SMALLEST else _REDUCED / height if height > _LARGEST else 1.0
    scale = min(scale, 4.0, max(1.0, (_MOST_ENLARGED_PIXELS / page.size) ** 0.5))
    skew, to_page = _skew(ink, height), ink.to_page
    if redrawn := skew or scale != 1:
        darkness.pixels, to_page = _redrawn(darkness.pixels, scale, skew)
    if redrawn or darkness.floor is not None:
        ink = _marks(darkness.clearer(height * scale), to_page)
    return _without_rules(ink, height * scale)


def _marks(black: np.ndarray, to_page: np.ndarray) -> Ink:
    count, labels = cv2.connectedComponents(black.view(np.uint8), connectivity=8)
    if count - 1 > MOST_MARKS:
        raise NearkinError(f"has {count - 1:,} separate marks, past the limit of {MOST_MARKS:,}; is it text?")
    ink = Ink(labels, np.zeros((count, 4), np.int64), np.zeros(count, np.int64), to_page)
    measure(labels, ink.boxes, ink.areas)
    return ink


def _skew(ink: Ink, height: float) -> float:
    """The angle, in degrees, at which the letters' feet line up best."""
    boxes = ink.boxes[(ink.heights > 0.6 * height) & (ink.heights < 2 * height)]
    boxes = boxes[:: 1 + len(boxes) // 2000]
    if len(boxes) < 12:
        return 0.0
    x, y = (boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]

    def alignment(angle: float) -> float:
        rows = (y - x * np.tan(np.radians(angle))) * (12 / height)
        return float(np.sum(np.convolve(np.bincount((rows - rows.min()).astype(int)), [1, 2, 3, 2, 1]) ** 2))

    rough = max(np.arange(-_MOST_SKEW, _MOST_SKEW + 0.1, 0.4), key=alignment)
    best = float(max(rough + np.arange(-0.3, 0.31, 0.05), key=alignment))
    return best if abs(best) > _LEAST_SKEW and alignment(best) > 1.1 * alignment(0) else 0.0


def _redrawn(darkness: np.ndarray, scale: float, skew: float) -> tuple[np.ndarray, np.ndarray]:
    height, width = darkness.shape
    forward = cv2.getRotationMatrix2D((0, 0), skew, scale)
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]]) @ forward[:, :2].T
    forward[:, 2] = scale - corners.min(axis=0)
    size = np.ceil(np.ptp(corners, axis=0) + 2 * scale).astype(int).tolist()
    if scale < 1:
        darkness = cv2.blur(darkness, (int(1 / scale) | 1,) * 2)
    method = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_LINEAR
    return cv2.warpAffine(darkness, forward, size, flags=method), cv2.invertAffineTransform(forward)


def _without_rules(ink: Ink, height: float) -> Ink:
    """Rub out long straight runs, which frees the letters that touch an underline, a frame or a table's grid."""
    length = int(_RULE_LENGTH * height) | 1
    long = np.flatnonzero(
        (np.maximum(ink.widths, ink.heights) > length) & (np.minimum(ink.widths, ink.heights) > 0.7 * height)
    )
    black = None
    for mark in long[~are_pictures(ink, height)[long]]:
        mask = ink.mask(mark).view(np.uint8)
        rules = np.zeros_like(mask)
        for shape in ((1, length), (length, 1)):
            core = cv2.erode(mask, np.ones(shape, np.uint8), borderValue=0)
            rules[cv2.dilate(core, np.ones((shape[0] + 2, shape[1] + 2), np.uint8)) > 0] = 1
        if rules.any():
            black = ink.labels > 0 if black is None else black
            left, top, right, bottom = ink.boxes[mark]
            black[top:bottom, left:right] &= (rules & mask) == 0
    return ink if black is None else _marks(black, ink.to_page)


def are_pictures(ink: Ink, height: float) -> np.ndarray:
    return (np.minimum(ink.widths, ink.heights) > 8 * height) & (ink.areas > 0.3 * ink.widths * ink.heights)
