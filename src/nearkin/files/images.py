"""Image files as arrays of bytes, upright and without transparency."""

import os
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from nearkin.errors import NearkinError
from nearkin.files.atomic import PathLike

LARGEST_PIXELS = 150_000_000
# Named, because Pillow hands some other formats to outside programs.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM")
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_WARNINGS_LOCK = threading.Lock()  # `catch_warnings` changes the whole process's filters

Source = PathLike | IO[bytes]


def read_image(source: Source, name: str | None = None, colour: bool = False, longest: int = 0) -> np.ndarray:
    """The first picture in a file: (height, width), or (height, width, 3) if `colour` is asked for and present.

    With `longest`, a larger picture is scaled down to that many pixels on its longer side.
    """
    with _opened(source, name) as image:
        if not 0 < longest < max(image.size):
            return _decoded(image, colour)
        image.draft(None, (longest // 2, longest // 2))  # a JPEG decodes faster at a fraction of its size
        picture = _decoded(image, colour)
        return resized(picture, fitted_shape(picture.shape, min(longest, max(image.size))))


def read_pages(source: Source, name: str | None = None) -> Iterator[np.ndarray]:
    """Each page of a TIFF, in grey; of any other image, the one picture."""
    with _opened(source, name) as image:
        for page in range(getattr(image, "n_frames", 1) if image.format == "TIFF" else 1):
            image.seek(page)
            yield _decoded(image, colour=False)


def as_picture(item: Any, colour: bool = False) -> np.ndarray:
    """A path, a Pillow image or an array as (height, width), or with `colour` perhaps as (height, width, 3).

    An array keeps its own range of values.
    """
    if isinstance(item, str | os.PathLike):
        return read_image(item, colour=colour)
    if isinstance(item, Image.Image):
        return _decoded(item, colour)
    picture = np.asarray(item)
    if picture.ndim == 3 and picture.shape[2] == 1:
        picture = picture[..., 0]
    if picture.dtype.kind not in "biuf" or picture.ndim < 2 or picture.shape[2:] not in ((), (3,), (4,)):
        raise NearkinError(f"a picture must be rows of grey, RGB or RGBA pixels, not {picture.dtype} {picture.shape}")
    if not picture.size:
        raise NearkinError("a picture has no pixels")
    if picture.shape[2:] == (4,):
        return _decoded(Image.fromarray(as_bytes(picture)), colour)
    return picture if colour or picture.ndim == 2 else (picture @ _LUMA).astype(picture.dtype)


def greys(pictures: Any) -> Any:
    """A list or an array of pictures, without colour."""
    return pictures if getattr(pictures, "ndim", 0) == 3 else [as_picture(picture) for picture in pictures]


def as_bytes(picture: np.ndarray) -> np.ndarray:
    """Bytes stay as they are; any other range of values is stretched over 0 to 255."""
    if picture.dtype == np.uint8:
        return picture
    levels = picture.astype(np.float32)
    levels -= levels.min()
    return (levels * (255 / (levels.max() or 1)) + 0.5).astype(np.uint8)


def resized(picture: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """The picture at another height and width: as bytes if it is bytes, and otherwise as float32."""
    if picture.shape[:2] == (shape[0], shape[1]):
        return picture
    if picture.ndim == 3 and picture.dtype != np.uint8:
        return np.dstack([resized(channel, shape) for channel in np.moveaxis(picture, 2, 0)])
    pixels = picture if picture.dtype == np.uint8 else picture.astype(np.float32)
    return np.asarray(Image.fromarray(pixels).resize((shape[1], shape[0]), Image.Resampling.BILINEAR, reducing_gap=3))


def fitted_shape(shape: Sequence[int], longest: int) -> list[int]:
    """The height and width, in proportion, whose greater is `longest`."""
    return [max(1, round(side * longest / max(shape[:2]))) for side in shape[:2]]


@contextmanager
def _opened(source: Source, name: str | None) -> Iterator[Image.Image]:
    name = name or str(source)
    try:
        with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore"):  # of a large size or odd metadata
            image = Image.open(source, formats=_FORMATS)
            if image.format != "PNG":  # whose metadata may lie behind all its pixels
                image.getexif()
        with image:
            yield image
    except Image.DecompressionBombError:
        raise NearkinError(f"{name} is past the limit of {LARGEST_PIXELS:,} pixels; scale it down") from None
    except UnidentifiedImageError:
        raise NearkinError(f"{name} is empty, damaged or not a PNG, JPEG, TIFF, BMP, GIF, WebP or PNM image") from None
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, LookupError) as error:
        if getattr(error, "filename", None):
            raise
        raise NearkinError(f"{name} is damaged or cut short: {error}") from None


def _decoded(image: Image.Image, colour: bool) -> np.ndarray:
    if image.width * image.height > LARGEST_PIXELS:
        raise Image.DecompressionBombError
    image = ImageOps.exif_transpose(image)
    if image.mode[0] in "IF":  # 16 bits or more, which Pillow would clip
        return as_bytes(np.nan_to_num(np.asarray(image)))
    mode = "RGB" if colour and image.mode not in ("1", "L", "LA") else "L"
    if not image.has_transparency_data:
        return np.asarray(image if image.mode == mode else image.convert(mode))
    image = image.convert("RGBA")
    opacity, drawing = image.getchannel("A"), image.convert(mode)
    # A drawing all in a light pen would vanish on white.
    light = not any(drawing.convert("L").histogram(opacity)[:192])
    ground = Image.new(mode, image.size, "black" if light else "white")
    return np.asarray(Image.composite(drawing, ground, opacity))
