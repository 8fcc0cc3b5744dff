"""What tuning shows about each column: how much it matters, and whether it is useless, redundant or a leak."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nearkin.features.column import Column
from nearkin.features.columns import Cells
from nearkin.learn.assessment import Trial, affordable, without_themselves
from nearkin.learn.examples import Examples
from nearkin.learn.geometry import Geometry
from nearkin.learn.tuned_vote import FITTED, TunedVote

_SAMPLE = 2000
_WIDEST_SHUFFLED, _MOST_SHUFFLED, _PREDICTIONS, _QUICK_K = 150, 500, (3000, 8000), 20
# A column is useless if it does not measurably help, and moves predictions less than this share of the most.
_SLIGHT = 0.12
# The share of a column's variance, or of the target's, that one other column must leave unexplained.
_REDUNDANT, _LEAKING = 0.02, 0.025
_WIDEST_COMPARED = 600


@dataclass
class Advice:
    importances: np.ndarray  # for each used column; they add up to 1
    useless: list[str]
    redundant: dict[str, str]  # each with the column that says the same
    leaking: list[str]


class Effects(NamedTuple):
    """What shuffling each column does."""

    moves: np.ndarray  # the mean change in a prediction
    helpful: np.ndarray  # whether the error grows by more than chance


def advise(columns: list[Column], cells: Cells, outputs: np.ndarray, geometry: Geometry, effects: Effects) -> Advice:
    cells, outputs = cells.take(slice(_SAMPLE)), outputs[:_SAMPLE]
    names, moves = [column.name for column in columns], effects.moves
    importances = moves / moves.sum() if moves.any() else np.full(len(moves), 1 / len(moves))
    redundant = {names[copy]: names[original] for copy, original in _redundant(geometry, cells, importances).items()}
    leaking = [name for name, values in zip(names, cells.values.T, strict=True) if _decides(values, outputs)]
    leaking = leaking if len(names) > 1 else []
    # Beside a leak, every other column looks useless.
    weak = np.flatnonzero((moves <= _SLIGHT * moves.max()) & ~effects.helpful & (not leaking))
    return Advice(importances, [names[place] for place in weak if names[place] not in redundant], redundant, leaking)


def shuffling_effects(
    geometry: Geometry, examples: Examples, vote: TunedVote, cells: Cells, points: np.ndarray, strengths: np.ndarray
) -> Effects:
    """Predict some of the examples' points from the others, and again with each column's cells swapped among them.

    `cells` are those of `points`. A very wide table is judged by `strengths`, its columns' spreads in the trend,
    and by the learnt weights.
    """
    width = cells.values.shape[1]
    if width > _WIDEST_SHUFFLED:
        own = geometry.by_column(geometry.points(cells).var(axis=0, dtype=np.float64))
        moves = np.sqrt(own / (own.sum() or 1) + strengths**2 / (strengths @ strengths or 1))
        return Effects(moves, moves > _SLIGHT * moves.mean())
    count = min(len(points), _MOST_SHUFFLED, np.clip(2 * len(examples.masses), *_PREDICTIONS) // width)
    count = affordable(count, examples.class_count, width)
    values = np.tile(cells.values[:count], (width + 1, 1, 1))
    for column in range(width):
        values[column + 1, :, column] = np.roll(cells.values[:, column], 1)[:count]
    queries = np.tile(points[:count], width + 1)
    vote = replace(vote, k=min(vote.k, _QUICK_K)) if vote.kernel == FITTED else vote
    shuffled = geometry.points(Cells(values.reshape(-1, width), cells.texts))
    trial = Trial.of(
        examples, queries, vote.ballots(examples, shuffled, without_themselves(len(examples.masses), queries))
    )
    outcomes, losses = trial.outcomes.reshape(width + 1, count, -1), trial.losses(examples)[0].reshape(-1, count)
    weights = examples.masses[points[:count]] / examples.masses[points[:count]].sum()
    harms = losses[1:] - losses[0]
    doubts = np.hypot.reduce((harms - (harms @ weights)[:, None]) * weights, axis=1)
    return Effects(np.linalg.norm(outcomes[1:] - outcomes[0], axis=2) @ weights, harms @ weights > 2 * doubts)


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
