from importlib.util import find_spec
from pathlib import Path

import pytest
from PIL import Image, ImageDraw, ImageFont


@pytest.fixture(scope="session")
def dejavu():
    """A font that has Greek and Cyrillic."""
    return Path(find_spec("matplotlib").origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"


@pytest.fixture(scope="session")
def typeset():
    """Draws lines of text. Pillow's own font is not among those that the built-in alphabet has seen."""

    def draw(text, size=32, font=None, squeeze=0):
        font = ImageFont.truetype(font, size) if font else ImageFont.load_default(size)
        lines = text.split("\n")
        width = max(font.getlength(line) - min(squeeze, 0) * len(line) for line in lines)
        page = Image.new("L", (int(width) + 2 * size, int(size * (1.4 * len(lines) + 2))), 255)
        pen = ImageDraw.Draw(page)
        for number, line in enumerate(lines):
            x, y = size, size * (1 + 1.4 * number)
            for part in line if squeeze else [line]:
                pen.text((x, y), part, 0, font)
                x += font.getlength(part) - squeeze * (part != " ")
        return page

    return draw
