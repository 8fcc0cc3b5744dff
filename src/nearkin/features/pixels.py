"""Pictures as rows of pixels."""

from typing import Any

import numpy as np

from nearkin.errors import NearkinError
from nearkin.search.matrices import as_matrix


def are_pictures(rows: Any) -> bool:
    return np.ndim(rows[0]) > 1 if isinstance(rows, list | tuple) else getattr(rows, "ndim", 2) > 2


def pixel_rows(pictures: Any, shape: list[int]) -> np.ndarray:
    """One row for each picture. Rows that are flat already pass if they have the right length."""
    pictures = np.asarray(pictures)
    size = int(np.prod(shape))
    if list(pictures.shape[1:]) not in (shape, [size]):
        found, wanted = (" x ".join(map(str, sizes)) for sizes in (pictures.shape[1:], shape))
        raise NearkinError(f"the pictures have {found or 1} pixels, but the model's have {wanted}")
    return as_matrix(pictures.reshape(len(pictures), size), "pictures")
