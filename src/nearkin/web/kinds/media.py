"""A model of pictures or of sounds."""

import base64
import io
import wave
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from nearkin.errors import NearkinError, RowError
from nearkin.features.media import as_media
from nearkin.files.audio import BARE_RATE, read_sound
from nearkin.files.folders import LONGEST_SIDE
from nearkin.files.images import read_image
from nearkin.learn.explanation import Explanation
from nearkin.learn.media_model import MediaModel
from nearkin.web.api import Api
from nearkin.web.fields import file_bytes, picture_url
from nearkin.web.kinds import predicting
from nearkin.web.kinds.rows import RowReader, records

_SAMPLES, _FILES_AT_ONCE = 8, 64
_LARGEST_VALUE, _TILT_DEGREES = 1e15, 6
_SCHEMA = {
    "anyOf": [
        {"type": "string", "description": "A file's bytes in base64, or a data: URL."},
        {"type": "array", "description": "Pixels, flat or as rows; or a sound's samples, at 8,000 a second."},
        {"type": "object", "description": "Pixels by column, if the model was fitted on a table."},
    ]
}


def add_routes(api: Api, model: MediaModel) -> dict[str, Any]:
    hears, counted = model.coder.hears, np.flatnonzero(model.examples.points >= 0)
    picked = np.random.default_rng(0).choice(counted, min(len(counted), _SAMPLES), replace=False)
    pictures: Any = [] if hears else model.pictures(picked)
    samples = list(map(picture_url, map(_tilted, pictures) if model.coder.name == "glyphs" else pictures))

    def neighbours(explanation: Explanation, chosen: np.ndarray) -> list[dict[str, Any]]:
        numbers = explanation.neighbours[chosen]
        files = explanation.examples(numbers).to_dicts() if explanation.examples else [{}] * len(numbers)
        pairs = zip(model.pictures(numbers), files, strict=True)
        return [{"picture": picture_url(picture), "values": file} for picture, file in pairs]

    reader = RowReader(
        _SCHEMA,
        _a_tone() if hears else samples[0],
        partial(_items, model),
        lambda given: _FILES_AT_ONCE if str in map(type, given) else len(given),  # only a file grows as it is read
        shown=lambda row: {"picture": picture_url(model.pictures_of(row)[0])},
        neighbours=neighbours,
    )
    facts = predicting.add_routes(api, model, reader)
    if model.coder.name == "glyphs" and model.classes is not None:
        with suppress(ModuleNotFoundError):  # reading whole lines needs the ocr extra
            from nearkin.web.kinds import reading

            reading.add_route(api, model, samples[0], warm=False)
    return facts | {"kind": "media", "features": model.coder.name, "samples": samples}


def _items(model: MediaModel, rows: list[Any]) -> Any:
    items = [_item(model, number, row) for number, row in enumerate(rows)]
    are_alike = not model.coder.hears and len({(item.shape, item.dtype) for item in items}) == 1
    return np.stack(items) if are_alike and items[0].ndim > 1 else items  # one array is three times as quick


def _item(model: MediaModel, number: int, row: Any) -> Any:
    if isinstance(row, str):
        try:
            file = io.BytesIO(file_bytes(row, "it"))
            return read_sound(file, "it") if model.coder.hears else read_image(file, "it", True, LONGEST_SIDE)
        except NearkinError as error:
            raise RowError(number, str(error).removeprefix("it ")) from None
    if isinstance(row, dict) and model.columns:
        try:
            row = [*records([row], model.columns, dict.fromkeys(model.columns, frozenset({int, float})))[0].values()]
        except RowError as error:
            raise RowError(number, error.args[1]) from None
    with suppress(ValueError):  # ragged lists
        values = np.array(row)
        if values.dtype.kind in "iuf" and values.ndim and values.size and np.abs(values).max() < _LARGEST_VALUE:
            flat = values.ndim == 1 and not model.coder.hears
            return as_media(values[None], False, model.coder.shape)[0] if flat else values
    things = "samples" if model.coder.hears else "pixels that make a picture"
    raise RowError(number, f"must be a file's bytes in base64, or a list of {things}")


def _tilted(glyph: np.ndarray) -> Image.Image:
    """As it is, an example would be its own one neighbour, and show nothing."""
    image = Image.fromarray(glyph)
    return image.rotate(_TILT_DEGREES, Image.Resampling.BICUBIC, fillcolor=image.getpixel((0, 0)))


def _a_tone() -> str:
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setparams((1, 1, BARE_RATE, 0, "NONE", ""))
        file.writeframes((128 + 100 * np.hanning(1600) * np.sin(np.arange(1600) / 3)).astype(np.uint8).tobytes())
    return base64.b64encode(content.getvalue()).decode()
