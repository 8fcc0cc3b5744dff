"""Opens a model file of any kind."""

from pathlib import Path
from typing import Any

from nearkin.errors import NearkinError
from nearkin.files.atomic import PathLike
from nearkin.files.model_file import read_model, understanding
from nearkin.lazy import resolve

# A file names only its kind; the code that opens it comes from this table, never from the file.
_KINDS = {
    "alphabet": "nearkin.ocr.alphabet:Alphabet",
    "bayes": "nearkin.learn.bayes_model:BayesModel",
    "forecaster": "nearkin.forecast.forecaster:Forecaster",
    "index": "nearkin.search.index:Index",
    "media": "nearkin.learn.media_model:MediaModel",
    "recommender": "nearkin.recommend.recommender:Recommender",
    "sharded": "nearkin.cluster:ShardedModel",
    "table": "nearkin.learn.table_model:TableModel",
}


def open_model(path: PathLike) -> Any:
    """The saved object itself. Unlike `load`, this never imports scikit-learn."""
    if _is_database(path):
        spam_filter = resolve("nearkin.spam.filter:SpamFilter")(path)
        spam_filter.totals  # noqa: B018 (refuses any other database now)
        return spam_filter
    kind, state = read_model(path)
    if kind not in _KINDS:
        raise NearkinError(f"{path} holds a model of kind {kind!r}, which this release does not know; upgrade nearkin")
    restore = resolve(_KINDS[kind]).from_state
    with understanding(path):
        return restore(state)


def _is_database(path: PathLike) -> bool:
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def load(path: PathLike) -> Any:
    """Open what any `save` method or `nearkin fit` wrote."""
    from nearkin.learn.model import Model

    model = open_model(path)
    if isinstance(model, Model):
        from nearkin.estimators.nearest import estimator_for

        return estimator_for(model)
    return model
