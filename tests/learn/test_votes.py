import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearkin import Classifier, Index, NearkinError, Regressor
from nearkin.learn.examples import Examples
from nearkin.learn.kriging import Surface
from nearkin.learn.tuned_vote import TunedVote


def test_the_textbook_bakery():
    days = [(5, 1, 0), (3, 1, 1), (1, 1, 0), (4, 0, 1), (4, 0, 0), (2, 0, 0)]
    model = Regressor(k=4, plain=True).fit(days, [300, 225, 75, 200, 150, 50])
    assert model.predict([(4, 1, 0)]) == [218.75]
    assert sorted(Index(days).search([(4, 1, 0)], k=4)[1][0]) == [0, 1, 3, 4]


def test_the_textbook_rating():
    model = Regressor(k=5, plain=True).fit([[1], [2], [3], [4], [5], [50]], [5, 4, 4, 5, 3, 1])
    assert model.predict([[0]]) == pytest.approx([4.2], abs=1e-15)


def test_the_textbook_fruit():
    model = Classifier(k=3, plain=True).fit([(2, 2), (2, 1), (4, 5)], ["orange", "orange", "grapefruit"])
    assert model.predict([(3, 3)]) == ["orange"]


@pytest.mark.parametrize("plain", [True, False])
@pytest.mark.parametrize("order", [1, -1])
def test_rows_tied_at_the_last_distance_share_the_vote(order, plain):
    model = Classifier(k=1, plain=plain).fit([[-1], [1]][::order], ["a", "b"][::order])
    assert model.predict_proba([[0]]).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("plain", [True, False])
@pytest.mark.parametrize("name", ["cat", "tiger"])
def test_a_tied_vote_goes_to_the_nearer_class(name, plain):
    model = Classifier(k=2, plain=plain).fit([[1], [9]], [name, "dog"])
    assert model.predict([[0]]) == [name]
    assert model.classes_[model.predict_proba([[0]]).argmax()] == name


def test_exact_matches_take_the_whole_vote():
    model = Regressor(k=3, plain=True, weights="distance").fit([[0], [0], [1]], [1, 3, 100])
    assert model.predict([[0]]) == [2]


def test_a_zero_vector_gets_no_confident_cosine_vote():
    model = Classifier(k=1, plain=True, metric="cosine").fit([[1, 0], [0, 1]], ["a", "b"])
    assert model.predict_proba([[0, 0]]).tolist() == [[0.5, 0.5]]


def test_k_above_the_row_count_gives_both_numbers():
    with pytest.raises(NearkinError, match=r"3.*2"):
        Classifier(k=3).fit([[0], [1]], [0, 1])


def coarse(seed):
    """Few distinct values, so that twins and ties are everywhere."""
    rng = np.random.default_rng(seed)
    return rng, rng.integers(4, size=(60, 3)), rng.integers(3, size=60), rng.integers(4, size=(20, 3))


@given(st.integers(0, 999), st.integers(1, 12))
def test_the_vote_equals_a_plain_count(seed, k):
    rng, rows, labels, queries = coarse(seed)
    weights = rng.choice([0, 0.25, 1, 3], len(rows))
    expected = []
    for query in queries:
        distances, left, shares = np.linalg.norm(rows - query, axis=1), k, np.zeros(len(rows))
        for distance in np.unique(distances[weights > 0]):
            tied = weights * (distances == distance)
            shares += tied / tied.sum() * min(left, tied.sum()) / k
            left -= min(left, tied.sum())
        expected.append(np.bincount(labels, shares, 3))
    classifier, regressor = (kind(k=k, plain=True).fit(rows, labels, weights) for kind in (Classifier, Regressor))
    np.testing.assert_allclose(classifier.predict_proba(queries), expected, atol=1e-11)
    np.testing.assert_allclose(regressor.predict(queries), expected @ np.arange(3), atol=1e-11)


@given(st.integers(0, 999), st.integers(1, 12), st.sampled_from(["uniform", "distance"]))
def test_row_order_and_label_names_change_nothing(seed, k, weights):
    rng, rows, labels, queries = coarse(seed)
    order, values = rng.permutation(len(rows)), rng.normal(size=len(rows))
    settings = {"k": k, "plain": True, "weights": weights}
    first = Classifier(**settings).fit(rows, labels).predict_proba(queries)
    second = Classifier(**settings).fit(rows[order], 2 - labels[order]).predict_proba(queries)
    np.testing.assert_allclose(first, second[:, ::-1], rtol=0, atol=1e-15)
    first = Regressor(**settings).fit(rows, values).predict(queries)
    assert (first == Regressor(**settings).fit(rows[order], values[order]).predict(queries)).all()


@given(st.integers(0, 999), st.integers(1, 12))
def test_a_weight_is_a_multiplicity(seed, k):
    rng, rows, labels, queries = coarse(seed)
    counts = rng.integers(4, size=len(rows))
    weighted = Regressor(k=k, plain=True).fit(rows, labels, counts)
    repeated = Regressor(k=k, plain=True).fit(rows.repeat(counts, axis=0), labels.repeat(counts))
    np.testing.assert_allclose(weighted.predict(queries), repeated.predict(queries), atol=1e-12)


def ring_vote(kernel, k, count):
    """The shares of one near point, of `count` points that are tied behind it, and of a far one."""
    points = np.vstack([np.zeros(count), np.eye(count), np.full(count, 9)]).astype(np.float32)
    examples = Examples(Index(points), np.arange(count + 2), np.zeros(count + 2), np.ones(count + 2), 0)
    vote = TunedVote(k, kernel, Surface(0.3, 0.5, 0.7, np.ones(count)), unit=1)
    ballots = vote.ballots(examples, np.float32([[-0.125] * count, [9] * count]))
    return np.bincount(ballots.voters, ballots.shares * (ballots.queries == 0), count + 2)


@pytest.mark.parametrize("kernel", ["uniform", "distance", "fitted"])
@pytest.mark.parametrize("count", [6, 300])
def test_a_tuned_vote_shares_the_last_vote_among_tied_rows(kernel, count):
    near, *tied, far = ring_vote(kernel, 3, count)
    assert len(set(tied)) == 1
    assert tied[0] != 0 == far
    assert near + sum(tied) == pytest.approx(1)
    if kernel == "uniform":
        assert near == pytest.approx(1 / 3)
