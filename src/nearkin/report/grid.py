"""A picture of predictions: a row for each test image, then its neighbours, with the mistakes framed."""

import math
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from nearkin.features.media import taken
from nearkin.files.atomic import PathLike, replacing
from nearkin.files.fonts import font_for
from nearkin.files.images import fitted_shape
from nearkin.learn.media_model import MediaModel
from nearkin.learn.scoring import label_texts

MOST_ROWS, MOST_NEIGHBOURS = 48, 5
_SIDE, _GAP, _LINE, _MARGIN, _ROWS_IN_A_BLOCK = 64, 8, 16, 20, 12
_INK, _FAINT, _MUTED, _WRONG = "#1c2430", "#d5d9df", "#667085", "#d1242f"
_CELL, _ROW = _SIDE + _GAP, _SIDE + 2 * _LINE + 3 * _GAP


def save_grid(path: PathLike, model: MediaModel, rows: Any, truth: Any, predictions: np.ndarray) -> None:
    """Draw up to MOST_ROWS test images. Mistakes come first, and get at least half the rows if there are enough."""
    truth, predictions = label_texts(truth), label_texts(predictions)
    wrong, right = np.flatnonzero(truth != predictions), np.flatnonzero(truth == predictions)
    shown = wrong[: max(MOST_ROWS // 2, MOST_ROWS - len(right))]
    spread = np.linspace(0, len(right), min(len(right), MOST_ROWS - len(shown)), endpoint=False).astype(int)
    title = f"{len(wrong):,} of {len(truth):,} wrong" + f"; {len(shown)} shown, framed in red" * bool(len(shown))
    title += ". Each row: a test example, then the neighbours with most of the vote."
    shown = np.concatenate([shown, right[spread]])
    tests = taken(rows, shown)
    columns, ballots = min(model.k, MOST_NEIGHBOURS), model.voters(tests)
    order = np.argsort(-ballots.shares, kind="stable")
    entries = [order[ballots.queries[order] == position][:columns] for position in range(len(shown))]
    labels = label_texts(model.classes)[model.examples.targets[ballots.voters]]
    font = font_for("".join([title, "…%", *truth[shown], *predictions[shown], *labels[np.concatenate(entries)]]), 13)

    block_width = (columns + 1) * _CELL + 5 * _GAP
    width = max(math.ceil(len(shown) / _ROWS_IN_A_BLOCK) * block_width, int(font.getlength(title))) + 2 * _MARGIN
    sheet = Image.new("RGB", (width, min(len(shown), _ROWS_IN_A_BLOCK) * _ROW + 3 * _MARGIN), "white")
    pen = ImageDraw.Draw(sheet)
    pen.text((_MARGIN, _MARGIN - 6), title, _INK, font)

    def place(picture: np.ndarray, left: int, top: int, *captions: tuple[str, str]) -> None:
        image = _enlarged(picture)
        sheet.paste(image, (left + (_SIDE - image.width) // 2, top + (_SIDE - image.height) // 2))
        pen.rectangle((left - 1, top - 1, left + _SIDE, top + _SIDE), outline=_FAINT)
        for line, (caption, colour) in enumerate(captions):
            baseline = top + _SIDE + (line + 1) * _LINE
            pen.text((left + _SIDE // 2, baseline), _shortened(caption, font), colour, font, anchor="ms")

    for position, (row, picture) in enumerate(zip(shown, model.pictures_of(tests), strict=True)):
        block, line = divmod(position, _ROWS_IN_A_BLOCK)
        left, top = _MARGIN + block * block_width, 2 * _MARGIN + _GAP + line * _ROW
        mistaken = truth[row] != predictions[row]
        place(picture, left, top, (truth[row], _INK), (f"as {predictions[row]}" if mistaken else "", _WRONG))
        for column, entry in enumerate(entries[position], 1):
            label = labels[entry], _INK if labels[entry] == truth[row] else _WRONG
            share = f"{ballots.shares[entry]:.0%}", _MUTED
            place(model.pictures(ballots.voters[entry]), left + column * _CELL + _GAP, top, label, share)
        if mistaken:
            pen.rectangle(
                (left - 6, top - 6, left + block_width - 4 * _GAP - 3, top + _ROW - 2 * _GAP), None, _WRONG, 2
            )
    with replacing(path) as file:
        sheet.save(file, "PNG")


def _enlarged(picture: np.ndarray) -> Image.Image:
    height, width = fitted_shape(picture.shape, _SIDE)
    image = ImageOps.autocontrast(Image.fromarray(picture), preserve_tone=True)
    return image.resize((width, height), Image.Resampling.NEAREST)


def _shortened(caption: str, font: Any) -> str:
    caption = " ".join(caption.split())[:_CELL]
    while font.getlength(caption) > _CELL - 2:
        caption = caption[:-2] + "…"
    return caption
