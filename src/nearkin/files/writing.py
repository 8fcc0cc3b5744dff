"""The one table writer: by the file's ending, a batch at a time, and whole or not at all."""

import bz2
import gzip
import json
import lzma
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import polars as pl

from nearkin.errors import NearkinError
from nearkin.files.atomic import PathLike, replacing
from nearkin.files.cells import NO_TEXT
from nearkin.files.streams import plain_name

_SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t", ".tab": "\t"}
_TYPED_ENDINGS = (".xlsx", ".parquet", ".jsonl", ".ndjson", ".json")
_PACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),
    ".bz2": partial(bz2.BZ2File, mode="wb"),
    ".xz": partial(lzma.LZMAFile, mode="wb", preset=1),
}
_FORMULA = r"^(\s*(?:=.|[-+@].*[(|!]))"  # what a spreadsheet would run on opening a CSV file
# Only what a number type gives back exactly: 007 and an id of 20 digits stay text.
_WHOLE = r"^-?(0|[1-9]\d{0,14})$"
_REAL = r"^-?((0|[1-9]\d{0,14})(\.\d+)?|\d\.\d+[eE][-+]?\d\d?|\de[-+]\d\d)$"


def write_batches(batches: Iterable[pl.DataFrame], path: PathLike, verbatim: Collection[str] = ()) -> int:
    """Write at least one batch, and return the number of rows. If anything goes wrong, `path` is as it was.

    The `verbatim` columns hold the cells of a text file. They go back into one unchanged; in a format with types,
    those that hold only plain numbers become numbers.
    """
    ending, packer = plain_name(path).suffix, _PACKERS.get(Path(path).suffix.lower())
    if ending not in (*_SEPARATORS, *_TYPED_ENDINGS) or (packer and ending in (".xlsx", ".parquet")):
        raise NearkinError(f"{path}: the name must end in .csv, .tsv, .xlsx, .parquet, .jsonl or .json")
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(replacing(path))
        file = stack.enter_context(packer(file)) if packer else file
        if ending in _SEPARATORS:
            return write_csv((_defused(batch, verbatim) for batch in batches), file, _SEPARATORS[ending])
        beside = None if Path(path).exists() and not Path(path).is_file() else Path(path).resolve().parent
        if ending in (".jsonl", ".ndjson", ".json"):
            return write_json(batches, file, verbatim, lines=ending != ".json", folder=beside)
        with _spooled(batches, verbatim, beside) as (parts, count, folder):
            if ending == ".xlsx":
                from nearkin.files.workbooks import write_workbook

                write_workbook((_flat(part.collect()) for part in parts), count, file, folder)
            else:
                pl.concat(parts).sink_parquet(file)
        return count


def write_csv(batches: Iterable[pl.DataFrame], stream: IO[bytes], separator: str = ",") -> int:
    count, names = 0, None
    for batch in batches:
        if names and batch.columns != names:
            if new := [name for name in batch.columns if name not in names]:
                raise NearkinError(f"the column {new[0]!r} first appears far down; write Parquet or JSON, not CSV")
            batch = pl.concat([pl.DataFrame(schema=names), batch], how="diagonal_relaxed")
        stream.write(_flat(batch).write_csv(separator=separator, include_header=names is None).encode())
        count, names = count + len(batch), batch.columns
    return count


def write_json(
    batches: Iterable[pl.DataFrame],
    stream: IO[bytes],
    verbatim: Collection[str] = (),
    lines: bool = False,
    folder: Path | None = None,
) -> int:
    """An array of objects, or one object on each line."""
    with _spooled(batches, verbatim, folder) as (parts, count, _):
        frames = (frame for part in parts if len(frame := part.collect()))
        if lines:
            stream.writelines(frame.write_ndjson().encode() for frame in frames)
        else:
            stream.write(b"[")
            stream.writelines(
                (("," if n else "") + frame.write_json()[1:-1]).encode() for n, frame in enumerate(frames)
            )
            stream.write(b"]\n")
    return count


@contextmanager
def _spooled(
    batches: Iterable[pl.DataFrame], verbatim: Collection[str], parent: Path | None
) -> Iterator[tuple[list[pl.LazyFrame], int, str]]:
    """Park the batches on disk, since a column's type is known only after its last row."""
    with tempfile.TemporaryDirectory(prefix=".nearkin-", dir=parent) as folder:
        parts, heads, count = [], [], 0
        whole, real, no_digits = set(verbatim), set(verbatim), set(verbatim)
        for number, batch in enumerate(batches):
            whole, real = _all_match(batch, whole, _WHOLE), _all_match(batch, real, _REAL)
            no_digits = _all_match(batch, no_digits & real, r"^\D*$")  # NA alone may be Namibia
            with Path(folder, str(number)).open("wb") as file:
                file.write(batch.write_ipc(None, compression="lz4").getbuffer())
            parts.append(pl.scan_ipc(file.name, glob=False))
            heads.append(batch.clear())
            count += len(batch)
        head = pl.concat(heads, how="diagonal_relaxed").lazy()
        numbers: Any = {name: pl.Int64 if name in whole else pl.Float64 for name in real - no_digits}
        yield (
            [pl.concat([head, part], how="diagonal_relaxed").cast(numbers, strict=False) for part in parts],
            count,
            folder,
        )


def _all_match(batch: pl.DataFrame, names: set[str], pattern: str) -> set[str]:
    texts = pl.DataFrame([batch[name] for name in names])
    matching = texts.select((pl.all().str.contains(pattern) | pl.all().is_in(NO_TEXT)).all())
    return {column.name for column in matching if column[0]}


def _defused(batch: pl.DataFrame, verbatim: Collection[str]) -> pl.DataFrame:
    """Put an apostrophe before text that would run as a formula, unless it came from such a file already."""
    names = [name for name in batch.columns if name not in verbatim]
    texts = [batch[name] for name in names if batch[name].dtype in (pl.String, pl.Categorical, pl.Enum)]
    batch = batch.with_columns(text.cast(pl.String).str.replace(_FORMULA, "'${1}") for text in texts)
    return batch.rename(dict(zip(names, pl.Series(names, dtype=pl.String).str.replace(_FORMULA, "'${1}"), strict=True)))


def _flat(batch: pl.DataFrame) -> pl.DataFrame:
    """Lists and records as JSON, and the other types that no cell can hold as text."""
    columns = []
    for name, dtype in batch.schema.items():
        if dtype.is_nested():
            texts = [None if cell is None else json.dumps(cell, default=str) for cell in batch[name].to_list()]
            columns.append(pl.Series(name, texts, pl.String))
        elif dtype in (pl.Binary, pl.Duration):
            columns.append(batch[name].bin.encode("hex") if dtype == pl.Binary else batch[name].dt.to_string())
    return batch.with_columns(columns)
