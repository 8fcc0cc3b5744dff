"""Measures a recommender on held-out events, beside recommending what is most popular."""

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, checked_share
from nearkin.recommend.fitted import Fitted, Method
from nearkin.recommend.numbering import Log
from nearkin.recommend.products import best_unseen, ranking_by
from nearkin.recommend.ratings import Ratings
from nearkin.recommend.rows import Rows, offsets_of

SPLITS = ("random", "time")
_LIKED_FROM = 0.75  # of the way up the scale: 4 of 5 stars


def evaluate(method: Method, log: Log, split: str, share: float, n: int, liked: float | None) -> pl.DataFrame:
    train, test = (log._replace(table=log.table.filter(rows)).ratings() for rows in _split(log, split, share))
    fitted = Fitted.fit(method, log.users, log.catalogue, train)
    relevant = relevant_items(test, train.scale, liked)
    users = np.flatnonzero(relevant.sizes)
    if not len(users):
        raise NearkinError("no held-out rating is high enough to count as liked; hold out more, or lower `liked`")
    no_weights = Rows(offsets_of(np.zeros(train.item_count, int)), train.items[:0], np.zeros(0, np.float32))
    lists = {
        "nearkin": fitted.lists(fitted.people(users), n),
        "popular": best_unseen(train.own_likings.take(users), no_weights, ranking_by(train.counts * 1.0), n, None),
    }
    errors: dict[str, float] = {}
    if train.scale is not None and len((truth := test.starred).ids):
        guesses = {"nearkin": fitted.predict(truth.owners, truth.ids), "popular": _item_means(train)[truth.ids]}
        errors = {name: float(np.sqrt(np.mean((guess - truth.values) ** 2))) for name, guess in guesses.items()}
    rows = [
        (
            name,
            errors.get(name),
            *list_quality(found, relevant.take(users), n),
            len(np.unique(found.ids)) / len(np.unique(log.table["item"])),
        )
        for name, found in lists.items()
    ]
    schema = {"method": pl.String} | dict.fromkeys(("rmse", "ndcg", "recall", "coverage"), pl.Float64)
    return pl.DataFrame(rows, schema, orient="row")


def relevant_items(test: Ratings, scale: tuple[float, float] | None, liked: float | None) -> Rows:
    """The held-out items that were rated highly enough, or watched and not rated."""
    held = test.rows(test.items)
    if test.stars is None or scale is None:
        return held
    return held.where(~(test.stars < (scale[0] + _LIKED_FROM * (scale[1] - scale[0]) if liked is None else liked)))


def list_quality(lists: Rows, relevant: Rows, n: int) -> tuple[float, float]:
    """The mean NDCG and recall of lists, against the relevant items of the same users."""
    owners, discounts = lists.owners, 1 / np.log2(np.arange(min(n, max(lists.sizes.max(), relevant.sizes.max()))) + 2)
    hits = relevant.find(owners, lists.ids) >= 0
    gains = lists.sums(hits * discounts[np.arange(len(owners)) - lists.offsets[owners]])
    best = np.cumsum(discounts)[np.minimum(relevant.sizes, n) - 1]
    return float(np.mean(gains / best)), float(np.mean(lists.sums(hits) / relevant.sizes))


def _split(log: Log, split: str, share: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows to fit on and the rows to test on. No pair of user and item is in both."""
    if split not in SPLITS:
        raise NearkinError(f"the split is {' or '.join(SPLITS)}, not {split!r}")
    share = checked_share(share, "the share to hold out", 0.2)
    keys = log.table["user"].to_numpy().astype(np.int64) << 32 | log.table["item"].to_numpy()
    if split == "random":
        _, first, pairs = np.unique(keys, return_index=True, return_inverse=True)
        test = (np.random.default_rng(0).random(len(keys)) < share)[first[pairs]]
        train = ~test
    elif "time" in log.table:
        times = log.times()
        train = times <= np.quantile(times, 1 - share)
        test = ~train & ~np.isin(keys, keys[train])
    else:
        raise NearkinError("a split by time needs a column of times, such as one named timestamp")
    if not train.any() or not test.any():
        raise NearkinError(f"{len(keys):,} rows are too few, or too alike in time, to hold some out")
    return train, test


def _item_means(ratings: Ratings) -> np.ndarray:
    """Each item's mean rating, as if five more users had given it the mean of all."""
    _, items, stars = ratings.starred
    totals, counts = np.bincount(items, stars, ratings.item_count), np.bincount(items, minlength=ratings.item_count)
    return (totals + 5 * stars.mean()) / (counts + 5)
