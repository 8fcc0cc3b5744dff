"""Gives the users and items in events their numbers, which is all that the methods know them by."""

import logging
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.files.dates import to_dates
from nearkin.recommend.catalogue import Catalogue
from nearkin.recommend.ids import Ids, as_ids
from nearkin.recommend.ratings import Ratings
from nearkin.recommend.reading import Events, read_weights


class Log(NamedTuple):
    """Events by number, in the order in which they were given."""

    users: Ids
    catalogue: Catalogue
    table: pl.DataFrame
    weights: np.ndarray

    def times(self) -> np.ndarray:
        """A number that rises with each event's time. An event with no time is the earliest."""
        times = self.table["time"]
        times = times if times.dtype.is_numeric() else to_dates(times).to_physical()
        return times.rank("dense").fill_null(0).to_numpy()

    def ratings(self) -> Ratings:
        ratings = self._merged(self.table)
        if len(ratings.items) < len(self.table) and {"time", "rating"} <= set(self.table.columns):
            return self._merged(self.table[np.argsort(self.times(), kind="stable")])
        return ratings

    def _merged(self, table: pl.DataFrame) -> Ratings:
        stars, plays = (table[name].to_numpy(writable=True) if name in table else None for name in ("rating", "plays"))
        users, items = table["user"].to_numpy(), table["item"].to_numpy()
        return Ratings.merged(users, items, stars, plays, self.weights, len(self.catalogue.ids))


def numbered(
    sources: list[Events], titles: Any, weights: Any, users: Ids, catalogue: Catalogue, known_weights: np.ndarray
) -> Log:
    """Number events after the users and items that are known already, whose titles may stand for their ids."""
    tables, before = [], len(catalogue.ids)
    for events in sources:
        users, new = users.including(events.users), events.items
        if before:
            new = new.unique()
            new = _new_items(new.filter(catalogue.find(new) < 0), catalogue)
        catalogue = (
            Catalogue(catalogue.ids.including(new), catalogue.titles, catalogue.genres) if len(new) else catalogue
        )
        user, item = users.find(events.table["user"]), catalogue.find(events.table["item"])
        tables.append(events.table.with_columns(user=user.astype(np.int32), item=item.astype(np.int32)))
    if titles is not None:
        catalogue = catalogue.described(titles)
    all_weights = np.concatenate([known_weights, np.ones(len(users) - len(known_weights))])
    if weights is not None:
        weighted, values = read_weights(weights)
        numbers = users.find(weighted)
        if len(unknown := weighted.filter(numbers < 0)):
            raise NearkinError(f"there is a weight for {unknown[0]!r}, but no such user")
        all_weights[numbers] = values
    return Log(users, catalogue, pl.concat(tables, how="diagonal_relaxed"), all_weights)


def _new_items(items: pl.Series, catalogue: Catalogue) -> pl.Series:
    """Where ids are numbers, a text that is no title is a slip, and not a new item."""
    if len(items):
        texts = items.filter(items.cast(pl.Int64, strict=False).is_null())
        if len(texts) and catalogue.ids.values.dtype == pl.Int64:
            raise catalogue.unknown(texts[0])
        logging.getLogger("nearkin").info(f"New items: {len(items):,}, such as {items[0]!r}.")
    return as_ids(items)
