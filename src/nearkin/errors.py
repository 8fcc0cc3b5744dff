"""The errors that a user can mend, each with a one-line message that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any


class NearkinError(ValueError):
    """Input, a setting or a file that nearkin cannot use."""


class RowError(NearkinError):
    """A fault in one row. Rows are counted from 0, and a table's header is not one of them."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(int(row), problem)

    def __str__(self) -> str:
        return "row {} {}".format(*self.args)


def checked_count(value: Any, name: str) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or value < 1:
        raise NearkinError(f"{name} must be a whole number of 1 or more, not {value!r}")
    return int(value)


def checked_share(value: Any, name: str, example: float = 0.9) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise NearkinError(f"{name} must lie between 0 and 1, such as {example}, not {value!r}")
    return float(value)


@contextmanager
def rows_counted_from(first: int) -> Iterator[None]:
    """Wrap the work on a batch, so that an error gives the row's place in the whole."""
    try:
        yield
    except RowError as error:
        raise RowError(first + error.args[0], error.args[1]) from None


@contextmanager
def about(path: object) -> Iterator[None]:
    """Put a file's name before the errors that its content causes. An empty name changes nothing."""
    try:
        yield
    except NearkinError as error:
        raise error if str(error).startswith(str(path)) else NearkinError(f"{path}: {error}") from None


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional dependency, so that its absence names the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'this needs {error.name}; install it from the nearkin folder with: pip install ".[{extra}]"',
            name=error.name,
        ) from None
