"""`read_text` and `read_pages`."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from nearkin.errors import NearkinError
from nearkin.ocr.pages import Sheet, sheets_of
from nearkin.ocr.recogniser import LabelledGlyphs, Recogniser
from nearkin.ocr.results import Page
from nearkin.ocr.teaching import teach
from nearkin.search.threads import run_parallel, thread_count


def read_text(image: Any, model: Any = None) -> str:
    """The text of an image or a PDF in reading order, one line of text a line, with an empty line between pages.

    `image` is a path, a file's bytes, an open binary file, a Pillow image, an array, or a list of those. `model` is an
    alphabet from `nearkin.ocr.teach` or a fitted classifier of glyphs; without one, printed English is read.
    """
    return "\n\n".join(page.text for page in read_pages(image, model) if page.lines)


def read_pages(image: Any, model: Any = None) -> Iterator[Page]:
    """As `read_text`, a page at a time, with boxes and confidences."""
    sheets, recogniser = sheets_of(image), None
    while batch := list(islice(sheets, 6 * thread_count())):
        recogniser = recogniser or _recogniser(model)
        yield from run_parallel(partial(_read_page, recogniser), batch)


def _read_page(recogniser: Recogniser, sheet: Sheet) -> Page:
    from nearkin.ocr.turning import read_any_way_up

    try:
        found = read_any_way_up(sheet.pixels, recogniser)
    except NearkinError as error:
        raise NearkinError(f"{sheet.name} {error}") from None
    return Page(sheet.name, sheet.number, found, sheet.pixels)


def _recogniser(model: Any) -> Recogniser:
    if model is None:
        return teach()
    return model if isinstance(model, Recogniser) else LabelledGlyphs.of(getattr(model, "model_", model))
