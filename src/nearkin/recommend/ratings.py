"""Who rated or watched what, by number, and how much each of those entries says that the user likes the item."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nearkin.files.model_file import State
from nearkin.recommend.rows import Rows, offsets_of

# Liking, by a rating's place between the ends of the scale. The lowest ratings count against similar items.
_PLACES, _LIKINGS = (0, 0.22, 0.55, 1), (-0.15, 0, 0.45, 1.5)
# What people watch says more than what they rate.
_SHARE_OF_PLAYS = 0.6


@dataclass(frozen=True)
class Ratings:
    """One entry for each (user, item), in that order. NaN in `stars` or `plays` is an entry without one."""

    offsets: np.ndarray
    items: np.ndarray
    stars: np.ndarray | None
    plays: np.ndarray | None
    weights: np.ndarray  # one for each user
    item_count: int

    @classmethod
    def merged(
        cls,
        users: np.ndarray,
        items: np.ndarray,
        stars: np.ndarray | None,
        plays: np.ndarray | None,
        weights: np.ndarray,
        item_count: int,
    ) -> Self:
        """From entries in the order of time. Of a repeated pair, the last rating stands and the plays add up."""
        keys = users.astype(np.int64) * item_count + items
        if (keys[1:] <= keys[:-1]).any():
            order = np.argsort(keys, kind="stable")
            keys = keys[order]
            starts = np.flatnonzero(np.diff(keys, prepend=-1))
            users, items = users[order[starts]], items[order[starts]]
            if stars is not None:
                last = np.maximum.reduceat(np.where(np.isnan(stars[order]), -1, order), starts)
                stars = np.where(last < 0, np.nan, stars[last])
            if plays is not None:
                counted = np.logical_or.reduceat(~np.isnan(plays[order]), starts)
                plays = np.where(counted, np.add.reduceat(np.nan_to_num(plays[order]), starts), np.nan)
        offsets = offsets_of(np.bincount(users, minlength=len(weights)))
        return cls(offsets, items.astype(np.int32), stars, plays, weights, item_count)

    def joined(self, later: "Ratings") -> Self:
        """These entries and the later ones, whose users and items may be more."""

        def both(name: str) -> np.ndarray | None:
            parts = [(getattr(side, name), len(side.items)) for side in (self, later)]
            if all(values is None for values, _ in parts):
                return None
            return np.concatenate([np.full(count, np.nan) if values is None else values for values, count in parts])

        users, items = np.concatenate([self.users, later.users]), np.concatenate([self.items, later.items])
        return self.merged(users, items, both("stars"), both("plays"), later.weights, later.item_count)

    @property
    def users(self) -> np.ndarray:
        return self.rows(self.items).owners

    def rows(self, values: np.ndarray) -> Rows:
        return Rows(self.offsets, self.items, values)

    def of(self, users: np.ndarray) -> Self:
        """The entries of some users, renumbered from 0. User -1 has none."""
        stars, plays = (
            None if side is None else self.rows(side).take(users).values for side in (self.stars, self.plays)
        )
        offsets, items, _ = self.rows(self.items).take(users)
        return type(self)(offsets, items, stars, plays, self.weights[users], self.item_count)

    def stars_at(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """The rating of each pair, or NaN."""
        places = self.starred.find(users, items)
        return np.where(places < 0, np.nan, self.starred.values[places] if len(self.starred.values) else 0)

    @cached_property
    def starred(self) -> Rows:
        """The entries that have a rating."""
        stars = np.full(len(self.items), np.nan) if self.stars is None else self.stars
        return self.rows(stars).where(~np.isnan(stars))

    @cached_property
    def counts(self) -> np.ndarray:
        """How many users each item has."""
        return np.bincount(self.items, minlength=self.item_count)

    @cached_property
    def scale(self) -> tuple[float, float] | None:
        """The ends of the rating scale. Where nobody used its lower part, it is taken to run as from 1 to 5."""
        if self.stars is None or not len(self.starred.values):
            return None
        low, high = float(self.starred.values.min()), float(self.starred.values.max())
        low = min(low, high / 5) if low > 0 else low
        return (low if low < high else high - 1), high

    @cached_property
    def own_likings(self) -> Rows:
        return self.likings(self.scale)

    def likings(self, scale: tuple[float, float] | None) -> Rows:
        """About 1 for an item that the user likes, and 0 or less for one that they do not."""
        likings = np.full(len(self.items), np.nan)
        if self.stars is not None and scale:
            likings = np.interp(self.stars, scale[0] + np.multiply(_PLACES, scale[1] - scale[0]), _LIKINGS)
        if self.plays is not None:
            played = self.rows(self.plays).where(~np.isnan(self.plays))
            amounts = np.log1p(played.values)
            means = played.sums(amounts) / np.maximum(played.sums(amounts > 0), 1)
            amounts /= np.repeat(np.where(means > 0, means, 1), played.sizes)
            rated = likings[~np.isnan(self.plays)]
            blend = _SHARE_OF_PLAYS * amounts + (1 - _SHARE_OF_PLAYS) * rated
            likings[~np.isnan(self.plays)] = np.where(np.isnan(rated), amounts, blend)
        likings[np.isnan(likings)] = 1  # seen, and no more is known
        return self.rows(likings.astype(np.float32))

    def state(self) -> State:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}
