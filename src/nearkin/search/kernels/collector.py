"""Keeps each query's k best points by (distance, id). Every strategy offers its points here."""

import numpy as np

from nearkin.search.kernels.jit import helper, inline, int64
from nearkin.search.kernels.vectors import STACK_VALUES, on_stack
from nearkin.search.records import Nearest

# Up to this k a sorted list beats a heap.
_LONGEST_LIST = 48


@inline
def _permitted(nearest: Nearest, query: int, point: int) -> bool:
    rules = nearest.queries[query]
    if point == rules.own or (len(nearest.allow) and not nearest.allow[point]):
        return False
    return not len(nearest.tags) or np.uint64(nearest.tags[point]) - np.uint64(rules.first) >= rules.span


@inline
def first_permitted(nearest: Nearest, query: int, point: int) -> int:
    """The first of `point` and its later twins that this query may take, or -1."""
    while point >= 0 and not _permitted(nearest, query, point):
        point = nearest.twins[point] if len(nearest.twins) else -1
    return point


@inline
def _after(distance: float, point: int, other_distance: float, other: int) -> bool:
    return (distance > other_distance) | ((distance == other_distance) & (point > other))


@helper
def _sink(distances: np.ndarray, ids: np.ndarray, size: int, slot: int, distance: float, point: int) -> None:
    """Put a point into a heap that has the worst on top, starting from a free slot."""
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        sibling = min(child + 1, size - 1)
        child += _after(distances[sibling], ids[sibling], distances[child], ids[child])
        if not _after(distances[child], ids[child], distance, point):
            break
        distances[slot], ids[slot] = distances[child], ids[child]
        slot = child
    distances[slot], ids[slot] = distance, point


@helper
def _heapify(distances: np.ndarray, ids: np.ndarray, size: int) -> None:
    for slot in range(size // 2 - 1, -1, -1):
        _sink(distances, ids, size, slot, distances[slot], ids[slot])


@inline
def offer(nearest: Nearest, query: int, point: int, distance: float) -> None:
    """Keep a point and its twins, as far as they are permitted and among the k best."""
    state, distances, ids = nearest.queries[query], nearest.distances[query], nearest.ids[query]
    k = len(ids)
    worst = k - 1 if k <= _LONGEST_LIST else 0
    while distance <= state.reach:
        point, count = first_permitted(nearest, query, point), state.count
        if point < 0 or (count == k and _after(distance, point, distances[worst], ids[worst])):
            return
        if k <= _LONGEST_LIST:
            slot = min(count, k - 1)
            while slot > 0 and _after(distances[slot - 1], ids[slot - 1], distance, point):
                distances[slot], ids[slot] = distances[slot - 1], ids[slot - 1]
                slot -= 1
            distances[slot], ids[slot] = distance, point
        elif count == k:
            _sink(distances, ids, k, int64(0), distance, point)
        else:
            distances[count], ids[count] = distance, point
            if count + 1 == k:
                _heapify(distances, ids, k)
        state.count = min(count + 1, k)
        if state.count == k:
            state.reach = distances[worst]
        point = nearest.twins[point] if len(nearest.twins) else -1


@helper
def take_first(nearest: Nearest, query: int, points: int, distance: float) -> None:
    """Answer a query that is equally far from every point."""
    state = nearest.queries[query]
    for point in range(points if distance <= state.reach else 0):
        if state.count == nearest.ids.shape[1]:
            break
        if _permitted(nearest, query, point):
            nearest.distances[query, state.count], nearest.ids[query, state.count] = distance, point
            state.count += 1


@helper
def _sort_by_counting(distances: np.ndarray, ids: np.ndarray, count: int) -> None:
    """A point's place is the number of nearer ones. That is more work than a sort, but vectorised and unbranching."""
    unsorted, unsorted_ids = on_stack(distances), on_stack(ids)
    for slot in range(count):
        unsorted[slot], unsorted_ids[slot], ids[slot] = distances[slot], ids[slot], -1
    for slot in range(count):
        distance, point, place = unsorted[slot], unsorted_ids[slot], 0
        for other in range(count):
            place += unsorted[other] < distance
        while ids[place] >= 0:  # tied points share a run of places, in the order of their ids
            ids[place], point = min(ids[place], point), max(ids[place], point)
            place += 1
        distances[place], ids[place] = distance, point


@helper
def finish(nearest: Nearest, query: int) -> None:
    """Sort a query's points, nearest first, and fill the places left with id -1 at infinity."""
    count, distances, ids = nearest.queries[query].count, nearest.distances[query], nearest.ids[query]
    for slot in range(count, len(ids)):
        distances[slot], ids[slot] = np.inf, -1
    if len(ids) > _LONGEST_LIST and count <= STACK_VALUES:
        _sort_by_counting(distances, ids, count)
    elif len(ids) > _LONGEST_LIST:
        _heapify(distances, ids, count)
        for last in range(count - 1, 0, -1):
            distance, point = distances[last], ids[last]
            distances[last], ids[last] = distances[0], ids[0]
            _sink(distances, ids, last, int64(0), distance, point)
