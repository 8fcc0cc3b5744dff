"""Small pictures and recordings with known labels."""

import numpy as np
import soundfile
from PIL import Image, ImageDraw, ImageFont

TUNES = {"rise": (300, 900), "fall": (900, 300), "hum": (450, 450)}


def letter(character, size=22, turn=0, canvas=None, at=None):
    """Light ink on a dark ground."""
    image = Image.new("L", canvas or (size * 3 // 2,) * 2)
    centre = at or (image.width // 2, image.height // 2)
    ImageDraw.Draw(image).text(centre, character, 255, ImageFont.load_default(size), anchor="mm")
    return np.asarray(image.rotate(turn, Image.Resampling.BICUBIC, center=centre))


def letters(characters="247", turns=(-12, -6, 0, 6, 12)):
    labels = [character for character in characters for _ in turns]
    return np.stack([letter(character, turn=turn) for character in characters for turn in turns]), labels


def save_letters(folder, name="{label}/{number}.png", names=None):
    for number, (picture, label) in enumerate(zip(*letters(), strict=True)):
        path = folder / name.format(label=(names or {}).get(label, label), number=number)
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(path)
    return folder


def tune(name, rate=8000, seconds=0.4, pitch=1.0):
    count = int(rate * seconds)
    phase = 2 * np.pi * np.cumsum(np.linspace(*TUNES[name], count) * pitch) / rate
    return 0.2 * np.hanning(count) * sum(np.sin(overtone * phase) / overtone for overtone in (1, 2, 3))


def save_tunes(folder):
    folder.mkdir()
    for name in TUNES:
        for take, pitch in enumerate((0.95, 1, 1.05)):
            soundfile.write(folder / f"{name}_me_{take}.wav", tune(name, pitch=pitch), 8000)
    return folder
