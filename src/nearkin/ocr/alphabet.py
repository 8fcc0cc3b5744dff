"""Example glyphs drawn from fonts, in a space where wear and typeface count for little."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from nearkin.features.axes import Axes
from nearkin.features.glyphs import glyph_features
from nearkin.files.atomic import PathLike
from nearkin.files.model_file import State, write_model
from nearkin.files.soundness import is_table, require_sound
from nearkin.learn.examples import Examples
from nearkin.ocr.drawing import Face, Glyph, draw, worn
from nearkin.ocr.language import Lexicon
from nearkin.ocr.recogniser import Recogniser, usual_gap

_AXES, _AXES_FOR_MANY, _MANY_CLASSES = 64, 160, 1000
_EXAMPLES, _COPIES = 45_000, (2, 40)  # wanted in all; the fewest and the most for a glyph in a face
_RIDGE = 20.0  # of the mean variance within a class, over the number of faces: a few show little of how faces differ
_CLEAR = 0.9  # units
_EXTENT_WEIGHT = 1.5
_BASELINE_ERROR, _UNIT_ERROR = 0.035, 0.04

_USUAL_SIGNS = ".,;:!?-()‘’“”—"
_RARE_SIGNS = {"•": 5.0} | dict.fromkeys("°\\^|~", 3.0)  # the pieces of a broken letter look like these
_STRAIGHT_QUOTES = {'"': "“”", "'": "‘’"}  # each serves as both, to open and to close
_LIKE_THEIR_CAPITALS = "cosvwxz"
# Pairs that run together in heavy print with no thin place to cut at, and then pass for an m, a U or the like.
_TOUCHING = "Th ar er in li ll of on ra re ri rm rn ro rs rt ru th ti tr tt"
_PAIR_RARITY = 1.5


@dataclass
class Alphabet(Recogniser):
    projection: np.ndarray  # from a glyph's features and extent to its point

    @classmethod
    def from_faces(cls, faces: Sequence[Face], characters: str, lexicon: Lexicon | None) -> Self:
        random = np.random.default_rng(0)
        copies = int(np.clip(_EXAMPLES // (len(faces) * len(characters)), *_COPIES))
        names: dict[tuple[str, str, float], int] = {}
        features, extents, labels, bearings = [], [], [], []
        wanted = [*characters, *(pair for pair in _TOUCHING.split() if lexicon and set(pair) <= set(characters))]
        for drawn in (drawn for face in faces for drawn in draw(face, wanted)):
            crops = []
            for glyph in drawn.glyphs:
                for text, rarity, top, bottom in _forms(glyph, drawn.style, english=lexicon is not None):
                    label = names.setdefault((text, drawn.style, rarity), len(names))
                    for crop, extent in worn(glyph, copies // 2 + 1 if rarity else copies, random):
                        crops.append(crop)
                        extents.append(extent * (top - bottom) + (bottom, bottom, 0))
                        labels.append(label)
                        bearings.append(glyph.bearings)
            features.append(_features(crops))
        targets, exact = np.array(labels), np.array(extents)
        measured = exact + random.normal(0, _BASELINE_ERROR, (len(exact), 1)) * [1, 1, 0]
        measured = measured * random.normal(1, _UNIT_ERROR, (len(exact), 1))
        rows = np.hstack([np.vstack(features) * _clarity(measured), _coded(measured)])
        texts = [text for text, _, _ in names]
        projection = _projection(rows, targets, _RIDGE / len(features))
        examples = Examples.gather(rows @ projection, targets, np.ones(len(rows)), len(names), "euclidean")
        letters = np.array([text.isalnum() for text in texts])[targets]
        return cls(
            examples,
            texts,
            _class_means(np.array(bearings), targets, len(names)),
            np.array([rarity for _, _, rarity in names]),
            float(np.percentile(exact[letters if letters.any() else ~letters, 0], 70)),
            usual_gap(examples),
            lexicon,
            projection,
        )

    def describe(self, crops: list[np.ndarray]) -> np.ndarray:
        # A row at a time: one large product would wake BLAS's own threads, which then spin against ours.
        return (_features(crops)[:, None] @ self.projection[:-3])[:, 0]

    def locate(self, shapes: np.ndarray, extents: np.ndarray) -> np.ndarray:
        return shapes * _clarity(extents) + _coded(extents) @ self.projection[-3:]

    def save(self, path: PathLike) -> None:
        """Write a model file, for `nearkin.load` or `nearkin ocr --model`."""
        plain = {name: getattr(self, name) for name in (field.name for field in fields(self))}
        write_model(path, "alphabet", plain | {"examples": self.examples.state()})

    @classmethod
    def from_state(cls, state: State) -> Self:
        lexicon = state["lexicon"] and Lexicon(*state["lexicon"])
        restored: State = {**state, "examples": Examples.from_state(state["examples"]), "lexicon": lexicon}
        require_sound(alphabet := cls(**restored))
        return alphabet

    def is_sound(self) -> bool:
        count = self.examples.class_count
        return (
            len(self.printed) == count
            and all(self.texts)
            and is_table(self.bearings, count, 2)
            and is_table(self.rarities, count)
            and is_table(self.projection, len(self.projection), self.examples.index.width)
            and self.usual_gap > 0
            and (self.lexicon is None or self.lexicon.is_sound())
        )


def _forms(glyph: Glyph, style: str, english: bool) -> Iterator[tuple[str, float, float, float]]:
    """The text, rarity, top and bottom of a glyph, and of any other that has its shape, such as a small capital."""
    text, top, bottom = glyph.text, glyph.top, glyph.bottom
    if not english:
        yield text, 0.0, top, bottom
        return
    if len(text) > 1:
        yield from [(text, _PAIR_RARITY, top, bottom)] if style != "fixed" else ()
        return
    if text in _STRAIGHT_QUOTES:
        yield from ((side, 0.0, top, bottom) for side in _STRAIGHT_QUOTES[text])
        return
    common = (text.isascii() and text.isalnum()) or text in _USUAL_SIGNS or "ﬀ" <= text <= "ﬄ"
    yield text, 0.0 if common else 5.5 if text.isalpha() else _RARE_SIGNS.get(text, 1.0), top, bottom
    if style == "fixed":
        return
    if text in "012":
        yield text, 0.5, 1.03, bottom
    elif text in "34579":
        yield text, 0.5, 1.03, -0.42
    elif "A" <= text <= "Z" and style == "upright":
        if text.lower() not in _LIKE_THEIR_CAPITALS:
            yield text.lower(), 2.0, 1.05, bottom * 0.75
        if text == "I":
            yield "1", 1.0, 1.03, bottom


def _features(crops: list[np.ndarray]) -> np.ndarray:
    return glyph_features(crops, find_ink=False, unslant=False)


def _clarity(extents: np.ndarray) -> np.ndarray:
    """How much a glyph's shape counts: little for a dot, whose few pixels are mostly chance."""
    sizes = np.maximum(extents[:, :1] - extents[:, 1:2], extents[:, 2:])
    return np.clip(sizes / _CLEAR, 0.3, 1).astype(np.float32)


def _coded(extents: np.ndarray) -> np.ndarray:
    coded = extents.astype(np.float32)
    coded[:, 2] = np.log(np.abs(coded[:, 2]) + 0.5)
    return coded


def _class_means(rows: np.ndarray, targets: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros((count, rows.shape[1]), rows.dtype)
    np.add.at(sums, targets, rows)
    return sums / np.maximum(np.bincount(targets, minlength=count), 1).astype(rows.dtype)[:, None]


def _projection(rows: np.ndarray, targets: np.ndarray, shrinkage: float) -> np.ndarray:
    """Even out the spread within classes, then keep the axes of most spread."""
    departures = rows - _class_means(rows, targets, targets.max() + 1)[targets]
    within = (departures.T @ departures).astype(np.float64) / len(rows)
    ridge = shrinkage * np.diag(within)[:-3].mean() + 1e-9
    spreads, axes = np.linalg.eigh(within)
    evening = (axes / np.sqrt(spreads + ridge)).astype(np.float32)
    projection = (
        evening @ Axes.fit(rows @ evening, _AXES if targets.max() < _MANY_CLASSES else _AXES_FOR_MANY).directions
    )
    projection[-3:] *= _EXTENT_WEIGHT
    return projection
