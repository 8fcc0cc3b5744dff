"""Hamming and Jaccard distances from the number of bits that two rows share, on the screen's tile."""

from typing import NamedTuple

import numpy as np

from nearkin.search.kernels.collector import finish, offer
from nearkin.search.kernels.jit import inline, int64, kernel
from nearkin.search.kernels.tile import GAIN, LIMIT, MARGIN, ROWS, SLACK, screening, shared_bits, within_limit
from nearkin.search.kernels.vectors import address_of, count_ones, trailing_zeros
from nearkin.search.records import Nearest

_SPAN_BYTES = 256 * 1024
_screen = screening(shared_bits, ROWS)


class PackedBits(NamedTuple):
    tiles: np.ndarray  # (tiles, words, 64) uint32
    terms: np.ndarray  # (tiles, 3, 64) float32: a scale of 1, the number of bits set as the slack, and a norm of 0
    ids: np.ndarray  # (tiles, 64) int32; -1 pads the last


@inline
def _aim(terms: np.ndarray, row: int, ones: int, reach: float, width: int, jaccard: bool) -> None:
    """With a and b bits set and s shared, a point is within reach if gain x s + margin x b <= limit."""
    reach = min(reach, 1.0)
    if jaccard:
        terms[GAIN, row], terms[MARGIN, row], limit = reach - 2, 1 - reach, (reach - 1) * ones
    else:
        terms[GAIN, row], terms[MARGIN, row], limit = -2, 1, reach * width - ones
    terms[LIMIT, row] = limit + width * 2.0**-20  # covers float32 rounding


@kernel
def sweep_bits(
    bits: PackedBits,
    width: int,
    jaccard: bool,
    words: np.ndarray,
    ones: np.ndarray,
    first: int,
    nearest: Nearest,
    terms: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """Answer the queries from `first` on. `words` holds their bits, in whole groups of ROWS; `ones` counts them."""
    steps = bits.tiles.shape[1]
    span = max(1, _SPAN_BYTES // (bits.tiles.strides[0] + bits.terms.strides[0]))
    for row in range(len(words)):
        terms[LIMIT, row] = np.nan
        if row < len(ones):
            _aim(terms, row, ones[row], nearest.queries[first + row].reach, width, jaccard)
    for start in range(0, len(bits.tiles), span):
        for group in range(0, len(ones), ROWS):
            queries, query_terms = address_of(words, group), address_of(terms[0], group)
            for tile in range(start, min(start + span, len(bits.tiles))):
                points, point_terms = address_of(bits.tiles, tile), address_of(bits.terms, tile)
                hits = _screen(
                    points, point_terms, queries, query_terms, terms.strides[0], steps, address_of(bounds, 0)
                )
                while hits:
                    row = group + trailing_zeros(hits)
                    hits &= hits - 1
                    survivors = within_limit(address_of(bounds, row - group), terms[LIMIT, row])
                    while survivors:
                        lane, shared = trailing_zeros(survivors), 0
                        survivors &= survivors - 1
                        for step in range(steps):
                            shared += count_ones(bits.tiles[tile, step, lane] & words[row, step])
                        either = ones[row] + int64(bits.terms[tile, SLACK, lane]) - shared
                        distance = (either - shared) / (max(either, 1) if jaccard else width)
                        offer(nearest, first + row, int64(bits.ids[tile, lane]), distance)
                    _aim(terms, row, ones[row], nearest.queries[first + row].reach, width, jaccard)
    for row in range(len(ones)):
        finish(nearest, first + row)
