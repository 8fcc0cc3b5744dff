"""Reads a page as it came and, if that goes badly, on its side and upside down."""

from typing import NamedTuple

import numpy as np

from nearkin.ocr.baselines import are_lined_up
from nearkin.ocr.ink import Ink, find_ink
from nearkin.ocr.lines import find_lines
from nearkin.ocr.recogniser import Recogniser
from nearkin.ocr.recognition import recognise
from nearkin.ocr.results import Line
from nearkin.ocr.wording import lines_of

_FEWEST_LETTERS = 12
_WELL_READ, _PLENTY = 0.25, 100  # sure letters: as a share of the marks that may be letters; or enough on any page


class _Reading(NamedTuple):
    lines: list[Line]
    sure: int  # letters and digits, in words of three or more that are read with confidence


def read_any_way_up(page: np.ndarray, recogniser: Recogniser) -> list[Line]:
    ink = find_ink(page)
    height, upright = ink.typical_height(), _lined_up(ink)
    wanted = min(_WELL_READ * np.count_nonzero(np.abs(ink.heights - height) < height / 2), _PLENTY)
    best = _read(ink, recogniser, page.shape)
    for turns in (1, 3, 2) if recogniser.lexicon and wanted >= _WELL_READ * _FEWEST_LETTERS else ():
        if best.sure < wanted and _lined_up(ink := _turned_ink(page, turns)) >= max(_FEWEST_LETTERS, upright / 2):
            turned = _read(ink, recogniser, page.shape)
            best = turned if turned.sure > 2 * best.sure + _FEWEST_LETTERS / 2 else best
    return best.lines


def _lined_up(ink: Ink) -> int:
    return int(np.count_nonzero(are_lined_up(ink.boxes / (ink.typical_height() or np.inf))))


def _read(ink: Ink, recogniser: Recogniser, shape: tuple[int, ...]) -> _Reading:
    if not (marks := find_lines(ink)) or not (glyphs := recognise(ink, marks, recogniser)):
        return _Reading([], 0)
    lines = lines_of(glyphs, recogniser, ink.to_page, shape)
    lengths = (sum(map(str.isalnum, word.text)) for line in lines for word in line.words if word.confidence > 0.7)
    return _Reading(lines, sum(length for length in lengths if length > 2))


def _turned_ink(page: np.ndarray, turns: int) -> Ink:
    """After so many quarter turns anticlockwise."""
    back = np.eye(3)
    for _ in range(turns):
        back = back @ [[0, -1, page.shape[1]], [1, 0, 0], [0, 0, 1]]
        page = np.rot90(page)
    ink = find_ink(np.ascontiguousarray(page))
    ink.to_page = back[:2] @ np.vstack([ink.to_page, [0, 0, 1]])
    return ink
