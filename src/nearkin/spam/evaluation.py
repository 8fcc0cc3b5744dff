"""How well a filter sorts labelled messages."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from nearkin.errors import NearkinError
from nearkin.spam.filter import SpamFilter
from nearkin.spam.tokens import Message

VERDICTS = ("ham", "unsure", "spam")


def evaluate(spam_filter: SpamFilter, pairs: Iterable[tuple[Message, bool]]) -> dict[str, Any]:
    """Judge each (message, is it spam) as if it had never been learnt, and sum up."""
    labels = []

    def messages() -> Iterator[Message]:
        for message, is_spam in pairs:
            labels.append(is_spam)
            yield message

    probabilities = spam_filter.score_unseen(messages())
    if not labels:
        raise NearkinError("there are no messages to evaluate on")
    return summary(spam_filter, probabilities, np.array(labels))


def summary(spam_filter: SpamFilter, probabilities: np.ndarray, is_spam: np.ndarray) -> dict[str, Any]:
    verdicts = np.array([spam_filter.verdict(probability) for probability in probabilities])
    ham, spam = ({name: int((verdicts[part] == name).sum()) for name in VERDICTS} for part in (~is_spam, is_spam))
    return {
        "messages": len(is_spam),
        "ham": ham,
        "spam": spam,
        "error_rate": (ham["spam"] + spam["ham"]) / len(is_spam),
        "unsure_rate": (ham["unsure"] + spam["unsure"]) / len(is_spam),
        "one_minus_auc": misranked_share(probabilities, is_spam),
    }


def misranked_share(scores: np.ndarray, is_spam: np.ndarray) -> float | None:
    """1 - AUC: how often a good message scores above a spam, a tie counting half. None without both kinds."""
    ham, spam = np.sort(scores[~is_spam]), scores[is_spam]
    if not len(ham) or not len(spam):
        return None
    below = np.searchsorted(ham, spam, "left").sum() + np.searchsorted(ham, spam, "right").sum()
    return float(1 - below / (2 * len(ham) * len(spam)))
