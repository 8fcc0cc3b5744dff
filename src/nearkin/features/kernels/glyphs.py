"""One glyph's ink, redrawn in a standard frame, as the amount of edge in each direction near each place."""

import math

import numpy as np

from nearkin.search.kernels.jit import allocating_kernel, helper

DIRECTIONS, PLACES, FRAME = 12, 7, 32
_LANES = 8  # PLACES, padded to a vector
_ROOT3 = math.sqrt(3)
_BLUR = 1.5  # the reach of the filter, in the frame's pixels
_MOST_INK = 0.3 * FRAME**2  # thickening stops here, before the strokes of an intricate glyph run together


@allocating_kernel
def describe(
    pixels: np.ndarray, shapes: np.ndarray, find_ink: bool, style: np.ndarray, pooling: np.ndarray, out: np.ndarray
) -> None:
    """`pixels` holds the pictures end to end, and is overwritten. `pooling` is (FRAME, 8)."""
    line = np.empty(shapes[:, 1].max(), np.float32)
    frame, spare = np.empty((FRAME + 2, FRAME + 2), np.float32), np.empty((FRAME + 2, FRAME + 2), np.float32)
    across = np.empty(DIRECTIONS * _LANES, np.float32)
    pooled = np.empty((PLACES, DIRECTIONS * _LANES), np.float32)
    start = 0
    for number in range(len(shapes)):
        height, width = shapes[number, 0], shapes[number, 1]
        ink = pixels[start : start + height * width].reshape(height, width)
        start += height * width
        if find_ink:
            _keep_ink(ink)
        _redraw(ink, style, line, frame)
        if style[3] > 0:
            _thicken(frame, style[3], spare)
        _pool_edges(frame, pooling, across, pooled)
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
def _redraw(ink: np.ndarray, style: np.ndarray, line: np.ndarray, frame: np.ndarray) -> None:
    """Centre, unslant and size the ink by its moments, through a tent filter that is never finer than a pixel."""
    unslant, aspect, span = style[0], style[1], style[2]
    height, width = ink.shape
    cx, cy, xx, yy, xy = _moments(ink)
    slant = unslant * max(-1.0, min(1.0, xy / yy))
    wide, tall = math.sqrt(xx - 2 * slant * xy + slant * slant * yy), math.sqrt(yy)
    longer = max(wide, tall)
    step_x, step_y = (
        span * longer * (wide / longer) ** aspect / FRAME,
        span * longer * (tall / longer) ** aspect / FRAME,
    )
    reach_x, reach_y = max(1.0, _BLUR * step_x), max(1.0, _BLUR * step_y)
    for row in range(FRAME + 2):
        y = cy + (row - (FRAME + 1) / 2) * step_y
        for x in range(width):
            line[x] = 0
        for near in range(max(0, math.ceil(y - reach_y)), min(height, math.floor(y + reach_y) + 1)):
            weight = np.float32(_tent(near - y, reach_y))
            for x in range(width):
                line[x] += weight * ink[near, x]
        for column in range(FRAME + 2):
            place, total = cx + slant * (y - cy) + (column - (FRAME + 1) / 2) * step_x, 0.0
            for near in range(max(0, math.ceil(place - reach_x)), min(width, math.floor(place + reach_x) + 1)):
                total += line[near] * _tent(near - place, reach_x)
            frame[row, column] = total


@helper
def _tent(offset: float, reach: float) -> float:
    """A tent of width `reach` - 1/2 laid over a pixel's square, so that the weights add up to 1 at any scale."""
    return _ramp(offset + 0.5, reach - 0.5) - _ramp(offset - 0.5, reach - 0.5)


@helper
def _ramp(offset: float, reach: float) -> float:
    share = max(-1.0, min(1.0, offset / reach))
    return share * (1 - abs(share) / 2)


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
def _pool_edges(frame: np.ndarray, pooling: np.ndarray, across: np.ndarray, pooled: np.ndarray) -> None:
    """Split each Sobel gradient between the two directions beside it, and pool along rows and then down them."""
    for place in range(PLACES):
        for cell in range(DIRECTIONS * _LANES):
            pooled[place, cell] = 0
    for y in range(FRAME):
        for cell in range(DIRECTIONS * _LANES):
            across[cell] = 0
        for x in range(FRAME):
            falling, rising = frame[y + 2, x + 2] - frame[y, x], frame[y, x + 2] - frame[y + 2, x]
            gx = falling + rising + 2.0 * (frame[y + 1, x + 2] - frame[y + 1, x])
            gy = falling - rising + 2.0 * (frame[y + 2, x + 1] - frame[y, x + 1])
            if gx == 0 and gy == 0:
                continue
            direction, first, second = _split(gx, gy)
            here, beside = direction * _LANES, (direction + 1) % DIRECTIONS * _LANES
            for lane in range(_LANES):
                across[np.uintp(here + lane)] += np.float32(first) * pooling[x, lane]
            for lane in range(_LANES):
                across[np.uintp(beside + lane)] += np.float32(second) * pooling[x, lane]
        for place in range(PLACES):
            weight = pooling[y, place]
            for cell in range(DIRECTIONS * _LANES):
                pooled[place, cell] += weight * across[cell]


@helper
def _split(gx: float, gy: float) -> tuple[int, float, float]:
    """A vector as so much of one direction and so much of the next, 30 degrees on."""
    direction = 0
    if gy < 0:
        gx, gy, direction = -gx, -gy, 6
    if gx < 0:
        gx, gy, direction = gy, -gx, direction + 3
    if _ROOT3 * gy <= gx:
        return direction, gx - _ROOT3 * gy, 2 * gy
    if gy <= _ROOT3 * gx:
        return direction + 1, _ROOT3 * gx - gy, _ROOT3 * gy - gx
    return direction + 2, 2 * gx, gy - _ROOT3 * gx


@helper
def _write_roots(pooled: np.ndarray, out: np.ndarray) -> None:
    """Square roots, scaled to length 1; all 0 for a blank."""
    total = 0.0
    for down in range(PLACES):
        for direction in range(DIRECTIONS):
            for place in range(PLACES):
                value = pooled[down, direction * _LANES + place]
                out[(down * DIRECTIONS + direction) * PLACES + place] = value
                total += value
    scale = np.float32(1 / total if total > 0 else 0)
    for cell in range(len(out)):
        out[cell] = np.sqrt(max(out[cell] * scale, np.float32(0)))
