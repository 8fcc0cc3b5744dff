"""Sound files as one channel of samples."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nearkin.errors import NearkinError, needs_extra
from nearkin.files.images import Source

LONGEST_SECONDS = 60
LOWEST_RATE, HIGHEST_RATE = 1_000, 768_000
BARE_RATE = 8_000  # of samples that come without a rate
_FRAMES_AT_ONCE = 1 << 15
# libsndfile reads what there is of a cut file, and says so only in its log. A stream's header has a huge size instead.
_SHORTFALL, _UNKNOWN_SIZE = re.compile(r"(?:data|SSND) : (\d+) \(should be (\d+)\)"), 1 << 30


class Sound(NamedTuple):
    samples: np.ndarray
    rate: int


def read_sound(source: Source, name: str | None = None) -> Sound:
    with needs_extra("sounds"):
        import soundfile

    name = name or str(source)
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            return read_sound(file, name)
    try:
        with soundfile.SoundFile(source) as sound:
            blocks: list[np.ndarray] = []
            _check_length(sound.frames, sound.samplerate, name)
            if (sizes := _SHORTFALL.search(sound.extra_info)) and int(sizes[2]) + 8 < int(sizes[1]) < _UNKNOWN_SIZE:
                raise NearkinError(f"{name} is cut short: its header promises {int(sizes[1]):,} bytes of sound")
            while len(block := sound.read(_FRAMES_AT_ONCE, "float32", always_2d=True)):
                blocks.append(block)
    except soundfile.LibsndfileError:
        raise NearkinError(f"{name} is empty, damaged or not a WAV, FLAC, Ogg, MP3 or AIFF recording") from None
    return _checked(np.concatenate(blocks) if blocks else np.empty(0), sound.samplerate, name)


def as_sound(item: Any) -> Sound:
    """A path, bare samples, or samples and their rate in either order, as soundfile and SciPy give them."""
    if isinstance(item, str | os.PathLike):
        return read_sound(item)
    samples, rate = sorted(item, key=np.ndim, reverse=True) if has_rate(item) else (item, BARE_RATE)
    return _checked(np.asarray(samples), round(rate), "a recording")


def has_rate(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and np.isscalar(item[0]) != np.isscalar(item[1])


def _checked(samples: np.ndarray, rate: int, name: str) -> Sound:
    if samples.dtype.kind not in "iuf" or samples.ndim not in (1, 2) or not np.isfinite(samples).all():
        raise NearkinError(f"{name} must hold finite numbers, one for each moment and channel")
    if not samples.size or samples.min() == samples.max():
        raise NearkinError(f"{name} holds no sound")
    if samples.ndim == 2:
        channels = samples.T if len(samples) > samples.shape[1] else samples
        samples = channels[channels.var(axis=1).argmax()]  # a mean could cancel, or add a dead channel's noise
    _check_length(len(samples), rate, name)
    return Sound(samples.astype(np.float32, copy=False), rate)


def _check_length(frames: int, rate: int, name: str) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise NearkinError(f"{name} has {rate:,} samples a second; it must have {LOWEST_RATE:,} to {HIGHEST_RATE:,}")
    if frames > LONGEST_SECONDS * rate:
        raise NearkinError(f"{name} is past the limit of {LONGEST_SECONDS} seconds; cut it into single words")
