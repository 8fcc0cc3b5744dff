"""Reads the text in a picture, with an alphabet or a model of glyphs."""

from itertools import islice
from typing import Any

from PIL import Image, ImageDraw
from pydantic import Field
from typing_extensions import TypedDict

from nearkin.errors import NearkinError
from nearkin.ocr import Alphabet, read_pages
from nearkin.web.api import Api, Question
from nearkin.web.fields import File, file_bytes, picture_url

_MOST_PAGES, _LONGEST_SIDE_SHOWN = 50, 1600


class Read(Question):
    image: File = Field(description="A picture or a PDF, in base64 or as a data: URL.")
    pictures: bool = Field(False, description="Also give a picture of each page, with a box round each word.")


class Reading(TypedDict):
    text: str
    pages: list[dict[str, Any]]


def add_routes(api: Api, alphabet: Alphabet) -> dict[str, Any]:
    sample = Image.new("L", (420, 70), "white")
    ImageDraw.Draw(sample).text((16, 14), "Nearest of kin, 1 to 9", "black", font_size=36)
    add_route(api, alphabet, picture_url(sample), warm=True)
    description = f"reads {len(set(alphabet.texts)):,} characters by their nearest examples"
    return {"kind": "reading", "description": description, "samples": [picture_url(sample)]}


def add_route(api: Api, model: Any, example: str, warm: bool) -> None:
    @api.post("/read", {"image": example}, warm)
    def read(question: Read) -> Reading:
        """The text, and each page's lines and words with their boxes and confidences."""
        pages = []
        for page in islice(read_pages(file_bytes(question.image, "image"), model), _MOST_PAGES + 1):
            pages.append(page.as_dict())
            if question.pictures:
                (picture := page.picture()).thumbnail((_LONGEST_SIDE_SHOWN, _LONGEST_SIDE_SHOWN))
                pages[-1]["picture"] = picture_url(picture)
        if len(pages) > _MOST_PAGES:
            raise NearkinError(f"the file has more than {_MOST_PAGES} pages; split it, or use `nearkin ocr`")
        return {"text": "\n\n".join(page["text"] for page in pages if page["lines"]), "pages": pages}
