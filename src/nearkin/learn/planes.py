"""The local-hyperplane vote: the class wins whose nearest examples can be blended most nearly into the query.

One search finds k neighbours. Those of each class are blended with weights w that add up to 1 and make
|query - blend|^2 + ridge * |w|^2 least; the root of that is the class's gap. The cost does not grow with the classes.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearkin.learn.examples import Examples
from nearkin.learn.votes import Ballots
from nearkin.search.threads import run_parallel, slices

K, MOST_OF_A_CLASS = 100, 20
_SHARPNESS = 16  # a class's share falls as this power of its gap
_NEGLIGIBLE = 1e-4  # of the winning class's share


@dataclass
class Planes:
    examples: Examples
    ridge: float = 0.4  # in units of the squared distance to a query's nearest example

    def vote(self, queries: np.ndarray, equal: Ballots) -> Ballots:
        """Share out anew the vote in `examples.ballots(queries, k, "uniform")`."""
        pulls, gaps = self._fit(queries, equal)
        pulls = np.maximum(pulls, 0)
        starts = _offsets(equal)[:-1]
        least = np.minimum.reduceat(gaps, starts)
        _, planes = np.unique(
            equal.queries * self.examples.class_count + self.classes[equal.voters], return_inverse=True
        )
        votes = (least[equal.queries] / gaps) ** _SHARPNESS * pulls / np.bincount(planes, pulls)[planes]
        kept = votes > _NEGLIGIBLE
        kept[starts] = True  # the nearest always shows
        asked, votes = equal.queries[kept], votes[kept]
        shares = votes / np.bincount(asked, votes)[asked]
        return Ballots(asked, equal.voters[kept], equal.distances[kept], shares, equal.query_count)

    def ranked(self, queries: np.ndarray, count: int, k: int = K) -> tuple[np.ndarray, np.ndarray]:
        """Each query's `count` best class numbers and their gaps, best first. Places left over hold -1 at infinity."""
        equal = self.examples.ballots(queries, k, "uniform")
        gaps = self._fit(queries, equal)[1]
        starts, classes = _offsets(equal)[:-1], self.classes[equal.voters]
        best, least = np.empty((len(queries), count), np.int64), np.empty((len(queries), count))
        for place in range(count):
            least[:, place] = np.minimum.reduceat(gaps, starts)
            found = (gaps == least[equal.queries, place]) & (gaps < np.inf)
            best[:, place] = np.maximum.reduceat(np.where(found, classes, -1), starts)
            gaps[classes == best[equal.queries, place]] = np.inf
        return best, least

    def _fit(self, queries: np.ndarray, equal: Ballots) -> tuple[np.ndarray, np.ndarray]:
        from nearkin.learn.kernels.planes import fit_planes

        offsets, points, classes = _offsets(equal), self._points, self.classes
        queries = np.ascontiguousarray(queries, np.float32)
        scales = np.maximum(equal.distances[offsets[:-1]] ** 2, 1e-12) * np.maximum.reduceat(equal.shares, offsets[:-1])
        ridges = self.ridge * scales[equal.queries] / equal.shares
        pulls, gaps = np.zeros(len(ridges)), np.zeros(len(ridges))

        def fit(part: slice) -> None:
            edges = offsets[part.start : part.stop + 1]
            fit_planes(points, classes, queries[part], edges, equal.voters, ridges, MOST_OF_A_CLASS, pulls, gaps)

        run_parallel(fit, slices(len(queries), 1024, 32))
        return pulls, gaps

    @cached_property
    def _points(self) -> np.ndarray:
        return self.examples.index.points().astype(np.float32, copy=False)

    @cached_property
    def classes(self) -> np.ndarray:
        """Each point's class. Identical examples with several labels lie in one plane, and then split its share."""
        points, counted = self.examples.points, self.examples.points >= 0
        classes = np.zeros(self.examples.index.next_id, np.int64)
        np.maximum.at(classes, points[counted], self.examples.targets[counted])
        return classes


def _offsets(ballots: Ballots) -> np.ndarray:
    return np.searchsorted(ballots.queries, np.arange(ballots.query_count + 1))
