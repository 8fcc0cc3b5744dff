"""How wide the spaces of a line are, from a first reading of it. Lengths are in the line's unit."""

from typing import NamedTuple

import numpy as np

from nearkin.ocr.language import UPPER
from nearkin.ocr.recogniser import Recogniser

_SHARPNESS, _FIRST_SHARPNESS = 25.0, 15.0  # the cost, in nats, of taking a whole space for none; and in a first reading
_LOOSEST, _LOOSEST_SPACED_OUT = 0.6, 1.8  # gaps inside words: as a rule, and where the letters are spaced out
_TAB = 2.5  # a wider gap says nothing of the spaces between words
_FEWEST_GAPS = 8  # to tell a fixed pitch, or letters that are spaced out


class Spaces(NamedTuple):
    limit: float  # a gap that is as likely a space as not
    sharpness: float  # the cost of going against a gap, for each unit that it lies from the limit
    bearings: float = 1  # 1 if gaps run between the glyphs' bearings, 0 if between their middles


def usual_spaces(count: int, recogniser: Recogniser) -> np.ndarray:
    """A row of `Spaces` for each of so many lines that have not been read yet."""
    return np.tile(Spaces(recogniser.space, _FIRST_SHARPNESS), (count, 1))


def spaces_in(edges: np.ndarray, classes: np.ndarray, recogniser: Recogniser) -> Spaces:
    """From the left and right edges of a line's glyphs."""
    if recogniser.lexicon and (pitch := _fixed_pitch(np.diff(edges.sum(axis=1)) / 2)):
        return Spaces(1.35 * pitch, 2 * _SHARPNESS / pitch, 0)
    edges, space = edges + recogniser.bearings[classes] * [-1, 1], recogniser.space
    gaps = np.sort(edges[1:, 0] - edges[:-1, 1])
    inside = gaps[int(0.4 * len(gaps))] if len(gaps) > 5 else 0.0
    wide = gaps[(gaps > inside + space) & (gaps < inside + _TAB)] - inside
    letters = np.count_nonzero(recogniser.classes.kinds[classes] <= UPPER)
    spaced_out = recogniser.lexicon and len(wide) and letters > max(_FEWEST_GAPS, 0.8 * len(classes))
    inside = min(inside, _LOOSEST_SPACED_OUT if spaced_out else _LOOSEST)
    step = min(wide[len(wide) // 2], 4.5 * space) if len(wide) else 2.5 * space
    return Spaces(inside + max(step / 2, 0.8 * space), _SHARPNESS / max(step, 2 * space))


def _fixed_pitch(steps: np.ndarray) -> float:
    """The distance from each glyph's middle to the next, if nearly all are whole multiples of it; or else 0."""
    if len(steps) < _FEWEST_GAPS:
        return 0.0
    pitch = np.sort(steps)[int(0.4 * len(steps))]
    if not 0.6 < pitch < 1.9:
        return 0.0
    multiples = steps[steps < 3.5 * pitch] / pitch
    return pitch if np.mean(np.abs(multiples - np.maximum(np.rint(multiples), 1)) < 0.17) > 0.88 else 0.0
