import numpy as np
import pytest

from nearkin.learn.examples import Examples
from nearkin.learn.planes import MOST_OF_A_CLASS, Planes


def planes_of(points, classes, weights=None):
    classes = np.asarray(classes)
    weights = np.ones(len(classes)) if weights is None else np.asarray(weights, float)
    return Planes(Examples.gather(np.asarray(points, np.float32), classes, weights, classes.max() + 1, "euclidean"))


def shares(planes, queries, k=100):
    queries = np.asarray(queries, np.float32)
    return planes.examples.outcome(planes.vote(queries, planes.examples.ballots(queries, k, "uniform")))


@pytest.mark.parametrize(("class_count", "k"), [(2, 100), (7, 30), (300, 10)])
def test_gaps_agree_with_least_squares(class_count, k):
    random = np.random.default_rng(class_count)
    points, queries = random.normal(size=(400, 12)).astype(np.float32), random.normal(size=(70, 12)).astype(np.float32)
    classes = random.integers(class_count, size=400)
    planes = planes_of(points, classes)
    for query, best, gaps in zip(queries, *planes.ranked(queries, 2, k), strict=True):
        distances = np.linalg.norm(points - query, axis=1)
        near, expected = np.argsort(distances)[:k], {}
        for label in set(classes[near]):
            arms = (points[near[classes[near] == label][:MOST_OF_A_CLASS]] - query).astype(float)
            cost = arms @ arms.T + planes.ridge * distances.min() ** 2 * np.eye(len(arms))
            blend = np.linalg.solve(cost, np.ones(len(arms)))
            expected[label] = np.sqrt(blend @ cost @ blend) / blend.sum()
        assert best.tolist() == sorted(expected, key=expected.get)[:2]
        assert gaps == pytest.approx([expected[label] for label in best], rel=1e-4)


def test_the_class_that_spans_the_query_beats_the_nearest_example():
    planes = planes_of([[-2, 0], [2, 0], [0, 1.5], [0, 3]], [0, 0, 1, 1])
    assert shares(planes, [[0, 0]])[0, 0] > 0.6


def test_an_exact_match_takes_the_vote_and_its_labels_split_it():
    planes = planes_of([[0, 0], [0, 0], [1, 0], [0, 1]], [0, 1, 2, 2], [3, 1, 1, 1])
    assert shares(planes, [[0, 0], [1, 0]]) == pytest.approx(np.array([[0.75, 0.25, 0], [0, 0, 1]]))


def test_a_weight_counts_as_copies():
    points, queries = np.random.default_rng(0).normal(size=(2, 6, 3))
    classes, weights = np.arange(6) % 2, [1, 3, 0, 1, 2, 1]
    copies = planes_of(np.repeat(points, weights, 0), np.repeat(classes, weights))
    assert np.array_equal(shares(planes_of(points, classes, weights), queries, 5), shares(copies, queries, 5))


def test_places_without_a_class_are_marked():
    best, gaps = planes_of([[0], [1]], [0, 1]).ranked(np.array([[0.9]]), 3)
    assert (best.tolist(), np.isinf(gaps).tolist()) == ([[1, 0, -1]], [[False, False, True]])
