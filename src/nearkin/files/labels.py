"""Labels and categories, as people vary them: in letter case, in width, or by a final full stop."""

import logging
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

import polars as pl

_MOST_CATEGORIES, _FEWEST_LETTERS, _RARITY = 1000, 3, 3


def respellings(seen: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each seen label that is not known, the one known label that it varies, if there is just one."""
    known = set(known)
    strange = [label for label in seen if label not in known]
    alike: dict[str | float, list[str]] = {}
    for label in known if strange else ():
        alike.setdefault(_essence(label), []).append(label)
    return {label: match[0] for label in strange if len(match := alike.get(_essence(label), [])) == 1}


def are_categories(column: pl.Series) -> bool:
    return column.head(10 * _MOST_CATEGORIES).n_unique() <= min(_MOST_CATEGORIES, len(column) / 2)


def without_slips(column: pl.Series, spellings: pl.Series) -> pl.Series:
    """In a column of categories, give a rare spelling of a word its usual one. Short codes, such as Aa, are exact."""
    words = {word for word in spellings.drop_nulls() if len(word) >= _FEWEST_LETTERS and not re.search(r"\d", word)}
    if len(set(map(_essence, words))) == len(words):
        return column
    counts = dict(column.alias("value").drop_nulls().value_counts().sort("count", "value").iter_rows())
    usual = {_essence(word): word for word in counts if word in words}
    slips = {word: to for word in sorted(words) if _RARITY * counts[word] <= counts[to := usual[_essence(word)]]}
    if slips:
        logging.getLogger("nearkin").info(f"Read {described(slips)} in column {column.name!r}.")
    return column.replace(slips) if slips else column


def described(changes: dict[str, str]) -> str:
    shown = [f"{old!r} as {new!r}" for old, new in list(changes.items())[:3]]
    return ", ".join(shown + ["and so on"] * (len(changes) > 3))


def _essence(label: str) -> str | float:
    text = unicodedata.normalize("NFKC", label).strip().casefold().removesuffix(".")
    with suppress(ValueError):
        return float(text) if len(text) < 16 else text
    return text
