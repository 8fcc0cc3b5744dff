import io
import struct
import zlib

import numpy as np
import pytest
from made_media import letter
from PIL import Image

from nearkin import NearkinError
from nearkin.files.images import as_picture, read_image, read_pages, resized

PICTURE = letter("7", canvas=(40, 30))


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "BMP", "GIF", "PPM"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_every_format_gives_the_same_greys(kind, mode):
    assert np.array_equal(read_image(io.BytesIO(saved(Image.fromarray(PICTURE).convert(mode), kind))), PICTURE)


def test_sixteen_bits_are_scaled_not_clipped():
    content = saved(Image.fromarray(PICTURE.astype(np.uint16) * 257), "PNG")
    assert np.array_equal(read_image(io.BytesIO(content)), PICTURE)


@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "PNG"])
def test_a_photo_is_turned_upright(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    content = saved(Image.fromarray(np.rot90(PICTURE)), kind, exif=exif)
    assert np.abs(read_image(io.BytesIO(content)) - PICTURE.astype(int)).mean() < 4


@pytest.mark.parametrize("pen", [0, 255])
def test_a_drawing_on_a_clear_ground_shows_in_either_pen(pen):
    drawing = np.dstack([np.full_like(PICTURE, pen)] * 3 + [PICTURE])
    expected = PICTURE if pen else 255 - PICTURE
    assert np.array_equal(read_image(io.BytesIO(saved(Image.fromarray(drawing), "PNG"))), expected)
    assert np.array_equal(as_picture(drawing), expected)


def test_pages_of_a_tiff():
    content = saved(Image.fromarray(PICTURE), "TIFF", save_all=True, append_images=[Image.fromarray(PICTURE.T)])
    assert [page.shape for page in read_pages(io.BytesIO(content))] == [(30, 40), (40, 30)]


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_large_picture_can_be_scaled_down_as_it_is_read(kind):
    content = saved(Image.new("RGB", (900, 300), "red"), kind)
    height, width, channels = read_image(io.BytesIO(content), colour=True, longest=120).shape
    assert (60 <= width <= 120, round(width / height), channels) == (True, 3, 3)


def test_resizing_keeps_the_range_of_values():
    assert np.allclose(resized(np.full((6, 6, 3), [0.1, 0.2, 0.3]), (3, 3)), [0.1, 0.2, 0.3])


def claiming(side):
    content = saved(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"just words", "not a PNG"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a PNG"),
        (saved(Image.fromarray(PICTURE), "PNG")[:90], "cut short"),
        (saved(Image.fromarray(PICTURE), "JPEG")[:-60], "cut short"),
        (claiming(13_000), "past the limit"),
        (claiming(1_000_000), "past the limit"),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("longest", [0, 20])
def test_a_bad_file_is_named(tmp_path, content, cause, longest):
    (tmp_path / "bad.png").write_bytes(content)
    with pytest.raises(NearkinError, match=f"bad.png .*{cause}"):
        read_image(tmp_path / "bad.png", longest=longest)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM"])
def test_damage_anywhere_gives_a_picture_or_a_message(kind):
    content, random = saved(Image.fromarray(PICTURE), kind), np.random.default_rng(0)
    for _ in range(40):
        damaged = bytearray(content)
        damaged[random.integers(150)] = random.integers(256)
        try:
            assert read_image(io.BytesIO(damaged), "it").ndim == 2
        except NearkinError as error:
            assert str(error).startswith("it is")
