from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin import NearkinError
from nearkin.features.columns import Columns
from nearkin.files.frames import to_polars

COUNT = 40


def fitted(rows):
    return Columns.fit(rows, np.ones(len(rows)))


@pytest.fixture
def mixed():
    return mixed_frame()


def mixed_frame():
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "id": rng.permutation(COUNT) * 7,
            "size": [None, *rng.normal(size=COUNT - 1)],
            "colour": [None, *rng.choice(["red", "green"], COUNT - 1)],
            "sold": [None, *(rng.random(COUNT - 1) < 0.5).tolist()],
            "day": [None, *(date(2024, 1, 1) + timedelta(3 * day) for day in range(1, COUNT))],
            "spelt": [f"{1 + day % 28:02}/03/2024" for day in range(COUNT)],
            "moment": [datetime(2024, 1, 1, hour % 24, tzinfo=UTC) for hour in range(COUNT)],
            "wait": [timedelta(minutes=minute) for minute in range(COUNT)],
            "note": [None, *(f"flat number {n} with a view" for n in range(1, COUNT))],
            "zip": rng.choice(["01234", "99999"], COUNT),
            "store_id": rng.integers(3, size=COUNT),
            "token": [f"a{n}" for n in range(COUNT)],
            "country": ["NL"] * COUNT,
        }
    )


def test_kinds_and_columns_set_aside(mixed):
    columns = fitted(mixed)[0]
    assert {column.name: column.set_aside or column.kind for column in columns.all} == {
        **dict.fromkeys(["id", "token"], "id-like"),
        **dict.fromkeys(["size", "wait"], "number"),
        **dict.fromkeys(["colour", "zip", "store_id"], "category"),
        **dict.fromkeys(["day", "spelt", "moment"], "date"),
        **{"sold": "boolean", "note": "text", "country": "constant"},
    }


def spelt_out(cells):
    texts = {place: [texts[int(at)] for at in cells.values[:, place]] for place, texts in cells.texts.items()}
    return np.delete(cells.values, list(texts), axis=1), texts


@pytest.mark.parametrize("count", [3, COUNT])
@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        lambda frame: frame[frame.columns[::-1]].drop("id").with_columns(extra=1),
        lambda frame: pd.DataFrame(frame.to_dicts()),
        lambda frame: pd.DataFrame(frame.to_dicts()).convert_dtypes(),
        pl.DataFrame.to_dicts,
        pl.DataFrame.rows,
        lambda frame: frame.to_dict(as_series=False),
    ],
)
def test_every_form_of_the_rows_reads_alike(mixed, form, count):
    columns, cells = fitted(mixed)
    np.testing.assert_equal(spelt_out(columns.read(form(mixed[:count]))), spelt_out(cells.take(slice(count))))


def test_a_form_s_text_reads_as_the_values_that_it_spells(mixed):
    columns = fitted(mixed.drop("wait"))[0]
    row = mixed.row(1, named=True)
    np.testing.assert_equal(columns.read({name: str(row[name]) for name in row}), columns.read(row))


def test_a_stray_word_among_numbers_is_a_missing_cell():
    columns, cells = fitted(pl.DataFrame({"size": [*map(str, np.arange(30) / 2), "unknown"]}))
    assert columns.all[0].kind == "number"
    assert np.isnan(cells.values[:, 0]).tolist() == [False] * 30 + [True]


@pytest.mark.parametrize(("name", "aside"), [("sample", "id-like"), ("year", None)])
def test_a_first_column_that_counts_the_rows(name, aside):
    frame = pl.DataFrame(np.random.default_rng(0).random((30, 3))).with_row_index(name, 1990)
    assert fitted(frame)[0].all[0].set_aside == aside


@pytest.mark.parametrize("count", [2, COUNT])
def test_mistakes_name_their_row_and_column(count):
    columns = fitted(pl.DataFrame({"a": [1, 2], "b": [3, 4]}))[0]
    good = [{"a": 1, "b": 2}] * (count - 1)
    for bad in ("large", np.inf):
        with pytest.raises(NearkinError, match=f"row {count - 1} .*'b'"):
            columns.read([*good, {"a": 1, "b": bad}])
    with pytest.raises(NearkinError, match="no column 'b'"):
        columns.read([{"a": 1}] * count)
    with pytest.raises(NearkinError, match=r"3 columns.*2"):
        columns.read(np.zeros((count, 3)))


CELLS = [
    None,
    np.nan,
    0,
    1,
    1234,
    2.5,
    1.0,
    10**30,
    10**400,
    np.inf,
    True,
    np.float32(0.1),
    np.int64(2),
    np.bool_(False),
]
CELLS += ["", " red ", "RED", "1", "1_0", "NA", "yes", "01234", "a view", b"red", Decimal("1.0"), [1], pd.NA, pd.NaT]
CELLS += [
    date(2024, 3, 1),
    datetime(2024, 3, 1, 9, 0, 0, 1500),
    datetime(2024, 3, 1, tzinfo=timezone(timedelta(hours=2))),
]
CELLS += [pd.Timestamp("2024-03-01"), np.datetime64("2024-03-01"), timedelta(minutes=3), time(9), 20240301]
CELLS += ["2024-03-01", "2024-03-01T09:00:00.0015+02:00", "2024-W09-5", "2024-03-01T09", "02/03/2024", "2024-02-30"]
FORMS = [
    list,
    lambda rows: [tuple(row.values()) for row in rows],
    lambda rows: pd.DataFrame(rows, dtype=object),
    lambda rows: pd.DataFrame(rows),
    to_polars,
]


@cache
def columns_of(named):
    frame = mixed_frame()
    return fitted(frame if named else frame.rows())[0]


@settings(max_examples=300)
@given(st.data())
def test_a_few_rows_read_as_many_do(data):
    columns, form = columns_of(data.draw(st.booleans())), data.draw(st.sampled_from(FORMS))
    rows = [
        dict(zip(columns.names, row, strict=True)) for row in mixed_frame()[1 : data.draw(st.integers(2, 3))].rows()
    ]
    name = data.draw(st.sampled_from([*columns.names, "extra"]))
    for row in rows:
        row[name] = data.draw(st.sampled_from(CELLS))
    if data.draw(st.booleans()):
        dropped = data.draw(st.sampled_from(columns.names))
        rows = [{name: row[name] for name in row if name != dropped} for row in rows]

    def outcome(copies):
        try:
            return spelt_out(columns.read(form(rows * copies)).take(slice(len(rows))))
        except (NearkinError, OverflowError) as error:
            return str(error)

    np.testing.assert_equal(outcome(1), outcome(20))


@pytest.mark.parametrize("count", [1, COUNT])
def test_an_array_s_set_aside_column_may_be_absent_by_name_but_not_by_place(count):
    matrix = np.c_[np.random.default_rng(0).random((COUNT, 2)), np.ones(COUNT)]
    columns, cells = fitted(matrix)
    dicts = [{"column_2": second, "column_1": first} for first, second, _ in matrix[:count]]
    for rows in (dicts, pl.DataFrame(matrix)[:count]):
        np.testing.assert_equal(columns.read(rows).values, cells.values[:count])
    for width in (2, 4):
        with pytest.raises(NearkinError, match=f"{width} columns"):
            columns.read(np.full((count, width), "1"))
