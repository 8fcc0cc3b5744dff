"""What an evaluation shows beyond its score: the effect of k, the worst mistakes, and a map of the examples."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearkin.learn.maps import ExampleMap
from nearkin.learn.nearest_model import NearestModel, sampled
from nearkin.learn.scoring import error_of, label_texts
from nearkin.learn.table_model import TableModel
from nearkin.learn.validation import Evaluation, Trial

_LADDER = (1, 2, 3, 5, 8, 12, 20, 32, 50, 80)
_ROWS_FOR_K, _MISTAKES_JUDGED, _MISTAKES_ON_A_MAP = 2000, 5000, 40


class Curves(NamedTuple):
    ks: list[int]
    errors: dict[str, list[float]]  # for each kernel
    rows: int


class Mistake(NamedTuple):
    row: int
    trial: Trial


class Map(NamedTuple):
    places: np.ndarray  # two coordinates for each example
    targets: np.ndarray
    mistakes: np.ndarray  # the same for some of the worst rows
    total: int  # the number of examples that these stand for


def errors_by_k(evaluation: Evaluation) -> Curves:
    """The error on a sample of the rows, with the models' own votes and with equal ones, all else kept."""
    models = [trial.model for trial in evaluation.trials if isinstance(trial.model, NearestModel)]
    used, most = {model.k for model in models}, min(model.examples.index.next_id for model in models)
    ks = sorted(k for k in {*_LADDER, *used} if k <= min(most, max(32, 2 * max(used))))
    samples = [sampled(trial.tested, _ROWS_FOR_K // len(models) or 1) for trial in evaluation.trials]
    points = [model.encode(evaluation.rows[rows]) for model, rows in zip(models, samples, strict=True)]
    truth = evaluation.truth[np.concatenate(samples)]

    def error(k: int, kernel: str | None) -> float:
        answers = (_predict(model, k, kernel or model.kernel, own) for model, own in zip(models, points, strict=True))
        return error_of(truth, np.concatenate(list(answers)))

    kernels: dict[str, str | None] = {"the model's vote": None}
    if any(model.kernel != "uniform" for model in models):
        kernels["equal votes"] = "uniform"
    return Curves(ks, {name: [error(k, kernel) for k in ks] for name, kernel in kernels.items()}, len(truth))


def worst_mistakes(evaluation: Evaluation, count: int) -> list[Mistake]:
    """The largest misses; or the wrong labels whose probability most exceeded that of the true one."""
    found = []
    for trial in evaluation.trials:
        truth, model = evaluation.truth[trial.tested], trial.model
        if model.classes is None:
            rows, badness = trial.tested, np.abs(trial.predictions - truth)
            rows, badness = rows[badness > 0], badness[badness > 0]
        elif len(rows := sampled(trial.tested[truth != label_texts(trial.predictions)], _MISTAKES_JUDGED)):
            chances = model.outcome(evaluation.rows[rows])
            is_true = evaluation.truth[rows, None] == label_texts(model.classes)
            badness = chances.max(axis=1) - (chances * is_true).sum(axis=1)
        else:
            continue
        found += [(-badness[at], Mistake(int(rows[at]), trial)) for at in np.argsort(-badness, kind="stable")[:count]]
    return [mistake for _, mistake in sorted(found, key=lambda pair: (pair[0], pair[1].row))[:count]]


def map_of(evaluation: Evaluation) -> Map:
    """Some of the first model's examples and worst mistakes, laid flat so that neighbours stay close."""
    trial = evaluation.trials[0]
    model = trial.model
    assert isinstance(model, NearestModel)
    wrong = [mistake.row for mistake in worst_mistakes(replace(evaluation, trials=[trial]), _MISTAKES_ON_A_MAP)]
    flat = ExampleMap.of(model, model.encode(evaluation.rows[np.array(wrong)]) if wrong else None)
    targets = model.examples.targets[flat.rows]
    targets = targets if model.classes is None else label_texts(model.classes)[targets]
    return Map(flat.places, targets, flat.others, flat.total)


def column_weights(evaluation: Evaluation) -> dict[str, float]:
    """Each used column's importance, averaged over the models, largest first. Empty unless they were tuned."""
    weights: dict[str, float] = {}
    for model in (trial.model for trial in evaluation.trials):
        if isinstance(model, TableModel) and model.vote:
            for column, weight in zip(model.columns.used, model.advice.importances, strict=True):
                weights[column.name] = weights.get(column.name, 0) + weight / len(evaluation.trials)
    return dict(sorted(weights.items(), key=lambda pair: -pair[1]))


def _predict(model: NearestModel, k: int, kernel: str, points: np.ndarray) -> np.ndarray:
    model = replace(model, k=k, kernel=kernel)
    if isinstance(model, TableModel) and model.vote:
        model = replace(model, vote=replace(model.vote, k=k, kernel=kernel))
    return model.decided(model.tallied(model.ballots(points)))
