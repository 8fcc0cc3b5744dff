from datetime import date, datetime

import polars as pl
import pytest

from nearkin.errors import NearkinError
from nearkin.files.dates import AmbiguousDatesError, is_day_first, looks_like_dates, to_dates

DAYS = [date(2024, 2, 1), date(2024, 3, 25)]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%Y/%m/%d",
        "%d %b %Y",
        "%B %d, %Y",
        "%a, %d-%b-%y",
        "%Y年%m月%d日",
    ],
)
def test_every_spelling(form):
    column = pl.Series([*(day.strftime(form) for day in DAYS), None])
    assert looks_like_dates(column)
    assert to_dates(column).to_list() == [*DAYS, None]


@pytest.mark.parametrize("text", ["2024-02-01 15:30", "2024-02-01T21:00:00+05:30", "1 Feb 2024 3:30 PM"])
def test_times(text):
    assert to_dates(pl.Series([text])).item() == datetime(2024, 2, 1, 15, 30)


def test_the_order_of_day_and_month_is_never_guessed():
    column = pl.Series("when", ["01/02/2024"])
    with pytest.raises(AmbiguousDatesError, match=r"'when'.*01/02/2024"):
        to_dates(column)
    assert is_day_first(column) is None
    assert to_dates(column, is_day_first(pl.Series(["25/03/2024"]))).item() == DAYS[0]


def test_a_cell_that_is_no_date_is_named():
    with pytest.raises(NearkinError, match="row 1 holds '2024-02-30'"):
        to_dates(pl.Series(["2024-02-01", "2024-02-30"]))


@pytest.mark.parametrize("texts", [["1.2.10", "1.3.11"], ["10-19", "20-29"], ["may", "march"], ["1999.5"], [None]])
def test_other_text_is_not_taken_for_dates(texts):
    assert not looks_like_dates(pl.Series(texts, dtype=pl.String))
