"""The format fixtures, and what each is asked."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl

import nearkin
from nearkin.loading import open_model

FIXTURES = sorted(path for path in Path(__file__).parent.glob("v*/*") if path.suffix in (".nk", ".db"))
MESSAGES = ["claim your free prize now", "lunch tomorrow?", "免费领取", b"Subject: the report\n\nIs it attached?"]


def opened_copy(fixture, folder):
    """A spam store may be written to as it opens, so no fixture is opened where it lies."""
    return open_model(shutil.copy(fixture, folder))


def answer(model, fixture):
    """What `model` says to the questions kept beside `fixture`, as lists of numbers and of text."""
    job, _, variant = fixture.stem.partition("-")
    with np.load(fixture.with_name("questions.npz")) as questions:
        found = _ASKERS[job](model, variant, questions)
    return {name: np.asarray(values).tolist() for name, values in found.items()}


def _table(model, variant, questions):
    rows = pl.DataFrame({name: questions[name] for name in ("size", "age", "colour", "note", "day")})
    found = {"outcome": model.outcome(rows), "predictions": model.predict(rows)}
    return found | ({"interval": model.predict_interval(rows)} if model.classes is None else {})


def _media(model, variant, questions):
    rows = [(sound, 8000) for sound in questions["sounds"]] if variant == "sounds" else questions["pictures"]
    return {"outcome": model.outcome(rows), "predictions": model.predict(rows)}


def _recommender(model, _, __):
    best, newcomer = model.recommend("user 3", 3), model.recommend_for({"Film 1": 5, "Film 2": 1}, 3)
    found = {"titles": best["title"], "scores": best["score"], "newcomer": newcomer["item"]}
    return found | ({"ratings": model.predict("user 3", [1, 2, 3])} if model.scale else {})


def _forecaster(model, _, __):
    coming = model.predict(3)
    return {"dates": coming["date"].cast(pl.String), "values": coming.drop("date")}


def _alphabet(model, _, questions):
    return {"text": [nearkin.read_text(questions["line"], model)]}


def _index(model, variant, questions):
    queries = questions["points"][:, : model.width]
    distances, ids = model.search(queries > 0 if variant == "bits" else queries, 3)
    return {"distances": distances, "ids": ids}


def _sharded(model, _, __):
    return {"classes": model.classes, "names": [model.source, model.target], "sizes": model.file_sizes}


def _spam(model, _, __):
    return {"totals": model.totals, "scores": model.score(MESSAGES)}


_ASKERS = {
    "alphabet": _alphabet,
    "forecaster": _forecaster,
    "index": _index,
    "media": _media,
    "recommender": _recommender,
    "sharded": _sharded,
    "spam": _spam,
    "table": _table,
}
