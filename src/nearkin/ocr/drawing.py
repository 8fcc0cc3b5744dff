"""Glyphs drawn from a font file, and worn as printing and scanning wear them."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ImageFont

from nearkin.errors import NearkinError

_EM = 80  # pixels
_ABSENT = "\U0010fffd"
_PAD = 10
_B, _L0, _L = 0.07, 0.42, 0.56


class Face(NamedTuple):
    path: Path
    weight: int = 400  # used if the font is a variable one
    only: str = ""  # the characters that its table gets right, if not all


class Glyph(NamedTuple):
    """Lengths are in the face's unit, the height of its short letters; heights are above the baseline."""

    character: str
    picture: np.ndarray
    top: float
    bottom: float
    bearings: tuple[float, float]  # the room that the font leaves on the left and the right


class Drawn(NamedTuple):
    glyphs: list[Glyph]
    unit: float  # in pixels
    style: str  # faces of a style have like bearings


def draw(face: Face, characters: str) -> Drawn:
    """Those of the characters that the face has."""
    font = _open(face)
    absent = bytes(font.getmask(_ABSENT))
    found = []
    for character in characters:
        mask, (left, top) = font.getmask2(character, "L", anchor="ls")
        pixels = bytes(mask)
        if (not face.only or character in face.only) and pixels != absent and any(pixels):
            picture = np.frombuffer(pixels, np.uint8).reshape(mask.size[::-1])
            x, y, width, height = cv2.boundingRect(picture)
            box = left + x, top + y, left + x + width, top + y + height
            found.append((character, picture[y : y + height, x : x + width], box))
    if not found:
        raise NearkinError(f"{face.path} has none of the characters to learn")
    boxes = np.array([box for character, _, box in found if character.isalnum()] or [box for *_, box in found])
    baseline = float(np.median(boxes[:, 3]))
    unit = max(1.0, float(np.percentile(baseline - boxes[:, 1], 10)))
    glyphs = [
        Glyph(
            character,
            picture,
            (baseline - top) / unit,
            (baseline - bottom) / unit,
            (left / unit, (font.getlength(character) - right) / unit),
        )
        for character, picture, (left, top, right, bottom) in found
    ]
    return Drawn(glyphs, unit, _style(font))


def _open(face: Face) -> ImageFont.FreeTypeFont:
    content = io.BytesIO(face.path.read_bytes())
    try:
        font = ImageFont.truetype(content, _EM, layout_engine=ImageFont.Layout.BASIC)
    except OSError:
        raise NearkinError(f"{face.path} is damaged or not a TrueType or OpenType font") from None
    try:
        axes = font.get_variation_axes()
    except OSError:  # not a variable font
        return font
    font.set_variation_by_axes([face.weight if axis["name"] == b"Weight" else axis["default"] or 0 for axis in axes])
    return font


def _style(font: ImageFont.FreeTypeFont) -> str:
    stem = font.getmask("l")
    moments = cv2.moments(np.frombuffer(bytes(stem), np.uint8).reshape(stem.size[::-1]))
    if font.getlength("i") == font.getlength("m"):
        return "fixed"
    return "slanted" if moments["mu11"] < -0.1 * moments["mu02"] else "upright"


def worn(glyph: Glyph, unit: float, copies: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Black-and-white copies, cut tight: the first nearly clean, the others small, blurred, starved or flooded."""
    picture = cv2.copyMakeBorder(glyph.picture, _PAD, _PAD, _PAD, _PAD, cv2.BORDER_CONSTANT).astype(np.float32)
    for copy in range(copies):
        wear = min(1.0, 0.2 + 0.3 * copy)
        pixels, stretch, blur, level, grain = random.random(5)
        scale = (30 - 14 * pixels * wear) / unit
        size = [max(2, round(side * scale)) for side in (picture.shape[1] * (0.9 + 0.2 * stretch), len(picture))]
        soft = cv2.GaussianBlur(picture, (0, 0), unit * (0.015 + _B * blur * wear))
        soft = cv2.resize(soft, size)
        noise = cv2.resize(random.standard_normal((size[1] // 2, size[0] // 2), np.float32), size)
        black = soft + noise * (25 * wear * grain) * (soft > 12) > soft.max() * (_L0 + _L * wear * (level - 0.5))
        x, y, width, height = cv2.boundingRect(black.view(np.uint8))
        if height > 0.8 * len(glyph.picture) * scale - 1 and width:
            yield black[y : y + height, x : x + width]
