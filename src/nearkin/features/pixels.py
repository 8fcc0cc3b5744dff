"""Pictures as rows of pixels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.errors import RowError
from nearkin.features.coder import Coder
from nearkin.files.images import as_picture, fitted_shape, resized

_LONGEST_SIDE = 64


@dataclass(frozen=True)
class RawPixels(Coder):
    """The textbook's features: every pixel as it is."""

    name = "raw pixels"

    def describe(self, items: Any) -> np.ndarray:
        for row, picture in enumerate(items[:1] if isinstance(items, np.ndarray) else items):
            if list(picture.shape) != self.shape:
                found, wanted = (" x ".join(map(str, sizes)) for sizes in (picture.shape, self.shape))
                raise RowError(row, f"has {found} pixels, but a plain model needs every picture to have {wanted}")
        return np.reshape(items, (len(items), -1))


@dataclass(frozen=True)
class Pixels(Coder):
    """Every picture at the size of the first, or smaller if that is large."""

    name = "pixels"

    def describe(self, items: Any) -> np.ndarray:
        return np.reshape(small_pictures(items, self.shape), (len(items), -1))


def small_pictures(pictures: Any, like: list[int]) -> np.ndarray:
    """The pictures in one array, in the proportions and colours of `like` and at most 64 pixels on a side."""
    shape = [*fitted_shape(like, min(_LONGEST_SIDE, max(like[:2]))), *like[2:]]
    if isinstance(pictures, np.ndarray) and list(pictures.shape[1:]) == shape:
        return pictures
    small = [resized(as_picture(picture, colour=len(like) == 3), shape) for picture in pictures]
    return np.stack([np.dstack([one] * 3) if one.ndim < len(like) else one for one in small])
