"""An index of points."""

from typing import Annotated, Any, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from nearkin.errors import NearkinError, RowError
from nearkin.search.index import Index
from nearkin.web.api import Api, Question
from nearkin.web.fields import MOST_ROWS

_MOST_RESULTS, _QUICK_VALUES, _VALUES_TO_WARM = 2_000_000, 20_000_000, 1_000_000
_USUAL_K = 10


class Found(TypedDict):
    ids: list[list[int]]
    distances: list[list[float | None]]
    names: NotRequired[list[list[str | None]]]


def add_routes(api: Api, index: Index) -> dict[str, Any]:
    if not len(index):
        raise NearkinError("the index has no points left; add some")

    class Search(Question):
        queries: Annotated[list[list[float]], Field(min_length=1, max_length=MOST_ROWS)]
        k: int = Field(min(_USUAL_K, len(index)), ge=1)

        def is_quick(self) -> bool:
            return len(self.queries) * self.k <= 1000 and len(self.queries) * size <= _QUICK_VALUES

    size, sample = len(index) * index.width, _sample(index)

    @api.post("/search", {"queries": [sample]})
    def search(question: Search) -> Found:
        """The ids and distances of each query's k nearest points, nearest first, and their names if they have any."""
        if len(question.queries) * question.k > _MOST_RESULTS:
            raise NearkinError(f"an answer holds at most {_MOST_RESULTS:,} neighbours; lower k, or send fewer queries")
        for number, query in enumerate(question.queries):
            if len(query) != index.width:
                raise RowError(number, f"of the queries has {len(query):,} numbers, but the index has {index.width:,}")
        distances, ids = index.search(np.array(question.queries), question.k)
        found: Found = {"ids": ids.tolist(), "distances": distances.tolist()}
        if index.row_names is not None:
            found["names"] = index.row_names[ids].tolist()
        return found

    # An index builds its fast structures only once it has been asked enough.
    index.search(np.tile(sample, (min(256, 1 + _VALUES_TO_WARM // index.width), 1)), 1)
    description = f"{len(index):,} points of {index.width:,} columns, by {index.metric} distance"
    return {"kind": "search", "description": description, "size": len(index), "samples": [sample]}


def _sample(index: Index) -> list[float]:
    point = index.points(index.ids[:1])
    point = point.toarray() if hasattr(point, "toarray") else point
    is_as_given = point.shape[1] == index.width  # haversine points are kept as unit vectors
    return [float(f"{value:.6g}") for value in np.nan_to_num(point[0]).tolist()] if is_as_given else [0] * index.width
