import numpy as np
import pytest
from made_media import letter, letters
from PIL import Image
from scipy import ndimage

from nearkin.features.axes import Axes
from nearkin.features.glyphs import glyph_features

TWO = letter("2", 40)


def gap(one, other, **options):
    return np.linalg.norm(np.diff(glyph_features([one, other], **options), axis=0))


def plain_features(ink, aspect=0.5, span=4.6):
    """The same method in NumPy, with a tent filter summed over points within each pixel."""
    y, x = np.indices(ink.shape)
    cx, cy = np.average(x, weights=ink), np.average(y, weights=ink)
    (xx, xy), (_, yy) = np.cov(x.ravel(), y.ravel(), aweights=ink.ravel(), ddof=0) + np.eye(2) / 12
    slant, sides = xy / yy, np.sqrt([xx - xy**2 / yy, yy])
    step_x, step_y = span * sides.max() * (sides / sides.max()) ** aspect / 32

    def filters(places, pixels, step):
        reach, within = max(1, 1.5 * step) - 0.5, (np.arange(50) + 0.5) / 50 - 0.5
        offsets = np.arange(pixels)[:, None, None] + within - np.reshape(places, (-1, 1))
        return np.maximum(1 - np.abs(offsets) / reach, 0).mean(axis=2) / reach

    grid = np.arange(34) - 16.5
    lines = filters(cy + grid * step_y, ink.shape[0], step_y).T @ ink
    frame = np.array(
        [
            line @ filters(cx + slant * down * step_y + grid * step_x, ink.shape[1], step_x)
            for line, down in zip(lines, grid, strict=True)
        ]
    )
    gy, gx = (ndimage.sobel(frame, axis)[1:-1, 1:-1] for axis in (0, 1))
    sector = np.pi / 6
    turns = np.abs(np.angle((gx + 1j * gy) * np.exp(-1j * sector * np.arange(12))[:, None, None]))
    planes = np.hypot(gx, gy) * np.sin(np.maximum(sector - turns, 0)) / np.sin(sector)
    pooling = np.exp(-0.5 * (((np.arange(32)[:, None] + 0.5) * 7 / 32 - np.arange(7) - 0.5) / 0.45) ** 2)
    pooled = np.einsum("yi,dyx,xj->idj", pooling, planes, pooling, optimize=True).ravel()
    return np.sqrt(pooled / pooled.sum())


@pytest.mark.parametrize(("character", "size", "turn"), [("2", 9, 0), ("k", 24, 15), ("W", 90, -10), ("i", 40, 5)])
def test_the_kernel_agrees_with_plain_numpy(character, size, turn):
    ink = letter(character, size, turn)
    assert np.allclose(glyph_features([ink], find_ink=False)[0], plain_features(ink.astype(float)), atol=1e-3)


@pytest.mark.parametrize(
    "changed", [255 - TWO, TWO / 255, 180 - 0.3 * TWO, np.pad(TWO, ((3, 40), (25, 0)))], ids=range(4)
)
def test_colour_and_place_change_nothing(changed):
    assert gap(TWO, changed) < 1e-3


def test_size_slant_and_grain_change_little():
    image, apart = Image.fromarray(TWO), gap(TWO, letter("Z", 40))
    slanted = np.asarray(image.transform((80, 60), Image.Transform.AFFINE, (1, 0.3, -15, 0, 1, 0), Image.BICUBIC))
    grainy = 200 - TWO / 2 + np.random.default_rng(0).normal(0, 3, TWO.shape)
    for changed in (np.asarray(image.resize((400, 400))), slanted, grainy):
        assert gap(TWO, changed) < apart / 3
    assert gap(TWO, slanted, unslant=False) > 2 * gap(TWO, slanted)


def test_a_thin_pen_is_thickened():
    thin = letter("2", 120)
    thin, thick = ndimage.grey_erosion(thin, 5), ndimage.grey_dilation(thin, 5)
    assert gap(thin, thick, pen=4) < 0.85 * gap(thin, thick)


def test_the_corners_of_a_tight_crop_show_the_paper():
    ring = np.pad(np.zeros((14, 8)), 3, constant_values=1)
    ring[::19, ::13] = 0
    assert gap(ring, np.pad(ring, 4)) < 1e-3


def test_blanks_and_slivers():
    rows = glyph_features([np.zeros((5, 5)), np.full((1, 1), 9), np.eye(1, 300, 7), np.eye(300, 1, -7)], pen=4)
    assert np.allclose(np.linalg.norm(rows, axis=1), [0, 0, 1, 1])
    assert np.linalg.norm(glyph_features([np.ones((9, 2), bool)], find_ink=False)) == pytest.approx(1)


def test_a_row_does_not_depend_on_its_batch():
    pictures = np.tile(letters()[0], (10, 1, 1))
    assert np.array_equal(glyph_features(pictures)[-1], glyph_features([TWO, pictures[-1]])[1])


def test_axes_discount_what_varies_within_a_class():
    random, classes = np.random.default_rng(0), np.arange(40) % 8
    rows = np.c_[classes + random.normal(0, 0.01, 40), random.normal(0, 9, 40)]
    directions = Axes.fit(rows, 2).discounting(rows, classes, shrinkage=0.02).directions
    assert np.linalg.norm(directions, axis=1) == pytest.approx([1, 0.1], rel=0.02)
