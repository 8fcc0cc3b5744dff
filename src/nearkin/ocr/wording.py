"""Glyphs into words and lines, less those that are only dirt."""

from itertools import pairwise

import numpy as np

from nearkin.ocr.decoding import Glyphs
from nearkin.ocr.language import CLOSING, COMMA, DIGIT, OPENING, PAUSE, STOP, WIDE
from nearkin.ocr.recogniser import Recogniser
from nearkin.ocr.results import Line, Word

# Gaps past which glyphs are more likely dirt than text: where listed words vouch for them, where none do but they are
# mostly letters and digits, and elsewhere.
_STRANGE, _STRANGE_NAME, _STRANGE_UNVOUCHED = 2.4, 2.1, 1.7


def lines_of(glyphs: Glyphs, recogniser: Recogniser, to_page: np.ndarray, shape: tuple[int, ...]) -> list[Line]:
    glyphs = _without_dirt(glyphs, recogniser)
    if not len(glyphs.words):
        return []
    starts = _word_starts(glyphs, recogniser.classes.kinds[glyphs.classes])
    corners = glyphs.boxes[:, [[0, 1], [2, 1], [0, 3], [2, 3]]] @ to_page[:, :2].T + to_page[:, 2]
    lows, highs = np.minimum.reduceat(corners.min(axis=1), starts), np.maximum.reduceat(corners.max(axis=1), starts)
    boxes = np.clip(np.rint(np.hstack([lows, highs])), 0, shape[::-1] * 2).astype(int).tolist()
    confidences = np.minimum.reduceat(_confidences(glyphs), starts).tolist()
    texts = recogniser.printed[glyphs.classes].tolist()
    words = [
        Word("".join(texts[start:stop]).replace("''", '"'), tuple(box), round(confidence, 3))
        for (start, stop), box, confidence in zip(pairwise([*starts, len(texts)]), boxes, confidences, strict=True)
    ]
    edges = np.flatnonzero(np.diff(glyphs.lines[starts], prepend=-1, append=-1))
    return [Line.of(words[start:stop]) for start, stop in pairwise(edges)]


def _without_dirt(glyphs: Glyphs, recogniser: Recogniser) -> Glyphs:
    def mean_over(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(groups, values)[groups] / np.bincount(groups)[groups]

    kinds, lines = recogniser.classes.kinds[glyphs.classes], glyphs.lines
    telling = glyphs.listed & (np.bincount(glyphs.words)[glyphs.words] > 2)
    vouched = (mean_over(lines, telling) > 0.2) | (recogniser.lexicon is None)
    vouched |= (mean_over(lines, kinds == DIGIT) > 0.3) & vouched.any()  # a page number
    # In an unusual face, even the glyphs of listed words lie far from the examples.
    gaps = glyphs.gaps / (np.clip(np.median(glyphs.gaps[telling]) / 1.2, 1, 1.5) if telling.sum() > 20 else 1)
    kept = telling | (mean_over(glyphs.words, gaps) < 1.5 * _STRANGE)
    written = mean_over(lines, (kinds <= DIGIT) | (kinds == WIDE))
    kept &= vouched | (written > 0.3)
    named = (written > 0.6) & (written * np.bincount(lines)[lines] >= 8)
    limits = np.select([vouched, named], [_STRANGE, _STRANGE_NAME], _STRANGE_UNVOUCHED)
    # Dirt beside a line does not count against the words that vouch for it.
    judged = 2 * lines + (~kept & (mean_over(lines, telling) > 0.4))
    sizes = glyphs.boxes[:, 3] - glyphs.boxes[:, 1]  # any speck is much like a stop, so the small count for little
    kept &= mean_over(judged, gaps * sizes) / mean_over(judged, sizes) < limits
    return Glyphs(*(field[kept] for field in glyphs))


def _word_starts(glyphs: Glyphs, kinds: np.ndarray) -> np.ndarray:
    """Old print leaves room before a semicolon or inside quotes, and Chinese after a comma: none is a space."""
    boxes, before = glyphs.boxes, np.roll(glyphs.boxes, 1, axis=0)
    near = boxes[:, 0] - before[:, 2] < 1.3 * np.maximum(boxes[:, 3] - boxes[:, 1], before[:, 3] - before[:, 1])
    closing, wide = np.isin(kinds, (CLOSING, PAUSE)), kinds == WIDE
    wordless = np.bincount(glyphs.words, ~(closing | np.isin(kinds, (STOP, COMMA))))[glyphs.words] == 0
    opening = np.bincount(glyphs.words, kinds != OPENING)[glyphs.words] == 0
    unspaced = near & ((closing & wordless) | np.roll(opening, 1) | (wide & np.roll(wide, 1)))
    new_line = np.diff(glyphs.lines, prepend=-1) > 0
    return np.flatnonzero(new_line | ((np.diff(glyphs.words, prepend=-1) > 0) & ~unspaced))


def _confidences(glyphs: Glyphs) -> np.ndarray:
    lead = np.minimum(glyphs.rivals / np.maximum(glyphs.gaps, 1e-3), 10)
    odds = lead**12 * np.where(glyphs.listed, 30, 1)
    return odds / (1 + odds) / (1 + (glyphs.gaps / _STRANGE) ** 8)
