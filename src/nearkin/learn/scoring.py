"""How far predictions are from the truth."""

from typing import Any

import numpy as np

from nearkin.errors import NearkinError
from nearkin.learn.targets import REGRESSION, encode_targets


def label_texts(labels: Any) -> np.ndarray:
    """Labels as text, so that 7, 7.0 and "7" from different files are one class."""
    labels = np.asarray(labels)
    if labels.dtype.kind == "f" and (labels == np.round(labels)).all():
        labels = labels.astype(np.int64)
    return labels.astype(str)


def score(truth: Any, predictions: np.ndarray, classes: np.ndarray | None) -> dict[str, Any]:
    """The error rate and confusion matrix, or, with no classes, the RMSE and the mean absolute error."""
    count = len(predictions)
    if classes is None:
        errors = predictions - encode_targets(truth, count, REGRESSION)[0]
        return {"rows": count, "rmse": float(np.sqrt(np.mean(errors**2))), "mae": float(np.abs(errors).mean())}
    numbers, true_classes = encode_targets(truth, count, "classification")
    known, seen = label_texts(classes).tolist(), label_texts(true_classes).tolist()
    if set(known).isdisjoint(seen):
        raise NearkinError(f"the data's labels, such as {seen[0]!r}, match none of the model's, such as {known[0]!r}")
    places = {label: place for place, label in enumerate(dict.fromkeys(known + seen))}
    confusion = np.zeros((len(places), len(places)), np.int64)
    np.add.at(
        confusion, (np.array([places[label] for label in seen])[numbers], np.searchsorted(classes, predictions)), 1
    )
    mistakes = count - int(confusion.trace())
    return {
        "rows": count,
        "mistakes": mistakes,
        "error_rate": mistakes / count,
        "labels": list(places),
        "confusion": confusion.tolist(),
    }
