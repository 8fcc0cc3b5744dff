"""Pages whose reading order is known: text that flows down columns and round whatever stands in its way."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from rapidfuzz.distance import Levenshtein

PICTURES = ("photo", "halftone", "drawing")
WORDS = """the of and to in was that it with for had his they but from which were there when would their been more
some into than other about after these could people before between through because against another morning harbour
village journey weather captain letter garden window market bridge winter evening quietly brought thought carried
returned followed answered remember question mountain together yellow simple narrow ancient heavy young""".split()  # noqa: SIM905


class MadePage:
    """Lengths are in ems. `flowing` collects the lines in reading order, and `aside` those of captions and quotes."""

    def __init__(self, width, height, seed=0, em=24, font=None, justified=True, leading=1.25):
        self.em, self.font, self.justified, self.leading = em, font, justified, leading
        self.random = np.random.default_rng(seed)
        self.image = Image.new("L", (round(width * em), round(height * em)), 255)
        self.taken = Image.new("1", self.image.size)
        self.flowing, self.aside = [], []

    def columns(self, left, top, right, bottom, count, gutter=1.5):
        width = (right - left + gutter) / count
        for column in range(count):
            self.text(left + column * width, top, left + (column + 1) * width - gutter, bottom)
        return self

    def text(self, left, top, right, bottom, size=1, lines=None):
        font, taken = self._font(size), np.asarray(self.taken)
        for y in np.arange(top, bottom - size, self.leading * size) * self.em:
            start, stop = round(left * self.em), round(right * self.em)
            free = start + np.flatnonzero(~taken[round(y) : round(y + size * self.em), start:stop].any(axis=0))
            room = max(np.split(free, np.flatnonzero(np.diff(free) > 1) + 1), key=len)
            if len(room) > 6 * size * self.em:
                last = self.random.random() < 0.12  # of its paragraph
                words = self._words(font, len(room) * (self.random.uniform(0.4, 0.9) if last else 1))
                slack = (len(room) - font.getlength(" ".join(words))) / max(len(words) - 1, 1)
                x, stretch = room[0], min(slack, 0.6 * self.em) * (self.justified and not last)
                for word in words:
                    ImageDraw.Draw(self.image).text((x, y), word, 0, font)
                    x += font.getlength(word + " ") + stretch
                (self.flowing if lines is None else lines).append(" ".join(words))
        return self

    def heading(self, left, top, right, size=2):
        font = self._font(size)
        self.flowing.append(" ".join(self._words(font, (right - left) * self.em)).title())
        ImageDraw.Draw(self.image).text(((left + right) / 2 * self.em, top * self.em), self.flowing[-1], 0, font, "ma")
        return self

    def table(self, left, top, right, rows, cells):
        """Each of `cells` is a number of words, or 0 for a figure."""
        edges = left + (right - left) * np.cumsum([0, *(count or 0.7 for count in cells)]) / sum(
            c or 0.7 for c in cells
        )
        for row in range(rows):
            texts = [" ".join(self.random.choice(WORDS, n)) or str(self.random.integers(20, 9999)) for n in cells]
            for x, text in zip(edges, texts, strict=False):
                ImageDraw.Draw(self.image).text((x * self.em, (top + 1.4 * row) * self.em), text, 0, self._font(1))
            self.flowing.append(" ".join(texts))
        return self

    def picture(self, left, top, right, bottom, kind="photo", caption=0, oval=False):
        """A photo, a halftone or a drawing, with so many lines of caption."""
        box = [round(side * self.em) for side in (left, top, right, bottom)]
        size = box[2] - box[0], box[3] - box[1]
        tones = sum(self._clouds(size, cells) / cells**0.6 for cells in (3, 8, 25, 80))
        tones = np.clip(0.5 + (tones - tones.mean()) / tones.std() / 4, 0, 1)
        if kind == "halftone":
            y, x = np.indices(tones.shape)
            tones = tones > 0.5 + np.sin(x * 0.9) * np.sin(y * 0.9) / 2
        elif kind == "drawing":
            tones = np.abs(self._clouds(size, 7) % 0.8 - 0.4) > 0.03
        outline = Image.new("1", size, not oval)
        ImageDraw.Draw(outline).ellipse((0, 0, *size), 1)
        self.image.paste(Image.fromarray((255 * tones).astype(np.uint8)), box[:2], outline)
        if caption:
            self.quote(left, bottom + 0.4, right, caption, 0.85)
        pen = ImageDraw.Draw(self.taken)
        (pen.ellipse if oval else pen.rectangle)((np.array(box) + self.em * np.array([-1, -1, 1, 1])).tolist(), 1)
        return self

    def quote(self, left, top, right, lines, size=1.3):
        bottom = top + size * (self.leading * (lines - 1) + 1.1)
        self.text(left, top, right, bottom, size, self.aside)
        ImageDraw.Draw(self.taken).rectangle(
            [side * self.em for side in (left - 1, top - 0.6, right + 1, bottom + 0.6)], 1
        )
        return self

    def mistakes(self, reading):
        """The edit distance and the text's length. A caption's lines may come anywhere, but must stay whole."""
        lines, wrong = reading.split("\n"), 0
        for line in self.aside:
            nearest = min(lines, key=lambda found: Levenshtein.distance(found, line), default="")
            if Levenshtein.distance(nearest, line) < 0.3 * len(line):
                lines.remove(nearest)
            else:
                nearest = ""
            wrong += Levenshtein.distance(nearest, line)
        wrong += Levenshtein.distance(" ".join(filter(None, lines)), " ".join(self.flowing))
        return wrong, len(" ".join(self.flowing + self.aside))

    def _font(self, size):
        pixels = round(size * self.em)
        return ImageFont.truetype(self.font, pixels) if self.font else ImageFont.load_default(pixels)

    def _words(self, font, width):
        words = self.random.choice(WORDS, 40).tolist()
        return words[: max(1, np.searchsorted(np.cumsum([font.getlength(word + " ") for word in words]), width))]

    def _clouds(self, size, cells):
        coarse = Image.fromarray(self.random.standard_normal((cells, cells), np.float32))
        return np.asarray(coarse.resize(size, Image.Resampling.BICUBIC))


# Each fills a page of 48 by 40 ems.
LAYOUTS = {
    "two columns under a heading": lambda page, kind: page.heading(2, 1, 46).columns(2, 5, 46, 38, 2),
    "round a picture": lambda page, kind: page.picture(16, 12, 32, 26, kind).columns(2, 2, 46, 38, 2),
    "round a picture and its caption": lambda page, kind: (
        page.heading(2, 1, 46).picture(15, 12, 33, 24, kind, caption=3).columns(2, 5, 46, 38, 2)
    ),
    "round an oval": lambda page, kind: page.picture(14, 8, 34, 32, kind, oval=True).columns(2, 2, 46, 38, 2),
    "round a picture at the top": lambda page, kind: page.picture(15, 2, 33, 16, kind, 2).columns(2, 2, 46, 38, 2),
    "round a picture off centre": lambda page, kind: page.picture(19, 20, 36, 31, kind, 1).columns(2, 2, 46, 38, 2),
    "round a quotation": lambda page, kind: page.quote(16, 14, 32, 5).columns(2, 2, 46, 38, 2),
    "one column round a picture": lambda page, kind: page.picture(28, 10, 46, 22, kind, 2).text(2, 2, 46, 38),
    "three columns, a picture on a gutter": lambda page, kind: page.picture(11, 12, 22, 22, kind, 2).columns(
        2, 2, 46, 38, 3, 1.2
    ),
    "three columns, a picture in the middle one": lambda page, kind: page.picture(18, 12, 30, 24, kind).columns(
        2, 2, 46, 38, 3, 1.2
    ),
    "three columns, a picture over two": lambda page, kind: page.picture(17.2, 2, 46, 15, kind, 2).columns(
        2, 2, 46, 38, 3, 1.2
    ),
    "the left column starts under a picture": lambda page, kind: (
        page.text(2, 2, 46, 6).picture(2, 7, 23, 20, kind).columns(2, 7, 46, 38, 2)
    ),
    "two articles": lambda page, kind: (
        page.heading(2, 1, 46).columns(2, 5, 46, 18, 2).heading(14, 19, 34, 1.5).columns(2, 22, 46, 38, 3, 1.2)
    ),
    "two columns over three": lambda page, kind: page.columns(2, 2, 46, 22, 2).columns(2, 24, 46, 38, 3, 1.2),
    "a table across the columns": lambda page, kind: (
        page.columns(2, 2, 46, 14, 2).table(4, 16, 46, 6, [2, 0, 1, 0, 0, 1]).columns(2, 26, 46, 38, 2)
    ),
    "a table in a column": lambda page, kind: (
        page.text(2, 2, 23, 12).table(2, 13, 23, 7, [1, 0, 0]).text(2, 24, 23, 38).text(25, 2, 46, 38)
    ),
    "a table of phrases": lambda page, kind: page.heading(2, 1, 46).table(2, 5, 46, 16, [3, 3, 0, 1]),
    "a menu beside the text": lambda page, kind: page.table(2, 2.5, 8, 9, [1]).text(12, 2, 46, 30, 1.05),
}
