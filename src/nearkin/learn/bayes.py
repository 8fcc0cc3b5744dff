"""The naive Bayes core, which tables and the spam filter share.

A feature is evidence for a class by the logarithm of how often that class showed it. The evidence adds up, and a
softmax turns the sums into probabilities. Nothing here imports NumPy, so that scoring one mail starts quickly.
"""

import math
from collections.abc import Callable
from typing import Any


def evidence(seen: Any, total: Any, smoothing: Any, levels: int, log: Callable[[Any], Any] = math.log) -> Any:
    """The log-likelihood of a value, one of `levels`, that a class showed in `seen` of its `total` examples.

    Each value counts as seen `smoothing` more times than it was. With `log=numpy.log`, the counts may be arrays.
    """
    return log((seen + smoothing) / (total + smoothing * levels))


def posterior(scores: Any, exp: Callable[[Any], Any] = math.exp, larger: Callable[..., Any] = max) -> list[Any]:
    """Each class's probability, from its summed evidence. With `numpy.exp` and `numpy.maximum`, for many rows."""
    highest = scores[0]
    for score in scores[1:]:
        highest = larger(highest, score)
    odds = [exp(score - highest) for score in scores]
    total = sum(odds)
    return [share / total for share in odds]
