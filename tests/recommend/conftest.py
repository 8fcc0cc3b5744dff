import numpy as np
import polars as pl
import pytest

from nearkin import Recommender


@pytest.fixture(scope="session")
def ratings():
    """Three camps of users, each of which sees more of its own third of the items, and likes them."""
    random = np.random.default_rng(0)
    at_home = np.arange(90)[:, None] % 3 == np.arange(60) % 3
    user, item = np.nonzero(random.random(at_home.shape) < np.where(at_home, 0.6, 0.1) * np.linspace(1.2, 0.3, 60))
    stars = (np.where(at_home[user, item], 4.4, 2) + random.normal(0, 0.5, len(user))).round().clip(1, 5)
    return pl.DataFrame({"user": user + 10, "item": item + 100, "rating": stars})


@pytest.fixture(scope="session")
def titles():
    names = ["Toy Story (1995)", "Heat (1995)", "Matrix, The (1999)", "Toy Story 2 (1999)", "Heat, The (2013)"]
    names += ["Emma (1996)", "Toy Story 3 (2010)", "Emma (2009)", "Amélie (2001)"]
    names += [f"Film{number}" for number in range(len(names), 60)]
    return pl.DataFrame(
        {"movieId": range(100, 160), "title": names, "genres": ["Comedy", "Crime", "Horror|Drama"] * 20}
    )


@pytest.fixture(scope="session")
def films(ratings, titles):
    return Recommender().fit(ratings, titles=titles)


@pytest.fixture(scope="session", params=["learnt", "textbook", "plays", "both"])
def model(request, ratings, titles):
    """Each kind of recommender."""
    plays = ratings.rename({"rating": "minutes"})[::2].with_columns(item=259 - pl.col("item"))
    kind = Recommender("implicit" if request.param == "plays" else "auto", plain=request.param == "textbook")
    return kind.fit(ratings, titles=titles, plays=plays if request.param == "both" else None)
