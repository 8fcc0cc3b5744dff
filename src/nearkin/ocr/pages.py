"""The grey pages of whatever the user hands over."""

import io
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nearkin.errors import NearkinError, needs_extra
from nearkin.files import images

_DOTS_PER_POINT = 300 / 72
_MOST_PDF_PIXELS = 40_000_000  # a larger sheet is drawn more coarsely
_PDFIUM = threading.Lock()  # it allows one call at a time in a process


class Sheet(NamedTuple):
    name: str  # of its file
    number: int  # in that file, from 1
    pixels: np.ndarray


def sheets_of(sources: Any) -> Iterator[Sheet]:
    for source in sources if isinstance(sources, list | tuple) else [sources]:
        named = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
        name = os.fspath(named) if isinstance(named, str | os.PathLike) else "the image"
        for number, pixels in enumerate(_grey_pages(source, name), 1):
            yield Sheet(name, number, pixels)


def _grey_pages(source: Any, name: str) -> Iterator[np.ndarray]:
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            yield from _grey_pages(file, name)
    elif isinstance(source, bytes | bytearray):
        yield from _grey_pages(io.BytesIO(source), name)
    elif hasattr(source, "read"):
        stream = source if source.seekable() else io.BytesIO(source.read())
        start = stream.read(5)
        stream.seek(0)
        yield from _pdf_pages(stream, name) if start == b"%PDF-" else images.read_pages(stream, name)
    else:
        yield np.ascontiguousarray(images.as_bytes(images.as_picture(source)))


def _pdf_pages(file: Any, name: str) -> Iterator[np.ndarray]:
    with needs_extra("ocr"):
        import pypdfium2

    try:
        with _PDFIUM:
            document = pypdfium2.PdfDocument(file)
            count = len(document)
        try:
            for number in range(count):
                with _PDFIUM:
                    page = document[number]
                    scale = min(_DOTS_PER_POINT, (_MOST_PDF_PIXELS / (np.prod(page.get_size()) or 1)) ** 0.5)
                    bitmap = page.render(scale, grayscale=True)
                    pixels = np.array(bitmap.to_pil().convert("L"))
                    bitmap.close()
                    page.close()
                yield pixels
        finally:
            with _PDFIUM:
                document.close()
    except (pypdfium2.PdfiumError, ValueError) as error:
        raise NearkinError(f"{name} is a damaged or locked PDF: {error}") from None
