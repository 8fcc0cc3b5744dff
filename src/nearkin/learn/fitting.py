"""Picks the kind of model that suits the rows, and fits it."""

from typing import Any

import numpy as np

from nearkin.errors import NearkinError
from nearkin.features.columns import as_table
from nearkin.features.media import are_media
from nearkin.learn.bayes_model import BayesModel
from nearkin.learn.media_model import MediaModel
from nearkin.learn.model import Model, Settings
from nearkin.learn.table_model import TableModel
from nearkin.learn.targets import checked_weights, class_weighted, encode_targets


def fit_model(rows: Any, targets: Any, task: str, settings: Settings, weights: Any = None) -> Model:
    kind = MediaModel if settings.features != "auto" or are_media(rows) else TableModel
    rows = as_table(rows) if kind is TableModel else rows
    if not len(rows):
        raise NearkinError("there are no rows to learn from")
    name = getattr(targets, "name", None)
    values, classes = encode_targets(targets, len(rows), task)
    weights = class_weighted(checked_weights(weights, len(rows)), values, classes, settings.class_weight)
    fit = BayesModel.fit if settings.method == "bayes" else kind.fit
    return fit(rows, values, weights, classes, settings, name if isinstance(name, str) and name else None)


def extend_model(model: Model, rows: Any, targets: Any, weights: Any = None) -> Model:
    """The model with more examples, which may be of new classes. Nothing is tuned again."""
    if model.settings.class_weight == "balanced":
        raise NearkinError('class_weight="balanced" depends on all the rows; to add some, give each class\'s weight')
    rows = as_table(rows) if isinstance(model, TableModel | BayesModel) else rows
    values, classes = encode_targets(targets, len(rows), model.task)
    if classes is not None:
        model = with_labels(model, classes)
        values = np.searchsorted(np.asarray(model.classes), classes)[values]
    weights = class_weighted(checked_weights(weights, len(rows)), values, model.classes, model.settings.class_weight)
    return model.extended(rows, values, weights)


def with_labels(model: Model, labels: Any) -> Model:
    """The model, with a probability for each of these labels too."""
    known, labels = np.asarray(model.classes), np.asarray(labels)
    if len(labels) and isinstance(known[0], str) != isinstance(labels[0], str):
        examples = f"{labels.tolist()[0]!r}, but the model's are like {known.tolist()[0]!r}"
        raise NearkinError(f"the new labels are like {examples}; make them all text or all numbers")
    return model if np.isin(labels, known).all() else model.with_classes(np.union1d(known, labels))
