"""From the matches of a lattice's spans to one reading, with its spaces. Costs are in nats."""

from typing import NamedTuple

import numpy as np

from nearkin.ocr.kernels.beam import NOISE, Choices, read_lines
from nearkin.ocr.language import END, TRANSITIONS
from nearkin.ocr.lattice import Lattice
from nearkin.ocr.recogniser import Recogniser
from nearkin.ocr.spacing import spaces_in, usual_spaces

_FLOOR = 0.4  # gaps much smaller than this are all alike
_CHOOSING, _JOINING = 18.0, 12.0  # the cost of a gap's logarithm: among a span's classes, and among spans
_BONUS = 1.2  # for each glyph, against what its spelling costs
_LEAST_WEIGHT = 0.3  # so that a poor match costs something even with little ink
_NOISE_GAP, _NOISE_COST, _NOISE_INK = 3.8, 2.0, 47.0  # ink left out costs as this gap would, and more for each mark
_ENCLOSED = 5.0  # for a glyph that lies over or under its neighbour
_HOPELESS = 18.0  # past a span's best class
_CLEAN = 1.5  # how fast noise gets dearer as a page has fewer specks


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
    spaces = usual_spaces(len(units), recogniser)
    if earlier is not None:
        edges = earlier.boxes[:, ::2] / units[earlier.lines, None]
        for own in np.split(np.arange(len(edges)), np.flatnonzero(np.diff(earlier.lines)) + 1) if len(edges) else ():
            spaces[earlier.lines[own[0]]] = spaces_in(edges[own], earlier.classes[own], recogniser)
    lefts, rights = lattice.boxes[:, ::2].T / unit
    inset = (rights - lefts) / 2 * (spaces[lattice.lines, 2] == 0)  # at a fixed pitch, gaps run between middles
    choices = Choices(
        lattice.first,
        lattice.stop,
        lefts + inset,
        rights - inset,
        np.column_stack([classes, np.full(len(classes), NOISE)]),
        _costs(lattice, gaps, unit),
    )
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
    noise += _CLEAN * max(0, np.log((len(lattice.pieces) + 20) / (40 * (lattice.strays + 1))))
    return np.column_stack(
        [np.where(behind < _HOPELESS, joining[:, None] + behind, np.inf), np.where(alone, noise, np.inf)]
    )
