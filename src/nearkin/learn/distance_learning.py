"""Learns a weight for each block of coordinates, by descent on the leave-one-out error of the fitted vote."""

from typing import NamedTuple

import numpy as np

from nearkin.learn import kriging
from nearkin.learn.assessment import without_themselves
from nearkin.learn.geometry import TOTAL, Geometry
from nearkin.learn.kriging import Surface
from nearkin.search.index import Index

_NEIGHBOURS = 20
# Each round searches again, for one fold's rows. Both grow with the number of rows, between these limits.
_ROUNDS, _STEPS_A_ROUND = (4, 8), (12, 24)
_BATCH = 128
# At the start, against 1 for the trend's total: all the columns' floors together, their curves, and their slopes.
_FLOOR, _CURVE, _SLOPE = 0.6, 0.8, 0.2
_RATE, _DAMPING = 0.2, 0.1
_PULL = 400  # with this many rows, the pull holds a weight to within a factor of e from its start
_DRIFT = 0.7  # a column that shows no effect, alone or in company, fades at this share of the rate
_NEGLIGIBLE = 1e-4


class Fold(NamedTuple):
    """Every row's coordinates under a trend that was fitted without the targets of the queries."""

    coordinates: np.ndarray
    queries: np.ndarray


def left_out(index: Index, points: np.ndarray, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k nearest to each of the index's points that are numbered in `queries`, but for itself."""
    return index.search(points[queries], k, exclude=without_themselves(len(points), queries))


def learn_distance(
    geometry: Geometry,
    folds: list[Fold],
    outputs: np.ndarray,
    masses: np.ndarray,
    strengths: np.ndarray,
    clear: np.ndarray,
    planes: bool,
) -> tuple[np.ndarray, Surface]:
    """Return each coordinate's scale, and the vote's settings for the coordinates whose scale is not 0.

    `strengths` is each column's spread in the trend, and `clear` whether that is more than chance. Without `planes`,
    the vote will not fit one, so the distance must do that work too.
    """
    blocks = geometry.blocks
    spreads = np.sqrt(np.bincount(blocks, folds[0].coordinates[:4000].var(axis=0, dtype=np.float64)))
    doubtful = np.r_[np.tile(np.r_[~clear, False][geometry.block_owners], 2), [False] * 3]
    descent = _Descent(_starting_point(geometry, spreads, strengths, planes), doubtful, len(outputs))
    masses, k = masses.astype(np.float32), min(_NEIGHBOURS, len(outputs) - 1)
    steps = int(np.clip(len(outputs) // 400, *_STEPS_A_ROUND))
    rounds = int(np.clip(len(outputs) // 300, *_ROUNDS))
    for number in range(rounds):
        coordinates, queries = folds[number % len(folds)]
        queries = (queries if number < len(folds) else queries[::-1])[: steps * _BATCH]
        kept = _needed(descent.logs, spreads)[blocks]
        coordinates, size = np.ascontiguousarray(coordinates[:, kept]), min(_BATCH, len(queries))
        points = coordinates * _settings(descent.logs, blocks[kept])[0]
        ids = left_out(Index(points), points, queries, k)[1]
        for step in range(steps):
            batch = (step * size + np.arange(size)) % len(queries)
            near, rows = ids[batch], queries[batch]
            scales, surface = _settings(descent.logs, blocks[kept])
            gaps = (coordinates[near] - coordinates[rows, None]) * scales
            by_scale, by = kriging.gradients(gaps, masses[near], surface, outputs[near], outputs[rows], masses[rows])
            by_block = [np.bincount(blocks[kept], part, len(spreads)) for part in (by_scale, by.slopes)]
            descent.step(np.concatenate([*by_block, by[:3]]) / size, (number * steps + step) / (rounds * steps))
    kept = _needed(descent.logs, spreads)[blocks]
    return _settings(descent.logs, blocks)[0] * kept, _settings(descent.logs, blocks[kept])[1]


def _starting_point(geometry: Geometry, spreads: np.ndarray, strengths: np.ndarray, planes: bool) -> np.ndarray:
    """The logarithms of each block's scale, each block's slope, and the noise, taper and smoothness.

    A column starts with the strength that it has in the trend, and some more, since it may matter only in company.
    """
    owners = geometry.block_owners
    own = np.arange(len(owners)) < len(geometry.basis.block_owners)
    strengths = (strengths / (np.linalg.norm(strengths) or 1))[owners]
    sizes = np.where(own, np.sqrt(strengths**2 + _FLOOR**2 / (owners.max() + 1)), _CURVE * strengths + 1e-4)
    sizes[owners == TOTAL] = 1
    slopes = np.where(owners == TOTAL, 1, _SLOPE * sizes) * (1 if planes else 1e-9)
    spreads = np.maximum(spreads, np.where(own, 0.5, 1e-4))
    return np.log([*(sizes / np.linalg.norm(sizes) / spreads), *(slopes / spreads), 0.3, 0.5, 0.7])


def _settings(logs: np.ndarray, blocks: np.ndarray) -> tuple[np.ndarray, Surface]:
    scales, slopes = np.exp(logs[:-3]).reshape(2, -1)[:, blocks].astype(np.float32)
    noise, taper, smoothness = np.exp(logs[-3:]).tolist()
    return scales, Surface(noise, taper, smoothness, slopes / scales)


def _needed(logs: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """Whether each block has a noticeable part in the distance or in the plane. The trend's total always stays."""
    parts = (np.exp(logs[:-3]).reshape(2, -1) * spreads) ** 2
    needed = (parts > _NEGLIGIBLE * min(1, 30 / len(spreads)) * parts.sum(axis=1, keepdims=True)).any(axis=0)
    needed[-1] = True
    return needed


class _Descent:
    """Adam, with a pull towards the start that is stronger with fewer rows, and a drift down for `doubtful` logs."""

    def __init__(self, start: np.ndarray, doubtful: np.ndarray, rows: int) -> None:
        self._drift = _DRIFT * doubtful
        self.logs, self._start, self._pull = start.copy(), start, min(3, _PULL / rows)
        self._mean, self._square, self._count = np.zeros(len(start)), np.zeros(len(start)), 0

    def step(self, gradient: np.ndarray, progress: float) -> None:
        gradient = np.nan_to_num(gradient, posinf=0, neginf=0)
        self._count += 1
        self._mean += max(0.2, 1 / self._count) * (gradient - self._mean)
        self._square += max(0.02, 1 / self._count) * (gradient**2 - self._square)
        # Damping keeps the weights that hardly matter from wandering.
        sizes = np.sqrt(self._square) + _DAMPING * np.sqrt(self._square[: len(gradient) // 2 - 1].mean()) + 1e-12
        move = self._mean / sizes + self._pull * (self.logs - self._start)
        move += self._drift * (1 - np.sqrt(self._square) / sizes)
        self.logs -= _RATE * min(1, 2.05 - 2 * progress) * move
        self.logs[-2:] = np.clip(self.logs[-2:], np.log([0.01, 0.4]), np.log([4, 1]))
