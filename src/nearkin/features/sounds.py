"""A spoken word as its cepstrum at ten moments, whatever its sample rate, loudness, pace or surrounding silence."""

import itertools
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np

from nearkin.features.axes import Axes
from nearkin.features.coder import Coder
from nearkin.files.audio import Sound
from nearkin.search.index import Index

SHAPE = [48, 64]  # of a recording's picture
_MOMENTS, _BANDS, _COEFFICIENTS = 10, 24, 14
_LOWEST_HZ, _HIGHEST_HZ = 80, 3700  # what a recording at 8,000 samples a second still holds
_WINDOW, _TRANSFORM, _HOP = 0.025, 0.032, 0.01  # seconds
_RANGE_DB = 30  # frames this far under the loudest are not speech
_PAUSE, _REACH = 25, 50  # in frames: the longest gap within a word, and the distance at which a word is surely over
# Where a word is taken to start and end, as shares of its length. Examples take the first; a query tries them all.
_ENDS = np.array(list(itertools.product((0, -0.12, 0.12), (1, 0.88, 1.12))))


@dataclass(frozen=True)
class Sounds(Coder):
    name = "sounds"
    hears = True

    def describe(self, items: Any) -> np.ndarray:
        return np.concatenate([_described(sound, _ENDS[:1]) for sound in items])

    def encode(self, queries: Any, examples: Index) -> np.ndarray:
        points = self.project(np.concatenate([_described(sound, _ENDS) for sound in queries]))
        distances = examples.search(points, 1)[0].reshape(len(queries), len(_ENDS))
        return points[np.arange(len(queries)) * len(_ENDS) + distances.argmin(axis=1)]

    def drawn(self, items: Any) -> Any:
        """Spectrograms, with low notes at the bottom and loud ones dark."""
        return [-np.log(_word(sound)[0] + 1e-5).T[::-1] for sound in items]

    def fitted(self, descriptions: np.ndarray, classes: np.ndarray | None) -> Self:
        return self._with_axes(Axes(np.eye(descriptions.shape[1])).discounting(descriptions, classes, shrinkage=2))


def _described(sound: Sound, ends: np.ndarray) -> np.ndarray:
    bands, speech = _word(sound)
    cepstra = np.log(bands + 1e-5 + 0.005 * bands.mean(axis=1, keepdims=True)) @ _cosines()
    # The mean holds the microphone and the voice, but of so short a sound it holds much of the word too.
    cepstra -= 0.4 * np.average(cepstra, axis=0, weights=speech)
    # Time runs mostly by how fast the sound changes, so that a drawn-out vowel does not shift the rest.
    frames = np.arange(len(cepstra))
    later, earlier = (cepstra[np.clip(frames[:, None] + [way, 2 * way, 3 * way], 0, frames[-1])] for way in (1, -1))
    change = np.linalg.norm([0.4, 0.4, 0.2] @ (later - earlier), axis=1) + 1e-9
    steps = speech * (0.2 + 0.8 * change / np.average(change, weights=speech))
    times = ends[:, :1] + np.diff(ends) * (np.cumsum(steps) - steps / 2) / steps.sum()
    offsets = times[:, None] * _MOMENTS - (np.arange(_MOMENTS)[:, None] + 0.5)
    pooling = np.exp(-0.5 * (offsets / 0.7) ** 2) * steps
    return (pooling @ cepstra / pooling.sum(axis=2, keepdims=True)).reshape(len(ends), -1).astype(np.float32)


def _word(sound: Sound) -> tuple[np.ndarray, np.ndarray]:
    """The loudest word's power in each frame and band, at most 1, and how much each frame counts as speech."""
    bands = _band_powers(sound)
    power = bands.sum(axis=1)
    frames = np.arange(len(power))
    centre = np.convolve(np.sqrt(power), np.hanning(_PAUSE))[_PAUSE // 2 :][frames].argmax()
    quiet = power.max() * 10 ** (-_RANGE_DB / 10)
    if np.count_nonzero(far := np.abs(frames - centre) > _REACH) > _PAUSE:
        noise = np.median(bands[far], axis=0)
        quiet = max(quiet, min(2 * noise.sum(), power.max() / 10))
        bands = np.maximum(bands - noise, 0.05 * bands)
    loud = np.flatnonzero(power > quiet)
    word = min(np.split(loud, np.flatnonzero(np.diff(loud) > _PAUSE) + 1), key=lambda run: np.abs(run - centre).min())
    kept = slice(word[0], word[-1] + 1)
    speech = np.maximum(np.log(power[kept] / quiet), 0) ** 0.3 + 1e-6
    return bands[kept] / bands[kept].max(), speech


def _band_powers(sound: Sound) -> np.ndarray:
    """Frames and bands are fixed in seconds and hertz, so nothing is resampled."""
    window, filters = _analysis(sound.rate)
    samples = sound.samples - sound.samples.mean()
    samples = np.pad(samples / np.abs(samples).max(), len(window) // 2 + 1)
    windows = np.lib.stride_tricks.sliding_window_view(samples, len(window))
    starts = np.arange(0, len(windows), _HOP * sound.rate).astype(int)
    spectra = (
        np.fft.rfft(windows[block] * window, round(_TRANSFORM * sound.rate))[:, : len(filters)]
        for block in np.array_split(starts, len(starts) // 256 + 1)
    )
    return np.concatenate([np.abs(spectrum) ** 2 @ filters for spectrum in spectra]) + 1e-20


@lru_cache(8)
def _analysis(rate: int) -> tuple[np.ndarray, np.ndarray]:
    """The window, and triangular filters on the mel scale that also lift the high notes."""
    hertz = np.fft.rfftfreq(round(_TRANSFORM * rate), 1 / rate)
    hertz = hertz[hertz <= _HIGHEST_HZ, None]
    edges = np.geomspace(700 + _LOWEST_HZ, 700 + _HIGHEST_HZ, _BANDS + 2) - 700
    triangles = np.minimum((hertz - edges[:-2]) / np.diff(edges)[:-1], (edges[2:] - hertz) / np.diff(edges)[1:])
    lift = np.abs(1 - 0.97 * np.exp(2j * np.pi * hertz / 8000)) ** 2
    return np.hanning(round(_WINDOW * rate)), np.maximum(triangles, 0) * lift


@lru_cache(1)
def _cosines() -> np.ndarray:
    """The cosine transform, with the finer coefficients raised to offset their smaller spread."""
    orders = np.arange(_COEFFICIENTS)
    return np.cos(np.pi / _BANDS * np.outer(np.arange(_BANDS) + 0.5, orders)) * np.sqrt(np.maximum(orders, 0.85))
