"""The mixins that put nearkin's search into scikit-learn's estimators."""

from collections.abc import Callable
from contextlib import suppress
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.metrics import DistanceMetric
from sklearn.neighbors._base import _check_precomputed
from sklearn.utils.validation import check_is_fitted, validate_data

from nearkin.errors import NearkinError, RowError
from nearkin.neighbors.indexed import Indexed, indexed
from nearkin.neighbors.pairwise import Pairwise
from nearkin.search.matrices import column_names, is_sparse
from nearkin.search.ragged import Neighbours

Finder = Indexed | Pairwise
# For longer lists and frames, scikit-learn's checks are a small part of the time.
_FEW_ROWS = 256
_TREES = ("kd_tree", "ball_tree")


class HasFinder(BaseEstimator):
    """A pickle holds only what scikit-learn's would, so it is no larger and outlives changes to `Index`."""

    _finder: Finder

    def _new_finder(self) -> Finder:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_finder"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_fit_X" in state:
            self._finder = self._new_finder()


class Searching(HasFinder):
    @property
    def _fit_method(self) -> str:
        """Whatever scikit-learn's `_fit` chooses, it reads back this, and so builds no tree."""
        return "brute"

    @_fit_method.setter
    def _fit_method(self, _: str) -> None:
        pass

    def _fit(self, X: Any, y: Any = None) -> Self:
        self.__dict__.pop("_finder", None)  # a fit that fails must not leave the last one's rows
        super()._fit(X, y)
        if self.algorithm in _TREES and self.effective_metric_ == "minkowski":
            if self.effective_metric_params_["p"] < 1:
                raise NearkinError(
                    f'algorithm="{self.algorithm}" does not support 0 < p < 1 for the Minkowski metric. To resolve '
                    'this problem either set p >= 1 or algorithm="brute".'
                )
            if self.algorithm == "kd_tree" and self.effective_metric_params_["w"] is not None:
                raise NearkinError(
                    "algorithm='kd_tree' is not valid for metric='minkowski' with a weight parameter 'w'"
                )
        self._finder = self._new_finder()
        return self

    def _new_finder(self) -> Finder:
        points = self._fit_X if is_sparse(self._fit_X) else np.asarray(self._fit_X)
        metric, parameters = self.effective_metric_, self.effective_metric_params_
        if self._tree is not None:  # a tree given to `fit` brings its own metric
            metric, parameters = next(x for x in self._tree.__getstate__() if isinstance(x, DistanceMetric)), {}
        return indexed(points, metric, parameters) or Pairwise(points, metric, parameters, self.n_jobs)

    def _fitted_finder(self) -> Finder:
        if "_finder" not in vars(self):
            check_is_fitted(self, "_finder")
        return self._finder

    def _ask(self, question: Callable[[Any, Any], Any], X: Any, limit: Any) -> Any:
        """Put a question to the finder. An index checks the values itself, far faster than scikit-learn."""
        if X is None:
            return question(None, limit)
        if isinstance(self._finder, Indexed) and (rows := self._plain_rows(X)) is not None:
            with suppress(RowError):  # to be worded by scikit-learn
                return question(rows, limit)
        return question(self._checked(X), limit)

    def _plain_rows(self, X: Any) -> np.ndarray | None:
        """`X` as an array, if it is plainly numbers in the columns that were fitted."""
        fitted, names = vars(self), None
        if type(X) is not np.ndarray:
            if not (type(X) is list or hasattr(X, "columns")) or len(X) > _FEW_ROWS:
                return None
            names, X = column_names(X), np.asarray(X)
        if names != (fitted["feature_names_in_"].tolist() if "feature_names_in_" in fitted else None):
            return None
        return X if X.dtype.kind in "fiub" and X.shape[1:] == (fitted.get("n_features_in_"),) and len(X) else None

    def _checked(self, X: Any) -> Any:
        if self.algorithm in _TREES and is_sparse(X) and not is_sparse(self._fit_X):
            raise NearkinError(f"{self.algorithm} does not work with sparse matrices; set algorithm='brute'")
        if self.effective_metric_ != "precomputed":
            finite = "allow-nan" if self.effective_metric_ == "nan_euclidean" else True
            return validate_data(self, X, reset=False, accept_sparse="csr", ensure_all_finite=finite)
        X = _check_precomputed(X)
        if X.shape[1] != self.n_samples_fit_:
            raise NearkinError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting {self.n_samples_fit_} features "
                "as input: a precomputed distance to each fitted row"
            )
        return X


class ByCount(Searching):
    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The distances and row numbers of each query's neighbours, nearest first; equal distances go by row number.

        With no `X`, each fitted row is a query and is left out of its own answer.
        """
        finder = self._fitted_finder()
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        if type(k) is not int and not isinstance(k, Integral):
            raise TypeError(f"n_neighbors does not take {type(k)} value, enter integer value")
        if k <= 0:
            raise NearkinError(f"Expected n_neighbors > 0. Got {k}")
        if k + (X is None) > (count := self.n_samples_fit_):
            raise NearkinError(
                f"Expected n_neighbors {'<' if X is None else '<='} n_samples_fit, but n_neighbors = {k}, "
                f"n_samples_fit = {count}, n_samples = {count if X is None else self._checked(X).shape[0]}"
            )
        found = self._ask(finder.nearest, X, int(k))
        return found if return_distance else found[1]


class ByRadius(Searching):
    def radius_neighbors(
        self, X: Any = None, radius: Any = None, return_distance: bool = True, sort_results: bool = False
    ) -> Any:
        """The distances and row numbers of the rows within the radius: an array for each query.

        They are in row order, or with `sort_results` nearest first. With no `X`, each fitted row is a query and is
        left out of its own answer.
        """
        if sort_results and not return_distance:
            raise NearkinError("return_distance must be True if sort_results is True.")
        found = self._within(X, radius)
        if not sort_results:
            graph = csr_array(found, shape=(len(found.offsets) - 1, self.n_samples_fit_))
            graph.sort_indices()
            found = Neighbours(graph.data, graph.indices.astype(np.intp, copy=False), found.offsets)
        distances, ids = map(as_objects, found.split())
        return (distances, ids) if return_distance else ids

    def _within(self, X: Any, radius: Any = None) -> Neighbours:
        return self._ask(self._fitted_finder().within, X, self.radius if radius is None else radius)


def as_objects(arrays: list[np.ndarray]) -> np.ndarray:
    return np.fromiter(arrays, object, len(arrays))
