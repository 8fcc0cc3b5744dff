"""Picks the features that suit a set of pictures, by leaving each of a sample out in turn."""

import logging
from typing import Any

import numpy as np

from nearkin.features import faces, sounds
from nearkin.features.coder import Coder
from nearkin.features.glyphs import Glyphs
from nearkin.features.media import in_batches, taken
from nearkin.features.pixels import Pixels, RawPixels, small_pictures
from nearkin.learn.model import Settings
from nearkin.search.index import Index

CODERS: dict[str, type[Coder]] = {
    coder.name: coder for coder in (Glyphs, faces.Faces, sounds.Sounds, Pixels, RawPixels)
}
_SAMPLE, _SAMPLE_OF_PHOTOS, _OF_A_CLASS = 1000, 100, 5
_NEAREST = 3


def choose_coder(items: Any, heard: bool, targets: np.ndarray, classify: bool, settings: Settings) -> Coder:
    if heard:
        return sounds.Sounds(sounds.SHAPE)
    shape = list(in_batches(items[:1], False, lambda batch: batch[0].shape)[0])
    if settings.plain and settings.features in ("auto", "pixels"):
        return RawPixels(shape)
    coders = {"glyphs": Glyphs(shape), "faces": faces.Faces(faces.SHAPE), "pixels": Pixels(shape)}
    if settings.features != "auto":
        return coders[settings.features]
    rows = _sample(targets, classify, _SAMPLE if max(shape) <= faces.LARGEST_CUT_OUT else _SAMPLE_OF_PHOTOS)
    pictures = [picture for batch in in_batches(taken(items, rows), False, list) for picture in batch]
    # Features that ignore more come first, because a sample seldom shows all that will vary.
    names = ["glyphs", "pixels", "faces"] if _are_ink_on_paper(pictures) else ["faces", "glyphs", "pixels"]
    losses = {}
    for name in names:
        try:
            points = np.concatenate(in_batches(pictures, False, coders[name].describe))
        except ModuleNotFoundError as error:
            logging.getLogger("nearkin").info(f"Did not try {name}: {error}")
        else:
            losses[name] = _losses(points, targets[rows], classify)
    best = min(losses.values(), key=np.sum)
    return next(coders[name] for name, loss in losses.items() if _is_within_chance(loss - best))


def _sample(targets: np.ndarray, classify: bool, size: int) -> np.ndarray:
    """Rows at random, but several of each class that is taken, so that every one has kin to find."""
    rows = np.random.default_rng(0).permutation(len(targets))
    if classify:
        rows = rows[np.argsort(targets[rows], kind="stable")]
        ranks = np.arange(len(rows)) - np.searchsorted(targets[rows], targets[rows])
        rows = rows[np.argsort(ranks // _OF_A_CLASS, kind="stable")]
    return rows[:size]


def _are_ink_on_paper(pictures: list[np.ndarray]) -> bool:
    """Whether few pixels lie midway between a picture's darkest and lightest."""
    small = small_pictures(pictures[:50], [32, 32]).astype(np.float32)
    small -= small.min(axis=(1, 2), keepdims=True)
    return bool(np.mean(np.abs(small / np.maximum(small.max(axis=(1, 2), keepdims=True), 1e-30) - 0.5) < 0.2) < 0.25)


def _losses(points: np.ndarray, targets: np.ndarray, classify: bool) -> np.ndarray:
    """How wrong each row's nearest other row is; for a quantity, the mean of its three nearest."""
    if len(points) < 2:
        return np.zeros(len(points))
    nearest = targets[Index(points).search(None, 1 if classify else min(_NEAREST, len(points) - 1))[1]]
    return (nearest[:, 0] != targets) * 1.0 if classify else (nearest.mean(axis=1) - targets) ** 2


def _is_within_chance(excess: np.ndarray) -> bool:
    """Whether the mean is under two standard errors."""
    return bool(excess.sum() <= 2 * np.sqrt(np.sum(excess**2)))
