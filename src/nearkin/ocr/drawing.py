"""Glyphs drawn from a font file, and worn as printing and scanning wear them."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from nearkin.errors import NearkinError

_EM = 80  # pixels
_ABSENT = "\U0010fffd"
_PAD = 10
_SQUEEZE = 0.04  # ems, between the letters of a pair
_MOST_FACES = 16  # of a collection


class Face(NamedTuple):
    path: Path
    weight: int = 400  # used if the font is a variable one
    only: str = ""  # the characters that its table gets right, if not all


class Glyph(NamedTuple):
    """Lengths are in the face's unit, the height of its short letters; heights are above the baseline."""

    text: str
    picture: np.ndarray
    top: float
    bottom: float
    bearings: tuple[float, float]  # the room that the font leaves on the left and the right


class Drawn(NamedTuple):
    glyphs: list[Glyph]
    style: str  # faces of a style have like bearings


def draw(face: Face, texts: Sequence[str]) -> list[Drawn]:
    """The characters and pairs that the face has. A collection gives each of its fonts, less repeated glyphs."""
    content, found = face.path.read_bytes(), []
    seen: set[tuple[str, bytes]] = set()
    count = int.from_bytes(content[8:12]) if content.startswith(b"ttcf") else 1
    for number in range(min(count, _MOST_FACES)):
        try:
            font = _open(content, number, face.weight)
            glyphs = _glyphs(font, [text for text in texts if text[0] in (face.only or text)])
        except OSError:
            raise NearkinError(f"{face.path} is damaged or not a TrueType or OpenType font") from None
        fresh = [glyph for glyph in glyphs if (glyph.text, glyph.picture.tobytes()) not in seen]
        seen.update((glyph.text, glyph.picture.tobytes()) for glyph in fresh)
        found += [Drawn(fresh, _style(font))] if fresh else []
    if not found:
        raise NearkinError(f"{face.path} has none of the characters to learn")
    return found


def _glyphs(font: ImageFont.FreeTypeFont, texts: Sequence[str]) -> list[Glyph]:
    absent, found = _rendered(font, _ABSENT)[0], []
    for text in texts:
        picture, box = _rendered(font, text)
        if picture.size and not np.array_equal(picture, absent):
            found.append((text, picture, box))
    if not found:
        return []
    boxes = np.array([box for text, _, box in found if text.isalnum()] or [box for *_, box in found])
    baseline = float(np.median(boxes[:, 3]))
    unit = max(1.0, float(np.percentile(baseline - boxes[:, 1], 10)))
    return [
        Glyph(
            text,
            picture,
            (baseline - top) / unit,
            (baseline - bottom) / unit,
            (left / unit, (font.getlength(text) - (len(text) - 1) * _SQUEEZE * _EM - right) / unit),
        )
        for text, picture, (left, top, right, bottom) in found
    ]


def _rendered(font: ImageFont.FreeTypeFont, text: str) -> tuple[np.ndarray, tuple[int, int, int, int]]:
    """The glyph cut tight, and its box from the start of its baseline."""
    canvas, origin = Image.new("L", (3 * _EM, 2 * _EM)), (_EM // 2, 3 * _EM // 2 - _PAD)
    for place, letter in enumerate(text):
        x = origin[0] + font.getlength(text[:place]) - place * _SQUEEZE * _EM
        ImageDraw.Draw(canvas).text((x, origin[1]), letter, 255, font, anchor="ls")
    left, top, right, bottom = box = canvas.getbbox() or (0, 0, 0, 0)
    return np.asarray(canvas.crop(box)), (left - origin[0], top - origin[1], right - origin[0], bottom - origin[1])


def _open(content: bytes, number: int, weight: int) -> ImageFont.FreeTypeFont:
    font = ImageFont.truetype(io.BytesIO(content), _EM, number, layout_engine=ImageFont.Layout.BASIC)
    try:
        axes = font.get_variation_axes()
    except OSError:  # not a variable font
        return font
    font.set_variation_by_axes([weight if axis["name"] == b"Weight" else axis["default"] or 0 for axis in axes])
    return font


def _style(font: ImageFont.FreeTypeFont) -> str:
    moments = cv2.moments(np.pad(_rendered(font, "l")[0], 2))
    if font.getlength("i") == font.getlength("m"):
        return "fixed"
    return "slanted" if moments["mu11"] < -0.1 * moments["mu02"] else "upright"


def worn(glyph: Glyph, copies: int, random: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Black-and-white copies, cut tight: the first nearly clean, the others small, blurred, starved or flooded.

    With each come its top, bottom and width, as shares of the whole glyph's height and measured from its bottom.
    """
    picture = np.pad(glyph.picture, _PAD).astype(np.float32)
    for copy in range(copies):
        wear = min(1.0, 0.2 + 0.3 * copy)
        pixels, stretch, blur, level, grain = random.random(5)
        scale = (62 - 30 * pixels * wear) / _EM
        size = [max(2, round(side * scale)) for side in (picture.shape[1] * (0.9 + 0.2 * stretch), len(picture))]
        soft = cv2.resize(cv2.GaussianBlur(picture, (0, 0), _EM * (0.007 + 0.034 * blur * wear)), size)
        noise = cv2.resize(random.standard_normal((size[1] // 2, size[0] // 2), np.float32), size)
        black = soft + noise * (25 * wear * grain) * (soft > 12) > soft.max() * (0.42 + 0.56 * wear * (level - 0.5))
        x, y, width, height = cv2.boundingRect(black.view(np.uint8))
        scale = size[1] / len(picture)
        foot = (len(picture) - _PAD) * scale
        extent = np.array([foot - y, foot - y - height, width]) / (scale * len(glyph.picture))
        # A letter's hairlines may fade, but a dot or an accent that it lost would make it another letter.
        if width and (extent[0] - extent[1] > 0.8 or glyph.top - glyph.bottom < 0.8):
            yield black[y : y + height, x : x + width], extent
