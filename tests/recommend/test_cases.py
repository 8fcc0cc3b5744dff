"""Inputs with a known right answer."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

from nearkin import NearkinError, Recommender

GENRES = ("comedy", "action", "drama", "horror", "romance")


def tastes(*stars, **more):
    return dict(zip(GENRES, stars, strict=True)) | more


def test_priyanka_is_offered_what_justin_likes():
    model = Recommender(plain=True, k=1).fit(
        {
            "Priyanka": tastes(3, 4, 4, 1, 4),
            "Justin": tastes(4, 3, 5, 1, 5, Amadeus=5),
            "Morpheus": tastes(2, 5, 1, 3, 1, Alien=5),
        }
    )
    nearest = model.similar_users("Priyanka")
    assert nearest["user"].to_list() == ["Justin", "Morpheus"]
    assert nearest["distance"].to_list() == pytest.approx([2, 24**0.5])
    best = model.recommend("Priyanka", 1, reasons=True).row(0, named=True)
    assert best["item"] == "Amadeus"
    assert best["reason"].startswith("Justin")


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "pearson"])
def test_her_five_nearest_give_4_2(metric):
    near = {f"near {n}": tastes(3, 4, 4, 1, 4 + n / 10, film=stars) for n, stars in enumerate([5, 4, 4, 5, 3])}
    far = {f"far {n}": tastes(5, 1, 1, 5, 1, film=1) for n in range(4)}
    model = Recommender(plain=True, k=5, metric=metric).fit({"Priyanka": tastes(3, 4, 4, 1, 4)} | near | far)
    assert model.predict("Priyanka", "film") == pytest.approx([4.2])
    assert sorted(model.explain("Priyanka", "film", of="rating")["rating"]) == [3, 4, 4, 5, 5]


def test_a_cautious_rater_is_at_cosine_distance_0():
    stars = np.array([5, 3, 4.5, 1, 2])
    model = Recommender(metric="cosine").fit({"bold": tastes(*stars), "cautious": tastes(*0.8 * stars)})
    assert model.similar_users("bold")["distance"].to_list() == pytest.approx([0], abs=1e-12)


def test_pearson_is_one_minus_the_correlation():
    one, other = (5, 3, 4, 1, 2), (4, 4, 5, 1, 3)
    model = Recommender(metric="pearson").fit({"a": tastes(*one), "b": tastes(*other, film=1)})
    assert model.similar_users("a")["distance"][0] == pytest.approx(1 - np.corrcoef(one, other)[0, 1])


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "pearson"])
def test_one_film_in_common_makes_no_soulmate(metric):
    crowd = {
        "me": tastes(5, 1, 4, 1, 5),
        "kin": tastes(5, 2, 4, 1, 4),
        "one": {"comedy": 5},
        "foe": tastes(1, 5, 1, 5, 2),
    }
    assert Recommender(metric=metric).fit(crowd).similar_users("me")["user"][0] == "kin"


def test_users_tied_for_the_last_vote_share_it():
    crowd = {"me": {"a": 3}, "low": {"a": 2, "b": 1}, "high": {"a": 4, "b": 5}}
    assert Recommender(plain=True, k=1).fit(crowd).predict("me", "b") == pytest.approx([3])


@pytest.mark.parametrize("plain", [True, False])
def test_a_trusted_critic_counts_for_more(plain):
    crowd = {"me": {"a": 5}, "critic": {"a": 5, "art": 5, "pulp": 1}} | {n: {"a": 5, "art": 1, "pulp": 5} for n in "xy"}
    equal, trusting = (Recommender(plain=plain).fit(crowd, weights=weights) for weights in (None, {"critic": 3}))
    assert (equal.recommend("me")["item"][0], trusting.recommend("me")["item"][0]) == ("pulp", "art")
    assert trusting.predict("me", "art") > equal.predict("me", "art")
    if plain:
        assert trusting.predict("me", "art") == pytest.approx([(3 * 5 + 1 + 1) / 5])


@pytest.mark.parametrize("plain", [True, False])
def test_memory_follows_the_ratings(plain):
    users = np.arange(50_000)
    table = pl.DataFrame({"user": users, "item": users % 25_000, "rating": users % 5 + 1})
    Recommender().fit(table[:9]).predict(0, 1)  # compiled before the count starts
    tracemalloc.start()
    model = Recommender(plain=plain).fit(table)
    lengths = len(model.recommend([0, 1])), len(model.predict([0], [1])), len(model.similar_users(0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert lengths == (20, 1, 1)
    assert peak < 100e6


@pytest.mark.parametrize("typed", ["10", 10.0, "010", np.int32(10), " 10"])
def test_an_id_typed_differently_is_the_same_user(films, typed):
    assert films.predict([typed], ["101"]) == films.predict([10], [101])
    assert films.recommend(typed).equals(films.recommend(10))


def test_ids_that_differ_by_a_zero_stay_apart():
    model = Recommender().fit([("7", "a", 1), ("007", "b", 5), ("08", "a", 3)])
    assert [model.recommend(user)["item"].to_list() for user in ("7", "007", 8)] == [["b"], ["a"], ["b"]]


def test_strangers_are_never_a_silent_average(films, caplog):
    for call in (lambda: films.predict("nobody", 100), lambda: films.recommend(["nobody"])):
        with pytest.raises(NearkinError, match="no user 'nobody'"):
            call()
    with pytest.raises(NearkinError, match="no item 999"):
        films.predict([10], [999])
    assert np.isfinite(films.predict([10, 5000, 10], [100, 100, 999])).all()
    assert "user 5000" in caplog.text
    assert "item 999" in caplog.text
    assert set(films.recommend([10, 5000], reasons=True)["reason"][10:]) == {"popular"}


@pytest.mark.parametrize("plain", [True, False])
def test_seen_items_never_return(plain):
    baskets = [(user, item) for user, basket in enumerate([{0, 1}, {0, 1, 2}, {3}]) for item in basket]
    assert Recommender(plain=plain).fit(baskets).recommend(0, 3)["item"].to_list() == [2, 3]


@pytest.mark.parametrize("plain", [True, False])
def test_thin_evidence_does_not_win(plain):
    shared = {"a": 5, "b": 4, "c": 1}
    crowd = {f"fan {n}": shared | {"hit": 4 if n < 4 else 5} for n in range(20)}
    model = Recommender(plain=plain).fit(crowd | {"me": shared, "stranger": {"a": 5, "obscure": 5}})
    assert model.recommend("me")["item"].to_list() == ["hit", "obscure"]


def test_movielens_beats_matrix_factorisation(data, tmp_path):
    import zipfile

    path = zipfile.ZipFile(data / "ratings/ml-latest-small.zip").extract("ml-latest-small/ratings.csv", tmp_path)
    ours, popular = Recommender().evaluate(path).to_dicts()
    assert ours["rmse"] <= 0.820
    assert ours["ndcg"] >= 0.315
    assert popular["ndcg"] == pytest.approx(0.157, abs=0.001)
