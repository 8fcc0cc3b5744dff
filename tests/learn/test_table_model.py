import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin
from nearkin import Classifier, NearkinError, Regressor
from nearkin.learn import nearest_model


def houses(count, seed=0):
    """Rows, and prices with noise of 1."""
    rng = np.random.default_rng(seed)
    area, age, district = rng.uniform(0, 10, count), rng.uniform(0, 3, count), rng.choice(["a", "b", "c"], count)
    rows = pl.DataFrame(
        {
            "id": np.arange(count),
            "area": area * 1000,
            "age": np.where(rng.random(count) < 0.03, np.nan, age),
            "district": district,
            "noise": rng.normal(size=count),
        }
    )
    return rows, area * (1 + (district == "b")) + 3 * np.sin(2 * age) + rng.normal(size=count)


def rmse(model, rows, truth):
    return np.sqrt(np.mean((model.predict(rows) - truth) ** 2))


ROWS, PRICES = houses(1200)
NEW, TRUTH = houses(1500, seed=1)


@pytest.fixture(scope="module")
def regressor():
    return Regressor().fit(ROWS, PRICES)


@pytest.fixture(scope="module")
def classifier():
    return Classifier().fit(ROWS, np.where(PRICES > 7, "dear", "cheap"))


def test_the_error_is_near_the_noise_and_is_estimated_well(regressor):
    assert rmse(regressor, NEW, TRUTH) < 1.2
    assert regressor.model_.assessment.error == pytest.approx(rmse(regressor, NEW, TRUTH), rel=0.15)


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover(regressor, coverage):
    for model in (regressor, Regressor(plain=True).fit(ROWS.drop("id"), PRICES)):
        low, high = model.predict_interval(NEW, coverage)
        assert np.mean((low <= TRUTH) & (high >= TRUTH)) == pytest.approx(coverage, abs=0.06)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_target_that_keeps_to_one_side_of_zero_stays_there(sign):
    sizes = np.maximum(PRICES[:300] - 4, 0)
    for model in (Regressor(plain=True), Regressor()):
        model.fit(ROWS[:300], sign * sizes)
        low, high = model.predict_interval(NEW)
        middle = model.predict(NEW)
        assert (sign * np.array([low, middle, high])).min() == 0
        assert ((low <= middle) & (middle <= high)).all()
    totals = model.explain(NEW[:200]).group_by("row", maintain_order=True).agg(pl.sum("share", "contribution"))
    np.testing.assert_allclose(totals["share"], 1)
    np.testing.assert_allclose(totals["contribution"], middle[:200], atol=1e-12)


def test_a_tuned_k_does_not_choose_among_tied_rows():
    grid = np.indices((7, 7)).reshape(2, -1).T
    model = Regressor(metric="manhattan").fit(grid, grid.sum(axis=1))
    assert model.predict([[2.5, 2.5], [3.5, 2.5], [3, 3]]) == pytest.approx([5, 6, 6], abs=1e-9)


def test_an_interval_from_too_few_rows_is_refused():
    with pytest.raises(NearkinError, match=r"9 examples.*4"):
        Regressor().fit([[1], [2], [3], [5]], [1, 2, 3, 4]).predict_interval([[2]])


def test_inputs_that_recur_with_other_targets_get_the_noise_as_their_error():
    rng = np.random.default_rng(0)
    levels = rng.integers(4, size=(2000, 1))
    model = Regressor().fit(levels, 100 * levels[:, 0] + rng.normal(size=2000))
    assert np.ptp(model.predict_interval([[2]])) == pytest.approx(2 * 1.645, rel=0.1)


def test_probabilities_are_calibrated(classifier):
    chances, dear = classifier.predict_proba(NEW)[:, 1], TRUTH > 7
    for bin in (chances < 0.1, (chances > 0.1) & (chances < 0.9), chances > 0.9):
        assert chances[bin].mean() == pytest.approx(dear[bin].mean(), abs=0.07)


def test_importances_and_advice(regressor):
    importances = dict(zip(regressor.feature_names_in_, regressor.feature_importances_, strict=True))
    assert sum(importances.values()) == pytest.approx(1)
    assert importances["id"] == 0
    assert 3 * importances["noise"] < min(importances[name] for name in ("area", "age", "district"))
    advice = regressor.model_.advice
    assert (advice.useless, advice.redundant, advice.leaking) == (["noise"], {}, [])


def test_redundant_and_leaking_columns_are_named():
    rows = ROWS.with_columns(acres=pl.col("area").sqrt(), tax=pl.Series(PRICES).round(1) / 5)[:300]
    advice = Regressor().fit(rows, PRICES[:300]).model_.advice
    assert advice.leaking == ["tax"]
    assert advice.redundant in ({"acres": "area"}, {"area": "acres"})


def test_an_explanation_adds_up_and_shows_the_user_s_rows(regressor, classifier):
    lines = regressor.explain(NEW[:20])
    totals = lines.group_by("row", maintain_order=True).agg(pl.sum("share"), pl.sum("contribution"))
    np.testing.assert_allclose(totals["share"], 1)
    np.testing.assert_allclose(totals["contribution"], regressor.predict(NEW[:20]))
    assert lines[ROWS.columns].equals(ROWS[lines["neighbour"]])
    assert (lines["target"].to_numpy() == PRICES[lines["neighbour"]]).all()
    lines = classifier.explain(pd.DataFrame(NEW[:20].to_dicts()))
    backing = lines[lines.target == lines.prediction].groupby("row").contribution.sum()
    np.testing.assert_allclose(backing, classifier.predict_proba(NEW[:20]).max(axis=1))


def test_the_columns_that_make_a_neighbour_near_and_far():
    model = Regressor(k=1, plain=True).fit({"a": [0, 50], "b": [0, 9]}, [1, 2])
    assert model.explain({"a": 0, "b": 4})["near", "far"].row(0) == ("a", "b 100%")


def test_rows_unlike_any_seen_are_flagged(regressor):
    usual = NEW.row(0, named=True)
    rows = [usual, usual | {"area": 1e6}, usual | {"district": "z"}]
    assert [oddity is not None for oddity in regressor.model_.explain(rows).oddities] == [False, True, True]
    assert regressor.explain(NEW[:300])["unusual"].mean() < 0.03


@pytest.mark.parametrize("k", [None, 6])
def test_row_order_label_names_and_copies_change_nothing_after_tuning(k):
    rows, labels = ROWS[:150], np.digitize(PRICES[:150], [4, 9])
    order = np.random.default_rng(0).permutation(150)
    first = Classifier(k).fit(rows, labels).predict_proba(NEW[:50])
    second = Classifier(k).fit(rows[order], 2 - labels[order]).predict_proba(NEW[:50])
    np.testing.assert_allclose(first, second[:, ::-1], rtol=0, atol=1e-14)
    counts = 1 + order % 3
    copies = np.random.default_rng(1).permutation(np.arange(150).repeat(counts))
    weighted, copied = Regressor(k).fit(rows, PRICES[:150], counts), Regressor(k).fit(rows[copies], PRICES[copies])
    np.testing.assert_allclose(weighted.predict(NEW[:50]), copied.predict(NEW[:50]), rtol=1e-9)


def test_copies_under_other_ids_do_not_fool_the_estimate():
    rows = pl.concat([ROWS[:300]] * 3).with_columns(id=np.arange(900))
    model = Regressor().fit(rows, np.tile(PRICES[:300], 3))
    assert model.model_.assessment.error > 0.85
    assert rmse(model, NEW, TRUTH) < 1.4
    assert rmse(model, ROWS[:300], PRICES[:300]) < 0.05


def test_the_estimate_finds_no_signal_in_noise():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(rng.normal(size=(600, 20))).with_columns(level=rng.integers(200, size=600).astype(str))
    assert Classifier().fit(rows, rng.integers(2, size=600)).model_.assessment.error > 0.4


def test_thousands_of_levels_and_words_are_learnt():
    rng = np.random.default_rng(0)
    effects, shops, words = rng.normal(0, 3, 1500), rng.integers(1500, size=7000), rng.integers(40, size=(7000, 3))
    rows = pl.DataFrame({"shop": [f"s{n}" for n in shops], "note": [f"w{a} w{b} w{c}" for a, b, c in words]})
    truth = effects[shops] + 6 * (words < 5).any(axis=1) + rng.normal(size=7000)
    assert rmse(Regressor().fit(rows[:6500], truth[:6500]), rows[6500:], truth[6500:]) < 0.45 * truth.std()


def test_a_weekday_is_found_in_a_date():
    days = np.datetime64("2020-01-01") + np.random.default_rng(0).permutation(700)
    rows, weekend = {"day": days[:500].astype(str)}, ~np.is_busday(days)
    assert (Classifier().fit(rows, weekend[:500]).predict({"day": days[500:]}) == weekend[500:]).all()


def test_what_the_user_fixes_stays_fixed():
    model = Regressor(k=7, weights="uniform").fit(ROWS[:200], PRICES[:200])
    assert model.explain(NEW[:1])["share"].to_list() == pytest.approx([1 / 7] * 7)
    model = Regressor(k=9).fit(ROWS[:200], PRICES[:200])
    assert len(model.explain(NEW[:1])) == model.k_ == 9
    model = Regressor(metric="manhattan").fit(ROWS[:200], PRICES[:200])
    assert model.model_.examples.index.metric == "manhattan"


def test_class_weights_favour_the_rare_class():
    rare = PRICES[:400] + np.random.default_rng(0).normal(0, 6, 400) > 18
    plain, balanced = (Classifier(class_weight=rule).fit(ROWS[:400], rare) for rule in (None, "balanced"))
    assert balanced.predict(NEW).mean() > 2 * plain.predict(NEW).mean()


def test_a_tiny_table_with_a_fixed_k_gives_the_textbook_s_answer():
    days = [(5, 1, 0), (3, 1, 1), (1, 1, 0), (4, 0, 1), (4, 0, 0), (2, 0, 0)]
    assert Regressor(k=4).fit(days, [300, 225, 75, 200, 150, 50]).predict([(4, 1, 0)]) == [218.75]
    assert Regressor(k=3, weights="distance").fit([[0], [0], [1]], [1, 3, 100]).predict([[0]]) == [2]


def test_partial_fit_adds_examples_and_classes_without_tuning(classifier):
    model = pickle.loads(pickle.dumps(classifier))
    castles = pl.DataFrame({"area": 3e4 + np.arange(50), "age": 1, "district": "b", "noise": 0.0})
    model.partial_fit(castles, ["castle"] * 50)
    assert model.classes_.tolist() == ["castle", "cheap", "dear"]
    assert model.predict(castles[:1]) == ["castle"]
    assert model.explain(castles[:1])["neighbour", "area"].row(0) == (1200, 3e4)
    assert (model.predict(NEW[:100]) == classifier.predict(NEW[:100])).all()


def test_partial_fit_of_a_plain_model_equals_one_fit():
    rng = np.random.default_rng(0)
    rows, values = rng.integers(4, size=(60, 2)), rng.normal(size=60)
    grown = Regressor(plain=True).partial_fit(rows[:10], values[:10]).partial_fit(rows[10:], values[10:])
    np.testing.assert_allclose(grown.predict(rows), Regressor(plain=True).fit(rows, values).predict(rows))


def test_a_saved_model_gives_the_same_answers(regressor, classifier, tmp_path):
    for model in (regressor, classifier):
        model.save(tmp_path / "model.nk")
        loaded = nearkin.load(tmp_path / "model.nk")
        assert loaded.explain(NEW[:30]).equals(model.explain(NEW[:30]))
        assert (loaded.feature_importances_ == model.feature_importances_).all()


def test_one_row_gets_the_answer_that_it_gets_in_a_batch(regressor):
    assert [regressor.predict(row)[0] for row in NEW[:60].to_dicts()] == regressor.predict(NEW[:60]).tolist()


def test_batches_change_no_answer(regressor, classifier, monkeypatch):
    def answers():
        return regressor.predict_interval(NEW[:50]), classifier.predict(NEW[:50]), classifier.predict_proba(NEW[:50])

    whole = answers()
    monkeypatch.setattr(nearest_model, "_VALUES_AT_ONCE", 200)
    np.testing.assert_equal(answers(), whole)
    assert classifier.predict_proba(NEW[:0]).shape == (0, 2)


def test_a_target_too_large_to_square_is_refused():
    with pytest.raises(NearkinError, match="row 1 is too large"):
        Regressor().fit([[1], [2]], [1, -1e200])


def test_the_model_owns_its_rows():
    frame = pd.DataFrame(np.arange(6.0).reshape(3, 2), columns=["a", "b"])
    model = Regressor(k=1).fit(frame, [1, 2, 3])
    frame.iloc[0, 0] = 99
    assert model.explain({"a": 0, "b": 1})["a"].to_list() == [0]
