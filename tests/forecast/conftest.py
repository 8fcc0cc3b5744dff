import numpy as np
import polars as pl
import pytest


@pytest.fixture
def shop():
    """Makes daily sales from a Monday on, with a weekly pattern, a taste for warmth and a rare advertisement."""

    def make(rows=200, seed=0):
        random, steps = np.random.default_rng(seed), np.arange(rows)
        warmth, advert = 15 + 5 * random.normal(size=rows), random.random(rows) < 0.15
        expected = 100 * np.resize([1, 0.9, 0.9, 1, 1.2, 1.6, 0.6], rows) + 2 * warmth + 40 * advert
        return pl.DataFrame(
            {
                "day": np.datetime64("2023-01-02") + steps,
                "loaves": np.rint(expected + 4 * random.normal(size=rows)),
                "warmth": warmth,
                "advert": ["Radio" if on else None for on in advert],
            }
        )

    return make


@pytest.fixture
def daily():
    return lambda values, **columns: pl.DataFrame(
        {"day": np.datetime64("2023-01-02") + np.arange(len(values)), "y": values, **columns}
    )
