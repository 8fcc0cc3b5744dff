"""Column names, as people vary them."""

import re
import unicodedata
from collections.abc import Sequence

from nearkin.errors import NearkinError

_NAMES_SHOWN = 20


def numbered_names(count: int) -> list[str]:
    """The names of columns that have no header."""
    return [f"column_{number}" for number in range(1, count + 1)]


def are_numbered(names: Sequence[str]) -> bool:
    return all(re.fullmatch(r"column_\d+", name) for name in names)


def literal_name(name: str) -> str:
    """Polars takes `*` and `^a.*$` for patterns, even as one column's own name. A space after them stops that."""
    return f"{name} " if name == "*" or (name.startswith("^") and name.endswith("$")) else name


def distinct_names(header: Sequence[str]) -> list[str]:
    """Number the nameless columns, and tell apart those that share a name: a, a_2."""
    header = list(map(literal_name, header))
    names: dict[str, None] = {}
    given, copies = set(header), dict.fromkeys(header, 1)
    for name, number in zip(header, numbered_names(len(header)), strict=True):
        free = name or number
        while free in names or (free != name and free in given):
            copies[name] += 1
            free = f"{name or number}_{copies[name]}"
        names[free] = None
    return list(names)


def folded(name: str) -> str:
    """What is left of a name without its letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_]|(?<=\w)-(?=\w)", "", unicodedata.normalize("NFKC", name).casefold())


def match_columns(columns: Sequence[str], wanted: Sequence[str]) -> dict[str, str]:
    """For each wanted name that is there, the column that it means. An exact match comes first."""
    exact = set(columns) & set(wanted)
    loose: dict[str, list[str]] = {}
    for column in columns:
        if column not in exact:
            loose.setdefault(folded(column), []).append(column)
    found = {}
    for name in wanted:
        candidates = [name] if name in exact else loose.pop(folded(name), [])
        if len(candidates) > 1:
            raise NearkinError(f"both {candidates[0]!r} and {candidates[1]!r} could be the column {name!r}; rename one")
        if candidates:
            found[name] = candidates[0]
    return found


def find_column(columns: Sequence[str], name: str) -> str:
    """The column that a user means by a name, or by a number counted from 1."""
    if found := match_columns(columns, [name]):
        return found[name]
    if name.isdecimal() and 1 <= int(name) <= len(columns):
        return columns[int(name) - 1]
    raise NearkinError(f"there is no column {name!r}; the columns are {listed(columns)}")


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
