"""The text that a page of HTML shows."""

import re
from functools import lru_cache

_DEEPEST, _FED_BYTES = 256, 4096

_BLOCKS = frozenset(
    "address article aside blockquote br button caption center dd div dl dt figcaption footer form h1 h2 h3 h4 h5 h6 "  # noqa: SIM905
    "header hr li main nav ol option p pre section select table td textarea th title tr ul".split()
)
_UNSHOWN = frozenset(("script", "style", "template"))
_HIDING_STYLE = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|(?<![\w-])opacity\s*:\s*0(?:\.0*+)?(?![\d.])", re.I
)
_FONT_SIZE = re.compile(r"font-size\s*:\s*((?:0++(?:\.0*+)?|\.0++)(?![\d.]))?", re.I)
_SHOWN, _SIZELESS, _HIDDEN = range(3)


class _Reader:
    """Takes the parser's events. With no tree built, no text is too deep to reach."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.links: list[str] = []
        self.states = [_SHOWN]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        state = _HIDDEN if tag in _UNSHOWN else self.states[-1]
        if attributes and state != _HIDDEN:
            if link := attributes.get("href") or attributes.get("src"):
                self.links.append(link)
            if "hidden" in attributes:
                state = _HIDDEN
            elif "style" in attributes:
                state = _styled(attributes["style"], state)
        self.states.append(state)
        if tag in _BLOCKS and state != _HIDDEN:
            self.pieces.append("\0")

    def end(self, tag: str) -> None:
        if self.states.pop() != _HIDDEN and tag in _BLOCKS:
            self.pieces.append("\0")

    def data(self, text: str) -> None:
        if self.states[-1] == _SHOWN:
            self.pieces.append(text)

    def close(self) -> None:
        pass


@lru_cache(256)
def _styled(style: str, inherited: int) -> int:
    if _HIDING_STYLE.search(style):
        return _HIDDEN
    size = _FONT_SIZE.search(style)  # layouts set size 0 outside and a real size inside
    return inherited if size is None else _SIZELESS if size[1] else _SHOWN


def visible_text(markup: str) -> tuple[str, list[str]]:
    """Return the text, a line for each block, and the addresses of the links and pictures."""
    from lxml import etree

    content, start = markup.encode(errors="replace"), 0
    reader = _Reader()
    while start < len(content):
        parser = etree.HTMLParser(target=reader, encoding="utf-8", huge_tree=True)
        # Closing a tag searches all the open ones, so a new parser takes over where they pile up.
        while start < len(content) and len(reader.states) < _DEEPEST:
            stop = content.find(b"<", start + _FED_BYTES) % (len(content) + 1)
            parser.feed(content[start:stop])
            start = stop
        parser.close()
        reader.states = [_SHOWN]
    lines = " ".join("".join(reader.pieces).split()).split("\0")
    return "\n".join(filter(None, map(str.strip, lines))), reader.links
