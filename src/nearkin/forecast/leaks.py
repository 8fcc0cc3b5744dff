"""Finds the columns that give the same day's target away, and so cannot have been known in advance."""

import numpy as np

# How far the user has vouched for a column.
UNSAID, SUPPLIED, DECLARED = range(3)  # SUPPLIED: there are values for days that have not happened yet

_FEWEST_ROWS, _FEWEST_VALUES = 10, 8
_ROWS_TRIED = 1000
_WALK_STEPS = 10


def find_leaks(
    values: np.ndarray, columns: np.ndarray, is_text: np.ndarray, trust: np.ndarray, seasonal: bool
) -> dict[int, str]:
    """Give the reason against each column that leaks. A mere suspicion yields to a column that is SUPPLIED."""
    values, columns = values[-_ROWS_TRIED:], columns[-_ROWS_TRIED:]
    if len(values) < _FEWEST_ROWS or not columns.size or not np.ptp(values):
        return {}
    proved, suspected = {}, {}
    if not seasonal and _wanders(values):
        suspected = dict.fromkeys(
            range(len(trust)), "the target wanders like a price, and it may be the same day's news"
        )
    measured = [
        number
        for number, column in enumerate(columns.T)
        if not is_text[number] and np.isfinite(column).sum() >= max(_FEWEST_ROWS, len(values) / 2)
        if len(np.unique(column[np.isfinite(column)])) >= min(_FEWEST_VALUES, len(np.unique(values)) / 2)
    ]
    for number in measured:
        filled = np.isfinite(columns[:, number])
        target, column = values[filled], columns[filled, number]
        if _shadows(target, column):
            proved[number] = "it stays beside the same day's target"
        elif _is_part(target, column):
            proved[number] = "it is a part of the target"
        elif _in_proportion(target, column):
            suspected[number] = "it moves in step with the target"
    for number, slope in zip(measured, _exact_slopes(values, columns[:, measured]), strict=True):
        if abs(abs(slope) - 1) < 0.02:
            proved[number] = "it is a part of the target"
        elif slope:
            suspected[number] = "the target can be worked out from it"
    leaks = {number: reason for number, reason in suspected.items() if trust[number] == UNSAID}
    return leaks | {number: reason for number, reason in proved.items() if trust[number] != DECLARED}


def _wanders(values: np.ndarray) -> bool:
    """Whether changes last, as a random walk's do. Demand comes back to its level."""
    changes = np.diff(values)
    if len(changes) < 3 * _WALK_STEPS:
        return False
    lasting = (values[_WALK_STEPS:] - values[:-_WALK_STEPS]).var() / _WALK_STEPS
    return bool(lasting > 0.35 * changes.var() and _line(changes[1:], changes[:-1])[0] > -0.25)


def _shadows(target: np.ndarray, column: np.ndarray) -> bool:
    """A day's high or low: as near to the target as yesterday's value is, and moving with it."""
    slope, explained = _line(np.diff(target), np.diff(column))
    near = np.median(np.abs(target - column)) <= 2 * np.median(np.abs(np.diff(target)))
    bounds = (column >= target).all() or (column <= target).all()
    return bool(near and slope > 0 and (explained > 0.8 or (bounds and explained > 0.2)))


def _is_part(target: np.ndarray, column: np.ndarray) -> bool:
    if not ((column >= 0) & (column <= target)).all() or not column.any():
        return False
    slope, explained = _line(np.diff(target), np.diff(column))
    share = column.sum() / target.sum()
    return bool(explained > 0.1 and slope > 0.7 and (share > 0.4 or (share > 0.15 and slope < 1.4)))


def _in_proportion(target: np.ndarray, column: np.ndarray) -> bool:
    """Takings or customers for loaves. Weather may explain much too, but 1% more of it is not 1% more sales."""
    slope, explained = _line(np.diff(target), np.diff(column))
    return explained > 0.98 or (
        explained > 0.7 and abs(slope * column.mean() - target.mean()) < 0.25 * abs(target.mean())
    )


def _exact_slopes(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """If the columns add up to the target, each one's multiple in that sum; otherwise zeros."""
    filled = np.isfinite(columns).all(axis=1)
    changes, moves = np.diff(values[filled]), np.diff(columns[filled], axis=0)
    if len(changes) < 2 * columns.shape[1] + 5 or not columns.size:
        return np.zeros(columns.shape[1])
    slopes = np.linalg.lstsq(moves, changes)[0]
    missed, size = np.abs(changes - moves @ slopes).mean(), np.abs(changes).mean()
    return slopes * (missed < 0.01 * size) * (np.abs(slopes) * moves.std(axis=0) > max(missed, 1e-6 * size))


def _line(target: np.ndarray, column: np.ndarray) -> tuple[float, float]:
    """The least-squares slope, and the share of the target's variance that it explains."""
    target, column = target - target.mean(), column - column.mean()
    if not (column.any() and target.any()):
        return 0, 0
    slope = float(target @ column / (column @ column))
    return slope, slope * float(target @ column / (target @ target))
