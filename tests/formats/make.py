"""Adds the current format's missing fixtures, from generated data: `PYTHONPATH=tests python -m formats.make`.

A released fixture stands for the files that users have kept, so this never replaces one, nor its answers.
"""

import json
import tempfile
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from formats.asking import answer, opened_copy
from made_media import TUNES, letter, letters, tune
from PIL import Image, ImageDraw, ImageFont
from scipy import sparse

import nearkin
from nearkin.cluster import ShardedModel
from nearkin.features.axes import Axes
from nearkin.files.model_file import VERSION
from nearkin.learn.model import Settings
from nearkin.ocr.alphabet import Alphabet
from nearkin.ocr.drawing import Face
from nearkin.ocr.language import build_lexicon
from nearkin.search import segment

FONT = Path(find_spec("matplotlib").origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"


def few_axes():
    """Keeps the files small."""

    def narrowed(method):
        return lambda *arguments, **options: Axes(method(*arguments, **options).directions[:, :6].copy())

    return patch.multiple(Axes, fit=narrowed(Axes.fit), discounting=narrowed(Axes.discounting))


def table(random, count):
    return {
        "size": random.normal(10, 3, count).round(2),
        "age": random.integers(1, 60, count),
        "colour": random.choice(["red", "green", "grün"], count),
        "note": np.array([" ".join(random.choice(["ripe", "soft", "hard", "sour", "fresh"], 5)) for _ in range(count)]),
        "day": np.datetime64("2024-01-01") + random.integers(0, 365, count),
    }


def questions(random):
    line = Image.new("L", (260, 70), 255)
    ImageDraw.Draw(line).text((20, 15), "ten net tee", 0, ImageFont.truetype(FONT, 32))
    return table(random, 4) | {
        "pictures": np.stack([letter(character, 12, turn=3) for character in "247"]),
        "sounds": np.stack([tune(name, pitch=1.02) for name in TUNES]).astype(np.float16),
        "line": np.asarray(line),
        "points": random.normal(size=(4, 40)).astype(np.float32),
    }


def table_models(random):
    rows = pl.DataFrame(table(random, 60))
    values = rows["size"].to_numpy() * 2 + 5 * (rows["colour"] == "red").to_numpy() + random.normal(size=60)
    labels = np.array(["small", "medium", "large"])[np.digitize(values, [19, 24])]
    yield "table-classifier", nearkin.Classifier().fit(rows, labels)
    yield "table-regressor", nearkin.Regressor().fit(rows, values)
    yield "table-plain-classifier", nearkin.Classifier(3, plain=True).fit(rows["size", "age"], labels)
    yield "table-plain-regressor", nearkin.Regressor(3, plain=True).fit(rows["size", "age"], values)
    yield "table-bayes", nearkin.NaiveBayes().fit(rows, labels)


def media_models(_):
    pictures, labels = letters(turns=(-8, 8))
    pictures = [Image.fromarray(picture).resize((18, 18)) for picture in pictures]
    sounds = [(tune(name, pitch=pitch), 8000) for name in TUNES for pitch in (0.95, 1.05)]
    yield "media-plain", nearkin.Classifier(1, plain=True).fit(np.stack(pictures), labels)
    with few_axes():
        for features in ("pixels", "glyphs", "faces"):
            yield f"media-{features}", nearkin.Classifier(features=features).fit(pictures, labels)
        yield "media-sounds", nearkin.Classifier(features="sounds").fit(sounds, np.repeat(list(TUNES), 2))


def recommenders(random):
    users, items = np.nonzero(random.random((20, 15)) < 0.5)
    seen = pl.DataFrame({"user": [f"user {user}" for user in users], "item": items})
    rated = seen.with_columns(rating=random.integers(1, 6, len(users)))
    titles = pl.DataFrame(
        {
            "id": range(15),
            "title": [f"Film {item}" for item in range(15)],
            "genres": ["Crime", "Comedy|Crime", "War"] * 5,
        }
    )
    yield "recommender-ratings", nearkin.Recommender().fit(rated, titles=titles)
    yield "recommender-plays", nearkin.Recommender().fit(seen, titles=titles)
    yield "recommender-plain", nearkin.Recommender(plain=True).fit(rated, titles=titles)


def indexes(random):
    points = random.normal(size=(100, 40)).astype(np.float32)
    edited = nearkin.Index(points[:40, :5], "mahalanobis")
    edited.add(points[40:45, :5])
    edited.remove([1, 2])
    yield "index-unprepared", edited
    yield "index-sparse", nearkin.Index(sparse.csr_array(points * (points > 1)), "cosine")
    with patch.object(segment, "_LARGE", 0):  # only a large index is saved with its strategy
        yield "index-screen-2", nearkin.Index(points[np.arange(110) % 100, :16])
        yield "index-tree", nearkin.Index(points[:, :3])
        yield "index-bits", nearkin.Index(points > 0, "hamming")


def other_models(random):
    warmth = random.normal(15, 5, 70).round()
    loaves = (np.resize([100, 90, 90, 100, 120, 160, 60], 70) + warmth + random.normal(0, 3, 70)).round()
    history = pl.DataFrame({"day": np.datetime64("2024-01-01") + np.arange(70), "loaves": loaves, "warmth": warmth})
    yield "forecaster", nearkin.Forecaster(date="day", target="loaves").fit(history)
    with few_axes():
        yield "alphabet", Alphabet.from_faces([Face(FONT)], "ten", build_lexicon({"ten": 3, "net": 2}))
    # As `cluster.fit` would make it, but for the path, which would be this machine's.
    yield "sharded", ShardedModel(Settings(k=3, plain=True), np.array(["a", "b"]), "kind", "parts", [1200, 1100])
    spam = nearkin.SpamFilter()
    spam.learn(["Claim a free prize now!", "Win a million, free", "免费领取大奖"], "spam")
    spam.learn(["Lunch tomorrow?", b"Subject: notes\n\nThe report is attached", "明天一起吃饭"], "ham")
    yield "spam", spam


def main():
    folder = Path(__file__).with_name(f"v{VERSION}")
    folder.mkdir(exist_ok=True)
    if not (folder / "questions.npz").exists():
        np.savez_compressed(folder / "questions.npz", **questions(np.random.default_rng(1)))
    for models in (table_models, media_models, recommenders, indexes, other_models):
        for name, model in models(np.random.default_rng(0)):
            fixture = folder / (name + (".db" if name == "spam" else ".nk"))
            if not fixture.exists():
                model.save(fixture)
            if not fixture.with_suffix(".json").exists():
                with tempfile.TemporaryDirectory() as scratch:
                    found = answer(opened_copy(fixture, scratch), fixture)
                fixture.with_suffix(".json").write_text(json.dumps(found) + "\n")


if __name__ == "__main__":
    main()
