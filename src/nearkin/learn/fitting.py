"""Picks the kind of model that suits the rows, and fits it."""

from typing import Any

import numpy as np

from nearkin.errors import NearkinError
from nearkin.features.media import are_media
from nearkin.learn.media_model import MediaModel
from nearkin.learn.model import Model, Settings
from nearkin.learn.table_model import TableModel
from nearkin.learn.targets import checked_weights, encode_targets


def fit_model(rows: Any, targets: Any, task: str, settings: Settings, weights: Any = None) -> Model:
    if not hasattr(rows, "__len__"):
        rows = np.asarray(rows)
    if not len(rows):
        raise NearkinError("there are no rows to learn from")
    name = getattr(targets, "name", None)
    values, classes = encode_targets(targets, len(rows), task)
    kind = MediaModel if settings.features != "auto" or are_media(rows) else TableModel
    target = name if isinstance(name, str) and name else None
    return kind.fit(rows, values, checked_weights(weights, len(rows)), classes, settings, target)
