"""What every chart shares: one look, and matplotlib without pyplot, so that no window or global state is involved."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nearkin.errors import NearkinError, needs_extra
from nearkin.files.atomic import PathLike, replacing
from nearkin.files.fonts import font_file_for

with needs_extra("charts"):
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.font_manager import findfont, get_font
    from matplotlib.text import Text

INK, MUTED, FAINT, BLUE, ORANGE = "#1c2430", "#667085", "#e4e7ec", "#2563c9", "#e08a1e"
PALETTE = (BLUE, ORANGE, "#159a7a", "#9a5bc7", "#56b4e9", "#8c5a3c", "#e377c2", "#a8a421", "#12406b", "#7fd08a")
_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "text.parse_math": False,  # users' text stays text, even between dollar signs
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 8),
    "axes.prop_cycle": f"cycler(color={PALETTE})",
    "grid.color": FAINT,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "date.converter": "concise",
    "savefig.dpi": 150,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "nearkin",
}


@contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    """A figure of this many inches. Draw it, and call `save_chart` or `as_svg`, inside the block."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure(figsize=(width, height), layout="constrained")


def save_chart(figure: Figure, path: PathLike) -> None:
    """Write PNG, SVG or PDF, by the name's ending."""
    ending = Path(path).suffix.lower()
    if ending not in (".png", ".svg", ".pdf"):
        raise NearkinError(f"{path}: a chart's name must end in .png, .svg or .pdf")
    if ending != ".svg":  # there, the browser finds the fonts
        _find_fonts(figure)
    with replacing(path) as file:
        figure.savefig(file, format=ending[1:])


def _find_fonts(figure: Figure) -> None:
    """Give an installed font to each text that matplotlib's own cannot draw, such as a name in Chinese."""
    for text in figure.findobj(Text):
        font = text.get_fontproperties()
        if not set(map(ord, text.get_text())) <= get_font(findfont(font)).get_charmap().keys():
            font.set_file(font_file_for(text.get_text()))


def as_svg(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="svg", metadata={"Date": None, "Creator": None})
    return content.getvalue()
