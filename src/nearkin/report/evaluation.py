"""An evaluation as one self-contained HTML page."""

from typing import Any

import numpy as np

from nearkin.files.atomic import PathLike, replacing
from nearkin.learn import diagnosis
from nearkin.learn.nearest_model import NearestModel
from nearkin.learn.scoring import commonest_confusions
from nearkin.learn.validation import Evaluation
from nearkin.report import plots
from nearkin.report.mistakes import mistakes_section
from nearkin.report.page import Markup, document, image, section, shown, table, tag

_WIDEST_MATRIX, _NARROW_MATRIX, _MOST_BARS = 30, 6, 15


def save_report(path: PathLike, evaluation: Evaluation, source: str, target: str | None) -> None:
    """`source` names the data, and `target` its column of true values."""
    scores, model, folds = evaluation.scores(), evaluation.trials[0].model, len(evaluation.trials)
    title = f"Predicting {target} in {source}" if target else f"Predictions for {source}"
    about = f"Cross-validation in {folds} folds. The first fold's model" if folds > 1 else "The model"
    weights = diagnosis.column_weights(evaluation)
    sections = [_residuals(evaluation) if evaluation.classes is None else _confusion(scores), _weights(weights)]
    if isinstance(model, NearestModel):
        halves = 1 + sum(part.startswith("<section>") for part in sections if part)
        sections = [_against_k(evaluation), *sections, _map(evaluation, target, wide=halves % 2 == 0)]
    sections.append(mistakes_section(evaluation, target or "label", list(weights)))
    heading = [tag("h1", title), tag("p", f"{about}: {model.describe()}."), _figures(scores)]
    content = document(title, heading, tag("main", sections))
    with replacing(path) as file:
        file.write(content)


def _figures(scores: dict[str, Any]) -> Markup:
    baseline = scores["baseline"]
    if "rmse" in scores:
        figures = [
            (shown(scores["rmse"], 4), "RMSE"),
            (shown(baseline["rmse"], 4), f"RMSE of always answering the mean, {shown(baseline['prediction'], 4)}"),
            (shown(scores["mae"], 4), "mean absolute error"),
        ]
    else:
        figures = [
            (f"{scores['error_rate']:.2%}", "error rate"),
            (f"{baseline['error_rate']:.2%}", f"error rate of always answering “{baseline['prediction']}”"),
            (f"{scores['mistakes']:,}", "mistakes"),
        ]
    figures.append((f"{scores['rows']:,}", "rows tested"))
    return tag("div", [tag("div", tag("b", figure), caption) for figure, caption in figures], class_="figures")


def _chart(title: str, remark: str, svg: bytes, wide: bool = False) -> Markup:
    return section(title, remark, image(svg, "image/svg+xml", title), wide=wide)


def _against_k(evaluation: Evaluation) -> Markup:
    curves = diagnosis.errors_by_k(evaluation)
    chosen = {trial.model.k for trial in evaluation.trials if isinstance(trial.model, NearestModel)}
    rows = "the tested rows" if curves.rows == len(evaluation.truth) else f"{curves.rows:,} of the tested rows"
    remark = f"On {rows}. A k picked from this chart needs fresh rows to be judged on."
    return _chart("Error against k", remark, plots.error_against_k(curves, chosen, evaluation.classes is not None))


def _residuals(evaluation: Evaluation) -> Markup:
    remark = "Dots above the line were predicted too low. A level band means no systematic error."
    return _chart("Residuals", remark, plots.residuals(evaluation.truth, evaluation.predictions))


def _map(evaluation: Evaluation, target: str | None, wide: bool) -> Markup:
    """It is `wide` where it would otherwise stand beside a gap."""
    found = diagnosis.map_of(evaluation)
    some = "The" if len(found.places) == found.total else f"{len(found.places):,} of the"
    remark = f"{some} {found.total:,} examples, coloured by {target or 'label'}. Similar ones lie close together."
    return _chart(
        "Map of the examples",
        remark + " × marks a bad mistake." * len(found.mistakes[:1]),
        plots.example_map(found, wide),
        wide,
    )


def _confusion(scores: dict[str, Any]) -> Markup | None:
    if "confusion" not in scores:
        return None
    labels, matrix = scores["labels"], np.array(scores["confusion"])
    if len(labels) > _WIDEST_MATRIX:
        confusions = commonest_confusions(labels, scores["confusion"], _MOST_BARS)
        rows = (tag("tr", [tag("td", cell) for cell in confusion]) for confusion in confusions)
        remark = f"There are {len(labels):,} labels, too many for a matrix."
        return section("Commonest confusions", remark, table(["truth", "prediction", "rows"], rows))
    misses = matrix - np.diag(matrix.diagonal())

    def cell(true: int, said: int) -> Markup:
        count = matrix[true, said]
        colour, depth = ("37 99 201", count / matrix[true].sum()) if true == said and count else ("209 36 47", 0)
        depth = depth or count / max(misses.max(), 1) * 0.8
        return (
            tag("td", f"{count:,}", style=f"background: rgb({colour} / {0.06 + 0.4 * depth:.2f})")
            if count
            else tag("td")
        )

    def row(true: int) -> Markup:
        right = f"{matrix[true, true] / matrix[true].sum():.1%}" if matrix[true].any() else ""
        cells = [cell(true, said) for said in range(len(labels))]
        return tag("tr", tag("th", labels[true], title=labels[true]), cells, tag("td", right, class_="share"))

    large = len(labels) > _NARROW_MATRIX
    content = table(["", *labels, "right"], map(row, range(len(labels))), class_="matrix large" if large else "matrix")
    remark = "A row for each true label, and a column for each prediction."
    return section("Confusion matrix", remark, content, wide=len(labels) > 2 * _NARROW_MATRIX)


def _weights(weights: dict[str, float]) -> Markup | None:
    if not weights:
        return None
    bars = list(weights.items())
    if len(bars) > _MOST_BARS + 1:
        bars[_MOST_BARS:] = [(f"{len(bars) - _MOST_BARS:,} others", sum(weight for _, weight in bars[_MOST_BARS:]))]
    longest = max(weight for _, weight in bars) or 1

    def row(name: str, weight: float) -> Markup:
        bar = tag("div", style=f"width: {weight / longest:.1%}")
        return tag("tr", tag("th", name, title=name), tag("td", bar), tag("td", f"{weight:.1%}"))

    content = table(["column", "", "weight"], (row(*bar) for bar in bars), class_="bars")
    return section("Feature weights", "How much each column counts in deciding which examples are near.", content)
