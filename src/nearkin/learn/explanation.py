"""The examples behind each prediction, and what each one added to it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import polars as pl

_NAMED_COLUMNS = 3


@dataclass
class Explanation:
    # One entry for each row that was asked about.
    predictions: np.ndarray
    probabilities: np.ndarray | None  # of the predicted class
    oddities: list[str | None]  # why the row is unlike any example, if it is

    # One entry for each of their neighbours, by row and then by distance.
    rows: np.ndarray
    neighbours: np.ndarray  # row numbers in the training data
    distances: np.ndarray
    shares: np.ndarray  # each row's add up to 1; a fitted vote has some negative ones
    targets: np.ndarray
    contributions: np.ndarray  # add up to the predicted value, or, class by class, to the probabilities

    # Only for a table.
    columns: list[str] = field(default_factory=list)
    parts: np.ndarray | None = None  # (neighbours, columns): each column's share of the squared distance
    closeness: np.ndarray | None = None  # the same shape: how much nearer each column makes it than most rows
    examples: "Callable[[np.ndarray], pl.DataFrame] | None" = None  # the user's own rows, by row number

    def frame(self) -> "pl.DataFrame":
        """A line for each neighbour of each row, ending with the neighbour as the user gave it."""
        import polars as pl

        from nearkin.files.frames import to_series
        from nearkin.files.names import distinct_names

        rows = self.rows
        lines: dict[str, Any] = {"row": rows, "prediction": to_series(self.predictions).gather(rows)}
        if self.probabilities is not None:
            lines["probability"] = self.probabilities[rows]
        lines |= {
            "unusual": np.array([oddity is not None for oddity in self.oddities], bool)[rows],
            "neighbour": self.neighbours,
            "distance": self.distances,
            "share": self.shares,
            "target": to_series(self.targets),
            "contribution": self.contributions,
        }
        if self.parts is not None and self.closeness is not None:
            lines["near"] = pl.Series(self._leading(self.closeness, False), dtype=pl.String)
            lines["far"] = pl.Series(self._leading(self.parts, True), dtype=pl.String)
        own = self.examples(self.neighbours).get_columns() if self.examples else []
        names = distinct_names([*lines, *(series.name for series in own)])
        return pl.DataFrame(dict(zip(names, [*lines.values(), *own], strict=True)))

    def _leading(self, amounts: np.ndarray, as_shares: bool) -> list[str]:
        """For each neighbour, the names of the columns with the largest amounts."""
        order = np.argsort(-amounts, axis=1, kind="stable")[:, :_NAMED_COLUMNS]
        top = np.take_along_axis(amounts, order, axis=1)
        counts = np.count_nonzero(top > 0.2 * top[:, :1].clip(0), axis=1)
        names = self.columns
        return [
            ", ".join(
                [f"{names[at]} {size:.0%}" if as_shares else names[at] for at, size in zip(*pair, strict=True)][:count]
            )
            for *pair, count in zip(order.tolist(), top.tolist(), counts.tolist(), strict=True)
        ]


def largest_shares(shares: np.ndarray, count: int) -> np.ndarray:
    """The places of one row's `count` weightiest neighbours, still nearest first."""
    return np.sort(np.argsort(-np.abs(shares), kind="stable")[:count])
