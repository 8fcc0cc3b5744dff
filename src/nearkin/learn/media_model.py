"""Nearest neighbours on pictures and sounds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from nearkin.errors import NearkinError
from nearkin.features import media
from nearkin.features.coder import Coder
from nearkin.features.pixels import small_pictures
from nearkin.files.folders import MediaFiles
from nearkin.files.images import as_bytes
from nearkin.files.model_file import Deferred, State
from nearkin.learn import planes
from nearkin.learn.examples import Examples
from nearkin.learn.media_choice import CODERS, choose_coder
from nearkin.learn.model import Settings
from nearkin.learn.nearest_model import NearestModel, untuned_vote
from nearkin.learn.votes import Ballots
from nearkin.search.matrices import column_names

PLANES = "planes"
_SHARES_AT_ONCE = 1 << 22


@dataclass
class MediaModel(NearestModel):
    kind = "media"

    coder: Coder
    thumbnails: Deferred  # a small picture of each example
    sources: list[str] | None  # the file that each example came from
    columns: list[str] | None  # of the table whose rows were the pictures

    @classmethod
    def fit(
        cls,
        rows: Any,
        targets: np.ndarray,
        weights: np.ndarray,
        classes: np.ndarray | None,
        settings: Settings,
        target: str | None,
    ) -> Self:
        sounds = settings.features == "sounds" or (settings.features == "auto" and media.are_sounds(rows))
        items = media.as_media(rows, sounds)
        coder = choose_coder(items, sounds, targets, classes is not None, settings)
        batches = media.in_batches(items, sounds, lambda batch: _described_and_drawn(coder, batch))
        descriptions, thumbnails = map(np.concatenate, zip(*batches, strict=True))
        del batches
        counted = slice(None) if weights.all() else weights > 0
        coder = coder.fitted(descriptions[counted], None if classes is None else targets[counted])
        class_count, metric = 0 if classes is None else len(classes), settings.metric or "euclidean"
        examples = Examples.gather(coder.project(descriptions), targets, weights, class_count, metric)
        k, kernel = untuned_vote(settings, examples)
        if class_count and metric == "euclidean" and not (settings.plain or settings.weights):
            k, kernel = settings.k or planes.K, PLANES
        sources = items.names if isinstance(items, MediaFiles) else None
        fields = coder, Deferred(thumbnails), sources, column_names(rows)
        return cls(settings, classes, target, examples, k, kernel, *fields)

    def encode(self, rows: Any) -> np.ndarray:
        return np.concatenate(self._in_batches(rows, lambda batch: self.coder.encode(batch, self.examples.index)))

    def outcome(self, rows: Any) -> np.ndarray:
        return self.examples.outcome(self.ballots(self.encode(rows)))

    def predict(self, rows: Any) -> np.ndarray:
        if self.classes is None:
            return self.outcome(rows)
        points, step = self.encode(rows), _SHARES_AT_ONCE // max(len(self.classes), 4 * self.k) + 1
        parts = (points[start : start + step] for start in range(0, len(points), step))
        return np.concatenate([self.classes[self.examples.outcome(self.ballots(part)).argmax(1)] for part in parts])

    def voters(self, rows: Any) -> Ballots:
        return self.examples.by_row(self.ballots(self.encode(rows)))

    def ballots(self, points: np.ndarray) -> Ballots:
        """The vote on what `encode` returned."""
        if self.kernel != PLANES:
            return self.examples.ballots(points, self.k, self.kernel)
        return self.planes.vote(points, self.examples.ballots(points, self.k, "uniform"))

    @cached_property
    def planes(self) -> planes.Planes:
        return planes.Planes(self.examples)

    def pictures(self, rows: np.ndarray) -> np.ndarray:
        """Small pictures, as bytes, of the examples with these row numbers."""
        return self.thumbnails.check()[rows]

    def pictures_of(self, rows: Any) -> np.ndarray:
        """The same for new pictures or sounds."""
        return np.concatenate(self._in_batches(rows, lambda batch: _thumbnails(self.coder, batch)))

    def describe(self) -> str:
        things = "recordings" if self.coder.name == "sounds" else f"pictures as {self.coder.name}"
        return f"{self.task} from {len(self.examples.points):,} {things}, k = {self.k}"

    def _in_batches(self, rows: Any, work: Any) -> list[Any]:
        if self.columns and (names := column_names(rows)):
            if missing := [name for name in self.columns if name not in names]:
                raise NearkinError(f"the rows have no column {missing[0]!r}, which the model needs")
            rows = rows[self.columns]
        sounds = self.coder.name == "sounds"
        items = media.as_media(rows, sounds, self.coder.shape)
        if not len(items):
            raise NearkinError("there are no rows to predict")
        return media.in_batches(items, sounds, work)

    def _state(self) -> State:
        coder = {"name": self.coder.name, "fields": vars(self.coder)}
        fields = {name: getattr(self, name) for name in ("thumbnails", "sources", "columns")}
        return super()._state() | fields | {"coder": coder}

    @classmethod
    def _restored(cls, state: State) -> dict[str, Any]:
        return super()._restored(state) | {"coder": CODERS[state["coder"]["name"]](**state["coder"]["fields"])}


def _described_and_drawn(coder: Coder, batch: Any) -> tuple[np.ndarray, np.ndarray]:
    batch = coder.cropped(batch)
    return coder.describe(batch), _thumbnails(coder, batch)


def _thumbnails(coder: Coder, batch: Any) -> np.ndarray:
    small = small_pictures(coder.drawn(batch), coder.shape)
    return small if small.dtype == np.uint8 else np.stack([as_bytes(picture) for picture in small])
