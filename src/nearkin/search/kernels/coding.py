"""Rounds rows to 8 bits, and bounds what the rounding can do. docs/exactness.md derives every margin here."""

from typing import NamedTuple

import numpy as np

from nearkin.search.kernels.distances import read_row
from nearkin.search.kernels.jit import helper, int64, kernel, loose_helper
from nearkin.search.kernels.processors import RUN
from nearkin.search.kernels.tile import NORM, ROWS, SCALE, SLACK, TILE, project_rows
from nearkin.search.kernels.vectors import address_of
from nearkin.search.records import MANHATTAN, NEGATIVE_DOT, Rows
from nearkin.search.scratch import borrow

POINT_LEVELS = 127
# A 16-bit sum takes half of a run's columns. Over those, a point's codes are at most this long, and on a processor
# that has such sums a query's are at most 32,767 over this, so that no sum can pass 32,767.
POINT_LENGTH = 255.0
_RUN_COLUMNS = 4 * RUN
_ROUNDED_LENGTH = 3  # rounding 32 codes adds at most the root of 8 to their length
# The sums of wider rows could overflow 32 bits, so they are all treated as wild.
_WIDEST = 1 << 17
# The bound holds for any positive value, and is tightest when this is a code's usual relative error.
BALANCE = 1 / 110
# The share of a point's squared norm given up to cover float32 rounding.
NORM_MARGIN = 2.0**-20
# A row whose squared norm is not below this is "wild": it could overflow float32, so it is never ruled out.
WILD = 2.0**100
_SMALLEST_SCALE = 2.0**-60
_UNDERFLOW_SLACK = 2.0**-55


class Frame(NamedTuple):
    """How rows are moved, scaled and turned before they are rounded."""

    centres: np.ndarray  # (cells, width)
    axes: np.ndarray  # (axes / 64, width, 64) float32; empty when every column is coded
    zoom: float  # brings the usual row's norm near 1; for Manhattan, brings its values within the codes' range
    drift: float  # the relative error of a row's float32 image
    formula: int


class Codes(NamedTuple):
    """The coded points. A cell owns whole tiles."""

    tiles: np.ndarray  # (tiles, steps, 64) uint32: four codes each, plus 128
    terms: np.ndarray  # (tiles, 3, 64) float32
    ids: np.ndarray  # (tiles, 64) int32; -1 pads a cell's last tile
    starts: np.ndarray  # (cells + 1,) each cell's first tile
    radii: np.ndarray  # (cells,) zoomed


class Coder(NamedTuple):
    """Room to code some rows: a multiple of ROWS of them."""

    centred: np.ndarray  # (rows, width) float32
    projected: np.ndarray  # (ROWS, axes) float32
    codes: np.ndarray  # (rows, 4 * steps) int8
    norms: np.ndarray  # squared
    scales: np.ndarray
    slacks: np.ndarray
    totals: np.ndarray  # the sum of each row's codes
    excesses: np.ndarray


def new_coder(rows: int, width: int, axes: int) -> Coder:
    """`axes` counts the frame's tiles of axes."""
    rows += -rows % ROWS
    shapes = ((rows, width), "f4"), ((ROWS, axes * TILE), "f4"), ((rows, 4 * step_count(width, axes)), "i1")
    centred, projected, codes = borrow("coder", *shapes)
    return Coder(centred, projected, codes, *np.empty((5, rows)))


def step_count(width: int, axes: int) -> int:
    return -(-(axes * TILE or width) // 4)


@loose_helper
def centre_row(row: np.ndarray, centre: np.ndarray, moved: bool, zoom: float, out: np.ndarray) -> float:
    """Write the zoomed row, centred if it is to be `moved`, to `out`, and return its squared norm."""
    total = 0.0
    for column in range(len(row)):
        value = _centred(row[column], centre[column] if moved else 0.0, zoom)
        out[column] = value
        total += value * value
    return total if len(row) <= _WIDEST else np.inf


@helper
def _centred(value: float, centre: float, zoom: float) -> float:
    return (value - centre) * zoom  # strict, or the zoom could be moved outside the sum that it keeps in range


@loose_helper
def _longest_half_run(values: np.ndarray) -> float:
    longest = np.float32(0)
    for start in range(0, len(values), _RUN_COLUMNS):
        run, first, second = values[start : start + _RUN_COLUMNS], np.float32(0), np.float32(0)
        for column in range(len(run)):
            square = run[column] * run[column]
            first += np.float32(0) if np.int32(column) & np.int32(2) else square
            second += square if np.int32(column) & np.int32(2) else np.float32(0)
        longest = max(longest, first, second)
    return np.sqrt(longest)


@loose_helper
def _round(values: np.ndarray, levels: int, length: float, codes: np.ndarray) -> tuple[float, float, float, int]:
    """Write the codes; return their scale, the squared norms of the values and of the errors, and the codes' sum."""
    largest = np.int32(0)
    for column in range(len(values)):  # floats order as their bits do, and an integer maximum vectorises
        largest = max(largest, np.int32(np.float32(values[column]).view(np.int32) & 0x7FFFFFFF))
    by_size = np.float64(np.int32(largest).view(np.float32)) / levels
    by_length = _longest_half_run(values) / (length - _ROUNDED_LENGTH)
    scale = np.float32(np.maximum(np.maximum(by_size, by_length), _SMALLEST_SCALE))
    inverse, kept, error, total = np.float32(1 / scale), np.float32(0), np.float32(0), np.int32(0)
    for column in range(len(values)):
        code = np.rint(values[column] * inverse)
        codes[column] = np.int32(code)
        total = np.int32(total + np.int32(code))
        miss = values[column] - code * scale
        kept += values[column] * values[column]
        error += miss * miss
    return scale, kept, error, total  # type: ignore[return-value]


@loose_helper
def _clip(values: np.ndarray, codes: np.ndarray) -> tuple[float, float, int]:
    """Write whole numbers plus 128, within a byte; return the sums of the errors, the excesses and the numbers."""
    error, excess, total, edge = np.float32(0), np.float32(0), np.int32(0), np.float32(POINT_LEVELS)
    for column in range(len(values)):
        inside = min(max(values[column], -edge), edge)
        code = np.rint(inside)
        codes[column] = np.int32(code) ^ 0x80
        total = np.int32(total + np.int32(code))
        error += abs(inside - code)
        excess += abs(values[column] - inside)
    return error, excess, total  # type: ignore[return-value]


@helper
def encode(frame: Frame, coder: Coder, count: int, levels: int, length: float) -> None:
    """Code the first `count` centred rows. For any two rows, |a.b - code(a).code(b)| <= slack(a) slack(b).

    For Manhattan, a row is within its slack of its codes, apart from its excess: what was clipped off.
    """
    width = coder.centred.shape[1]
    inflation = 1 + (width + 4096) * 2.0**-23
    for row in range(count):
        values = coder.centred[row]
        if len(frame.axes):
            if row % ROWS == 0:
                for tile in range(len(frame.axes)):
                    out, stride = address_of(coder.projected, 0) + 4 * TILE * tile, coder.projected.strides[0]
                    project_rows(address_of(frame.axes, tile), address_of(coder.centred, row), width, out, stride)
            values = coder.projected[row % ROWS]
        norm = coder.norms[row]
        for padding in range(len(values), coder.codes.shape[1]):
            coder.codes[row, padding] = 0
        if not norm < WILD:
            coder.scales[row], coder.slacks[row], coder.totals[row], coder.excesses[row] = 0, _UNDERFLOW_SLACK, 0, 0
            continue
        if frame.formula == MANHATTAN:
            error, excess, coder.totals[row] = _clip(values, coder.codes[row])
            coder.scales[row], coder.excesses[row] = 1, excess
            coder.slacks[row] = error * inflation + excess * (inflation - 1) + width * 2.0**-10
            continue
        coder.scales[row], kept, error, coder.totals[row] = _round(values, levels, length, coder.codes[row])
        size = np.sqrt(norm)
        miss = np.sqrt(np.float64(error)) + frame.drift * size
        rest = max(norm - kept, 0.0) + 3 * frame.drift * norm if len(frame.axes) else 0.0
        slack = np.sqrt(BALANCE * (size + miss) ** 2 + miss**2 / BALANCE + rest)
        coder.slacks[row] = slack * inflation + _UNDERFLOW_SLACK


@kernel
def code_points(
    points: Rows, frame: Frame, codes: Codes, first: int, stop: int, coder: Coder, words: np.ndarray, row: np.ndarray
) -> None:
    """Fill the tiles from `first` to `stop`, and widen their cells' radii. `words` is `coder.codes` as uint32."""
    cell, flip = 0, 0 if frame.formula == MANHATTAN else 0x80808080
    for tile in range(first, stop):
        while tile >= codes.starts[cell + 1]:
            cell += 1
        ids, terms, count = codes.ids[tile], codes.terms[tile], int64(0)
        while count < TILE and ids[count] >= 0:
            read_row(points, int64(ids[count]), int64(max(ids[(count + 4) % TILE], 0)), row)
            coder.norms[count] = centre_row(row, frame.centres[cell], True, frame.zoom, coder.centred[count])
            count += 1
        encode(frame, coder, count, int64(POINT_LEVELS), POINT_LENGTH)
        for step in range(words.shape[1]):
            for lane in range(TILE):
                codes.tiles[tile, step, lane] = words[lane, step] ^ flip
        for lane in range(TILE):
            if lane >= count:
                terms[SCALE, lane], terms[SLACK, lane], terms[NORM, lane] = 0, 0, np.inf
                continue
            norm, slack = coder.norms[lane], coder.slacks[lane]
            own = 0.0 if frame.formula == NEGATIVE_DOT else norm * (1 - NORM_MARGIN)
            if frame.formula == MANHATTAN:
                own, slack = coder.totals[lane], (slack + coder.excesses[lane]) * (1 + NORM_MARGIN)
            terms[SCALE, lane], terms[SLACK, lane] = coder.scales[lane], slack
            terms[NORM, lane] = own if norm < WILD else -np.inf
            codes.radii[cell] = max(codes.radii[cell], np.sqrt(norm) if norm < WILD else np.inf)
