"""Whatever a caller passes as pictures or sounds, checked and taken a batch at a time."""

import math
import os
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from nearkin.errors import NearkinError, RowError, rows_counted_from
from nearkin.files.audio import as_sound, has_rate
from nearkin.files.folders import MediaFiles, is_media_name
from nearkin.files.images import as_picture
from nearkin.search.matrices import as_matrix
from nearkin.search.threads import run_parallel, slices

Result = TypeVar("Result")

_FILES_AT_ONCE, _PIXELS_AT_ONCE = 32, 1 << 21


def are_media(rows: Any) -> bool:
    """Whether these can only be pictures or sounds. Flat rows of numbers are a table unless the user says otherwise."""
    if isinstance(rows, MediaFiles) or getattr(rows, "ndim", 2) > 2:
        return True
    if not (isinstance(rows, list | tuple) or _is_column(rows)) or not len(rows):
        return False
    first = next(iter(rows))
    if isinstance(first, str | os.PathLike):
        return is_media_name(first)
    return has_rate(first) or hasattr(first, "getpixel") or np.ndim(first) > 1


def are_sounds(rows: Any) -> bool:
    rows = as_media(rows, sounds=True)
    return rows.are_sounds if isinstance(rows, MediaFiles) else has_rate(rows[0])


def as_media(rows: Any, sounds: bool, shape: list[int] | None = None) -> Any:
    """Files, a list or one array. Flat rows become pictures of `shape` if they fit it, and otherwise square ones."""
    if isinstance(rows, MediaFiles):
        return rows
    if isinstance(rows, str | os.PathLike):
        return MediaFiles([os.fspath(rows)])
    if _is_column(rows) and np.asarray(rows).dtype.kind in "OU":
        rows = list(rows)
    if isinstance(rows, list | tuple) and all(isinstance(row, str | os.PathLike) for row in rows):
        return MediaFiles([os.fspath(row) for row in rows])
    if isinstance(rows, list | tuple) and (sounds or are_media(rows)):
        return rows
    if are_media(rows):
        return np.asarray(rows)
    flat = as_matrix(rows, "rows")
    if sounds:
        return flat
    if not shape or math.prod(shape) != flat.shape[1]:
        shape = [math.isqrt(flat.shape[1])] * 2
    if math.prod(shape) != flat.shape[1]:
        raise NearkinError(
            f"rows of {flat.shape[1]} numbers are not square pictures; give them as (pictures, height, width)"
        )
    return flat.reshape(-1, *shape)


def taken(rows: Any, numbers: np.ndarray) -> Any:
    return [rows[number] for number in numbers] if isinstance(rows, list | tuple) else rows[numbers]


def in_batches(media: Any, sounds: bool, work: Callable[[Any], Result]) -> list[Result]:
    """`work` on each batch: a list of sounds, or a list or an array of pictures."""
    if isinstance(media, MediaFiles) and media.are_sounds != sounds:
        wanted = "recordings" if sounds else "pictures"
        raise NearkinError(f"the model's features need {wanted}, and {media.root / media.names[0]} is not one")

    def take(part: slice) -> Result:
        try:
            with rows_counted_from(part.start):
                return work([as_sound(item) for item in media[part]] if sounds else _pictures(media[part]))
        except RowError as error:
            if isinstance(media, MediaFiles):
                raise NearkinError(f"{media.root / media.names[error.args[0]]} {error.args[1]}") from None
            raise

    size = 1 + _PIXELS_AT_ONCE // max(1, media[0].size) if isinstance(media, np.ndarray) else _FILES_AT_ONCE
    return run_parallel(take, slices(len(media), size, min(size, 64) // 4 or 1))


def _is_column(rows: Any) -> bool:
    return len(getattr(rows, "shape", ())) == 1


def _pictures(items: Any) -> Any:
    pictures: Any
    if isinstance(items, np.ndarray) and as_picture(items[0], colour=True).shape == items.shape[1:]:
        pictures, doubtful = items, items.dtype.kind == "f" and not np.isfinite(items).all()
    else:
        pictures, doubtful = [as_picture(item, colour=True) for item in items], True
    for row, picture in enumerate(pictures if doubtful else ()):
        if picture.dtype.kind == "f" and not np.isfinite(picture).all():
            raise RowError(row, "is a picture that holds NaN or infinity; fill it in or drop it")
    return pictures
