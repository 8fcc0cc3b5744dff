import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin
from nearkin import NearkinError, Recommender
from nearkin.files.model_file import read_model, write_model


def test_lists_are_full_ordered_and_unseen(model, ratings):
    lists = model.recommend(n=7)
    assert lists["user"].to_list() == np.repeat(np.arange(10, 100), 7).tolist()
    assert lists.join(ratings, ["user", "item"]).is_empty()
    assert (np.diff(lists["score"].to_numpy().reshape(-1, 7)) <= 0).all()
    assert ((lists["user"] - 10) % 3 == (lists["item"] - 100) % 3).mean() > 0.6


def test_a_list_can_be_limited(model):
    everything, allowed = model.recommend(10, 1000), list(range(130, 160))
    assert model.recommend(10, 5, allow=allowed).equals(everything.filter(pl.col("item") >= 130)[:5])
    assert model.recommend(10, allow=[]).is_empty()
    assert model.recommend([], reasons=True).is_empty()


def test_terms_add_up(model):
    for _, item, score, *_ in model.recommend(11, 60)[::9].rows():
        assert model.explain(11, item)["term"].sum() == pytest.approx(score, abs=1e-12)
        if model.scale:
            assert model.explain(11, item, of="rating")["term"].sum() == pytest.approx(model.predict(11, item)[0])
    rated, tastes = {"Heat": 5, 100: 2}, {"comedy": 4}
    for item, score, *_ in model.recommend_for(rated, 60, tastes=tastes)[::9].rows():
        assert model.explain(rated, item, tastes=tastes)["term"].sum() == pytest.approx(score, abs=1e-12)


def test_the_reason_is_the_largest_term(films, ratings):
    for user, item, _, _, reason in films.recommend([10, 11], 3, reasons=True).rows():
        _, source, name, rating, _ = films.explain(user, item).sort("term").row(-1)
        assert reason == f"you gave {rating:g} to {name}"
        assert (user, int(source), rating) in ratings.rows()


def test_a_reason_is_never_a_low_rating_or_a_disliked_genre(model, ratings):
    lists = model.recommend(n=60, reasons=True)
    for row in lists.iter_rows(named=True):
        if liked := re.match(r"user (\d+), whose", row["reason"]):
            assert ratings.filter(user=int(liked[1]), item=row["item"])["rating"].item() >= 3
    given = lists["reason"].str.extract(r"you gave (\d)").drop_nulls()
    assert set(given) <= {"3", "4", "5"}
    if model.scale:
        grudging = model.recommend_for({"Heat": 2, 100: 1}, 60, tastes={"Comedy": 1})
        assert not grudging["reason"].str.starts_with("you").any()


def test_a_saved_model_gives_the_same_answers(model, tmp_path):
    model.save(tmp_path / "films")
    loaded = nearkin.load(tmp_path / "films")
    assert loaded.recommend(reasons=True).equals(model.recommend(reasons=True))
    assert loaded.recommend_for(tastes={"Crime": 5}).equals(model.recommend_for(tastes={"Crime": 5}))
    assert not model.scale or loaded.predict(10, "Heat") == model.predict(10, "Heat")


def test_a_model_file_whose_numbers_point_outside_it_is_refused(films, tmp_path):
    films.save(tmp_path / "films")
    kind, state = read_model(tmp_path / "films")
    state["weights"]["outgoing"][1][0] = 10**9
    write_model(tmp_path / "films", kind, state)
    with pytest.raises(NearkinError, match="damaged"):
        nearkin.load(tmp_path / "films")


@pytest.mark.parametrize(("factor", "shift"), [(20, 0), (5, -15), (0.25, -0.25)])
def test_any_scale_gives_the_same_answers(films, ratings, factor, shift):
    rescaled = Recommender().fit(ratings.with_columns(pl.col("rating") * factor + shift))
    assert rescaled.recommend()["item"].equals(films.recommend()["item"])
    assert rescaled.predict(10, range(100, 160)) == pytest.approx(
        films.predict(10, range(100, 160)) * factor + shift, abs=1e-3
    )


def test_new_ratings_count_at_once(ratings, titles):
    model, rated = Recommender().fit(ratings, titles=titles), {"Heat": 5, "Toy Story": 1}
    expected, first = model.recommend_for(rated, 5), model.recommend(10)["item"][0]
    model.add({500: rated}).add([(10, first, 1), (10, 900, 5)])
    assert model.recommend(500, 5)["item"].equals(expected["item"])
    assert not {first, 900} & set(model.recommend(10, 100)["item"])
    assert 900 in model.recommend(11, 100)["item"]
    assert 500 in model.similar_users(rated, 100)["user"]
    refitted = Recommender().fit([*ratings.rows(), (500, 101, 5), (500, 100, 1), (10, first, 1), (10, 900, 5)])
    assert model.predict([500, 10], [104, 107]) == pytest.approx(refitted.predict([500, 10], [104, 107]))
    with pytest.raises(NearkinError, match="no item 'Haet'"):
        model.add({"ann": {"Haet": 5}})
    assert len(model.add({"ann": rated}).recommend(["ann", 10])) == 20


def test_an_unknown_item_is_rated_like_one_that_nobody_has_rated(ratings):
    listed = Recommender().fit(ratings, titles={100: "Heat", 999: "New"})
    assert Recommender().fit(ratings).predict(10, [100, 999]) == pytest.approx(listed.predict(10, [100, 999]))


def test_watching_says_more_than_rating():
    rows = [(f"{kind} {n}", item, 4, 60) for n in range(9) for kind in "ab" for item in (kind, f"like {kind}")]
    rows += [("me", "a", 5, 1), ("me", "b", 3, 900), ("me", "c", None, 30), ("other", "c", 1, None)]
    table = pl.DataFrame(rows, ["user", "item", "rating", "minutes"], orient="row")
    assert Recommender().fit(table).recommend("me")["item"].to_list() == ["like b", "like a"]
    assert Recommender().fit(table.drop("minutes").drop_nulls()).recommend("me")["item"][0] == "like a"


def test_newcomers(films, caplog):
    assert set(films.recommend_for()["reason"]) == {"popular"}
    assert set(films.recommend_for({"Heat": 5, "Film10": 5}, 5)["item"] % 3) == {101 % 3}
    assert 101 % 3 not in set(films.recommend_for({"Heat": 1, "Film10": 1, "Film13": 1}, 5)["item"] % 3)
    horror = films.recommend_for(tastes={"horror": 5, "Comedy": 1})
    assert set(horror["item"] % 3) == {102 % 3}
    assert set(horror["reason"]) == {"you like Horror"}
    asked = films.ask(3)
    assert set(asked["item"] % 3) == {0, 1, 2}
    assert asked["users"].min() > 20
    assert asked["item"][0] not in films.ask(rated=[asked["item"][0]])["item"]
    assert films.advice(dict.fromkeys(asked["item"], 5)) is None
    caplog.clear()
    films.recommend_for({"Toy Story": 5, "Toy Story 2": 5, "Toy Story 3": 4})
    assert "too narrow" in caplog.text


def test_titles_are_found_as_people_type_them(films):
    typed = ["Heat", "the heat", "THE MATRIX", "matrix", "Matrix, The (1999)", "amelie", "Emma 2009"]
    assert [films.search(text)["item"][0] for text in typed] == [101, 104, 102, 102, 102, 108, 107]
    assert films.predict(10, typed).tolist() == films.predict(10, [101, 104, 102, 102, 102, 108, 107]).tolist()
    assert set(films.search("sto toy")["item"]) == {100, 103, 106}
    assert films.search(".*").is_empty()


def test_similar_items_are_of_the_same_camp(films):
    similar = films.similar_items("Heat", 5)
    assert set(similar["item"] % 3) == {101 % 3}
    assert 101 not in similar["item"]
    assert similar["similarity"].is_between(0, 1).all()


def test_frames_come_back_as_they_came(ratings, tmp_path):
    Recommender().fit(ratings.to_pandas()).save(tmp_path / "films")
    lists = nearkin.load(tmp_path / "films").recommend([10], 2)
    assert isinstance(lists, pd.DataFrame)
    assert list(lists) == ["user", "item", "score"]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda films: films.recommend_for({"Toy Stroy": 5}), "no item 'Toy Stroy'; did you mean 'Toy Story"),
        (lambda films: films.similar_items("Emma"), r"Emma \(1996\).*Emma \(2009\)"),
        (lambda films: films.recommend_for({"Heat": "great"}), "'great', which is not a rating from 1 to 5"),
        (lambda films: films.recommend_for({"Heat": 50}), "50, which is not a rating"),
        (lambda films: films.recommend_for(tastes={"Opera": 5}), "no genre 'Opera'; the genres are Comedy"),
        (lambda films: films.recommend(10, n=0), "n must be"),
        (lambda films: films.predict([10, 11], [100, 101, 102]), "2 users but 3 items"),
        (lambda films: Recommender().recommend(1), "not fitted"),
        (lambda films: Recommender(k=3), "plain"),
        (lambda films: Recommender().fit([(1, 2)]).predict(1, 2), "no ratings"),
        (lambda films: Recommender().fit([(1, 2)], weights={"ebert": 2}), "'ebert', but no such user"),
        (lambda films: Recommender().fit([(1, 2)], weights={1: -2}), "weight outside"),
        (lambda films: Recommender().fit([(1, 2)], titles={3: "Up"}), "none of its ids"),
        (lambda films: Recommender().evaluate([(1, 2), (1, 3)], split="time"), "column of times"),
    ],
)
def test_mistakes_are_named(films, mistake, message):
    with pytest.raises(NearkinError, match=message):
        mistake(films)


def test_evaluation_matches_a_count_by_hand(ratings):
    held = np.random.default_rng(0).random(len(ratings)) < 0.2
    model, test = Recommender().fit(ratings.filter(~held)), ratings.filter(held)
    gains, recalls, offered = [], [], set()
    for (user,), liked in test.filter(pl.col("rating") >= 4).group_by("user"):
        items = model.recommend(user)["item"]
        hits, discounts = np.isin(items, liked["item"]), 1 / np.log2(np.arange(2, 12))
        gains.append(hits @ discounts / discounts[: len(liked)].sum())
        recalls.append(hits.sum() / len(liked))
        offered |= set(items)
    error = np.sqrt(np.mean((model.predict(test["user"], test["item"]) - test["rating"].to_numpy()) ** 2))
    ours, popular = Recommender().evaluate(ratings).rows()
    assert ours[1:] == pytest.approx((error, np.mean(gains), np.mean(recalls), len(offered) / 60), abs=1e-5)
    assert ours[1] < popular[1]
    assert ours[2] > popular[2]


def test_a_split_by_time_keeps_the_future_out():
    """Everyone liked one item last. Only a leak could put it in a list."""
    rows = [(user, (user + step) % 30, 5, f"2020-01-{step + 1:02}") for user in range(30) for step in range(4)]
    table = pl.DataFrame(
        [(user, 99, 5, "2021-01-01") for user in range(30)] + rows, ["user", "item", "rating", "date"], orient="row"
    )
    assert Recommender().evaluate(table, split="time")["recall"].to_list() == [0, 0]
    assert Recommender().evaluate(table)["recall"].min() > 0


@pytest.mark.parametrize(("taste", "most_error"), [(0, 1.03), (2, 1.35)])
def test_neighbours_are_trusted_as_far_as_tastes_differ(taste, most_error):
    random = np.random.default_rng(0)
    users, items = np.divmod(random.permutation(400 * 150)[:14_000], 150)
    stars = taste * random.normal(size=400)[users] * random.normal(size=150)[items] + random.normal(10, 1, len(users))
    model = Recommender().fit(pl.DataFrame({"user": users, "item": items, "rating": stars})[4000:])
    assert np.sqrt(np.mean((model.predict(users[:4000], items[:4000]) - stars[:4000]) ** 2)) < most_error
