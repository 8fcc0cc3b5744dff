"""Names the people in a photo, and tells them from strangers."""

from typing import Any

import numpy as np

from nearkin.errors import NearkinError
from nearkin.features import faces
from nearkin.files.images import as_bytes, as_picture
from nearkin.learn.media_model import MediaModel
from nearkin.learn.scoring import label_texts

UNKNOWN = "unknown"
_SMALLEST = 1 / 32  # of the photo's longer side


def name_faces(photo: Any, model: Any, tolerance: float = 1.0) -> list[dict[str, Any]]:
    """Each face in a path, a Pillow image or an array, from left to right: its name, its box, and whom it is nearest.

    `model` is a classifier fitted on faces. The name is "unknown" where `distance` is over `tolerance`.
    """
    model = getattr(model, "model_", model)
    if not (isinstance(model, MediaModel) and isinstance(model.coder, faces.Faces) and model.classes is not None):
        raise NearkinError("this needs a classifier of faces; make one with: nearkin fit FOLDER --features faces")
    grey = as_bytes(as_picture(photo))
    found = []
    for box in faces.find_faces(grey, _SMALLEST):
        readings = faces.describe_portraits(faces.portraits(grey, box))
        point = model.nearest_readings(model.coder.project(readings), np.array([len(readings)]))
        (person,), (gap,) = (column[0] for column in model.planes.ranked(point, 1, model.k))
        nearest, distance = str(label_texts(model.classes)[person]), float(gap)
        name = nearest if distance <= tolerance else UNKNOWN
        found.append({"name": name, **box._asdict(), "nearest": nearest, "distance": distance})
    return found
