"""Nearest neighbours on pictures and sounds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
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
from nearkin.files.soundness import is_table
from nearkin.learn import planes
from nearkin.learn.assessment import Assessment, Trial, without_themselves
from nearkin.learn.examples import Examples
from nearkin.learn.explanation import Explanation
from nearkin.learn.media_choice import CODERS, choose_coder
from nearkin.learn.model import Settings
from nearkin.learn.nearest_model import NearestModel, untuned_vote
from nearkin.learn.votes import Ballots
from nearkin.search.exclusion import Exclude
from nearkin.search.matrices import column_names

PLANES = "hyperplane"


@dataclass
class MediaModel(NearestModel):
    kind = "media"

    coder: Coder
    thumbnails: Deferred  # a small picture of each example
    sources: Sequence[str | None] | None  # the file that each example came from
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
        descriptions, thumbnails = _described_and_drawn(coder, items)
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
        return self._for_each(rows, lambda batch: self.coder.encode(batch, self.examples.index))

    def ballots(self, points: np.ndarray, exclude: Exclude | None = None) -> Ballots:
        if self.kernel != PLANES:
            return self.examples.ballots(points, self.k, self.kernel, exclude)
        return self.planes.vote(points, self.examples.ballots(points, self.k, "uniform", exclude))

    def explain(self, rows: Any) -> Explanation:
        import polars as pl

        explanation = super().explain(rows)
        if self.sources:
            files = pl.DataFrame({"file": self.sources})
            explanation.examples = lambda neighbours: files[neighbours]
        return explanation

    def extended(self, rows: Any, targets: np.ndarray, weights: np.ndarray) -> Self:
        items = self._items(rows)
        descriptions, thumbnails = _described_and_drawn(self.coder, items)
        examples = self.examples.extended(self.coder.project(descriptions), targets, weights)
        sources = self.sources or [None] * len(self.examples.points)
        sources = [*sources, *(items.names if isinstance(items, MediaFiles) else [None] * len(items))]
        thumbnails = np.concatenate([self.thumbnails.check(), thumbnails])
        return replace(
            self, examples=examples, thumbnails=Deferred(thumbnails), sources=sources if any(sources) else None
        )

    def left_out(self, points: np.ndarray) -> Assessment:
        """The error on these of the index's points, each predicted by all the others."""
        others = without_themselves(len(self.examples.masses), points)
        trial = Trial.of(self.examples, points, self.ballots(self.examples.index.points(points), others))
        return Assessment.of(self.examples, trial, trial)

    @cached_property
    def assessment(self) -> Assessment:
        """The examples also shaped the axes, so with few of them this is too hopeful."""
        planar = self.kernel == PLANES and len(self.sampled_points) > 1
        return self.left_out(self.sampled_points) if planar else super().assessment

    @cached_property
    def planes(self) -> planes.Planes:
        return planes.Planes(self.examples)

    def pictures(self, rows: np.ndarray) -> np.ndarray:
        """Small pictures, as bytes, of the examples with these row numbers."""
        return self.thumbnails.check()[rows]

    def pictures_of(self, rows: Any) -> np.ndarray:
        """The same for new pictures or sounds."""
        return self._for_each(rows, lambda batch: _thumbnails(self.coder, batch))

    def describe(self) -> str:
        count = len(self.examples.points)
        plural = "s" * (count > 1)
        things = f"recording{plural}" if self.coder.hears else f"picture{plural} as {self.coder.name}"
        return f"{self.task} from {count:,} {things}, k = {min(self.k, count)}, {self.kernel} votes"

    def _items(self, rows: Any) -> Any:
        if self.columns and (names := column_names(rows)):
            if missing := [name for name in self.columns if name not in names]:
                raise NearkinError(f"the rows have no column {missing[0]!r}, which the model needs")
            rows = rows[self.columns]
        items = media.as_media(rows, self.coder.hears, self.coder.shape)
        if not len(items):
            raise NearkinError("there are no rows to predict")
        return items

    def _for_each(self, rows: Any, work: Callable[[Any], np.ndarray]) -> np.ndarray:
        return np.concatenate(media.in_batches(self._items(rows), self.coder.hears, work))

    def is_sound(self) -> bool:
        shape, axes = self.coder.shape, self.coder.directions
        sized = len(shape) in (2, 3) and all(isinstance(side, int) and side > 0 for side in shape)
        projecting = axes is None or is_table(axes, len(axes), self.examples.index.width)
        return super().is_sound() and sized and projecting and (self.classes is not None or self.kernel != PLANES)

    def _state(self) -> State:
        coder = {"name": self.coder.name, "fields": vars(self.coder)}
        fields = {name: getattr(self, name) for name in ("thumbnails", "sources", "columns")}
        return super()._state() | fields | {"coder": coder}

    @classmethod
    def _restored(cls, state: State) -> dict[str, Any]:
        return super()._restored(state) | {"coder": CODERS[state["coder"]["name"]](**state["coder"]["fields"])}


def _described_and_drawn(coder: Coder, items: Any) -> tuple[np.ndarray, ...]:
    def work(batch: Any) -> tuple[np.ndarray, np.ndarray]:
        batch = coder.cropped(batch)
        return coder.describe(batch), _thumbnails(coder, batch)

    return tuple(map(np.concatenate, zip(*media.in_batches(items, coder.hears, work), strict=True)))


def _thumbnails(coder: Coder, batch: Any) -> np.ndarray:
    small = small_pictures(coder.drawn(batch), coder.shape)
    return small if small.dtype == np.uint8 else np.stack([as_bytes(picture) for picture in small])
