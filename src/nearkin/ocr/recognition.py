"""Reads a page's lines: match the marks as they are, then cut and join those that read badly, and match again."""

from typing import NamedTuple

import numpy as np

from nearkin.learn.examples import Examples
from nearkin.learn.planes import Planes
from nearkin.ocr.decoding import Glyphs, decode
from nearkin.ocr.frames import Frames, fit_frames
from nearkin.ocr.ink import Ink
from nearkin.ocr.kernels.marks import find_joints
from nearkin.ocr.language import APOSTROPHE, OPENING
from nearkin.ocr.lattice import Lattice
from nearkin.ocr.recogniser import Recogniser

# The gap, as a multiple of the page's usual one, at which a glyph is cut: in a listed word, or else narrow, or wide.
_DOUBTFUL = 2.0, 1.4, 0.9
_WIDE = 1.25  # units
_NARROWEST_PAIR = 0.8  # in units
_MOST_MARKS_IN_A_UNIT = 6
_AT_ONCE = 8192
_FEWEST_TEACHERS = 40
_MOST_GAIN = 0.7  # the least share of its gap to the fonts that a glyph keeps


class _Matches(NamedTuple):
    """A row for each span."""

    keys: np.ndarray
    points: np.ndarray
    classes: np.ndarray
    gaps: np.ndarray


def recognise(ink: Ink, lines: list[np.ndarray], recogniser: Recogniser) -> Glyphs | None:
    """None if no line can be text. The marks that are cut stay cut in `ink`."""
    frames = fit_frames(ink, lines, recogniser)
    owners = np.full(len(ink.areas), -1)
    owners[np.concatenate(lines)] = np.repeat(np.arange(len(lines)), [len(line) for line in lines])
    owners[np.isin(owners, _textures(ink, lines, frames))] = -1
    if owners.max() < 0:
        return None
    # Without a word list, the parts of a glyph may each read well and raise no doubt.
    doubtful = np.full(len(owners), recogniser.lexicon is None)
    lattice = Lattice.of(ink, owners, doubtful, frames.units, recogniser.tall)
    matches = _match(ink, lattice, frames, recogniser, None)
    glyphs = decode(lattice, matches.classes, matches.gaps, frames.units, recogniser, None)

    whole, apart = _sure_spans(lattice, glyphs, frames, recogniser)
    touching = np.setdiff1d(lattice.pieces, lattice.covered(whole))
    doubtful[np.setdiff1d(lattice.pieces, lattice.covered(apart))] = True
    parents = _cut(ink, touching, frames.units[owners[touching]])
    owners, doubtful = (np.append(values, values[parents]) for values in (owners, doubtful))
    lattice = Lattice.of(ink, owners, doubtful, frames.units, recogniser.tall)
    matches = _match(ink, lattice, frames, recogniser, matches)
    glyphs = decode(lattice, matches.classes, matches.gaps, frames.units, recogniser, glyphs)

    return decode(lattice, *_self_taught(lattice, matches, glyphs, recogniser), frames.units, recogniser, glyphs)


def _textures(ink: Ink, lines: list[np.ndarray], frames: Frames) -> np.ndarray:
    """The lines whose marks are too crowded to be text, as in a halftone."""
    lengths = np.array([np.ptp(ink.boxes[line, ::2]) for line in lines]) / frames.units + 2
    return np.flatnonzero([len(line) for line in lines] > _MOST_MARKS_IN_A_UNIT * lengths)


def _match(ink: Ink, lattice: Lattice, frames: Frames, recogniser: Recogniser, known: _Matches | None) -> _Matches:
    keys = lattice.keys()
    new = np.arange(len(keys)) if known is None else np.flatnonzero(~np.isin(keys, known.keys))
    found = [] if known is None else [known]
    for start in range(0, len(new), _AT_ONCE):
        spans = new[start : start + _AT_ONCE]
        shapes = recogniser.describe(lattice.crops(ink, spans))
        points = recogniser.locate(shapes, frames.extents(lattice.boxes[spans], lattice.lines[spans]))
        found.append(_Matches(keys[spans], points, *recogniser.match(points)))
    fields = [np.concatenate(parts) for parts in zip(*found, strict=True)]
    order = np.argsort(fields[0])
    return _Matches(*(field[order[np.searchsorted(fields[0], keys, sorter=order)]] for field in fields))


def _sure_spans(
    lattice: Lattice, glyphs: Glyphs, frames: Frames, recogniser: Recogniser
) -> tuple[np.ndarray, np.ndarray]:
    """The glyphs that need no cutting, and those that need no joining either."""
    gaps = glyphs.gaps / (np.clip(np.median(glyphs.gaps), 0.7, 1.2) if len(glyphs.gaps) else 1)
    tangled = np.bincount(glyphs.words, lattice.are_enclosed()[glyphs.spans])[glyphs.words] > 0
    tangled |= np.isin(recogniser.classes.kinds[glyphs.classes], (OPENING, APOSTROPHE))  # or half a double quote
    trusted = (glyphs.listed | (recogniser.lexicon is None)) & ~tangled
    narrow = frames.extents(glyphs.boxes, glyphs.lines)[:, 2] < _WIDE
    whole = gaps < np.select([trusted, narrow], _DOUBTFUL[:2], _DOUBTFUL[2])
    return glyphs.spans[whole], glyphs.spans[whole & trusted]


def _cut(ink: Ink, marks: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Cut marks wherever two letters may touch, and return the mark that each new one came from."""
    wide = (ink.widths[marks] > _NARROWEST_PAIR * units) & (ink.heights[marks] > units / 2)
    marks, units = marks[wide], units[wide]
    cuts, offsets = np.empty(((ink.widths + ink.heights)[marks].sum(), 3)), np.zeros(len(marks) + 1, np.int64)
    find_joints(ink.labels, marks, ink.boxes, units, cuts, offsets)
    ink.split(marks, cuts[: offsets[-1]], offsets)
    return marks.repeat(np.diff(offsets))


def _self_taught(
    lattice: Lattice, matches: _Matches, glyphs: Glyphs, recogniser: Recogniser
) -> tuple[np.ndarray, np.ndarray]:
    """Add matches among the glyphs of the page's listed words. Odd and even lines teach each other."""
    classes, gaps = np.full((len(matches.gaps), 2), -1), np.full((len(matches.gaps), 2), np.inf)
    sure = glyphs.listed & (np.bincount(glyphs.words)[glyphs.words] > 2) & (glyphs.gaps < 1.1 * glyphs.rivals)
    for parity in range(2):
        teachers, pupils = sure & (glyphs.lines % 2 == parity), lattice.lines % 2 != parity
        if teachers.sum() >= _FEWEST_TEACHERS and pupils.any():
            points, labels = matches.points[glyphs.spans[teachers]], glyphs.classes[teachers]
            examples = Examples.gather(points, labels, np.ones(len(labels)), len(recogniser.texts), "euclidean")
            classes[pupils], gaps[pupils] = Planes(examples).ranked(matches.points[pupils], 2, 6)
    # A glyph that the page has no example of must stay within reach.
    gaps = np.maximum(gaps / recogniser.usual_gap, _MOST_GAIN * matches.gaps[:, :1])
    return np.hstack([matches.classes, classes]), np.hstack([matches.gaps, gaps])
