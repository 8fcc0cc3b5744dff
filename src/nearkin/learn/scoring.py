"""How far predictions are from the truth, and how far the best constant answer would be."""

import logging
from typing import Any

import numpy as np

from nearkin.errors import NearkinError
from nearkin.files.labels import described, respellings
from nearkin.learn.targets import CLASSIFICATION, REGRESSION, encode_targets

MOST_LABELS_IN_A_MATRIX = 2000


def label_texts(labels: Any) -> np.ndarray:
    """Labels as text, so that 7, 7.0 and "7" from different files are one class."""
    labels = np.asarray(labels)
    if labels.dtype.kind != "f":
        return labels.astype(str)
    whole = (labels == np.round(labels)) & (np.abs(labels) < 2**63)
    return np.where(whole, np.where(whole, labels, 0).astype(np.int64).astype(str), labels.astype(str))


def comparable(truth: Any, classes: np.ndarray | None) -> np.ndarray:
    """The true values as numbers; or the true labels as text, spelt as the model spells them.

    A label that the model lacks stands for one that it has if only letter case or a final full stop sets them apart.
    """
    if classes is None:
        return encode_targets(truth, len(truth), REGRESSION)[0]
    numbers, labels = encode_targets(truth, len(truth), CLASSIFICATION)
    known, seen = label_texts(classes).tolist(), label_texts(labels).tolist()
    respelt = respellings(seen, known)
    meant = [respelt.get(label, label) for label in seen]
    unknown = sorted(set(meant) - set(known))
    if len(unknown) == len(set(meant)) and len(truth) > 1:
        raise NearkinError(f"the data's labels, such as {seen[0]!r}, match none of the model's, such as {known[0]!r}")
    log = logging.getLogger("nearkin")
    if respelt:
        log.info(f"Read the label {described(respelt)}.")
    if unknown:
        log.info(
            f"The model lacks {len(unknown):,} of the labels, such as {unknown[0]!r}; their rows count as mistakes."
        )
    return np.array(meant)[numbers]


def score(truth: Any, predictions: np.ndarray, classes: np.ndarray | None) -> dict[str, Any]:
    """The error rate and confusion matrix, or, with no classes, the RMSE and the mean absolute error.

    `baseline` holds the same for always answering the commonest true label, or the mean of the true values.
    """
    return measure(comparable(truth, classes), predictions, classes)


def measure(truth: np.ndarray, predictions: np.ndarray, classes: np.ndarray | None) -> dict[str, Any]:
    """As `score`, for a truth that is `comparable` already."""
    count = len(predictions)
    if len(truth) != count:
        raise NearkinError(f"there are {count:,} predictions, but {len(truth):,} true values")
    if classes is None:
        baseline = {"prediction": float(truth.mean())} | _misses(truth - truth.mean())
        return {"rows": count, **_misses(predictions - truth), "baseline": baseline}
    labels = list(dict.fromkeys([*label_texts(classes).tolist(), *np.unique(truth).tolist()]))
    order = np.argsort(labels)
    true, said = (order[np.searchsorted(labels, side, sorter=order)] for side in (truth, label_texts(predictions)))
    mistakes, sizes = int(np.count_nonzero(true != said)), np.bincount(true)
    baseline = {"prediction": labels[sizes.argmax()], "error_rate": int(count - sizes.max()) / count}
    result = {"rows": count, "mistakes": mistakes, "error_rate": mistakes / count, "baseline": baseline}
    if len(labels) <= MOST_LABELS_IN_A_MATRIX:
        confusion = np.bincount(true * len(labels) + said, minlength=len(labels) ** 2).reshape(len(labels), -1)
        result |= {"labels": labels, "confusion": confusion.tolist()}
    return result


def error_of(truth: np.ndarray, predictions: np.ndarray) -> float:
    """The RMSE or the error rate, for a truth that is `comparable`."""
    if truth.dtype.kind == "f":
        return _misses(predictions - truth)["rmse"]
    return float(np.mean(truth != label_texts(predictions)))


def commonest_confusions(labels: list[str], confusion: list[list[int]], count: int) -> list[tuple[str, str, int]]:
    """The truth, the prediction and the number of rows."""
    matrix = np.array(confusion)
    np.fill_diagonal(matrix, 0)
    cells = sorted(zip(*matrix.nonzero(), strict=True), key=lambda cell: -matrix[cell])[:count]
    return [(labels[true], labels[said], int(matrix[true, said])) for true, said in cells]


def _misses(errors: np.ndarray) -> dict[str, Any]:
    return {"rmse": float(np.sqrt(np.mean(errors**2))), "mae": float(np.abs(errors).mean())}
