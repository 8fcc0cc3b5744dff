"""The items: their ids, and the titles that may be typed in place of ids."""

import difflib
import logging
import re
import unicodedata
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.files.frames import is_pandas, to_series
from nearkin.files.model_file import State
from nearkin.files.names import are_numbered
from nearkin.recommend.ids import Ids, as_ids
from nearkin.recommend.reading import named_columns, table_of
from nearkin.recommend.rows import Rows, offsets_of

_COLUMNS = {"item": "item movie film artist book product id", "title": "title name", "genres": "genres genre category"}
_BRACKETS = re.compile(r"\s*\([^()]*\)")
# Catalogues file The Matrix under "Matrix, The".
_FILED_ARTICLE = re.compile(r"^([^(]+), (the|an?|l[ae]s?|l'|el|il|der|die|das)(?=\s*(\(|$))", re.I)
_ARTICLE = re.compile("^(the|an?) ", re.I)
_MOST_SUGGESTED = 3


class Catalogue:
    def __init__(self, ids: Ids, titles: list[str | None] | None = None, genres: list[list[str]] | None = None) -> None:
        self.ids = ids
        self.titles = None if titles is None else titles + [None] * (len(ids) - len(titles))
        self.genres = None if genres is None else genres + [[]] * (len(ids) - len(genres))

    def described(self, source: Any) -> Self:
        """With the titles, and any genres, in a file, a frame or a dictionary. Items that only it lists are added."""
        if is_pandas(source) and (source.ndim == 1 or source.index.name):
            source = source.reset_index()
        elif isinstance(source, Mapping) and all(isinstance(title, str) for title in source.values()):
            source = {"item": to_series(list(source)), "title": list(source.values())}
        with table_of(source) as table:
            roles = named_columns(table.columns, _COLUMNS)
            free = [name for name in table.columns if name not in roles.values()]
            for role in ("item", "title", "genres") if are_numbered(table.columns) else ("item", "title"):
                if role not in roles and free:
                    roles[role] = free.pop(0)
            if len(roles) < 2:
                raise NearkinError("the titles need two columns: the item's id, then its title")
            items, titles = (
                roles.get(role, roles.get(other)) for role, other in (("item", "title"), ("title", "item"))
            )
            table = table.drop_nulls(items)
            listed = as_ids(table[str(items)])
            if self.ids.find(listed).max(initial=-1) < 0:
                raise NearkinError(f"none of its ids is that of a rated item, such as {self.ids.values[0]!r}")
        ids = self.ids.including(listed)
        rows = np.full(len(ids), len(table))
        rows[ids.find(listed)] = np.arange(len(table))

        def by_item(name: Any) -> list[Any]:
            return table[name].cast(pl.String).extend_constant(None, 1)[rows].to_list()

        return type(self)(
            ids, by_item(titles), list(map(_genres_in, by_item(roles["genres"]))) if "genres" in roles else None
        )

    @cached_property
    def names(self) -> pl.Series:
        """What to call each item: its title, or else its id."""
        ids = self.ids.values.cast(pl.String)
        return ids if self.titles is None else pl.Series(self.titles, dtype=pl.String).fill_null(ids)

    @cached_property
    def genre_names(self) -> list[str]:
        return sorted({genre for genres in self.genres or [] for genre in genres})

    @cached_property
    def genre_rows(self) -> Rows:
        """Each item's genres, as a vector of length 1."""
        numbers = {name: number for number, name in enumerate(self.genre_names)}
        sizes = np.array([len(genres) for genres in self.genres or []])
        ids = np.array([numbers[genre] for genres in self.genres or [] for genre in genres], np.int32)
        return Rows(offsets_of(sizes), ids, np.repeat(np.maximum(sizes, 1) ** -0.5, sizes))

    def table(self, numbers: np.ndarray, **columns: Any) -> dict[str, Any]:
        """A column of ids, then the given columns, then the titles if there are any."""
        titles = {} if self.titles is None else {"title": self.names[numbers]}
        return {"item": self.ids.values[numbers], **columns, **titles}

    def find(self, items: Any) -> np.ndarray:
        """The number of each id or title, or -1. A title that fits several items is an error."""
        numbers = self.ids.find(items)
        missing = np.flatnonzero(numbers < 0)
        if len(missing) and (texts := as_ids(items)[missing]).dtype == pl.String:
            found = {text: self._titled(text) for text in texts.drop_nulls().unique()}
            numbers[missing] = [found.get(text, -1) for text in texts]
        return numbers

    def find_all(self, items: list[Any]) -> np.ndarray:
        """As `find`, where an unknown item is an error."""
        numbers = self.find(items)
        for item, number in zip(items, numbers, strict=True):
            if number < 0:
                raise self.unknown(item)
            if (
                self.titles
                and isinstance(item, str)
                and item.isdecimal()
                and number not in self._exact.get(item, [number])
            ):
                logging.getLogger("nearkin").warning(
                    f"Took {item} as the id of {self.names[int(number)]}, not as a title."
                )
        return numbers

    def unknown(self, item: Any) -> NearkinError:
        near = self.search(str(item))[:_MOST_SUGGESTED] if isinstance(item, str) else np.zeros(0)
        hint = f"; did you mean {' or '.join(repr(self.names[int(number)]) for number in near)}?" if len(near) else ""
        return NearkinError(f"there is no item {item!r}{hint}")

    def search(self, text: str, counts: np.ndarray | None = None) -> np.ndarray:
        """The items whose names have words that start as the text's do: whole matches first, then by `counts`."""
        key = _key(text)
        matching = pl.repeat(bool(key), len(self.ids), eager=True)
        for word in set(key.split()):
            matching &= self._keys.str.contains(" " + word if word.isascii() else word, literal=True)
            if not matching.any():
                break
        found = np.flatnonzero(matching.to_numpy())
        if not len(found) and not key.isdecimal():  # perhaps a slip of the finger
            close = difflib.get_close_matches(key, self._exact, _MOST_SUGGESTED, 0.8)
            return np.array(list(dict.fromkeys(number for name in close for number in self._exact[name])), np.int64)
        known = np.zeros(len(found)) if counts is None else counts[found]
        return found[np.lexsort((-known, ~np.isin(found, self._exact.get(key, []))))]

    def series(self, number: int) -> str:
        """What a title shares with its sequels: its words up to a number or a colon."""
        name = _ARTICLE.sub("", _FILED_ARTICLE.sub(r"\1", _BRACKETS.sub("", self.names[number])))
        stem = _key(re.split(r":| - | and the | (?:Part |Vol\. )?(?:\d\d?|[IV]{1,4})\b", name)[0])
        return stem or name

    def is_sound(self) -> bool:
        titles, genres = self.titles or [], self.genres or []
        texts = {*map(type, titles)} <= {str, type(None)} and all(type(name) is str for some in genres for name in some)
        return texts and {len(titles), len(genres)} <= {0, len(self.ids)} and self.ids.values.is_unique().all()

    def state(self) -> State:
        return {"ids": self.ids.state(), "titles": self.titles, "genres": self.genres}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Ids(state["ids"]), state["titles"], state["genres"])

    @cached_property
    def _keys(self) -> pl.Series:
        return pl.Series([" " + _key(name) for name in self.names])

    @cached_property
    def _exact(self) -> dict[str, list[int]]:
        """The items that each spelling stands for: with or without the year, and with the article anywhere."""
        found: dict[str, list[int]] = {}
        loose: dict[str, list[int]] = {}  # "Heat" means "The Heat" only if nothing is called just that
        for number, name in enumerate(self.names):
            spellings = [(found, {name, _FILED_ARTICLE.sub(r"\2 \1", name)} if ", " in name else {name})]
            if (bare := _ARTICLE.sub("", _FILED_ARTICLE.sub(r"\1", name))) != name:
                spellings.append((loose, {bare}))
            for table, wholes in spellings:
                for key in {_key(form) for whole in wholes for form in {whole, _BRACKETS.sub("", whole)}}:
                    table.setdefault(key, []).append(number)
        return loose | found

    def _titled(self, text: str) -> int:
        numbers = self._exact.get(_key(text), []) if _key(text) else []
        numbers = [number for number in numbers if self.names[number] == text] or numbers
        if len(numbers) > 1:
            choices = (f"{self.names[number]!r} (id {self.ids.values[number]})" for number in numbers[:10])
            raise NearkinError(f"{text!r} could be {' or '.join(choices)}; give the whole title, or the id")
        return numbers[0] if numbers else -1


def _key(title: str) -> str:
    """A title's words, without letter case, accents or punctuation."""
    if not title.isascii():
        title = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", title))
    return " ".join(re.findall(r"\w+", title.casefold().replace("'", "").replace("’", "")))


def _genres_in(cell: str | None) -> list[str]:
    genres = (genre.strip() for genre in re.split("[|,;]", cell or ""))
    return list(dict.fromkeys(genre for genre in genres if genre and not genre.startswith("(no ")))
