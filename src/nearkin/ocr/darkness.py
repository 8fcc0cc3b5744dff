"""How far each pixel of a grey page stands out from its paper, whatever the light and whichever is the darker."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from nearkin.ocr.panels import lift_panels

_LEAST_CONTRAST = 24  # of 255
_DIMMEST_PAPER = 0.5  # of the brightest; what is dimmer is more likely a desk, whose grain is no ink
_LEVELS = 0.4, 1.7  # the least and the most that the level may be at any place, as multiples of the page's
_SHARPENED_WIDTH = 0.07  # of a letter's height


@dataclass
class Darkness:
    pixels: np.ndarray  # 0 is paper
    level: float  # above which a pixel is ink
    floor: float | None  # the level that the paper's grain stays under; None on a black-and-white page

    @classmethod
    def of(cls, page: np.ndarray) -> Self:
        counts = cv2.calcHist([page], [0], None, [256], [0, 256]).ravel()
        if np.count_nonzero(counts) <= 2:
            paper = _paper_level(page, counts)
            pixels = cv2.compare(page, np.full_like(page, paper), cv2.CMP_NE)
            lift_panels(page, pixels)
            return cls(pixels, 127, None)
        pixels = _against_paper(page)
        lift_panels(page, pixels)
        step = max(1, max(page.shape) // 300)
        sample = pixels[::step, ::step]
        sample = sample[sample <= int(sample.min()) + 70]  # paper, even where ink covers half of a tight crop
        ground = float(np.median(sample))
        grain = 1.5 * float(np.median(np.abs(sample - ground)))
        if grain > 6:
            pixels, grain = cv2.GaussianBlur(pixels, (0, 0), 0.8), grain / 2
        floor = ground + max(_LEAST_CONTRAST, 6 * grain)
        level = max(cv2.threshold(pixels, 0, 255, cv2.THRESH_OTSU)[0], floor)
        # A blank page has stray dark pixels, but no stroke.
        return cls(pixels, level if cv2.blur(pixels, (2, 5)).max() > level or min(page.shape) < 50 else 255, floor)

    def black(self) -> np.ndarray:
        return self.pixels > self.level

    def clearer(self, height: float) -> np.ndarray:
        """As `black`, for letters of this height: sharpened, and cut at nearly half of the darkest ink near by."""
        if self.floor is None:
            return self.black()
        soft = cv2.GaussianBlur(self.pixels, (0, 0), _SHARPENED_WIDTH * height)
        sharp = cv2.addWeighted(self.pixels, 2, soft, -1, 0)
        step = max(1, round(height / 4))
        peaks = cv2.dilate(sharp, np.ones((step, step), np.uint8))[::step, ::step]
        peaks = cv2.dilate(peaks, np.ones((5, 25), np.uint8))
        lowest, highest = max(1.5 * self.floor, _LEVELS[0] * self.level), min(255, _LEVELS[1] * self.level)
        levels = np.clip(0.45 * peaks, lowest, highest)
        return sharp > cv2.resize(levels.astype(np.uint8), sharp.shape[::-1])


def _against_paper(page: np.ndarray) -> np.ndarray:
    # The paper is looked at coarsely, through a window that is wider than any stroke.
    window = max(max(page.shape) / 20, min(*page.shape, 80), 3)
    shrink = min(1.0, 15 / window)
    size = [max(1, round(side * shrink)) for side in page.shape[::-1]]
    smooth = cv2.blur(page, (3, 3))
    if _is_light_on_dark(cv2.resize(page, size, interpolation=cv2.INTER_NEAREST)):
        page, smooth = 255 - page, 255 - smooth
    square = np.ones((int(window * shrink) | 1,) * 2, np.uint8)
    reach = np.ones((round(1 / shrink),) * 2, np.uint8)
    paper = cv2.resize(cv2.dilate(smooth, reach), size, interpolation=cv2.INTER_NEAREST)
    paper = cv2.morphologyEx(np.pad(paper, 15, "symmetric"), cv2.MORPH_CLOSE, square)[15:-15, 15:-15]
    dimmest = max(1, int(_DIMMEST_PAPER * paper.max()))
    paper = cv2.resize(paper, page.shape[::-1])
    return cv2.divide(cv2.subtract(paper, page), np.maximum(paper, dimmest), scale=255)


def _is_light_on_dark(coarse: np.ndarray) -> bool:
    """Ink is what departs furthest from the median around it."""
    medians = cv2.medianBlur(np.pad(coarse, 15, "symmetric"), 31)[15:-15, 15:-15]
    # The corner of a sheet or a panel departs from the median too, but is solid where letters are thin.
    square = np.ones((5, 5), np.uint8)
    lighter, darker = cv2.subtract(coarse, medians), cv2.subtract(medians, coarse)
    light, dark = (np.sum(cv2.morphologyEx(side, cv2.MORPH_TOPHAT, square) ** 3.0) for side in (lighter, darker))
    return light > dark


def _paper_level(page: np.ndarray, counts: np.ndarray) -> int:
    """Of two levels, the commoner. The middle decides between near equals, since a scan may have a black border."""
    if counts.max() < 0.8 * page.size:
        rows, columns = (slice(side // 4, side - side // 4) for side in page.shape)
        if min(page.shape) > 400:
            counts = np.bincount(page[rows, columns].ravel())
    return int(counts.argmax())
