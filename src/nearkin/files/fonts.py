"""Finds a font that can draw a user's labels, whatever their script."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from PIL import ImageFont

_FOLDERS = (
    "$XDG_DATA_HOME/fonts",
    "~/.local/share/fonts",
    "~/.fonts",
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/Library/Fonts",
    "/Library/Fonts",
    "/System/Library/Fonts",
    "$WINDIR/Fonts",
    "$LOCALAPPDATA/Microsoft/Windows/Fonts",
)
_UNUSUAL = re.compile("bold|italic|oblique|light|thin|black|mono|serif|math", re.I)
_IN_NO_FONT = "\U0010fffd"


def font_for(text: str, size: int) -> Any:
    """Pillow's own font if it has every character of `text`; otherwise the installed font that lacks fewest."""
    path = font_file_for(text)
    return ImageFont.truetype(path, size) if path else ImageFont.load_default(size)


def font_file_for(text: str) -> Path | None:
    """The file of that font, or None for Pillow's own."""
    return _best_font("".join(sorted(letter for letter in set(text) if letter.isprintable() and letter != " ")))


@lru_cache(64)
def _best_font(letters: str) -> Path | None:
    best, fewest = None, _lacking(ImageFont.load_default(16), letters)
    for path in _installed() if fewest else ():
        with suppress(OSError):  # a damaged font, or one of fixed sizes
            if len(lacking := _lacking(ImageFont.truetype(path, 16), letters)) < len(fewest):
                best, fewest = path, lacking
        if not fewest:
            break
    if fewest:
        logging.getLogger("nearkin").warning(
            f"No installed font can draw {fewest[:5]}; install one, such as Noto Sans."
        )
    return best


def _installed() -> Iterator[Path]:
    for folder in _FOLDERS:
        files = Path(os.path.expandvars(folder)).expanduser().rglob("*.[tToO][tT][fFcC]")
        usable = (path for path in files if not path.name.startswith("LastResort"))  # which draws only placeholders
        yield from sorted(usable, key=lambda path: (len(_UNUSUAL.findall(path.name)), path))


def _lacking(font: Any, letters: str) -> str:
    placeholder = bytes(font.getmask(_IN_NO_FONT))
    return "".join(letter for letter in letters if bytes(font.getmask(letter)) == placeholder)
