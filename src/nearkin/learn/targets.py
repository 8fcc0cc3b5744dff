"""Checks what a model is asked to predict, and how much each row counts."""

from typing import Any

import numpy as np

from nearkin.errors import NearkinError
from nearkin.features.column import as_text
from nearkin.features.columns import LARGEST_VALUE

CLASSIFICATION, REGRESSION = "classification", "regression"
_MOST_NUMBERED_CLASSES = 20


def guess_task(targets: Any) -> str:
    """Text, booleans and a few whole numbers that repeat are classes; other numbers, and scores, are quantities."""
    targets = np.asarray(targets)
    if targets.dtype.kind not in "iuf":
        return CLASSIFICATION
    values, counts = np.unique(targets[~np.isnan(targets)], return_counts=True)
    few = len(values) <= max(2, min(_MOST_NUMBERED_CLASSES, len(targets) // 2))
    return CLASSIFICATION if few and (values == np.round(values)).all() and not _is_bell(counts) else REGRESSION


def _is_bell(counts: np.ndarray) -> bool:
    """Whether five or more counts rise to one peak and fall, from and to nearly nothing, as those of a score do."""
    if len(counts) < 5 or max(counts[0], counts[-1]) > counts.max() / 5:
        return False
    steps, peak = np.diff(counts), counts.argmax()
    return bool((steps[:peak] >= 0).all() and (steps[peak:] <= 0).all())


def encode_targets(targets: Any, count: int, task: str) -> tuple[np.ndarray, np.ndarray | None]:
    """Return class numbers and the sorted classes, or float values and None."""
    targets = np.asarray(targets)
    if targets.shape != (count,):
        raise NearkinError(f"there are {count} rows, so there must be {count} targets, not shape {targets.shape}")
    if task == REGRESSION:
        try:
            targets = targets.astype(np.float64)
        except (TypeError, ValueError):
            raise NearkinError("regression needs targets that are numbers; for labels, use classification") from None
    if targets.dtype == object:
        missing = np.array([not isinstance(target, str) and not as_text(target) for target in targets.tolist()], bool)
    else:
        missing = ~np.isfinite(targets) if targets.dtype.kind == "f" else targets != targets
    if missing.any():
        raise NearkinError(
            f"the target of row {missing.argmax()} is missing, NaN or infinity; fill it in or drop the row"
        )
    if task == REGRESSION:
        if (huge := np.abs(targets) >= LARGEST_VALUE).any():
            raise NearkinError(f"the target of row {huge.argmax()} is too large to square; give it in a larger unit")
        return targets, None
    try:
        classes = np.array(sorted(set(targets.tolist())), object) if targets.dtype == object else np.unique(targets)
    except TypeError:
        raise NearkinError("the labels mix text and numbers; make them all one or the other") from None
    return np.searchsorted(classes, targets), classes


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


def class_weighted(weights: np.ndarray, numbers: np.ndarray, classes: np.ndarray | None, rule: Any) -> np.ndarray:
    """Multiply in each class's weight. `rule` is None, "balanced", or a dict from labels to weights."""
    if rule is None or classes is None:
        return weights
    if isinstance(rule, dict):
        labels = classes.tolist()
        if (unknown := [label for label in rule if label not in labels]) and not rule.keys() >= set(labels):
            raise NearkinError(f"class_weight names {unknown[0]!r}, which is no label; one of them is {labels[0]!r}")
        return checked_weights(weights * np.array([rule.get(label, 1) for label in labels])[numbers], len(weights))
    if rule != "balanced":
        raise NearkinError(f'class_weight must be "balanced" or a dict from labels to weights, not {rule!r}')
    order = np.argsort(weights)
    totals = np.bincount(numbers[order], weights[order])
    return weights * (weights[order].sum() / np.count_nonzero(totals) / np.where(totals, totals, 1))[numbers]
