"""One glyph's ink, redrawn in a standard frame, as the amount of edge in each direction near each place."""

import math
from typing import Any

import numpy as np
from numba import types

from nearkin.search.kernels.jit import allocating_kernel, helper, inline, intrinsic
from nearkin.search.kernels.vectors import F32, Vector, address_of, load, splat, store

DIRECTIONS, PLACES, FRAME = 12, 7, 32
LANES = 8  # PLACES, padded to a vector
_SIDE, _PADDED_SIDE = FRAME + 2, 40  # the frame with a border for its gradients; and that, padded to whole vectors
_ROOT3 = np.float32(math.sqrt(3))
_BLUR = 1.5  # the reach of the filter, in the frame's pixels
_MOST_INK = 0.3 * FRAME**2  # thickening stops here, before the strokes of an intricate glyph run together


@allocating_kernel
def describe(
    pixels: np.ndarray, shapes: np.ndarray, find_ink: bool, style: np.ndarray, pooling: np.ndarray, out: np.ndarray
) -> None:
    """`pixels` holds the pictures end to end, and is overwritten. `pooling` is (FRAME, LANES).

    `style` holds `unslant`, `aspect`, `span` and `pen`, as `glyph_features` explains them.
    """
    longest = 0
    for number in range(len(shapes)):  # `shapes.max()` would make Numba import SciPy to load this kernel
        longest = max(longest, shapes[number, 0], shapes[number, 1])
    lines, weights = np.empty((_SIDE, longest), np.float32), np.empty((longest, _PADDED_SIDE), np.float32)
    frame, spare = np.empty((_SIDE, _SIDE), np.float32), np.empty((_SIDE, _SIDE), np.float32)
    places = np.empty(_PADDED_SIDE, np.int32)
    columns, pooled = (
        np.empty((FRAME, DIRECTIONS * LANES), np.float32),
        np.empty((PLACES, DIRECTIONS * LANES), np.float32),
    )
    start = 0
    for number in range(len(shapes)):
        height, width = shapes[number, 0], shapes[number, 1]
        ink = pixels[start : start + height * width].reshape(height, width)
        start += height * width
        if find_ink:
            _keep_ink(ink)
        _redraw(ink, style, places, weights, lines, frame)
        if style[3] > 0:
            _thicken(frame, style[3], spare)
        _pool_edges(frame, pooling, places, spare, columns, pooled)
        _write_roots(pooled, out[number])


@helper
def _keep_ink(picture: np.ndarray) -> None:
    """Paper is whichever of dark and light holds most of the border; what is within its grain becomes 0."""
    height, width = picture.shape
    low = high = picture[0, 0]
    for y in range(height):
        for x in range(width):
            low, high = min(low, picture[y, x]), max(high, picture[y, x])
    middle = (low + high) / 2
    balance = 0
    for y in range(height):
        for x in range(0, width, 1 if y == 0 or y == height - 1 else max(width - 1, 1)):
            # A tight crop has much ink along its sides, but seldom in its corners.
            weight = (height + width) // 2 if (y == 0 or y == height - 1) and (x == 0 or x == width - 1) else 1
            balance += weight if picture[y, x] <= middle else -weight
    sign, base = (np.float32(1), low) if balance >= 0 else (np.float32(-1), high)
    count = total = squares = 0.0
    for y in range(height):
        for x in range(0, width, 1 if y == 0 or y == height - 1 else max(width - 1, 1)):
            level = sign * (picture[y, x] - base)
            if level <= (high - low) / 2:
                count, total, squares = count + 1, total + level, squares + level * level
    paper = total / count
    grain = math.sqrt(max(squares / count - paper * paper, 0.0))
    floor = np.float32(min(paper + 3 * grain, (paper + high - low) / 2))
    for y in range(height):
        for x in range(width):
            picture[y, x] = max(sign * (picture[y, x] - base) - floor, np.float32(0))


@helper
def _moments(ink: np.ndarray) -> tuple[float, float, float, float, float]:
    """The centre, then the variances and the covariance, with each pixel taken as a square."""
    mass = sx = sy = sxx = syy = sxy = 0.0
    for y in range(ink.shape[0]):
        row = first = second = 0.0
        for x in range(ink.shape[1]):
            value = np.float64(ink[y, x])
            row, first, second = row + value, first + value * x, second + value * x * x
        mass, sx, sxx = mass + row, sx + first, sxx + second
        sy, syy, sxy = sy + row * y, syy + row * y * y, sxy + first * y
    if mass <= 0:
        return 0.0, 0.0, 1.0, 1.0, 0.0
    cx, cy = sx / mass, sy / mass
    return cx, cy, sxx / mass - cx * cx + 1 / 12, syy / mass - cy * cy + 1 / 12, sxy / mass - cx * cy


@helper
def _redraw(
    ink: np.ndarray, style: np.ndarray, firsts: np.ndarray, weights: np.ndarray, lines: np.ndarray, frame: np.ndarray
) -> None:
    """Centre, unslant and size the ink by its moments, through a tent filter that is never finer than a pixel."""
    unslant, aspect, span = style[0], style[1], style[2]
    height, width = ink.shape
    cx, cy, xx, yy, xy = _moments(ink)
    slant = unslant * max(-1.0, min(1.0, xy / yy))
    wide, tall = math.sqrt(xx - 2 * slant * xy + slant * slant * yy), math.sqrt(yy)
    longer = max(wide, tall)
    step_x = span * longer * (wide / longer) ** aspect / FRAME
    step_y = span * longer * (tall / longer) ** aspect / FRAME
    taps = _filters(cy, step_y, height, firsts, weights)
    for row in range(_SIDE):
        for x in range(width):
            lines[row, x] = 0
        for tap in range(taps):
            weight, y = weights[tap, row], firsts[row] + tap
            for x in range(width if weight else 0):
                lines[row, x] += weight * ink[y, x]
    for row in range(_SIDE):
        if slant or row == 0:
            taps = _filters(cx + slant * (row - (_SIDE - 1) / 2) * step_y, step_x, width, firsts, weights)
        for column in range(_SIDE):
            frame[row, column] = 0
        for tap in range(taps):
            for column in range(_SIDE):
                frame[row, column] += weights[tap, column] * lines[row, np.uintp(firsts[column] + tap)]


@helper
def _filters(centre: float, step: float, size: int, firsts: np.ndarray, weights: np.ndarray) -> int:
    """For samples `step` apart on a line of `size` pixels, the first pixel that each takes in, and its weights.

    Returns the number of weights. They are a tent's area over each pixel, and so add up to 1 at any scale.
    """
    reach = max(1.0, _BLUR * step)
    taps, scale = min(int(2 * reach) + 1, size), np.float32(1 / (reach - 0.5))
    start = centre - (_SIDE - 1) / 2 * step
    for sample in range(_PADDED_SIDE):
        firsts[sample] = max(0, min(int(start + sample * step - reach + 1), size - taps))
    for tap in range(taps):
        for sample in range(_PADDED_SIDE):
            # In double precision, so that a glyph's place in its picture leaves no trace in the rounding.
            offset = np.float32(firsts[sample] + tap - 0.5 - start - sample * step) * scale
            weights[tap, sample] = _tent_area(offset + scale) - _tent_area(offset)
    return taps


@inline
def _tent_area(end: np.float32) -> np.float32:
    """From 0 to `end`, under a tent that stands from -1 to 1."""
    one = np.float32(1)
    end = max(-one, min(one, end))
    return end * (one - abs(end) * np.float32(0.5))


@helper
def _thicken(frame: np.ndarray, pen: float, spare: np.ndarray) -> None:
    """Widen strokes that are thinner than `pen`. Their width is their area over half their outline."""
    area = length = 0.0
    for y in range(1, FRAME + 1):
        for x in range(1, FRAME + 1):
            area += frame[y, x]
            length += np.sqrt((frame[y, x + 1] - frame[y, x - 1]) ** 2 + (frame[y + 1, x] - frame[y - 1, x]) ** 2) / 4
    if length == 0:
        return
    darkest = 0.0
    for y in range(FRAME + 2):
        for x in range(FRAME + 2):
            spare[y, x], darkest = frame[y, x], max(darkest, float(frame[y, x]))
    growth = min((min(pen, _MOST_INK * darkest / length) - area / length) / 2, 1.0)
    for y in range(1, FRAME + 1 if growth > 0 else 1):
        for x in range(1, FRAME + 1):
            side = max(spare[y - 1, x], spare[y + 1, x], spare[y, x - 1], spare[y, x + 1]) - spare[y, x]
            corner = (
                max(spare[y - 1, x - 1], spare[y - 1, x + 1], spare[y + 1, x - 1], spare[y + 1, x + 1]) - spare[y, x]
            )
            frame[y, x] += growth * max(side, 0.7 * corner, 0.0)


@helper
def _pool_edges(
    frame: np.ndarray,
    pooling: np.ndarray,
    directions: np.ndarray,
    amounts: np.ndarray,
    columns: np.ndarray,
    pooled: np.ndarray,
) -> None:
    """Split each Sobel gradient between the two directions beside it, and pool down the columns and then across."""
    for x in range(FRAME):
        for cell in range(DIRECTIONS * LANES):
            columns[x, cell] = 0
    for y in range(FRAME):
        _split_gradients(frame, y, directions, amounts)
        weights = address_of(pooling, y)
        for x in range(FRAME):
            column, direction = address_of(columns, x), directions[x]
            beside = direction + 1 if direction < DIRECTIONS - 1 else 0
            _add_scaled(column + 4 * LANES * direction, amounts[0, x], weights)
            _add_scaled(column + 4 * LANES * beside, amounts[1, x], weights)
    for place in range(PLACES):
        for cell in range(DIRECTIONS * LANES):
            pooled[place, cell] = 0
        for x in range(FRAME):
            for cell in range(0, DIRECTIONS * LANES if pooling[x, place] else 0, LANES):
                _add_scaled(address_of(pooled, place) + 4 * cell, pooling[x, place], address_of(columns, x) + 4 * cell)


@intrinsic
def _add_scaled(_: Any, target: Any, scale: Any, source: Any) -> Any:
    """Add `scale` times the LANES floats at one address to those at another. Numba would do so one at a time."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target, scale, source = arguments
        product = builder.fmul(splat(builder, scale, LANES), load(builder, source, Vector(F32, LANES)))
        store(builder, builder.fadd(load(builder, target, product.type), product), target)
        return context.get_dummy_value()

    return types.void(types.int64, types.float32, types.int64), emit


@helper
def _split_gradients(frame: np.ndarray, y: int, directions: np.ndarray, amounts: np.ndarray) -> None:
    """Each gradient of a row as so much of one direction and so much of the next, 30 degrees on."""
    two = np.float32(2)
    for x in range(FRAME):
        falling, rising = frame[y + 2, x + 2] - frame[y, x], frame[y, x + 2] - frame[y + 2, x]
        gx = falling + rising + two * (frame[y + 1, x + 2] - frame[y + 1, x])
        gy = falling - rising + two * (frame[y + 2, x + 1] - frame[y, x + 1])
        direction = 0
        if gy < 0:
            gx, gy, direction = -gx, -gy, 6
        if gx < 0:
            gx, gy, direction = gy, -gx, direction + 3
        past_30, past_60 = _ROOT3 * gy - gx, gy - _ROOT3 * gx
        first, second = -past_30, two * gy
        if past_30 > 0:
            first, second, direction = -past_60, past_30, direction + 1
        if past_60 > 0:
            first, second, direction = two * gx, past_60, direction + 1
        directions[x], amounts[0, x], amounts[1, x] = direction, first, second


@helper
def _write_roots(pooled: np.ndarray, out: np.ndarray) -> None:
    """Square roots, scaled to length 1; all 0 for a blank."""
    total = 0.0
    for down in range(PLACES):
        for direction in range(DIRECTIONS):
            for place in range(PLACES):
                value = pooled[place, direction * LANES + down]
                out[(down * DIRECTIONS + direction) * PLACES + place] = value
                total += value
    scale = np.float32(1 / total if total > 0 else 0)
    for cell in range(len(out)):
        out[cell] = np.sqrt(max(out[cell] * scale, np.float32(0)))
