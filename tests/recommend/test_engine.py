"""The sparse fast paths, against dense arithmetic."""

import numpy as np
import pytest
from scipy.sparse import csr_array

import nearkin
from nearkin.recommend import gram, products
from nearkin.recommend.rows import Rows


def as_rows(dense):
    sparse = csr_array(dense)
    return Rows(sparse.indptr.astype(np.int64), sparse.indices.astype(np.int32), sparse.data.astype(np.float32))


def sparse_numbers(random, shape, density):
    """Small whole numbers, so that sums are exact and ties are many."""
    return random.integers(-1, 4, shape) * (random.random(shape) < density)


@pytest.mark.parametrize("seed", range(12))
def test_lists_are_the_best_of_the_dense_product(seed):
    random = np.random.default_rng(seed)
    width, density, n = random.choice([5, 300]), random.choice([0.01, 0.3]), random.choice([1, 10, 70])
    profiles, weights = sparse_numbers(random, (20, width), density), sparse_numbers(random, (width, width), density)
    ranking = products.ranking_by(random.integers(-1, 3, width) / 2)
    allow = random.random(width) < 0.5 if seed % 2 else None
    found = products.best_unseen(as_rows(profiles), as_rows(weights), ranking, n, allow)
    for user, scores in enumerate(profiles @ weights + ranking.prior):
        open_items = np.flatnonzero((profiles[user] == 0) & (True if allow is None else allow))
        expected = open_items[np.argsort(-scores[open_items], kind="stable")][:n]
        row = found.take(np.array([user]))
        assert row.ids.tolist() == expected.tolist()
        assert row.values.tolist() == scores[expected].tolist()


def test_numpy_and_the_kernel_agree_to_the_last_digit():
    random = np.random.default_rng(0)
    profile, weights = (
        as_rows(random.normal(size=(height, 80)) * (random.random((height, 80)) < 0.4)) for height in (1, 80)
    )
    ranking = products.ranking_by(random.random(80))
    compiled = products._compiled(profile, np.array([0]), weights, ranking, 20, unseen=True)
    for ours, theirs in zip(products._in_numpy(profile, weights, ranking, 20), compiled, strict=True):
        assert ours.tolist() == theirs.tolist()


@pytest.mark.parametrize(("head", "at_once"), [(2048, 1 << 20), (10, 1 << 20), (1, 300)])
@pytest.mark.parametrize("density", [0.01, 0.3])
def test_regressions_match_a_dense_solver(monkeypatch, head, at_once, density):
    monkeypatch.setattr(gram, "_HEAD", head)
    monkeypatch.setattr(gram, "_PRODUCTS_AT_ONCE", at_once)
    random = np.random.default_rng(head)
    columns, ridge = sparse_numbers(random, (200, 70), density), random.uniform(1, 3, 200)
    fast = gram.Gram(as_rows(columns), 70, ridge, 0.5)
    dense = (columns @ columns.T)[np.ix_(fast.order, fast.order)]
    candidates = random.random((100, 200)) < np.linspace(0, 0.3, 100)[:, None]
    targets = np.sort(random.integers(200, size=100))
    systems, _ = fast.nearest_among(targets, as_rows(candidates), np.arange(100), 12)
    weights = systems._replace(values=fast.solve(systems))
    for number, target in enumerate(targets):
        _, members, found = weights.take(np.array([number]))
        others = np.setdiff1d(np.flatnonzero(candidates[number]), target)
        assert sorted(dense[target, members], reverse=True) == sorted(dense[target, others], reverse=True)[:12]
        left = dense[np.ix_(members, members)] + 0.5 + np.diag(ridge[fast.order][members])
        assert found == pytest.approx(np.linalg.solve(left, dense[target, members] + 0.5), abs=1e-4)


def test_only_the_longest_histories_are_cut_when_work_is_excessive(monkeypatch):
    monkeypatch.setattr(gram, "_WORK_ALWAYS_DONE", 0)
    monkeypatch.setattr(gram, "_WORK_FOR_AN_ENTRY", 10)
    columns = np.zeros((100, 21))
    columns[:, 0], columns[50:55] = 1, 1
    cut = gram.Gram(as_rows(columns), 21, np.ones(100))
    assert cut.rows.sizes[1:].tolist() == [5] * 20
    assert 5 < cut.rows.sizes[0] < 40
    assert cut.columns.sizes[:5].tolist() == [21] * 5


def test_answers_depend_on_neither_threads_nor_batch_nor_row_order(ratings, films):
    users, items = ratings["user"].reverse(), ratings["item"]
    nearkin.set_threads(1)
    try:
        shuffled = nearkin.Recommender().fit(ratings.sample(fraction=1, shuffle=True, seed=0))
        alone = [shuffled.predict(user, item)[0] for user, item in zip(users[:20], items[:20], strict=True)]
        assert shuffled.recommend().equals(films.recommend().drop("title"))
    finally:
        nearkin.set_threads(None)
    assert alone == films.predict(users, items)[:20].tolist()
