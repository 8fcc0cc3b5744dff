"""What was read on a page: lines of words, each with its box and a confidence."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np
from PIL import Image, ImageDraw

Box = tuple[int, int, int, int]  # left, top, right, bottom, in the pixels of the upright page

_SURE, _DOUBTFUL, _LINE = (0, 140, 70), (215, 40, 30), (70, 110, 220)
_DOUBTFUL_BELOW = 0.8


@dataclass(frozen=True)
class Word:
    text: str
    box: Box
    confidence: float  # from 0 to 1


@dataclass(frozen=True)
class Line(Word):
    words: list[Word]

    @classmethod
    def of(cls, words: list[Word]) -> Self:
        lefts, tops, rights, bottoms = zip(*(word.box for word in words), strict=True)
        box = min(lefts), min(tops), max(rights), max(bottoms)
        confidence = round(sum(word.confidence for word in words) / len(words), 3)
        return cls(" ".join(word.text for word in words), box, confidence, words)


@dataclass(frozen=True)
class Page:
    source: str  # the name of its file
    number: int  # in that file, from 1
    lines: list[Line]  # in reading order
    pixels: np.ndarray = field(repr=False, compare=False)

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    def as_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        height, width = self.pixels.shape
        heading = {"source": self.source, "number": self.number, "width": width, "height": height, "text": self.text}
        return heading | {"lines": [asdict(line) for line in self.lines]}

    def picture(self) -> Image.Image:
        """The page with a box round each word, red if it is doubtful, and each line's place in the reading order."""
        picture = Image.fromarray(self.pixels).convert("RGB")
        pen = ImageDraw.Draw(picture)
        size = max(10, int(np.median([word.box[3] - word.box[1] for line in self.lines for word in line.words] or 0)))
        for number, line in enumerate(self.lines, 1):
            for word in line.words:
                left, top, right, bottom = word.box
                colour = _DOUBTFUL if word.confidence < _DOUBTFUL_BELOW else _SURE
                pen.rectangle((left - 2, top - 2, right + 1, bottom + 1), outline=colour, width=1 + size // 20)
            pen.text((line.box[0] - 8, line.words[0].box[3]), str(number), _LINE, anchor="rs", font_size=size)
        return picture
