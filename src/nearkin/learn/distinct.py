"""A table's distinct rows, in an order that is as good as random but depends only on their content.

Tuning sees only these, so that no copy of a row can vouch for it, and neither the order of the rows nor the names of
the labels can change what is learnt. Any run of them is a fair sample.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.features.columns import Cells

# More classes than this are given random directions in so many dimensions, rather than an axis each.
_MOST_OUTPUTS = 32


@dataclass
class DistinctRows:
    points: np.ndarray  # for each training row, its distinct row, or -1 if it has no weight
    firsts: np.ndarray  # for each distinct row, one training row
    masses: np.ndarray  # for each distinct row, the weight of its copies
    outputs: np.ndarray  # for the first of them, the mean target: standardised, or as the classes' shares

    @classmethod
    def of(cls, cells: Cells, targets: np.ndarray, weights: np.ndarray, class_count: int, sample: int) -> Self:
        """Outputs are worked out for the first `sample` distinct rows."""
        counted = np.flatnonzero(weights > 0)
        prints, firsts, numbers = np.unique(cells.fingerprints()[counted], return_index=True, return_inverse=True)
        points = np.full(len(weights), -1)
        points[counted] = numbers
        targets, weights = targets[counted], weights[counted]
        if class_count:
            pairs = np.unique(numbers * class_count + targets)
            keys = np.zeros(class_count, np.uint64)
            np.add.at(keys, pairs % class_count, prints[pairs // class_count])
            present = np.unique(keys[targets])
            targets = np.searchsorted(present, keys)[targets]
        order = np.lexsort((weights, targets, numbers))
        masses = np.bincount(numbers[order], weights[order])
        order = order[numbers[order] < sample]
        values = _class_directions(len(present))[targets[order]] if class_count else targets[order, None]
        starts = np.flatnonzero(np.diff(numbers[order], prepend=-1))
        outputs = np.add.reduceat(values * (weights[order] / masses[numbers[order]])[:, None], starts)
        if not class_count:
            outputs -= outputs.mean()
            outputs /= np.abs(outputs).max() or 1
            outputs /= outputs.std() or 1
        return cls(points, counted[firsts], masses, outputs.astype(np.float32))

    def __len__(self) -> int:
        return len(self.firsts)


def _class_directions(count: int) -> np.ndarray:
    if count <= _MOST_OUTPUTS:
        return np.eye(count)[:, int(count == 2) :]
    return np.random.default_rng(0).normal(size=(count, _MOST_OUTPUTS)) / np.sqrt(_MOST_OUTPUTS)
