"""Reads a page's lines: match each span of ink, take the cheapest reading, then look again where it is doubtful."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearkin.learn.examples import Examples
from nearkin.learn.planes import Planes
from nearkin.ocr.frames import fit_frames
from nearkin.ocr.ink import Ink
from nearkin.ocr.kernels.beam import NOISE, Choices, read_lines
from nearkin.ocr.language import TRANSITIONS
from nearkin.ocr.lattice import Lattice, cut
from nearkin.ocr.recogniser import Recogniser

# Gaps are multiples of the usual gap between examples, and costs are in nats.
_FLOOR = 0.4  # gaps much smaller than this are all alike
_CHOOSING, _JOINING = 16.0, 12.0  # the cost of a gap's logarithm: among a span's classes, and among spans
_BONUS = 2.0  # for each glyph, against what its spelling costs
_NOISE_GAP, _NOISE_COST = 3.0, 3.0
_DOUBTFUL = 1.3
_LEAST_TEACHERS = 40
_OWN = 1.0
_WEIGHT = 0.3
_SPACE, _SHARP = 0.28, 30


class Glyphs(NamedTuple):
    """A reading, from its first glyph to its last."""

    spans: np.ndarray
    lines: np.ndarray
    boxes: np.ndarray
    classes: np.ndarray
    gaps: np.ndarray
    rivals: np.ndarray  # the gap to the nearest class of another text
    words: np.ndarray  # each glyph's word number
    listed: np.ndarray  # whether the word list has that word's letters


@dataclass
class _Matches:
    keys: np.ndarray
    points: np.ndarray
    classes: np.ndarray
    gaps: np.ndarray


class Reader:
    def __init__(self, ink: Ink, lines: list[np.ndarray], recogniser: Recogniser) -> None:
        self._ink, self._lines, self._recogniser = ink, lines, recogniser
        self.frames = fit_frames(ink, lines, recogniser)
        self._spaces = np.tile([_SPACE, _SHARP / 2], (len(lines), 1))
        self._matches: _Matches | None = None

    def read(self) -> Glyphs:
        matches = self._match()
        glyphs = self._decode(matches.classes, matches.gaps)
        self._spaces = self._word_gaps(glyphs)
        glyphs = self._decode(matches.classes, matches.gaps)
        if self._cut(glyphs):
            matches = self._match()
            glyphs = self._decode(matches.classes, matches.gaps)
        self._spaces = self._word_gaps(glyphs)
        return self._decode(*self._taught(matches, glyphs))

    def _match(self) -> _Matches:
        """Make the lattice of the pieces as they now are, and match the spans that are new."""
        recogniser, known = self._recogniser, self._matches
        lattice = self._lattice = Lattice.of(self._ink, self._lines, self.frames.units, recogniser.tall)
        keys = lattice.keys()
        new = np.arange(len(keys)) if known is None else np.flatnonzero(~np.isin(keys, known.keys))
        shapes = recogniser.describe(lattice.crops(self._ink, new))
        points = recogniser.locate(shapes, self.frames.extents(lattice.boxes[new], lattice.lines[new]))
        found = [keys[new], points, *recogniser.match(points)]
        if known is not None:
            found = [np.concatenate(pair) for pair in zip(found, vars(known).values(), strict=True)]
            order = np.argsort(found[0])
            found = [field[order[np.searchsorted(found[0], keys, sorter=order)]] for field in found]
        self._matches = _Matches(*found)
        return self._matches

    def _decode(self, classes: np.ndarray, gaps: np.ndarray) -> Glyphs:
        lattice, recogniser = self._lattice, self._recogniser
        units = self.frames.units[lattice.lines]
        # Spans are weighed by their ink, so that every way to divide a word has the same weight in all.
        weights = lattice.areas / units**2 / 0.45
        misfits = np.log(np.hypot(gaps, _FLOOR))
        best = misfits.min(axis=1)
        costs = (_JOINING * (weights * best + _WEIGHT * np.maximum(best, 0)) - _BONUS)[:, None] + _CHOOSING * (
            misfits - best[:, None]
        )
        alone = lattice.stop - lattice.first == 1
        noise = np.where(
            alone, _NOISE_COST + _JOINING * weights * np.log(_NOISE_GAP) + np.minimum(weights * 40, 5), np.inf
        )
        choices = Choices(
            lattice.first,
            lattice.stop,
            lattice.boxes[:, 0] / units,
            lattice.boxes[:, 2] / units,
            np.column_stack([classes, np.full(len(classes), NOISE)]),
            np.column_stack([costs, noise]),
        )
        path = np.empty((len(lattice.pieces), 4), np.int64)
        count = read_lines(
            lattice.starts, self._spaces, choices, recogniser.classes, recogniser.spelling, TRANSITIONS, path
        )
        spans, chosen, spaced, listed = path[:count][np.argsort(path[:count, 0])].T
        lines, labels = lattice.lines[spans], classes[spans, chosen]
        words = np.cumsum(spaced | (np.diff(lines, prepend=-1) > 0)) - 1
        texts = np.array(recogniser.texts)
        rivals = np.where(texts[classes[spans]] == texts[labels, None], np.inf, gaps[spans]).min(axis=1)
        listed = (np.bincount(words, 1 - listed) == 0)[words]
        return Glyphs(spans, lines, lattice.boxes[spans], labels, gaps[spans, chosen], rivals, words, listed)

    def _word_gaps(self, glyphs: Glyphs) -> np.ndarray:
        """For each line, a gap between those inside its words and those between them, and how far to trust it."""
        units, bearings = self.frames.units[glyphs.lines], self._recogniser.bearings[glyphs.classes]
        gaps = (glyphs.boxes[:, 0] / units - bearings[:, 0])[1:] - (glyphs.boxes[:, 2] / units + bearings[:, 1])[:-1]
        lines = np.where(np.diff(glyphs.lines) == 0, glyphs.lines[1:], -1)
        spaces = self._spaces.copy()
        for line in np.unique(lines[lines >= 0]):
            own = np.sort(gaps[lines == line])
            inside = own[int(0.4 * len(own))] if len(own) > 5 else 0.0
            inside = min(inside, 0.6)
            wide = own[own > inside + _SPACE]
            between = min(wide[len(wide) // 2], inside + 1.3) if len(wide) else inside + 0.7
            spaces[line] = inside + 0.5 * (between - inside), _SHARP * 0.5 / (between - inside)
        return spaces

    def _cut(self, glyphs: Glyphs) -> bool:
        """Cut the marks that are not part of a good reading."""
        lattice, ink = self._lattice, self._ink
        level = min(1.0, float(np.median(glyphs.gaps))) if len(glyphs.gaps) else 1.0
        sure = glyphs.spans[glyphs.gaps < level * np.where(glyphs.listed, _DOUBTFUL, 1.0)]
        edges = np.bincount(lattice.first[sure], minlength=len(lattice.pieces) + 1)
        edges -= np.bincount(lattice.stop[sure], minlength=len(edges))
        owners = np.repeat(np.arange(len(self._lines)), np.diff(lattice.starts))
        units = self.frames.units[owners]
        doubtful = (np.cumsum(edges)[:-1] == 0) & (ink.widths[lattice.pieces] > 0.7 * units)
        doubtful &= ink.heights[lattice.pieces] > 0.5 * units
        families = cut(ink, dict(zip(lattice.pieces[doubtful].tolist(), units[doubtful].tolist(), strict=True)))
        self._lines = [
            np.array([piece for mark in line.tolist() for piece in families.get(mark, (mark,))]) for line in self._lines
        ]
        return any(len(family) > 1 for family in families.values())

    def _taught(self, matches: _Matches, glyphs: Glyphs) -> tuple[np.ndarray, np.ndarray]:
        """Match again, with the page's own sure glyphs as examples. Odd and even lines teach each other."""
        classes, gaps = matches.classes, matches.gaps
        own_classes, own_gaps = np.full((len(gaps), 2), -1), np.full((len(gaps), 2), np.inf)
        sure = glyphs.listed & (np.bincount(glyphs.words)[glyphs.words] > 2) & (glyphs.gaps < 1.1 * glyphs.rivals)
        sure &= glyphs.gaps < np.percentile(glyphs.gaps, 95) if len(glyphs.gaps) else False
        for parity in range(2):
            teachers, pupils = sure & (glyphs.lines % 2 == parity), self._lattice.lines % 2 != parity
            if teachers.sum() >= _LEAST_TEACHERS and pupils.any():
                points, labels = matches.points[glyphs.spans[teachers]], glyphs.classes[teachers]
                examples = Examples.gather(
                    points, labels, np.ones(len(labels)), len(self._recogniser.texts), "euclidean"
                )
                own_classes[pupils], own_gaps[pupils] = Planes(examples).ranked(matches.points[pupils], 2, 6)
        own_gaps = np.maximum(own_gaps * _OWN / self._recogniser.usual_gap, 0.7 * gaps[:, :1])
        return np.hstack([classes, own_classes]), np.hstack([gaps, own_gaps])
