"""`Forecaster`."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from numbers import Real
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, checked_count, checked_share
from nearkin.files.atomic import PathLike
from nearkin.files.frames import in_library, is_pandas
from nearkin.files.model_file import State, write_model
from nearkin.forecast.backtest import Backtest, run_backtest
from nearkin.forecast.coming import PLACE, questions
from nearkin.forecast.history import FEWEST_ROWS, History, Options
from nearkin.forecast.notes import Notes
from nearkin.forecast.occasions import public_holidays
from nearkin.forecast.outlook import forecast, similar_days
from nearkin.search.threads import one_blas_thread

_SHORT_HISTORY = 250

Names = str | Sequence[str] | None


class Forecaster:
    """Forecasts a column from the past days that were most like the coming ones.

    `date` is found if not named. `by` names the column or columns that tell series apart, and `country` is a code for
    public holidays, such as "US" or "DE-SH". Other columns count as known in advance, unless they are in `ignore` or
    give the same day's target away; `known` overrules that check. `direction=True` predicts whether a price will be
    up or down. `day_first` settles dates such as 01/02/2024.
    """

    def __init__(
        self,
        date: str | None = None,
        target: str | None = None,
        *,
        by: Names = None,
        country: str | None = None,
        known: Names = None,
        ignore: Names = None,
        direction: bool = False,
        day_first: bool | None = None,
    ) -> None:
        public_holidays(country, 2000, 2000)  # refuses an unknown code at once
        self.options = Options(date, target, _list(by), country, _list(known), _list(ignore), direction, day_first)
        self._history: History | None = None
        self._wants_pandas = False

    def fit(self, history: Any, extra: Any = None) -> Self:
        """Take a frame, or a file, of dates and values. Rows at its end whose target is empty are the coming days.

        `extra` is a frame, or a list of frames, with further columns by date, such as the weather.
        """
        tidied = self._read(history, extra)
        name, past, _ = max(tidied.groups(), key=lambda group: len(group[1]))
        if len(past) < FEWEST_ROWS:
            notes = Notes(tidied)
            notes.too_short(name, len(past))
            notes.check()
        self._history, self._wants_pandas = tidied, is_pandas(history)
        return self

    def predict(
        self,
        steps: Any = None,
        *,
        coverage: float = 0.9,
        unsold_cost: float | None = None,
        missed_cost: float | None = None,
    ) -> Any:
        """A frame of date, prediction, low and high; for a direction, of date, prediction and a rise's probability.

        `steps` is a number of steps or a frame of coming days. Left out, it is the history's coming days, or else one
        step. Given the cost of a unit unsold and of a sale missed, the column `quantity` says how much to make.
        """
        history, service = self.history, _service_level(unsold_cost, missed_cost)
        if service and self.options.direction:
            raise NearkinError(
                "costs give a quantity to make, which a direction does not have; leave out one or the other"
            )
        notes, coverage = Notes(history), checked_share(coverage, "coverage")
        with _threads_for(history):
            tables = [forecast(history, question, coverage, service) for question in questions(history, steps, notes)]
        notes.tell()
        return self._result(tables, steps)

    def explain(self, steps: Any = None, n: int = 5) -> Any:
        """The `n` most similar past days behind each forecast, with what each implies for it and its weight."""
        history, n = self.history, checked_count(n, "n")
        tables = [similar_days(history, question, n) for question in questions(history, steps, Notes(history))]
        return self._result(tables, steps)

    def backtest(
        self, history: Any = None, last: int | None = None, *, steps: int = 1, coverage: float = 0.9, extra: Any = None
    ) -> Backtest:
        """Forecast each of the `last` rows from `steps` rows before it, and compare with the naive rules.

        `last` is by default 365, or half of a shorter history. Without `history`, the fitted one is tested.
        """
        tidied = self.history if history is None else self._read(history, extra)
        last = None if last is None else checked_count(last, "last")
        with _threads_for(tidied):
            rows, summary = run_backtest(
                tidied, last, checked_count(steps, "steps"), checked_share(coverage, "coverage")
            )
        return Backtest(in_library(rows, self._wants_pandas if history is None else is_pandas(history)), summary)

    def save(self, path: PathLike) -> None:
        """Write the settings and the history to a model file, which `nearkin.load` and `nearkin forecast` open."""
        write_model(path, "forecaster", {"history": self.history.state(), "pandas": self._wants_pandas})

    @classmethod
    def from_state(cls, state: State) -> Self:
        history = History.from_state(state["history"])
        forecaster = cls(**vars(history.options))
        forecaster._history, forecaster._wants_pandas = history, bool(state["pandas"])
        return forecaster

    @property
    def history(self) -> History:
        if self._history is None:
            raise NearkinError("this Forecaster has no history yet; call fit first")
        return self._history

    def _read(self, source: Any, extra: Any) -> History:
        extras = [] if extra is None else extra if isinstance(extra, list | tuple) else [extra]
        history = History.read(source, extras, self.options)
        if self.options.direction:
            _refuse_returns(history)
        return history

    def _result(self, tables: list[pl.DataFrame], steps: Any) -> Any:
        table = pl.concat(tables, how="diagonal_relaxed").sort(PLACE, maintain_order=True).drop(PLACE)
        return in_library(table, is_pandas(steps) if hasattr(steps, "columns") else self._wants_pandas)


def _list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))


def _threads_for(history: History) -> AbstractContextManager[None]:
    """BLAS's threads only slow these small fits, above all on a busy machine. A short history does not wake them."""
    return one_blas_thread() if len(history.table) > _SHORT_HISTORY else nullcontext()


def _service_level(unsold_cost: Any, missed_cost: Any) -> float | None:
    """At this chance of meeting the demand, one more loaf is as likely to cost as to pay."""
    if unsold_cost is None and missed_cost is None:
        return None
    if not all(isinstance(cost, Real) and 0 < float(cost) < np.inf for cost in (unsold_cost, missed_cost)):
        raise NearkinError("supply both the cost of an unsold unit and the cost of a missed sale, each above 0")
    return missed_cost / (missed_cost + unsold_cost)


def _refuse_returns(history: History) -> None:
    """After a large return the next is nearly always smaller, which would look like skill and be worth nothing."""
    for _, past, _ in history.groups():
        values = past[history.target].to_numpy()
        if len(values) >= 60 and (values < 0).mean() > 0.2 and np.diff(values).var() > 1.2 * values.var():
            raise NearkinError(f"the column {history.target!r} looks like returns; for a direction, supply the prices")
