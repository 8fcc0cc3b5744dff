"""Glyphs into words and lines, less those that are only dirt."""

from itertools import groupby

import numpy as np

from nearkin.ocr.language import CLOSING, COMMA, OPENING, PAUSE, STOP, WIDE
from nearkin.ocr.recogniser import Recogniser
from nearkin.ocr.decoding import Glyphs
from nearkin.ocr.results import Box, Line, Word

_SPELT_OUT = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "‘": "'", "’": "'", "“": '"', "”": '"'}
)
_STRANGE = 2.0  # a gap at which a glyph is as likely no character at all


def lines_of(glyphs: Glyphs, recogniser: Recogniser, to_page: np.ndarray, shape: tuple[int, ...]) -> list[Line]:
    if not len(glyphs.words):
        return []
    kinds = recogniser.classes.kinds[glyphs.classes]
    starts = _word_starts(glyphs, kinds)
    corners = glyphs.boxes[:, [[0, 1], [2, 1], [0, 3], [2, 3]]] @ to_page[:, :2].T + to_page[:, 2]
    lows, highs = np.minimum.reduceat(corners.min(axis=1), starts), np.maximum.reduceat(corners.max(axis=1), starts)
    boxes = np.clip(np.rint(np.hstack([lows, highs])), 0, shape[::-1] * 2).astype(int).tolist()
    confidences = np.minimum.reduceat(_confidences(glyphs), starts).tolist()
    texts = [recogniser.texts[label] for label in glyphs.classes.tolist()]
    edges = [*starts.tolist(), len(texts)]
    words = [
        Word("".join(texts[start:stop]).translate(_SPELT_OUT).replace("''", '"'), tuple(box), round(confidence, 3))
        for start, stop, box, confidence in zip(edges, edges[1:], boxes, confidences, strict=False)
    ]
    lines = []
    for number, group in groupby(zip(glyphs.lines[starts].tolist(), words, strict=True), lambda pair: pair[0]):
        members = [word for _, word in group]
        text = " ".join(word.text for word in members)
        if _is_text(text, glyphs.gaps[glyphs.lines == number]):
            confidence = round(sum(word.confidence for word in members) / len(members), 3)
            lines.append(Line(text, _around(members), confidence, members))
    return lines


def _word_starts(glyphs: Glyphs, kinds: np.ndarray) -> np.ndarray:
    """Old print leaves room before a semicolon and inside quotation marks, and Chinese after a comma: neither is a space."""
    starts = np.diff(glyphs.words, prepend=-1) > 0
    close = np.diff(glyphs.lines, prepend=-1) == 0
    closing = np.isin(kinds, (CLOSING, PAUSE))
    wordless = np.bincount(glyphs.words, ~(closing | np.isin(kinds, (STOP, COMMA))))[glyphs.words] == 0
    before = np.roll(glyphs.boxes, 1, axis=0)
    near = glyphs.boxes[:, 0] - before[:, 2] < 1.3 * np.maximum(
        *(box[:, 3] - box[:, 1] for box in (glyphs.boxes, before))
    )
    unspaced = (
        (closing & wordless) | np.roll(kinds == OPENING, 1) | ((kinds == WIDE) & np.roll(kinds == WIDE, 1) & near)
    )
    return np.flatnonzero(starts & ~(close & unspaced))


def _confidences(glyphs: Glyphs) -> np.ndarray:
    lead = np.minimum(glyphs.rivals / np.maximum(glyphs.gaps, 1e-3), 10)
    odds = lead**12 * np.where(glyphs.listed, 30, 1)
    return odds / (1 + odds) / (1 + (glyphs.gaps / _STRANGE) ** 8)


def _is_text(text: str, gaps: np.ndarray) -> bool:
    return 2 * sum(map(str.isalnum, text)) >= len(gaps) * 0.5 and np.median(gaps) < _STRANGE


def _around(words: list[Word]) -> Box:
    lefts, tops, rights, bottoms = zip(*(word.box for word in words), strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)
