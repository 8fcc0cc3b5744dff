"""Reads any file of examples, by choosing the reader that suits it."""

import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, rows_counted_from
from nearkin.files import arrays, folders, tables
from nearkin.files.bitmaps import looks_like_bitmap
from nearkin.files.matching import Inputs, conform
from nearkin.files.names import find_column
from nearkin.files.parquet import is_parquet
from nearkin.files.streams import STANDARD_INPUT, TABLE_ENDINGS, plain_name

_VALUES_IN_A_BATCH = 1 << 23


@dataclass
class Dataset:
    path: Path
    rows: Any  # a Polars frame, a matrix, an array of pictures, or files
    names: list[str] | None = None  # the file that each row came from
    source: tables.Batch | None = None  # a table's cells, as the file holds them
    first: int = 0  # the number of the first row, in a batch

    def identities(self) -> pl.DataFrame:
        """What stands for each row in a table of results."""
        if isinstance(self.rows, pl.DataFrame):
            return self.source.cells if self.source else self.rows
        return pl.DataFrame({"file": self.names} if self.names else {"row": self.first + np.arange(len(self.rows))})


def read_dataset(path: Path, split: str = "test", inputs: Inputs | None = None) -> Dataset:
    """Read rows; a table's as the model with these `inputs` needs them. `split` picks training or test folders."""
    if not is_table(path):
        dataset = _read_other(path, split)
        if inputs and dataset.names and not inputs.are_pixels:
            raise NearkinError(f"{path} holds pictures or recordings, but the model was fitted on a table")
    elif inputs is None:
        dataset = Dataset(path, tables.read_table(path))
    else:
        source = tables.read_cells(path, expected=inputs.names)
        dataset = Dataset(path, conform(_with_rows(source, path), inputs)[0], source=source)
    if not len(dataset.rows):
        raise NearkinError(f"{path} has no rows")
    return dataset


def read_media_files(paths: Sequence[Path], inputs: Inputs | None) -> Dataset:
    """Several pictures or recordings, under their names as given."""
    for path in paths:
        if not (folders.is_media_name(path) or looks_like_bitmap(path)):
            raise NearkinError(f"{path} is not a picture or a recording; give several of those, or one table or folder")
    if inputs and not inputs.are_pixels:
        raise NearkinError(f"{paths[0]} is a picture or a recording, but the model was fitted on a table")
    files = folders.MediaFiles(list(map(str, paths)))
    if len({files[at : at + 1].are_sounds for at in range(len(files))}) > 1:
        raise NearkinError("the list of files mixes pictures with recordings; give one kind")
    return Dataset(Path(), files, files.names)


def dataset_batches(path: Path, inputs: Inputs | None = None) -> Iterator[Dataset]:
    """As `read_dataset`, in parts that fit in memory."""
    first = 0
    if is_table(path):
        for source in tables.table_batches(path, expected=inputs.names if inputs else ()):
            if len(source.cells):
                with rows_counted_from(first):
                    rows = conform(source, inputs)[0] if inputs else source.typed()
                yield Dataset(path, rows, source=source, first=first)
                first += len(rows)
        if not first:
            raise NearkinError(f"{path} has no rows")
        return
    whole = read_dataset(path, inputs=inputs)
    if not isinstance(whole.rows, np.ndarray):
        yield whole
        return
    step = 1 + _VALUES_IN_A_BATCH // max(whole.rows[0].size, 16)
    for first in range(0, len(whole.rows), step):
        # A map of its own lets each batch's pages go when it is done.
        matrix = arrays.read_array(path) if isinstance(whole.rows, np.memmap) else whole.rows
        yield replace(whole, rows=matrix[first : first + step], first=first)


def read_labelled(
    path: Path, target: str | None, labels: Path | None, split: str, inputs: Inputs | None = None
) -> tuple[Dataset, Any, pl.Series]:
    """Return the data set, its rows without the target, and the targets."""
    if labels is None and inputs and is_table(path):
        source = _with_rows(tables.read_cells(path, expected=inputs.names), path)
        rows, targets = conform(source, inputs, target, labelled=True)
        return Dataset(path, rows, source=source), rows, targets
    dataset = read_dataset(path, split, inputs)
    rows = dataset.rows
    if labels is None and isinstance(rows, folders.MediaFiles):
        return dataset, rows, pl.Series(rows.labels())
    if labels is None and not isinstance(rows, pl.DataFrame):
        labels = arrays.usual_labels(path)
    if labels is not None:
        targets = _read_labels(labels, len(rows), target, inputs.target_kind if inputs else None)
        if len(targets) != len(rows):
            raise NearkinError(f"{path} has {len(rows):,} rows, but {labels} has {len(targets):,} labels")
        return dataset, rows, targets
    if not isinstance(rows, pl.DataFrame):
        raise NearkinError(f"{path} has no labels; name a file of them with --labels")
    target = find_column(rows.columns, target) if target else rows.columns[-1]
    if rows.width == 1:
        raise NearkinError(f"{path} has only one column, {target!r}; separate columns with commas, semicolons or tabs")
    return dataset, rows[:, [name != target for name in rows.columns]], rows[target]


def is_table(path: Path) -> bool:
    if str(path) == STANDARD_INPUT or plain_name(path).suffix in TABLE_ENDINGS or is_parquet(path):
        return True
    if path.exists() and not (path.is_file() or path.is_dir()):  # a pipe can be read only once
        return True
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            names = tables.files_in(archive)
        return bool(names) and all(Path(name).suffix.lower() in TABLE_ENDINGS for name in names)
    return not folders.may_hold_media(path) and not arrays.is_array_file(path)


def _read_other(path: Path, split: str) -> Dataset:
    if folders.may_hold_media(path):
        files = folders.find_media(path, split)
        return Dataset(path, files, files.names)
    rows = arrays.read_array(path)
    return Dataset(path, rows if rows.shape else np.empty(0))


def _with_rows(source: tables.Batch, path: Path) -> tables.Batch:
    if not len(source.cells):
        raise NearkinError(f"{path} has no rows")
    return source


def _read_labels(path: Path, count: int, target: str | None, kind: str | None) -> pl.Series:
    if arrays.is_array_file(path):
        labels = arrays.read_array(path)
        if labels.shape not in ((labels.size,), (labels.size, 1)):
            raise NearkinError(f"{path} must hold one label for each row, but its shape is {labels.shape}")
        return pl.Series(labels.ravel())
    source = tables.read_cells(path)
    # A lone column of words may not show whether its first is a name, but the count does.
    if len(source.cells) == count - 1 and source.has_header and path.is_file():
        source = tables.read_cells(path, header=False)
    column = source.cells[find_column(source.cells.columns, target) if target else source.cells.columns[-1]]
    column = replace(source, cells=column.to_frame()).typed({column.name: kind} if kind else None).to_series()
    return column if source.has_header else column.alias("")
