"""The charts of an evaluation, as SVG."""

from typing import Any

import numpy as np

from nearkin.learn.diagnosis import Curves, Map
from nearkin.report.charts import BLUE, INK, MUTED, PALETTE, as_svg, drawing

_SIZE, _WIDE_SIZE = (5.6, 4.0), (11.0, 5.0)
_MOST_DOTS, _MOST_NAMED_CLASSES, _LONGEST_LABEL = 5000, 40, 18


def error_against_k(curves: Curves, chosen: set[int], is_rate: bool) -> bytes:
    with drawing(*_SIZE) as figure:
        axes = figure.subplots()
        for (name, errors), colour in zip(curves.errors.items(), (BLUE, MUTED), strict=False):
            axes.plot(curves.ks, errors, "o-", color=colour, markersize=4, label=name, zorder=2 + (colour == BLUE))
        own = next(iter(curves.errors.values()))
        marked = [(k, error) for k, error in zip(curves.ks, own, strict=True) if k in chosen]
        axes.plot(*np.reshape(marked, (-1, 2)).T, "o", mfc="none", mec=INK, markersize=11, label="k in use")
        axes.set(xscale="log", xlabel="k, the number of neighbours", ylabel="error rate" if is_rate else "RMSE")
        ticks = [k for k in (1, 2, 3, 5, 10, 20, 30, 50, 100, 200) if k <= 1.1 * curves.ks[-1]]
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
        axes.yaxis.set_major_formatter(_percentage if is_rate else _number)
        figure.legend(loc="outside upper left", ncols=3)
        return as_svg(figure)


def residuals(truth: np.ndarray, predictions: np.ndarray) -> bytes:
    with drawing(*_SIZE) as figure:
        axes, side = figure.subplots(1, 2, sharey=True, width_ratios=(5, 1))
        misses, step = truth - predictions, 1 + len(truth) // _MOST_DOTS
        dots = _dots(len(misses[::step]))
        axes.scatter(predictions[::step], misses[::step], color=BLUE, **dots | {"alpha": dots["alpha"] / 1.5})
        axes.axhline(0, color=INK, linewidth=1)
        axes.set(xlabel="prediction", ylabel="truth minus prediction")
        axes.locator_params("x", nbins=5)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(_number)
        side.hist(misses, min(50, 2 + int(len(misses) ** 0.5)), orientation="horizontal", color=BLUE)
        side.set_axis_off()
        return as_svg(figure)


def example_map(found: Map, wide: bool) -> bytes:
    with drawing(*(_WIDE_SIZE if wide else _SIZE)) as figure:
        axes, dots = figure.subplots(), _dots(len(found.places))
        if found.targets.dtype.kind == "f":
            low, high = np.quantile(found.targets, (0.02, 0.98))
            drawn = axes.scatter(found.places[:, 0], found.places[:, 1], c=found.targets, vmin=low, vmax=high, **dots)
            figure.colorbar(drawn, shrink=0.8, format="{x:,.10g}").outline.set_visible(False)
        else:
            _draw_classes(axes, found, dots)
        axes.scatter(found.mistakes[:, 0], found.mistakes[:, 1], marker="x", color="black", s=24, linewidths=1.2)
        axes.set_axis_off()
        return as_svg(figure)


def _draw_classes(axes: Any, found: Map, dots: dict[str, Any]) -> None:
    """A legend while there are colours enough; past that, each label where its examples are densest."""
    labels, numbers = np.unique(found.targets, return_inverse=True)
    axes.scatter(*found.places.T, c=np.array(PALETTE)[numbers % len(PALETTE)], **dots)
    names = [label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…" for label in labels]
    if len(labels) <= len(PALETTE):
        keys = [axes.scatter([], [], color=colour) for colour in PALETTE[: len(labels)]]
        axes.figure.legend(keys, names, loc="outside right center", handletextpad=0.1)
    elif len(labels) <= _MOST_NAMED_CLASSES:
        for number, name in enumerate(names):
            own = found.places[numbers == number]
            crowding = np.quantile(np.linalg.norm(own - own[:, None], axis=2), 0.25, axis=1)
            box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.75, "linewidth": 0}
            axes.annotate(name, own[crowding.argmin()], ha="center", va="center", weight="bold", bbox=box, zorder=5)


def _dots(count: int) -> dict[str, Any]:
    many = count > 300
    return {"s": 9 if many else 26, "alpha": 0.7 if many else 0.9, "linewidths": 0, "rasterized": many}


def _number(value: float, _: Any) -> str:
    return f"{round(value, 12) + 0:,.10g}"


def _percentage(value: float, _: Any) -> str:
    return f"{round(100 * value, 6) + 0:g}%"
