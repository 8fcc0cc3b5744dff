"""From the matches of a lattice's spans to one reading, with its spaces. Costs are in nats."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nearkin.ocr.kernels.beam import NOISE, Choices, read_lines
from nearkin.ocr.language import END, TRANSITIONS
from nearkin.ocr.lattice import Lattice
from nearkin.ocr.recogniser import Recogniser

_FLOOR = 0.4  # gaps much smaller than this are all alike
_CHOOSING, _JOINING = 18.0, 12.0  # the cost of a gap's logarithm: among a span's classes, and among spans
_BONUS = 1.2  # for each glyph, against what its spelling costs
_LEAST_WEIGHT = 0.3  # so that a poor match costs something even with little ink
_NOISE_GAP, _NOISE_COST, _NOISE_INK = 3.8, 2.0, 47.0  # ink left out costs as this gap would, and more for each mark
_ENCLOSED = 5.0  # for a glyph that lies over or under its neighbour
_HOPELESS = 18.0  # past a span's best class
_SHARPNESS = 15.0  # the cost of taking a whole space for none


class Glyphs(NamedTuple):
    """A reading, from its first glyph to its last."""

    spans: np.ndarray
    lines: np.ndarray
    boxes: np.ndarray
    classes: np.ndarray
    gaps: np.ndarray
    rivals: np.ndarray  # the gap to the nearest class of another text
    words: np.ndarray  # each glyph's word number
    listed: np.ndarray  # whether that word has two letters or more, and is in the word list


def decode(
    lattice: Lattice,
    classes: np.ndarray,
    gaps: np.ndarray,
    units: np.ndarray,
    recogniser: Recogniser,
    earlier: Glyphs | None,
) -> Glyphs:
    """`classes` and `gaps` have a row for each span. An `earlier` reading shows how wide each line's spaces are."""
    unit = units[lattice.lines]
    if recogniser.lexicon is None:  # its examples may be few, and all far from this page's hand or font
        gaps = gaps / max(1.0, np.percentile(gaps[:, 0], 15) / 0.8)
    choices = Choices(
        lattice.first,
        lattice.stop,
        lattice.boxes[:, 0] / unit,
        lattice.boxes[:, 2] / unit,
        np.column_stack([classes, np.full(len(classes), NOISE)]),
        _costs(lattice, gaps, unit),
    )
    spaces = np.tile([recogniser.space, _SHARPNESS], (len(units), 1))
    if earlier is not None:
        _measure_spaces(earlier, units, recogniser, spaces)
    path, lexicon = np.empty((len(lattice.pieces), 4), np.int64), recogniser.spelling
    count = read_lines(lattice.starts, spaces, choices, recogniser.classes, lexicon, TRANSITIONS, path)
    spans, chosen, spaced, nodes = path[:count][np.argsort(path[:count, 0])].T
    lines, labels = lattice.lines[spans], classes[spans, chosen]
    words = np.cumsum(spaced | (np.diff(lines, prepend=-1) > 0)) - 1

    letters = recogniser.classes.letters[labels, 0] >= 0
    goes_on = np.roll(letters, -1) & (np.diff(words, append=-1) == 0)
    complete = (nodes >= 0) & (lexicon.letters[lexicon.starts[np.maximum(nodes, 0) + 1] - 1] == END)
    listed = (np.bincount(words, letters & ~goes_on & ~complete) == 0) & (np.bincount(words, letters & goes_on) > 0)
    texts = recogniser.printed
    rivals = np.where(texts[classes[spans]] == texts[labels, None], np.inf, gaps[spans]).min(axis=1)
    return Glyphs(spans, lines, lattice.boxes[spans], labels, gaps[spans, chosen], rivals, words, listed[words])


def _costs(lattice: Lattice, gaps: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """For each span, the cost of each of its classes, and then of leaving it out as noise."""
    # Spans are weighed by their ink, so that every way to divide a word has the same weight in all.
    weights = lattice.areas / unit**2
    alone = lattice.stop - lattice.first == 1
    weights /= weights[alone].sum() / ((lattice.boxes[alone, 2] - lattice.boxes[alone, 0]) / unit[alone]).sum()
    misfits = np.log(np.hypot(gaps, _FLOOR))
    best = misfits.min(axis=1)
    behind = _CHOOSING * (misfits - best[:, None])
    joining = (
        _JOINING * (weights * best + _LEAST_WEIGHT * np.maximum(best, 0)) - _BONUS + _ENCLOSED * lattice.are_enclosed()
    )
    noise = _NOISE_COST + _JOINING * weights * np.log(_NOISE_GAP) + _NOISE_INK * np.minimum(weights, 0.2)
    return np.column_stack(
        [np.where(behind < _HOPELESS, joining[:, None] + behind, np.inf), np.where(alone, noise, np.inf)]
    )


def _measure_spaces(glyphs: Glyphs, units: np.ndarray, recogniser: Recogniser, spaces: np.ndarray) -> None:
    """For each line, a gap between those inside its words and those between them, and how far to trust it."""
    edges = glyphs.boxes[:, ::2] / units[glyphs.lines, None] + recogniser.bearings[glyphs.classes] * [-1, 1]
    gaps = edges[1:, 0] - edges[:-1, 1]
    starts = np.flatnonzero(np.diff(glyphs.lines, prepend=-1, append=-1))
    for start, stop in pairwise(starts):
        own = np.sort(gaps[start : stop - 1])
        inside = min(own[int(0.4 * len(own))], 0.6) if len(own) > 5 else 0.0
        wide = own[own > inside + recogniser.space] - inside
        step = min(wide[len(wide) // 2], 4.5 * recogniser.space) if len(wide) else 2.5 * recogniser.space
        spaces[glyphs.lines[start]] = inside + max(step / 2, 0.8 * recogniser.space), _SHARPNESS / step
