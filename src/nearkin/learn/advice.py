"""What tuning shows about each column: how much it matters, and whether it is useless, redundant or a leak."""

from dataclasses import dataclass

import numpy as np

from nearkin.features.column import Column
from nearkin.features.columns import Cells
from nearkin.learn.geometry import Geometry

_SAMPLE = 2000
# A column is useless below this share of the mean importance.
_USELESS = 0.2
# The share of a column's variance, or of the target's, that one other column must leave unexplained.
_REDUNDANT, _LEAKING = 0.02, 0.025
_WIDEST_COMPARED = 600


@dataclass
class Advice:
    importances: np.ndarray  # for each used column; they add up to 1
    useless: list[str]
    redundant: dict[str, str]  # each with the column that says the same
    leaking: list[str]


def advise(
    columns: list[Column], cells: Cells, outputs: np.ndarray, geometry: Geometry, strengths: np.ndarray
) -> Advice:
    """`strengths` is each column's spread in the trend."""
    cells, outputs = cells.take(slice(_SAMPLE)), outputs[:_SAMPLE]
    names = [column.name for column in columns]
    importances = _importances(geometry, cells, strengths)
    redundant = {names[copy]: names[original] for copy, original in _redundant(geometry, cells, importances).items()}
    leaking = [name for name, values in zip(names, cells.values.T, strict=True) if _decides(values, outputs)]
    leaking = leaking if len(names) > 1 else []
    # Beside a leak, every other column looks useless.
    weak = np.flatnonzero((importances < _USELESS * importances.mean()) & (not leaking))
    return Advice(importances, [names[place] for place in weak if names[place] not in redundant], redundant, leaking)


def _importances(geometry: Geometry, cells: Cells, strengths: np.ndarray) -> np.ndarray:
    """Each column's spread along its own coordinates, and its part in the spread along the trend's total."""
    variances = geometry.points(cells).var(axis=0, dtype=np.float64)
    own = geometry.by_column(variances)
    parts = own + (variances.sum() - own.sum()).clip(0) * strengths**2 / (strengths @ strengths or 1)
    return np.sqrt(parts) / np.sqrt(parts).sum() if parts.any() else np.full(len(parts), 1 / len(parts))


def _decides(values: np.ndarray, outputs: np.ndarray) -> bool:
    """Whether rows that are next to each other in this column have nearly the same target."""
    steps = np.diff(outputs[np.argsort(values, kind="stable")], axis=0)
    return bool(np.square(steps).mean(axis=0).sum() / 2 < _LEAKING * outputs.var(axis=0).sum())


def _redundant(geometry: Geometry, cells: Cells, importances: np.ndarray) -> dict[int, int]:
    """The columns whose ranks or levels are all but a linear function of those of a column that matters more."""
    basis = geometry.basis
    coordinates, owners = basis.describe(cells).coordinates, basis.block_owners.repeat(basis.block_widths)
    if len(owners) > _WIDEST_COMPARED:
        return {}
    for values in coordinates.T[: len(basis.numbers.owners)]:
        ordered = np.sort(values)
        values[:] = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    coordinates -= coordinates.mean(axis=0)
    spans = []
    for column in range(len(importances)):
        directions, sizes, _ = np.linalg.svd(coordinates[:, owners == column], full_matrices=False)
        spans.append(directions[:, sizes > 1e-6 * sizes[0]])
    widths = np.array([span.shape[1] for span in spans])
    members = np.repeat(np.eye(len(spans)), widths, axis=0)
    joined = np.concatenate(spans, axis=1)
    explained = members.T @ np.square(joined.T @ joined) @ members / np.maximum(widths, 1)
    explained[4 * widths > len(coordinates)] = 0
    found: dict[int, int] = {}
    for copy in np.argsort(importances, kind="stable").tolist():
        explained[[copy, *found], copy] = 0
        if explained[:, copy].max() > 1 - _REDUNDANT:
            found[copy] = int(explained[:, copy].argmax())
    return found
