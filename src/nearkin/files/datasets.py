"""Reads any file of examples, by choosing the reader that suits it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.files import arrays, folders
from nearkin.files.tables import read_table


@dataclass
class Dataset:
    path: Path
    rows: Any  # a Polars frame, a matrix, or an array of pictures
    labels: pl.Series | None = None
    names: list[str] | None = None  # the file that each row came from

    def identities(self) -> pl.DataFrame:
        """What stands for each row in a table of results."""
        if isinstance(self.rows, pl.DataFrame):
            return self.rows
        return pl.DataFrame({"file": self.names} if self.names else {"row": np.arange(len(self.rows))})


def read_dataset(path: Path, split: str = "test") -> Dataset:
    """Read rows, with the labels that their file names give. `split` picks between training and test folders."""
    if folders.may_hold_media(path):
        files = folders.find_media(path, split)
        return Dataset(path, files, names=files.names)
    rows = arrays.read_array(path) if arrays.is_array_file(path) else read_table(path)
    if not rows.shape or not len(rows):
        raise NearkinError(f"{path} has no rows")
    return Dataset(path, rows)


def read_labelled(path: Path, target: str | None, labels: Path | None, split: str) -> tuple[Dataset, Any, pl.Series]:
    """Return the data set, its rows without the target, and the targets."""
    dataset = read_dataset(path, split)
    rows = dataset.rows
    if labels is None and isinstance(rows, folders.MediaFiles):
        return dataset, rows, pl.Series(rows.labels())
    if labels is None and dataset.labels is None and not isinstance(rows, pl.DataFrame):
        labels = arrays.usual_labels(path)
    if labels is not None:
        targets = _read_labels(labels)
        if len(targets) != len(rows):
            raise NearkinError(f"{path} has {len(rows):,} rows, but {labels} has {len(targets):,} labels")
        return dataset, rows, targets
    if dataset.labels is not None:
        return dataset, rows, dataset.labels
    if not isinstance(rows, pl.DataFrame):
        raise NearkinError(f"{path} has no labels; name a file of them with --labels")
    target = target or rows.columns[-1]
    if target not in rows.columns:
        raise NearkinError(f"{path} has no column {target!r}; its columns are {', '.join(rows.columns[:20])}")
    return dataset, rows.drop(target), rows[target]


def _read_labels(path: Path) -> pl.Series:
    if not arrays.is_array_file(path):
        return read_table(path)[:, -1]
    labels = arrays.read_array(path)
    if labels.shape not in ((labels.size,), (labels.size, 1)):
        raise NearkinError(f"{path} must hold one label for each row, but its shape is {labels.shape}")
    return pl.Series(labels.ravel())
