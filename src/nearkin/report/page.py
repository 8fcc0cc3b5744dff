"""The parts of a self-contained HTML page. Whatever is not `Markup` is escaped, so users' text stays text."""

import base64
import html
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Markup(str):
    """Text that is HTML already."""


def tag(name: str, /, *children: Any, **attributes: Any) -> Markup:
    """An element. Children may be nested in lists; an attribute such as `class_` loses its underscore."""
    pairs = (
        f' {key.rstrip("_")}="{html.escape(str(value))}"' for key, value in attributes.items() if value is not None
    )
    closing = "" if name in ("img", "meta") else f"{_joined(children)}</{name}>"
    return Markup(f"<{name}{''.join(pairs)}>{closing}")


def image(content: bytes, media_type: str, description: str) -> Markup:
    return tag("img", src=f"data:{media_type};base64,{base64.b64encode(content).decode()}", alt=description)


def table(header: Sequence[Any], rows: Iterable[Markup], **attributes: Any) -> Markup:
    """A table that scrolls sideways if it must."""
    head = tag("thead", tag("tr", [tag("th", name) for name in header]))
    return tag("div", tag("table", head, tag("tbody", list(rows)), **attributes), class_="scroll")


def section(title: str, remark: str, *content: Any, wide: bool = False) -> Markup:
    return tag("section", tag("h2", title), tag("p", remark), list(content), class_="wide" if wide else None)


def document(title: str, *body: Any) -> bytes:
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", content=_POLICY, **{"http-equiv": "Content-Security-Policy"}),
        tag("title", title),
        tag("style", Markup(files(__package__).joinpath("page.css").read_text("utf-8"))),
    ]
    return f"<!doctype html>\n{tag('html', tag('head', head), tag('body', list(body)), lang='en')}\n".encode(
        errors="replace"
    )


def shown(value: Any, digits: int = 6) -> str:
    """A cell for people to read. A large number keeps all its whole digits."""
    if not isinstance(value, float):
        return "" if value is None else str(value)
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.{max(digits, 4 * (abs(value) >= 100))}g}"


def _joined(children: Any) -> str:
    if isinstance(children, list | tuple):
        return "".join(map(_joined, children))
    return children if isinstance(children, Markup) else "" if children is None else html.escape(str(children))
