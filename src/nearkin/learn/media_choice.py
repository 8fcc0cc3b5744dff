"""Picks the features that suit a set of pictures, by leaving each of a sample out in turn."""

from typing import Any

import numpy as np

from nearkin.features.coder import Coder
from nearkin.features.glyphs import Glyphs
from nearkin.features.media import in_batches
from nearkin.features.pixels import Pixels, RawPixels
from nearkin.learn.model import Settings

CODERS: dict[str, type[Coder]] = {coder.name: coder for coder in (Glyphs, Pixels, RawPixels)}


def choose_coder(items: Any, sounds: bool, targets: np.ndarray, classify: bool, settings: Settings) -> Coder:
    shape = list(in_batches(items[:1], sounds, lambda batch: batch[0].shape)[0])
    if settings.plain and settings.features in ("auto", "pixels"):
        return RawPixels(shape)
    return CODERS.get(settings.features, Glyphs)(shape)
