"""A picture of predictions: a row for each test image, then its neighbours, with the mistakes framed."""

import math
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from nearkin.files.atomic import PathLike, replacing
from nearkin.learn.media_model import MediaModel
from nearkin.learn.scoring import label_texts

MOST_ROWS, MOST_NEIGHBOURS = 60, 10
_SIDE, _GAP, _CAPTION, _MARGIN, _ROWS_IN_A_BLOCK = 64, 8, 18, 20, 12
_INK, _FAINT, _WRONG = "#1c2430", "#d5d9df", "#d1242f"


def save_grid(path: PathLike, model: MediaModel, pictures: Any, truth: Any, predictions: np.ndarray) -> None:
    """Draw up to MOST_ROWS test images. Mistakes come first, and get at least half the rows if there are enough."""
    truth, predictions = label_texts(truth), label_texts(predictions)
    wrong, right = np.flatnonzero(truth != predictions), np.flatnonzero(truth == predictions)
    shown = wrong[: max(MOST_ROWS // 2, MOST_ROWS - len(right))]
    spread = np.linspace(0, len(right), min(len(right), MOST_ROWS - len(shown)), endpoint=False).astype(int)
    title = (
        f"{len(wrong):,} of {len(truth):,} wrong; {len(shown)} shown, framed in red. Test image, then its neighbours."
    )
    shown = np.concatenate([shown, right[spread]])
    tests = np.asarray(pictures)[shown].reshape(-1, *model.shape)
    ballots, labels = model.voters(tests), label_texts(model.classes)[model.examples.targets]
    columns = min(model.k, MOST_NEIGHBOURS)

    font = ImageFont.load_default(13)
    block_width, row_height = (columns + 1) * (_SIDE + _GAP) + 5 * _GAP, _SIDE + _CAPTION + 2 * _GAP
    width = max(math.ceil(len(shown) / _ROWS_IN_A_BLOCK) * block_width, int(font.getlength(title))) + 2 * _MARGIN
    sheet = Image.new("RGB", (width, min(len(shown), _ROWS_IN_A_BLOCK) * row_height + 3 * _MARGIN), "white")
    pen = ImageDraw.Draw(sheet)
    pen.text((_MARGIN, _MARGIN - 6), title, _INK, font)

    def place(picture: np.ndarray, caption: str, left: int, top: int, colour: str) -> None:
        thumbnail = _thumbnail(picture)
        sheet.paste(thumbnail, (left + (_SIDE - thumbnail.width) // 2, top + (_SIDE - thumbnail.height) // 2))
        pen.rectangle((left, top, left + _SIDE, top + _SIDE), outline=_FAINT)
        while font.getlength(caption) > _SIDE + _GAP:
            caption = caption[:-2] + "…"
        pen.text((left + _SIDE // 2, top + _SIDE + 3), caption, colour, font, anchor="ma")

    for position, row in enumerate(shown):
        block, line = divmod(position, _ROWS_IN_A_BLOCK)
        left, top = _MARGIN + block * block_width, 2 * _MARGIN + _GAP + line * row_height
        mistaken = truth[row] != predictions[row]
        caption = f"{truth[row]} as {predictions[row]}" if mistaken else truth[row]
        place(tests[position], caption, left, top, _WRONG if mistaken else _INK)
        voters = ballots.voters[ballots.queries == position][:columns]
        for column, (picture, label) in enumerate(zip(model.pictures(voters), labels[voters], strict=True), 1):
            place(picture, label, left + column * (_SIDE + _GAP) + _GAP, top, _INK if label == truth[row] else _WRONG)
        if mistaken:
            pen.rectangle(
                (left - 5, top - 5, left + block_width - 4 * _GAP - 3, top + _SIDE + _CAPTION + 3), None, _WRONG, 2
            )
    with replacing(path) as file:
        sheet.save(file, "PNG")


def _thumbnail(picture: np.ndarray) -> Image.Image:
    """Larger values are darker, as ink is."""
    grey = picture.reshape(*picture.shape[:2], -1).mean(axis=2)
    image = Image.fromarray(np.uint8(255 * (grey.max() - grey) / (np.ptp(grey) or 1)))
    scale = _SIDE / max(image.size)
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return image.resize(size, Image.Resampling.NEAREST if scale > 1 else Image.Resampling.LANCZOS)
