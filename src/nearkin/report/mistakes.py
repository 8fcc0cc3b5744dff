"""The report's worst mistakes, each above the neighbours that caused it."""

import io
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from PIL import Image, ImageOps

from nearkin.learn.diagnosis import Mistake, worst_mistakes
from nearkin.learn.explanation import Explanation
from nearkin.learn.media_model import MediaModel
from nearkin.learn.nearest_model import NearestModel
from nearkin.learn.scoring import label_texts
from nearkin.learn.table_model import TableModel
from nearkin.learn.tuned_vote import FITTED
from nearkin.learn.validation import Evaluation
from nearkin.report.page import Markup, image, section, shown, table, tag

_MISTAKES, _NEIGHBOURS, _COLUMNS = 8, 5, 7


class _Voter(NamedTuple):
    example: int
    name: str
    target: str
    share: str
    distance: str
    misleads: bool


def mistakes_section(evaluation: Evaluation, target: str, leading: list[str]) -> Markup:
    """`leading` names a table's columns, the weightiest first."""
    mistakes = worst_mistakes(evaluation, _MISTAKES)
    remark = "The largest misses." if evaluation.classes is None else "The wrong answers that the model was surest of."
    if isinstance(model := evaluation.trials[0].model, NearestModel):
        remark += " With each are the neighbours that had most of its vote."
        if model.kernel == FITTED:
            remark += " Shares can add up to over 100%, since a fitted vote counts some neighbours negatively."
        remark += " Rows are counted from 0."
    cases = [_case(evaluation, mistake, target, leading) for mistake in mistakes]
    return section("Worst mistakes", remark if cases else "There were none.", cases, wide=True)


def _case(evaluation: Evaluation, mistake: Mistake, target: str, leading: list[str]) -> list[Markup]:
    row, model = mistake.row, mistake.trial.model
    query, truth, said = evaluation.rows[row : row + 1], evaluation.truth[row], evaluation.predictions[row : row + 1]
    if model.classes is None:
        verdict = f"{shown(truth)}, predicted as {shown(said[0], 4)}"
    else:
        chance = model.outcome(query).max()
        verdict = f"{truth}, predicted as {label_texts(said)[0]} with probability "
        verdict += "over 99%" if chance > 0.99 else f"{chance:.0%}"
    heading = tag("h3", f"{_named(evaluation.names[row])} is {verdict}")
    if isinstance(model, MediaModel):
        return [heading, _pictures(model, query, shown(truth), _voters(evaluation, mistake, model.explain(query)))]
    if isinstance(model, TableModel):
        voters = _voters(evaluation, mistake, model.explain(query))
        names = (leading or [column.name for column in model.columns.used])[:_COLUMNS]
        examples = model.own_rows.take([voter.example for voter in voters], model.columns)
        return [heading, _rows(model.columns.frame(query), examples, names, [target, shown(truth)], voters)]
    if isinstance(query, pl.DataFrame):
        values = tag("tr", [_cell(value) for value in query.row(0)], class_="case")
        return [heading, table(query.columns, [values], class_="cases")]
    return [heading]


def _voters(evaluation: Evaluation, mistake: Mistake, explanation: Explanation) -> list[_Voter]:
    trained, sources = mistake.trial.trained, getattr(mistake.trial.model, "sources", None)
    is_number = evaluation.classes is None
    targets = explanation.targets if is_number else label_texts(explanation.targets)
    voters = []
    for entry in np.argsort(-explanation.shares, kind="stable")[:_NEIGHBOURS]:
        example = int(explanation.neighbours[entry])
        if trained is None:
            name = sources[example] if sources else f"training row {example}"
        else:
            name = _named(evaluation.names[trained[example]])
        share, distance = f"{explanation.shares[entry]:.0%}", shown(explanation.distances[entry], 3)
        misleads = not is_number and targets[entry] != evaluation.truth[mistake.row]
        voters.append(_Voter(example, name, shown(targets[entry]), share, distance, misleads))
    return voters


def _rows(
    query: pl.DataFrame, examples: pl.DataFrame, names: list[str], truth: list[str], voters: list[_Voter]
) -> Markup:
    """`truth` is the target's name, and its value in the query."""
    names = [name for name in names if name in query.columns]
    own = ["this row", "", "", truth[1], *query[names].row(0)]
    lines = [tag("tr", [_cell(value) for value in own], class_="case")]
    for voter, values in zip(voters, examples[names].rows(), strict=True):
        vote = [_cell(voter.name), _cell(voter.share), _cell(voter.distance), _cell(voter.target, voter.misleads)]
        lines.append(tag("tr", vote, [_cell(value) for value in values]))
    return table(["", "vote", "distance", truth[0], *names], lines, class_="cases")


def _pictures(model: MediaModel, query: Any, truth: str, voters: list[_Voter]) -> Markup:
    figures = [tag("figure", _picture(model.pictures_of(query)[0], "the test example"), tag("figcaption", truth))]
    for voter, picture in zip(voters, model.pictures(np.array([voter.example for voter in voters])), strict=True):
        caption = tag(
            "figcaption", tag("span", voter.target, class_="wrong" if voter.misleads else None), f" · {voter.share}"
        )
        figures.append(tag("figure", _picture(picture, voter.name), caption, title=voter.name))
    return tag("div", figures, class_="pictures")


def _picture(pixels: np.ndarray, description: str) -> Markup:
    ImageOps.autocontrast(Image.fromarray(pixels), preserve_tone=True).save(content := io.BytesIO(), "PNG")
    return image(content.getvalue(), "image/png", description)


def _cell(value: Any, wrong: bool = False) -> Markup:
    text = shown(value)
    return tag("td", text, class_="wrong" if wrong else None, title=text if len(text) > 30 else None)


def _named(name: str | int) -> str:
    return name if isinstance(name, str) else f"row {name}"
