"""What the reader asks of a set of example glyphs, and the answer of a model that was fitted on labelled pictures."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from nearkin.errors import NearkinError
from nearkin.learn.examples import Examples
from nearkin.learn.planes import Planes
from nearkin.ocr.language import Lexicon, build_lexicon, kind_of, letters_of

if TYPE_CHECKING:
    from nearkin.learn.media_model import MediaModel
    from nearkin.ocr.kernels.beam import Classes

_SPELT_OUT = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "‘": "'", "’": "'", "“": '"', "”": '"'}
)
_CHOICES = 6
_GLYPH_COST = 4.0  # keeps a labelled glyph whole, though its strokes would each make a fair 1
_NEIGHBOURS = 20


@dataclass
class Recogniser(ABC):
    """Lengths are in units: the height of a line's short letters, or of all if they have one height."""

    space: ClassVar[float] = 0.28  # a space is at least this much wider than the gaps inside words

    examples: Examples
    texts: list[str]  # of each class; several may have the same
    bearings: np.ndarray  # the room that a class leaves on its left and its right
    rarities: np.ndarray  # a cost, in nats, for each class
    tall: float  # the height of the tall letters
    usual_gap: float  # between an example and the next
    lexicon: Lexicon | None

    @abstractmethod
    def describe(self, crops: list[np.ndarray]) -> np.ndarray:
        """The shapes of some black-and-white glyphs, cut tight."""

    @abstractmethod
    def locate(self, shapes: np.ndarray, extents: np.ndarray) -> np.ndarray:
        """Points among the examples, for shapes with these tops, bottoms and widths."""

    def match(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's nearest classes, and its gaps to them as multiples of the usual gap."""
        classes, gaps = self._planes.ranked(points, _CHOICES, _NEIGHBOURS)
        return classes, gaps / self.usual_gap

    @cached_property
    def classes(self) -> "Classes":
        from nearkin.ocr.kernels.beam import Classes

        letters = np.array([letters_of(text if self.lexicon else "") for text in self.texts])
        return Classes(np.array([kind_of(text) for text in self.texts]), letters, self.bearings, self.rarities)

    @cached_property
    def printed(self) -> np.ndarray:
        """Each class's text as it is written out."""
        return np.array([text.translate(_SPELT_OUT) for text in self.texts])

    @cached_property
    def spelling(self) -> Lexicon:
        return self.lexicon or build_lexicon({})

    @cached_property
    def _planes(self) -> Planes:
        return Planes(self.examples)


def usual_gap(examples: Examples) -> float:
    index = examples.index
    distances = index.search(index.points(index.ids[:: 1 + len(index) // 200]), min(2, len(index)))[0]
    return float(np.median(distances[:, -1])) or 1.0


@dataclass
class LabelledGlyphs(Recogniser):
    """The examples are loose pictures, so they say nothing of size or of place on the line."""

    space = 0.6  # a hand spaces unevenly

    model: "MediaModel"

    @classmethod
    def of(cls, model: object) -> Self:
        from nearkin.learn.media_model import MediaModel

        if not isinstance(model, MediaModel) or model.classes is None or model.coder.name != "glyphs":
            raise NearkinError("this model cannot read text; fit one on labelled pictures with --features glyphs")
        texts, examples = [str(label) or " " for label in model.classes.tolist()], model.examples
        return cls(
            examples,
            texts,
            np.zeros((len(texts), 2)),
            np.full(len(texts), _GLYPH_COST),
            1,
            usual_gap(examples),
            None,
            model,
        )

    def describe(self, crops: list[np.ndarray]) -> np.ndarray:
        return self.model.encode([np.pad(crop, 2) for crop in crops])

    def locate(self, shapes: np.ndarray, extents: np.ndarray) -> np.ndarray:
        return shapes
