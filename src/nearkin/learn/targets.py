"""Checks what a model is asked to predict, and how much each row counts."""

from typing import Any

import numpy as np

from nearkin.errors import NearkinError

CLASSIFICATION, REGRESSION = "classification", "regression"
_MOST_NUMBERED_CLASSES = 20


def guess_task(targets: Any) -> str:
    """Text, booleans and a few whole numbers that repeat are classes; other numbers are quantities."""
    targets = np.asarray(targets)
    if targets.dtype.kind not in "iuf":
        return CLASSIFICATION
    values = np.unique(targets)
    few = len(values) <= max(2, min(_MOST_NUMBERED_CLASSES, len(targets) // 2))
    return CLASSIFICATION if few and (values == np.round(values)).all() else REGRESSION


def encode_targets(targets: Any, count: int, task: str) -> tuple[np.ndarray, np.ndarray | None]:
    """Return class numbers and the sorted classes, or float values and None."""
    targets = np.asarray(targets)
    if targets.shape != (count,):
        raise NearkinError(f"there are {count} rows, so there must be {count} targets, not shape {targets.shape}")
    if task == REGRESSION:
        try:
            targets = targets.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise NearkinError(f"regression needs targets that are numbers: {error}") from None
    missing = ~np.isfinite(targets) if targets.dtype.kind == "f" else targets != targets
    if targets.dtype == object:
        missing |= [target is None for target in targets]
    if missing.any():
        raise NearkinError(
            f"the target of row {missing.argmax()} is missing, NaN or infinity; fill it in or drop the row"
        )
    if task == REGRESSION:
        return targets, None
    classes, numbers = np.unique(targets, return_inverse=True)
    return numbers, classes


def checked_weights(weights: Any, count: int) -> np.ndarray:
    if weights is None:
        return np.ones(count)
    weights = np.array(weights, np.float64)
    if weights.shape != (count,):
        raise NearkinError(f"there are {count} rows, so there must be {count} weights, not shape {weights.shape}")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise NearkinError("sample weights must be finite and not negative")
    if not weights.any():
        raise NearkinError("every sample weight is zero; at least one row must count")
    return weights
