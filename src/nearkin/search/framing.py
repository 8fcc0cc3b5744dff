"""Looks at a sample of the points to choose how the screen codes them. No choice here can change an answer."""

import math

import numpy as np

from nearkin.search.kernels.coding import POINT_LEVELS, Frame
from nearkin.search.kernels.tile import TILE
from nearkin.search.metrics import Metric
from nearkin.search.records import AS_IS, MANHATTAN, NEGATIVE_DOT
from nearkin.search.threads import one_blas_thread

_PILOT_ROWS, _PROBES = 512, 64
_FLOAT32_DRIFT = 2.0**-22
NO_AXES = np.empty((0, 0, TILE), np.float32)

# Cells repay their cost when a twentieth of the probes have a neighbour this much nearer than the centre is.
_CLUMPED, _TIGHT = 0.3, 0.1
_FEWEST_POINTS_FOR_CELLS = 4096
_SAMPLE_PER_CELL = 12

_FEWEST_POINTS_FOR_AXES = 8192
_AXES_WIDTHS = range(3 * TILE, 2049)
_AXES_SAMPLE = 2048
# The variance that the axes may leave out, as a share of the squared distance to a near neighbour in the sample.
_LEFT_OUT = 0.045


def choose_frame(points: np.ndarray, ids: np.ndarray, metric: Metric, simple: bool = False) -> Frame:
    """One centre; or one centre and principal axes; or a centre for each cell of nearby points."""
    generator = np.random.default_rng(0)

    def draw(count: int) -> np.ndarray:
        chosen = generator.choice(len(ids), min(count, len(ids)), replace=False)
        rows = points[ids[chosen]]
        return rows.astype(np.float64) if metric.form == AS_IS else np.nan_to_num(metric.columns_of(rows).T, copy=False)

    simple = simple or len(ids) < _FEWEST_POINTS_FOR_CELLS
    pilot = draw(32 if simple else _PILOT_ROWS)
    if metric.formula.code == MANHATTAN:
        centre, zoom = _grid(pilot)
        return Frame(centre[None], NO_AXES, zoom, _FLOAT32_DRIFT, MANHATTAN)
    centre = _middle(pilot[:128])
    zoom = _zoom(pilot - centre, metric.formula.code) if metric.form == AS_IS else 1.0
    frame = Frame(centre[None], NO_AXES, zoom, _FLOAT32_DRIFT, metric.formula.code)
    if simple:
        return frame

    def tamed(rows: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", under="ignore"):
            rows = rows - centre
            rows *= zoom
            return np.clip(rows, -(2.0**40), 2.0**40, out=rows)

    pilot = tamed(pilot)
    norms = _squared_norms(pilot)
    products = np.einsum("ij,kj->ik", pilot[:_PROBES], pilot[_PROBES:])
    gaps = np.min(norms[:_PROBES, None] + norms[_PROBES:] - 2 * products, axis=1)
    if np.mean(gaps < _CLUMPED**2 * norms[:_PROBES]) >= 0.05:
        cells = min(1024, math.isqrt(len(ids)) // 2)
        sample = draw(_SAMPLE_PER_CELL * cells)
        return frame._replace(centres=_cell_centres(sample, tamed(sample), cells, generator))
    width = points.shape[1]
    if len(ids) >= _FEWEST_POINTS_FOR_AXES and width in _AXES_WIDTHS and metric.formula.code != NEGATIVE_DOT:
        # The mean squared cosine between rows is about 1 over the number of directions that matter.
        cosines = products**2 / np.maximum(np.outer(norms[:_PROBES], norms[_PROBES:]), 2.0**-200)
        if cosines.mean() * width > 4:
            with one_blas_thread():
                return _with_axes(frame, tamed(draw(_AXES_SAMPLE)), _LEFT_OUT * np.median(gaps), generator)
    return frame


def _squared_norms(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def _middle(rows: np.ndarray) -> np.ndarray:
    """A mean that a few wild rows cannot move."""
    trim = len(rows) // 8
    return np.sort(rows, axis=0)[trim : len(rows) - trim].mean(axis=0)


def _size(centred: np.ndarray, share: float) -> float:
    """A quantile of the rows' largest values, leaving out the rows that are all zero."""
    sizes = np.abs(centred).max(axis=1)
    sizes = np.sort(sizes[sizes > 2.0**-960])
    return float(sizes[int(len(sizes) * share)]) if len(sizes) else 1.0


def _zoom(centred: np.ndarray, formula: int) -> float:
    exponent = math.frexp(_size(centred, 0.5))[1]
    return 2.0 ** -(max(exponent, -400) if formula == NEGATIVE_DOT else exponent)


def _grid(pilot: np.ndarray) -> tuple[np.ndarray, float]:
    """A centre and a zoom for Manhattan, where one scale serves every row and the few values past it are clipped.

    Each column's median falls on the grid, so that zeros and other common values are coded with no error.
    """
    low, median, high = np.sort(pilot, axis=0)[[len(pilot) // 50, len(pilot) // 2, -1 - len(pilot) // 50]]
    middle = (low + high) / 2
    zoom = POINT_LEVELS / _size(pilot - middle, 0.97)
    if zoom > 0.98 and not (pilot % 1).any():  # whole numbers can all fall on it
        zoom = max(float(np.floor(zoom)), 1.0)
    steps = np.rint(np.clip(middle - median, -POINT_LEVELS / zoom, POINT_LEVELS / zoom) * zoom)
    return median + steps / zoom, zoom


def _cell_centres(sample: np.ndarray, tame: np.ndarray, cells: int, generator: np.random.Generator) -> np.ndarray:
    """k-means++ seeds, which reach small and far-off clusters, each then moved to the middle of its rows.

    A seed in a tight clump stays, since from the middle the clump's rows would all get the same codes.
    """
    norms = _squared_norms(tame)
    gaps, owners = np.full(len(sample), np.inf), np.zeros(len(sample), int)
    seeds = [0]
    for cell in range(cells):
        seed = seeds[-1]
        new_gaps = np.maximum(norms + norms[seed] - 2 * np.einsum("ij,j->i", tame, tame[seed]), 0)
        owners[new_gaps < gaps] = cell
        totals = np.cumsum(np.minimum(gaps, new_gaps, out=gaps))
        seeds.append(int(np.searchsorted(totals, generator.random() * totals[-1])))

    def centre(cell: int) -> np.ndarray:
        members = owners == cell
        offset = np.square(tame[seeds[cell]] - _middle(tame[members])).sum()
        return sample[seeds[cell]] if np.sum(gaps[members] < _TIGHT**2 * offset) > 2 else _middle(sample[members])

    return np.array([centre(cell) for cell in np.unique(owners)])


def _with_axes(frame: Frame, sample: np.ndarray, budget: float, generator: np.random.Generator) -> Frame:
    """Add the fewest principal axes that leave out no more than `budget`, unless that takes half of them."""
    held_out, fitted = sample[: len(sample) // 16], sample[len(sample) // 16 :]
    width = sample.shape[1]
    lengths = np.sqrt(_squared_norms(fitted) + 2.0**-100)  # with these, a wild row counts only as much as any other
    fitted = fitted.astype(np.float32) / lengths.astype(np.float32)[:, None]
    # Two steps of subspace iteration leave the leading directions first, at a fraction of an eigendecomposition's cost.
    moments = fitted.T @ fitted
    moments += np.eye(width, dtype=np.float32) * (moments.trace() * 2.0**-16 + 1e-20)
    vectors = np.linalg.qr(moments @ generator.standard_normal((width, width // 2), np.float32))[0]
    vectors = np.linalg.qr(moments @ vectors)[0]
    kept = np.cumsum(np.square(held_out @ vectors), axis=1)
    left_out = np.median(_squared_norms(held_out)[:, None] - kept, axis=0)
    count = next((count for count in range(TILE, width // 2 + 1, TILE) if left_out[count - 1] <= budget), 0)
    if not count:
        return frame
    # A random turn evens out the coordinates, so that one scale suits them all.
    axes = (vectors[:, :count] @ np.linalg.qr(generator.normal(size=(count, count)))[0]).astype(np.float32)
    exact = axes.astype(np.float64)
    skew = float(np.linalg.norm(exact.T @ exact - np.eye(count)))
    drift = _FLOAT32_DRIFT + skew + (width + 8) * math.sqrt(count) * 2.0**-24 * (1 + 2.0**-8)
    return frame._replace(axes=np.ascontiguousarray(axes.reshape(width, -1, TILE).swapaxes(0, 1)), drift=drift)
