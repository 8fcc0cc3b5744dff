import pytest

from nearkin.search import segment
from nearkin.search.records import EUCLIDEAN, MANHATTAN

STRATEGIES = ["numpy", "screen", "tree"]
choose_strategy = segment.choose_strategy


def force(name, monkeypatch):
    """Force one way of searching, wherever it can serve the metric."""

    def choose(points, distinct, metric):
        free = metric.formula.code in (EUCLIDEAN, MANHATTAN) and name != "numpy"
        return name if free else choose_strategy(points, distinct, metric)

    def suits_numpy(self, *_):
        return name == "numpy" and self._metric.has_numpy_form

    monkeypatch.setattr(segment, "choose_strategy", choose)
    monkeypatch.setattr(segment.Segment, "_suits_numpy", suits_numpy)
    return name


@pytest.fixture(params=STRATEGIES)
def strategy(request, monkeypatch):
    return force(request.param, monkeypatch)


@pytest.fixture
def strategies(monkeypatch):
    """Forces each strategy in turn, within one test."""
    return lambda: (force(name, monkeypatch) for name in STRATEGIES)
