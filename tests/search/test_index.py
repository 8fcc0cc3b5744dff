import pickle
import tracemalloc

import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_same, sample
from scipy.sparse import csr_array

import nearkin
from nearkin import Exclude, Index, NearkinError
from nearkin.files import model_file
from nearkin.search import segment

# Between them these reach every strategy.
KINDS = [("euclidean", np.asarray), ("cosine", csr_array), ("hamming", np.asarray), ("chebyshev", np.asarray)]
each_kind = pytest.mark.parametrize(("metric", "form"), KINDS)
quick = settings(max_examples=8, database=None)
seeds, shapes = st.integers(0, 999), st.sampled_from(["gaussian", "ties", "duplicates"])


@each_kind
@quick
@given(seeds, shapes, st.sampled_from([0.1, 0.7, 1]))
def test_masks_and_exclusions(strategies, metric, form, seed, shape, share):
    rng, (points, queries) = np.random.default_rng(seed), sample(shape, seed, 600, 6, queries=30)
    allow, tags, asked = rng.random(600) < share, rng.integers(3, size=600), rng.integers(1, 3, size=(30, 1))
    rules = {Exclude.own_group: tags != asked, Exclude.other_groups: tags == asked, Exclude.not_before: tags < asked}
    for _ in strategies():
        index = Index(form(points), metric)
        for rule, eligible in rules.items():
            answer = index.search(queries, 4, allow=allow, exclude=rule(tags, asked.ravel()))
            assert_same(answer, oracle.nearest(points, queries, 4, metric, eligible & allow))
        expected = oracle.nearest(points, points[:50], 4, metric, allow & ~np.eye(50, 600, dtype=bool))
        assert_same([side[:50] for side in index.search(None, 4, allow=allow)], expected)


@each_kind
@quick
@given(seeds, shapes, st.sampled_from([0, 0.02, 0.6]))
def test_within(strategies, metric, form, seed, shape, share):
    points, queries = sample(shape, seed, 900, 6)
    matrix = oracle.all_distances(points, queries, metric)
    radius = np.quantile(matrix, share, method="lower")
    for _ in strategies():
        for row, *answer in zip(matrix, *Index(form(points), metric).within(queries, radius), strict=True):
            ids = np.argsort(row, kind="stable")[: np.count_nonzero(row <= radius)]
            assert_same(answer, (row[ids], ids))


@each_kind
@quick
@given(seeds, shapes)
def test_adding_and_removing_never_shifts_an_id(strategies, metric, form, seed, shape):
    rng, (points, queries) = np.random.default_rng(seed), sample(shape, seed, 400, 6)
    for _ in strategies():
        index, alive = Index(form(points[:250]), metric), np.arange(400) < 250
        for start, stop in [(250, 330), (330, 350), (350, 351), (351, 352), (352, 400)]:
            assert index.add(form(points[start:stop])).tolist() == list(range(start, stop))
            alive[start:stop] = True
            gone = rng.choice(np.flatnonzero(alive), 30, replace=False)
            index.remove(gone)
            alive[gone] = False
            assert_same(index.search(queries, 5), oracle.nearest(points, queries, 5, metric, alive))
        assert len(index) == alive.sum()
        eligible = (alive & ~np.eye(400, dtype=bool))[alive][:20]
        expected = oracle.nearest(points, points[alive][:20], 2, metric, eligible)
        assert_same([side[:20] for side in index.search(None, 2)], expected)


def test_adding_one_point_at_a_time_leaves_the_large_part_alone():
    index = Index(np.arange(2000).reshape(1000, 2))
    first = index._segments[0]
    for row in range(200):
        index.add([row, 0.5])
    assert index._segments[0] is first
    assert len(index._segments) < 10


def test_ties_are_all_returned(strategy):
    points, queries = sample("ties", 0, 900, 5)
    matrix = oracle.all_distances(points, queries)
    for row, ids in zip(matrix, Index(points).neighbours_with_ties(queries, 40).split()[1], strict=True):
        assert sorted(ids) == np.flatnonzero(row <= np.sort(row)[39]).tolist()


def test_a_row_is_not_its_own_neighbour_but_its_twins_are(strategy):
    distances, ids = Index([[0], [0], [0], [5]]).search(None, 2)
    assert ids.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1]]
    assert distances.tolist() == [[0, 0]] * 3 + [[5, 5]]


def test_many_identical_rows_are_searched_once():
    index = Index(np.ones((200_000, 16), np.float32))
    assert len(index._segments[0]._prepared.strategy.parts[0].ids) == 1
    assert index.search(None, 2)[1][[0, 1, -1]].tolist() == [[1, 2], [0, 2], [0, 1]]


def test_a_large_tree_answers_a_large_batch():
    points, queries = sample("clusters", 0, 130_000, 3, queries=3000)
    index = Index(points)
    assert_same([side[:9] for side in index.search(queries, 3)], oracle.nearest(points, queries[:9], 3))
    assert (index.points() == points).all()


def test_the_index_owns_its_points(strategy):
    points, queries = sample("gaussian", 0, 100, 5)
    index, expected = Index(points), oracle.nearest(points, queries, 3)
    points[:] = 0
    index.points()[:] = 0
    assert_same(index.search(queries, 3), expected)


@pytest.mark.parametrize("width", [3, 8, 64])
def test_building_takes_one_copy_of_the_points_and_owns_it(width):
    points = np.random.default_rng(0).random((200_000, width))
    expected = Index(points).search(first := points[:3].copy(), 2)
    tracemalloc.start()
    index, peak = Index(points), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= points.nbytes + 1.5 * points.size + 32 * len(points)
    points[:] = 0
    assert_same(index.search(first, 2), expected)


def test_a_read_only_memory_map_is_not_copied(tmp_path):
    np.save(tmp_path / "points.npy", sample("gaussian", 0, 100, 5)[0])
    mapped = np.load(tmp_path / "points.npy", mmap_mode="r")
    assert np.shares_memory(Index(mapped)._segments[0].points(), mapped)


def test_a_frame_is_matched_by_name():
    index = Index(pd.DataFrame({"x": [0, 1], "y": [1, 0]}))
    assert index.search(pd.DataFrame({"y": [0], "note": ["hm"], "x": [1]}), 1)[1] == 1
    with pytest.raises(NearkinError, match="no column 'y'"):
        index.search(pd.DataFrame({"x": [1], "z": [0]}), 1)


@pytest.mark.parametrize(("metric", "form"), [*KINDS, ("mahalanobis", np.asarray), ("minkowski", np.asarray)])
@pytest.mark.parametrize("large", [False, True])
def test_saving_and_pickling(tmp_path, monkeypatch, metric, form, large):
    if large:
        monkeypatch.setattr(segment, "_LARGE", 0)
        monkeypatch.setattr(model_file, "MAPPED_FROM_BYTES", 0)
    points, queries = sample("ties", 0, 500, 18 if large else 6)
    index = Index(form(points), metric, p=3 if metric == "minkowski" else None)
    index.add(queries[:2])
    index.remove([3])
    index.save(tmp_path / "index.nk")
    for copy in (nearkin.load(tmp_path / "index.nk"), pickle.loads(pickle.dumps(index))):
        assert_same(copy.search(queries, 5), index.search(queries, 5))
        copy.remove([4])
        assert copy.add(queries).tolist() == list(range(502, 510))


def test_a_mapped_index_notices_damage_when_it_reads_it(tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "MAPPED_FROM_BYTES", 0)
    points, path = sample("gaussian", 0, 40_000, 32)[0], tmp_path / "index.nk"
    Index(points).save(path)
    content = bytearray(path.read_bytes())
    content[content.index(points[30_000].tobytes())] ^= 1
    path.write_bytes(content)
    index = nearkin.load(path)
    assert index.search(points[:1], 1)[1] == 0
    with pytest.raises(NearkinError, match="damaged"):
        index.search(points[30_000], 1)


@pytest.mark.parametrize(("metric", "part", "field"), [("cosine", 1, 2), ("chebyshev", 0, 1), ("hamming", 0, 2)])
def test_a_forged_file_cannot_lead_a_kernel_out_of_bounds(tmp_path, monkeypatch, metric, part, field):
    monkeypatch.setattr(segment, "_LARGE", 0)
    points, queries = sample("ties", 0, 500, 18)
    state = Index(points, metric).state()
    ids = state["segments"][0]["saved"]["parts"][part][field]
    ids.array = ids.array + 10**6
    model_file.write_model(tmp_path / "forged.nk", "index", state)
    with pytest.raises(NearkinError, match=r"forged\.nk is damaged"):
        nearkin.load(tmp_path / "forged.nk").search(queries, 1)


TWO = [[0, 0], [1, 1]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Index([]), "empty"),
        (lambda: Index(np.empty((0, 3))), "empty"),
        (lambda: Index([[0, 1], [2]]), "one length"),
        (lambda: Index([["a"]]), "numbers"),
        (lambda: Index([[np.nan, 0]]), "row 0 .* NaN"),
        (lambda: Index(csr_array([[0, 0], [0, np.inf]])), "row 1 .* infinity"),
        (lambda: Index([[1e301]]), "limit"),
        (lambda: Index(TWO, "taxi"), "choose from"),
        (lambda: Index(TWO, p=3), "minkowski"),
        (lambda: Index(TWO).search([[0, 0], [0, -np.inf]], 1), "row 1 .* infinity"),
        (lambda: Index(TWO).search([[0, 0, 0]], 1), "3 columns.* 2"),
        (lambda: Index(TWO).search(TWO, 3), "3.* 2"),
        (lambda: Index(TWO).search(None, 2), "2.* 1"),
        (lambda: Index(TWO).search(TWO, 0), "1 or more"),
        (lambda: Index(TWO).search(TWO, 1.5), "whole"),
        (lambda: Index(TWO).search(TWO, 2, allow=[True, False]), "2.* 1"),
        (lambda: Index(TWO).search(TWO, 1, allow=[0, 1]), "booleans"),
        (lambda: Index(TWO).search(None, 1, exclude=Exclude.own_group(["a", "a"])), "query 0 only 0"),
        (lambda: Index(TWO).within(TWO, -1), "radius"),
        (lambda: Index(TWO).remove([2]), "id 2"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(NearkinError, match=message):
        call()


def test_no_queries_give_no_answers(strategy):
    assert Index(TWO).search(np.empty((0, 2)), 1)[1].shape == (0, 1)
    assert Index(TWO).within(np.empty((0, 2)), 1) == ([], [])
