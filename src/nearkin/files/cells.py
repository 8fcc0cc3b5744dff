"""Turns cells of text into numbers, booleans and tidy text. Dates stay text; see `dates`."""

import logging
from collections.abc import Mapping

import polars as pl

from nearkin.errors import NearkinError, RowError
from nearkin.files.labels import are_categories, without_slips

# Missing in any column, spelt just so; and missing among numbers, in any letter case.
NO_TEXT = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "NULL", "\\N")
NO_NUMBER = frozenset(
    {mark.lower() for mark in NO_TEXT}
    | {"none", "nil", "n.a.", "<na>", "missing", "unknown", "-", "--", "–", "—", ".", ".."}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
NUMBER, TEXT, BOOLEAN = "number", "text", "boolean"
PLACES = "places"  # text in which NA is a value: Namibia, or North America

_PLACE_CODE = r"^(?:[A-Z]{2}|EMEA|APAC|APJ|LATAM|MENA|ASIA|Asia|Europe)$"
_ID = r"^\s*(0\d+|\+\d{7,}|-?\d{19,})\s*$"  # leading zeros, a telephone number, or too long for an integer
_SPELLING = r"(?i)^-?((\d+|[1-9]\d{{0,2}}({0}\d\d)*({0}\d{{3}})+)({1}\d*)?|{1}\d+)(e[-+]?\d+)?$|^-?inf(inity)?$"
_WITH_POINT, _WITH_COMMA = _SPELLING.format("[, ']", r"\."), _SPELLING.format("[. ']", ",")
_UNIT = r"\d ?(%)$|\d (\pL[\pL/°²³]*|°\pL)$"
_TRUTHS, _LOOSE_TRUTHS = {"true": True, "false": False}, {"1": True, "0": False, "yes": True, "no": False}
_SAMPLE = 1000


def has_decimal_commas(cells: pl.DataFrame, separator: str) -> bool | None:
    """Whether 1,234 in this table is a little over one; None if nothing shows."""
    sample = cells.select(pl.col(pl.String)).head(_SAMPLE * 10)
    if not sample.width or not sample.select(pl.any_horizontal(pl.all().str.contains(r"\d,\d").any())).item():
        return None
    votes = set()
    for column in sample:
        numbers = _bare(column).drop_nulls()
        point, comma = numbers.str.contains(_WITH_POINT), numbers.str.contains(_WITH_COMMA)
        if (point | comma).sum() > 0.9 * len(numbers) and point.sum() != comma.sum():
            votes.add(comma.sum() > point.sum())
    return any(votes) if votes else {";": True, ",": False}.get(separator)


def typed(cells: pl.DataFrame, decimal_comma: bool | None, kinds: Mapping[str, str] | None = None) -> pl.DataFrame:
    """Give each column of text the type that its values suggest, or the one that `kinds` names for it."""
    kinds = kinds or {}
    texts = [name for name, dtype in cells.schema.items() if dtype == pl.String]
    free = pl.DataFrame([cells[name] for name in texts if kinds.get(name, NUMBER) == NUMBER])
    found = {column.name: column for column in plain_numbers(free, decimal_comma)}
    found |= {name: _column(cells[name], decimal_comma, kinds.get(name)) for name in texts if name not in found}
    return pl.DataFrame([found.get(column.name, column) for column in cells])


def as_numbers(column: pl.Series) -> pl.Series:
    """Any column as Float64, with nulls for its empty cells and durations in seconds. All else is an error."""
    if column.dtype == pl.Duration:
        column = column.dt.total_milliseconds() / 1000
    elif not column.dtype.is_numeric() and column.dtype != pl.Boolean:
        column = typed(column.cast(pl.String).to_frame(), None, {column.name: NUMBER}).to_series()
    column = column.cast(pl.Float64).fill_nan(None)
    if len(huge := (column.abs() > 1e30).arg_true()):
        raise RowError(huge[0], f"holds {column[huge[0]]} in column {column.name!r}, which is too large to be meant")
    return column


def plain_numbers(cells: pl.DataFrame, decimal_comma: bool | None) -> list[pl.Series]:
    """The quick way, for the columns of text in which every cell is missing, or a number as a program writes it."""
    found: dict[str, pl.Series] = {}
    for dtype in (pl.Int64,) if decimal_comma else (pl.Int64, pl.Float64):
        texts = pl.DataFrame([cells[n] for n, now in cells.schema.items() if now == pl.String and n not in found])
        heads = zip(texts, texts.head(100), texts.head(100).cast(dtype, strict=False), strict=True)
        texts = pl.DataFrame([text for text, head, numbers in heads if _loses_nothing(head, numbers)])
        if texts.width:
            suspects = pl.all().filter((pl.all() < "1") | (pl.all().str.len_bytes() > 18))
            have_ids = texts.select(suspects.str.contains(_ID).any()).row(0)
            for text, numbers, has_ids in zip(texts, texts.cast(dtype, strict=False), have_ids, strict=True):
                if not has_ids and _loses_nothing(text, numbers):
                    found[text.name] = numbers.fill_nan(None) if dtype == pl.Float64 else numbers
    return list(found.values())


def _loses_nothing(text: pl.Series, numbers: pl.Series) -> bool:
    if numbers.null_count() == text.null_count():
        return True
    return numbers.count() > 0 and text.filter(numbers.is_null()).is_in(NO_TEXT).all()


def _column(cells: pl.Series, decimal_comma: bool | None, kind: str | None) -> pl.Series:
    if kind not in (TEXT, PLACES):
        sample = _known(cells.head(_SAMPLE)).drop_nulls()
        sample = sample if len(sample) > _SAMPLE / 2 else _known(cells).drop_nulls().head(_SAMPLE)
        if kind == BOOLEAN or (not kind and len(sample) and sample[0].lower() in ("true", "false")):
            known = _known(cells)
            truths = _TRUTHS | _LOOSE_TRUTHS if kind else _TRUTHS
            flags = known.str.to_lowercase().replace_strict(truths, default=None, return_dtype=pl.Boolean)
            if kind:
                _refuse_strays(known, flags, "true or false")
            if flags.null_count() == known.null_count():
                return flags
        elif kind or sample.str.contains(r"^\W{0,3}\d|^\W?inf").sum() > len(sample) / 2:
            known = _known(cells)
            numbers = _numbers(known, decimal_comma)
            if kind:
                _refuse_strays(known, numbers, "a number")
            if kind or _are_quantities(known, numbers):
                return numbers
    if not are_categories(cells):
        return _tidy(cells, kind)
    spellings = cells.unique()  # far fewer to tidy
    if not spellings.equals(tidied := _tidy(spellings, kind)):
        cells = cells.replace_strict(spellings, tidied)
    return cells if kind else without_slips(cells, tidied)


def _stripped(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.strip_chars("\0")


def _known(cells: pl.Series) -> pl.Series:
    """The cells, but for those that would be missing among numbers."""
    text = _stripped(cells)
    return _without(text, text.str.to_lowercase().is_in(NO_NUMBER))


def _tidy(cells: pl.Series, kind: str | None) -> pl.Series:
    text = _stripped(cells).str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    missing = text.is_in(NO_TEXT)
    if kind == PLACES or (not kind and missing.any() and _are_places(text)):
        missing &= text != "NA"
    return _without(text, missing)


def _are_places(text: pl.Series) -> bool:
    """Whether a third of the other values are codes of countries or regions, as US and EMEA are, and NO need not be."""
    others = text.drop_nulls().unique()
    others = others.filter(~others.is_in([*NO_TEXT, "NO", "OK"]))
    return 0 < len(others) <= 3 * others.str.contains(_PLACE_CODE).sum()


def _without(column: pl.Series, unwanted: pl.Series) -> pl.Series:
    return column.set(unwanted.fill_null(False), None)


def _bare(text: pl.Series) -> pl.Series:
    """Numbers without a footnote's mark, or a currency sign or unit that all share, and with a plain minus in front."""
    text = (
        text.str.normalize("NFKC")
        .str.strip_chars()
        .str.strip_chars_end(":;*")
        .str.replace_many({"−": "-", "–": "-", "’": "'"})
    )
    for mark in (r"\p{Sc}", _UNIT):
        marks = text.str.extract(mark, 0).str.strip_chars("0123456789 ").drop_nulls()
        if len(marks) and (marks == marks[0]).all() and (mark != _UNIT or 2 * len(marks) > text.count()):
            text = text.str.replace(marks[0], "", literal=True).str.strip_chars()
    return text.str.replace(r"^\((.*)\)$|^(.*\d)-$", "-${1}${2}").str.replace(r"^(?:\+|(-)) ?", "${1}")


def _numbers(text: pl.Series, decimal_comma: bool | None) -> pl.Series:
    """Null where a cell is no number."""
    if (whole := text.cast(pl.Int64, strict=False)).null_count() == text.null_count():
        return whole
    if not decimal_comma and (real := text.cast(pl.Float64, strict=False)).null_count() == text.null_count():
        return real
    bare = _bare(text)
    point, comma = bare.str.contains(_WITH_POINT), bare.str.contains(_WITH_COMMA)
    if point.sum() != comma.sum():
        decimal_comma = comma.sum() > point.sum()
    elif decimal_comma is None and point.all() and len(unclear := bare.str.contains(",").arg_true()):
        raise NearkinError(
            f"the comma in {text[unclear[0]]!r}, in column {text.name!r}, could mark decimals or thousands; "
            "save the numbers without thousands separators, and with a decimal point"
        )
    digits = bare.str.replace_all("[. ']" if decimal_comma else "[, ']", "").str.replace(",", ".")
    digits = _without(digits, ~(comma if decimal_comma else point))
    whole = digits.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == digits.null_count() else digits.cast(pl.Float64, strict=False)


def _are_quantities(text: pl.Series, numbers: pl.Series) -> bool:
    """Ids are text. A slip in a column of measurements is an error, since as text they would lose their order."""
    if text.str.contains(_ID).any():
        return False
    strays = text.filter(numbers.is_null()).drop_nulls()
    few = numbers.count() >= 4 and len(strays) <= max(1, numbers.count() / 100)
    if few and (numbers.dtype == pl.Float64 or not strays.str.contains(r"^[\w+-]*\d[\w+-]*$").all()):
        _refuse_strays(text, numbers, "a number like the rest")
    if 0 < len(strays) < numbers.count() / 10:
        logging.getLogger("nearkin").info(f"Read column {text.name!r} as text, since it holds {strays[0]!r}.")
    return not len(strays)


def _refuse_strays(text: pl.Series, values: pl.Series, wanted: str) -> None:
    if len(strays := (values.is_null() & text.is_not_null()).arg_true()):
        problem = f"holds {text[strays[0]]!r} in column {text.name!r}, which is not {wanted}; correct or empty the cell"
        raise RowError(strays[0], problem)
