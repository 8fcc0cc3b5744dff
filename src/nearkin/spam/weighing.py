"""From a message's token counts to its probability of being spam.

Plain naive Bayes sums its tokens' log-ratios, and so counts the same evidence many times over in a long mail. Here the
text and the headers each give a weighted mean of theirs. The two means add up to a score, and a fitted line turns
that into log-odds. Every function takes plain numbers, or NumPy arrays along with NumPy's functions.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from nearkin.learn.bayes import evidence, posterior

# For each of `tokens.KINDS`: its weight, and its section (0 for the text, 1 for the headers).
KIND_WEIGHTS = (1, 1, 2, 1.5, 2, 1, 2)
KIND_SECTIONS = (0, 0, 0, 0, 0, 1, 1)
# For each section.
SMOOTHING = (0.1, 0.02)
EMPHASIS = (0.5, 0.0)  # a token's weight grows with this power of its log-ratio
PADDING = (1.0, 10.0)  # weight with no evidence, which tempers a section of few tokens


class Totals(NamedTuple):
    """How many messages of each label have been learnt."""

    ham: Any
    spam: Any


class Line(NamedTuple):
    """Log-odds of spam, as a function of the score."""

    slope: float
    intercept: float


def weigh(
    ham: Any, spam: Any, totals: Totals, smoothing: Any, emphasis: Any, log: Callable[[Any], Any] = math.log
) -> tuple[Any, Any]:
    """The log-ratio and weight of a token that was seen in `ham` good messages and `spam` spams."""
    # Smoothing in proportion to each label's total keeps a word seen only in good mail from counting as spam.
    share = smoothing / (totals.ham * totals.spam) ** 0.5
    ratio = evidence(spam, totals.spam, share * totals.spam, 2, log) - evidence(
        ham, totals.ham, share * totals.ham, 2, log
    )
    unseen = ham + spam == 0
    # Rounding must not give a weight to a token that leans neither way: the emphasis would magnify it.
    ratio *= abs(ratio) > 1e-9
    return ratio, (abs(ratio) + unseen) ** emphasis


def probability(log_odds: Any, *functions: Callable[..., Any]) -> Any:
    return posterior([0 * log_odds, log_odds], *functions)[1]
