"""What the features of pictures and sounds have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from nearkin.features.axes import Axes
from nearkin.search.index import Index


@dataclass(frozen=True)
class Coder(ABC):
    """Describes each picture or sound on its own, and learns from all the examples how to shorten the descriptions."""

    name: ClassVar[str]
    hears: ClassVar[bool] = False  # whether it takes sounds

    shape: list[int]  # of the first example, or of the pictures that `drawn` makes
    directions: np.ndarray | None = None

    @abstractmethod
    def describe(self, items: Any) -> np.ndarray:
        """A row for each item."""

    def encode(self, queries: Any, examples: Index) -> np.ndarray:
        """A point for each query. A coder that can take a query in several ways keeps the one nearest to an example."""
        return self.project(self.describe(queries))

    def cropped(self, items: Any) -> Any:
        """The part of each item that matters, where finding it is too slow to repeat."""
        return items

    def drawn(self, items: Any) -> Any:
        """A picture of each item."""
        return self.cropped(items)

    def fitted(self, descriptions: np.ndarray, classes: np.ndarray | None) -> Self:
        """The coder once it has seen the examples, and their class numbers if they have any."""
        return self

    def project(self, descriptions: np.ndarray) -> np.ndarray:
        return descriptions if self.directions is None else Axes(self.directions).project(descriptions)

    def _with_axes(self, axes: Axes) -> Self:
        return replace(self, directions=axes.directions)
