"""Pages drawn from known text, and the character error of a reading."""

import re
import textwrap
import unicodedata

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from rapidfuzz.distance import Levenshtein

_STRAIGHT = str.maketrans("‘’“”–—", "''\"\"--")


def typeset(text: str, font_path: object, size: int = 42, width: int = 64) -> Image.Image:
    """Black on white, wrapped at `width` characters; 42 pixels is 10 points at 300 dots an inch."""
    font = ImageFont.truetype(str(font_path), size)
    lines = [line for part in text.splitlines() for line in textwrap.wrap(part, width, break_on_hyphens=False)]
    longest, leading = max(map(font.getlength, lines)), round(1.3 * size)
    page = Image.new("L", (int(longest) + 4 * size, leading * len(lines) + 4 * size), 255)
    for number, line in enumerate(lines):
        ImageDraw.Draw(page).text((2 * size, 3 * size + number * leading), line, 0, font, anchor="ls")
    return page


def scanned(page: Image.Image, level: int, skew: float = 0.8, seed: int = 0) -> Image.Image:
    """Skewed, blurred, speckled, and black and white. A low `level` breaks letters, a high one joins them."""
    random = np.random.default_rng(seed)
    soft = np.asarray(
        page.rotate(skew, Image.Resampling.BICUBIC, True, fillcolor=255).filter(ImageFilter.GaussianBlur(1.3))
    )
    grain = Image.fromarray(random.normal(0, 14, (soft.shape[0] // 2, soft.shape[1] // 2)).astype(np.float32))
    white = soft + np.asarray(grain.resize(soft.shape[::-1], Image.Resampling.BILINEAR)) > level
    for y, x, side in random.integers((0, 0, 1), (*white.shape, 5), (white.size // 20_000, 3)):
        white[y : y + side, x : x + side] = False
    return Image.fromarray(white)


def normalised(text: str) -> str:
    text = re.sub(r"(?<=\w)-[ \t]*\n\s*(?=\w)", "", unicodedata.normalize("NFKC", text))
    return " ".join(text.translate(_STRAIGHT).split())


def mistakes(reading: str, truth: str) -> tuple[int, int]:
    """The edit distance, and the truth's length."""
    return Levenshtein.distance(normalised(reading), normalised(truth)), len(normalised(truth))
