"""A photo with a box and a name on each face."""

import numpy as np
from PIL import Image, ImageDraw

from nearkin.files.atomic import PathLike, replacing
from nearkin.files.fonts import font_for
from nearkin.learn.people import UNKNOWN, Face

_NAMED, _STRANGER = "#1a7f37", "#9a6700"


def save_names(path: PathLike, photo: np.ndarray, faces: list[Face]) -> None:
    sheet = Image.fromarray(photo).convert("RGB")
    pen, size = ImageDraw.Draw(sheet), max(13, max(sheet.size) // 60)
    font, pad = font_for("".join(face.name for face in faces), size), size // 5
    for face in faces:
        colour, name = _STRANGER if face.name == UNKNOWN else _NAMED, " ".join(face.name.split())
        pen.rectangle((face.left, face.top, face.left + face.width, face.top + face.height), None, colour, pad)
        width, height = font.getlength(name) + 2 * pad, size + 3 * pad
        left, top = max(0, min(face.left, sheet.width - width)), min(face.top + face.height, sheet.height - height)
        pen.rectangle((left, top, left + width, top + height), colour)
        pen.text((left + pad, top + size), name, "white", font, anchor="ls")
    with replacing(path) as file:
        sheet.save(file, "PNG", compress_level=1)
