"""`SpamFilter`. NumPy is imported only by the methods that work on many messages."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee
from typing import TYPE_CHECKING, Any, NamedTuple

from nearkin.errors import NearkinError
from nearkin.files.atomic import PathLike
from nearkin.spam import single, tokens, weighing
from nearkin.spam.labels import is_spam_label
from nearkin.spam.single import Explanation, Judgement
from nearkin.spam.store import Store
from nearkin.spam.tokens import Message
from nearkin.spam.weighing import Totals

if TYPE_CHECKING:
    import numpy as np

HAM_CUTOFF, SPAM_CUTOFF = 0.4, 0.98
_LESSONS_AT_ONCE = 10_000  # in one transaction


class UntrainedError(NearkinError):
    """The filter has not yet learnt both a spam and a good message."""


class Learnt(NamedTuple):
    new: int
    corrected: int  # learnt before, under the other label
    unchanged: int  # learnt before, under this label


class SpamFilter:
    """A naive Bayes spam filter. A message is `bytes` for a raw mail, or `str` for plain text.

    `path` is its SQLite store, which the first `learn` creates and every change is written to; None keeps it in memory.
    A probability of `spam_cutoff` or more is spam, one of `ham_cutoff` or less is ham, and any other is unsure.
    Threads may share a filter, and processes a store.
    """

    def __init__(
        self, path: PathLike | None = None, *, ham_cutoff: float = HAM_CUTOFF, spam_cutoff: float = SPAM_CUTOFF
    ) -> None:
        if not 0 <= ham_cutoff <= spam_cutoff <= 1:
            raise NearkinError(
                f"the cut-offs must be from 0 to 1, with ham's ({ham_cutoff}) no higher than spam's ({spam_cutoff})"
            )
        self.ham_cutoff, self.spam_cutoff = ham_cutoff, spam_cutoff
        self._store = Store(path)
        self.path = self._store.path

    @property
    def totals(self) -> Totals:
        """How many good messages and spams have been learnt."""
        with self._store.transaction() as store:
            return store.totals

    def learn(self, messages: Message | Iterable[Message], is_spam: Any) -> Learnt:
        """Learn messages under one label, or one for each: True, 1 or "spam"; False, 0 or "ham".

        A message that is known already counts once, under its latest label.
        """
        if isinstance(is_spam, str) or not isinstance(is_spam, Iterable):
            label = is_spam_label(is_spam)
            return self.learn_labelled((message, label) for message in _checked(messages))
        labels, listed = [is_spam_label(label) for label in is_spam], list(_checked(messages))
        if len(labels) != len(listed):
            raise NearkinError(f"there are {len(listed):,} messages but {len(labels):,} labels")
        return self.learn_labelled(zip(listed, labels, strict=True))

    def learn_labelled(self, pairs: Iterable[tuple[Message, bool]]) -> Learnt:
        """Learn from a stream of (message, is it spam), which need not fit in memory."""
        from nearkin.spam.bulk import Keys
        from nearkin.spam.workers import mapped

        for_labels, for_messages = tee(pairs)
        labels = (is_spam_label(label) for _, label in for_labels)

        def lessons() -> Iterator[tuple[bytes, bool, bytes]]:
            for batch in mapped(tokens.digest_and_hashes, _checked(message for message, _ in for_messages)):
                digests, hashes = zip(*batch, strict=True)
                yield from zip(digests, islice(labels, len(batch)), Keys.from_hashes(hashes).blobs(), strict=True)

        effects = self._change(lessons())
        return Learnt(effects["new"], effects["corrected"], effects["unchanged"])

    def forget(self, messages: Message | Iterable[Message]) -> int:
        """Undo the learning of messages, exactly. Return how many of them had been learnt."""
        if not any(self.totals):
            return 0
        return self._change((tokens.digest_of(message), None, b"") for message in _checked(messages))["forgotten"]

    def score(self, messages: Message | Iterable[Message]) -> "np.ndarray":
        """Each message's probability of being spam."""
        from nearkin.spam.workers import mapped

        self._require_training(self.totals)
        batches = mapped(tokens.hashes_of, _checked(messages))
        first = list(islice(batches, 2))  # sets the workers going before the wait for NumPy and the counts

        import numpy as np

        from nearkin.spam.bulk import Counts, Keys

        if not first:
            return np.empty(0)
        keys = map(Keys.from_hashes, chain(first, batches))
        opening = next(keys)
        with self._store.transaction() as store:
            self._require_training(store.totals)
            counts = Counts(store, opening.keys if len(first) == 1 else None)
        return np.concatenate([counts.probabilities(batch) for batch in chain([opening], keys)])

    def score_unseen(self, messages: Message | Iterable[Message]) -> "np.ndarray":
        """Like `score`, but a message that has been learnt is left out of the counts that judge it."""
        import numpy as np

        from nearkin.spam.bulk import Counts, Keys
        from nearkin.spam.workers import mapped

        with self._store.transaction() as store:
            self._require_training(store.totals)
            counts, labels = Counts(store), store.labels()
        scores = [np.empty(0)]
        for batch in mapped(tokens.digest_and_hashes, _checked(messages)):
            digests, hashes = zip(*batch, strict=True)
            learnt_as = np.array([labels.get(digest, -1) for digest in digests])
            scores.append(counts.probabilities(Keys.from_hashes(hashes), learnt_as))
        return np.concatenate(scores)

    def verdict(self, probability: float) -> str:
        """What the cut-offs make of a probability: spam, ham or unsure."""
        return "spam" if probability >= self.spam_cutoff else "ham" if probability <= self.ham_cutoff else "unsure"

    def check(self, message: Message) -> Judgement:
        """One message's verdict and probability."""
        return self._judge(tokens.hashes_of(*_checked([message])))[2]

    def explain(self, message: Message) -> Explanation:
        """One message's verdict, its decoded text, and the weight of each word and other trait."""
        hashes = tokens.hashes_of(*_checked([message]))
        return single.explanation(message, hashes, *self._judge(hashes))

    def save(self, path: PathLike) -> None:
        """Write a copy of the store, which `SpamFilter(path)`, `nearkin.load` and `--store` open."""
        self._store.save(path)

    def _judge(self, hashes: tokens.Hashes) -> tuple[dict[int, single.Weighed], float, Judgement]:
        keys = tokens.distinct_keys(hashes)
        with self._store.transaction() as store:
            self._require_training(store.totals)
            counts = store.counts(keys)
        weighed = single.weigh_keys(keys, counts, store.totals, store.line.slope)
        probability = weighing.probability(store.line.intercept + sum(part.weight for part in weighed.values()))
        return weighed, store.line.intercept, Judgement(self.verdict(probability), probability)

    def _change(self, lessons: Iterator[tuple[bytes, bool | None, bytes]]) -> Counter[str]:
        from nearkin.spam.learning import change

        effects: Counter[str] = Counter()
        while some := list(islice(lessons, _LESSONS_AT_ONCE)):  # decoded before the store is locked
            with self._store.transaction(write=True) as store:
                effects += change(store, some)
        return effects

    def _require_training(self, totals: Totals) -> None:
        if not all(totals):
            raise UntrainedError(
                f"the filter{f' in {self.path}' if self.path else ''} is untrained: it has learnt {totals.spam:,} spam "
                f"and {totals.ham:,} ham, and needs some of each; teach it with `learn`"
            )


def _checked(messages: Message | Iterable[Any]) -> Iterator[Message]:
    if hasattr(messages, "columns"):
        raise NearkinError("pass the table's column of messages, not the whole table")
    for number, message in enumerate([messages] if isinstance(messages, bytes | str) else messages):
        if not isinstance(message, bytes | str):
            raise NearkinError(
                f"message {number} is of type {type(message).__name__}, not bytes (a raw mail) or str (plain text)"
            )
        yield message
