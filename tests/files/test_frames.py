from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from nearkin.errors import NearkinError
from nearkin.files.frames import like_input, to_polars


def test_pandas_columns_keep_their_values_and_gaps():
    frame = pd.DataFrame(
        {
            "x": [1.5, np.nan],
            "text": ["007", None],
            "level": pd.Categorical(["a", None]),
            "day": pd.to_datetime(["2024-01-02", None]),
            "count": pd.array([2**60 + 1, None], "Int64"),
            "mixed": [1, "b"],
            7: [True, None],
        }
    )
    table = to_polars(frame)
    assert table.rows() == [(1.5, "007", "a", datetime(2024, 1, 2), 2**60 + 1, "1", True), (*[None] * 5, "b", None)]
    assert like_input(table, frame)["text"][0] == "007"
    assert isinstance(like_input(table, frame), pd.DataFrame)
    assert like_input(table, table) is table


@pytest.mark.parametrize("rows", [[[1, "a"], [2.5, "b"]], [{"n": 1, "t": "a"}, {"t": "b", "n": 2.5}]])
def test_lists(rows):
    assert to_polars(rows).rows() == [(1, "a"), (2.5, "b")]


@pytest.mark.parametrize("rows", [[[1, 2], [3]], {"a": [1], "b": [1, 2]}, np.zeros(3)])
def test_what_is_no_table(rows):
    with pytest.raises(NearkinError):
        to_polars(rows)
