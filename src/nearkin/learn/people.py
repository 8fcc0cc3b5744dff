"""Names the people in a photo, and tells them from strangers."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.errors import NearkinError
from nearkin.features.faces import Faces, find_faces
from nearkin.files.images import as_bytes, as_picture
from nearkin.learn.media_model import MediaModel
from nearkin.learn.scoring import label_texts
from nearkin.search.exclusion import Exclude

UNKNOWN = "unknown"
_SMALLEST = 1 / 32  # of the photo's longer side
# A face is a stranger's past this share of the usual distance between two known people, and always past the widest gap.
_SHARE, _WIDEST_GAP = 0.78, 0.22
_SAMPLE = 1000


class Face(NamedTuple):
    name: str
    left: int
    top: int
    width: int
    height: int
    nearest: str  # the likest person, even for a stranger
    distance: float  # to that person; past 1 is a stranger


class People:
    """The people whom a classifier of faces knows."""

    def __init__(self, model: Any) -> None:
        model = getattr(model, "model_", model)
        if not (isinstance(model, MediaModel) and isinstance(model.coder, Faces) and model.classes is not None):
            raise NearkinError("the model is no classifier of faces; make one with `nearkin fit --features faces`")
        self._model, self._coder, self._names = model, model.coder, label_texts(model.classes).tolist()
        self._limit = min(_WIDEST_GAP, _SHARE * self._usual_distance())

    def find(self, photo: Any, tolerance: float = 1.0) -> list[Face]:
        """Each face in a path, a Pillow image or an array, from left to right. Past `tolerance` it is "unknown"."""
        grey, faces = as_bytes(as_picture(photo)), []
        for box in find_faces(grey, _SMALLEST):
            point = self._coder.encode_box(grey, box, self._model.examples.index)
            people, gaps = self._model.planes.ranked(point[None], 1)
            nearest, distance = self._names[people.item()], round(gaps.item() / self._limit, 3)
            faces.append(Face(nearest if distance <= tolerance else UNKNOWN, *box, nearest, distance))
        return faces

    def _usual_distance(self) -> float:
        """The median distance from an example to the nearest of someone else."""
        index, people = self._model.examples.index, self._model.planes.classes
        if people.min() == people.max():
            return np.inf
        sample = index.ids[:: 1 + len(index) // _SAMPLE]
        others = Exclude.own_group(people, people[sample])
        return float(np.median(index.search(index.points(sample), 1, exclude=others)[0]))
