"""The distances that an `Index` can measure."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from nearkin.errors import NearkinError, RowError
from nearkin.search import records
from nearkin.search.records import AS_IS, CENTRED_UNIT, EUCLIDEAN, HALF_SQUARED, MANHATTAN, UNIT, Formula
from nearkin.search.summation import RIGHT_ANGLE, ordered_sum, scaled_lengths


@dataclass(frozen=True)
class Metric:
    name: str
    formula: Formula
    form: int = AS_IS
    # Mahalanobis distance is Euclidean after taking off the first row of this and multiplying by the rest.
    whitening: np.ndarray | None = None

    @property
    def has_numpy_form(self) -> bool:
        return self.formula.code in (EUCLIDEAN, HALF_SQUARED, MANHATTAN)

    @property
    def has_sparse_form(self) -> bool:
        served = self.formula.code in (EUCLIDEAN, HALF_SQUARED, MANHATTAN, records.NEGATIVE_DOT)
        return served and self.name not in ("correlation", "mahalanobis")

    @property
    def largest_value(self) -> float:
        """Past this, a distance could overflow float64."""
        return 1e150 if self.formula.code == records.NEGATIVE_DOT else 1e300

    def embed(self, rows: np.ndarray, role: str) -> np.ndarray:
        """The rows as an index stores them."""
        if self.formula.code == records.ARC:
            return _on_the_sphere(rows, role)
        if self.whitening is None:
            return rows
        # Column by column, since a matrix product's last digits would depend on the size of the batch.
        result, step = np.zeros((len(rows), self.whitening.shape[1])), 1 + (1 << 14) // rows.shape[1]
        for start in range(0, len(rows), step):
            centred = rows[start : start + step] - self.whitening[0]
            for column, weights in zip(centred.T, self.whitening[1:], strict=True):
                result[start : start + step] += column[:, None] * weights
        return result

    def columns_of(self, rows: np.ndarray) -> np.ndarray:
        """Stored rows as the formula sees them, in float64, transposed."""
        columns = np.array(rows.T, np.float64, order="C")
        if self.form == CENTRED_UNIT:
            columns = columns - columns[0]
            columns -= ordered_sum(columns) / len(columns)
        if self.form == AS_IS:
            return columns
        lengths, gains = scaled_lengths(columns)
        with np.errstate(invalid="ignore", under="ignore"):
            return columns * gains / lengths

    def between(self, queries: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The distances between two results of `columns_of`, broadcast against each other."""
        gaps = queries - points
        if self.formula.code == MANHATTAN:
            return ordered_sum(np.abs(gaps, out=gaps))
        if self.formula.code == HALF_SQUARED:
            with np.errstate(under="ignore"):
                halves = ordered_sum(np.square(gaps, out=gaps)) / 2
            return np.where(np.abs(halves - 1) > RIGHT_ANGLE, halves, 1.0)
        lengths, gains = scaled_lengths(gaps)
        return lengths / gains


METRICS = {
    name: Metric(name, Formula(code), form)
    for name, code, form in (
        ("euclidean", EUCLIDEAN, AS_IS),
        ("cosine", HALF_SQUARED, UNIT),
        ("correlation", HALF_SQUARED, CENTRED_UNIT),
        ("inner_product", records.NEGATIVE_DOT, AS_IS),
        ("manhattan", MANHATTAN, AS_IS),
        ("chebyshev", records.CHEBYSHEV, AS_IS),
        ("minkowski", records.MINKOWSKI, AS_IS),
        ("mahalanobis", EUCLIDEAN, AS_IS),
        ("haversine", records.ARC, AS_IS),
        ("hamming", records.HAMMING, AS_IS),
        ("jaccard", records.JACCARD, AS_IS),
        ("nan_euclidean", records.MISSING, AS_IS),
    )
}
_ALIASES = {
    "l2": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "dot": "inner_product",
    "ip": "inner_product",
}
_SPECIAL_POWERS = {1: MANHATTAN, 2: EUCLIDEAN, np.inf: records.CHEBYSHEV}


def metric_named(name: str, p: float | None = None) -> Metric:
    spelt = str(name).lower().replace("-", "_").replace(" ", "_")
    if (metric := METRICS.get(_ALIASES.get(spelt, spelt))) is None:
        raise NearkinError(f"there is no metric {name!r}; choose from {', '.join(METRICS)}")
    if metric.name != "minkowski":
        if p is not None:
            raise NearkinError(f"p belongs to the minkowski metric, not to {metric.name}")
        return metric
    p = 2 if p is None else p
    if not isinstance(p, Real) or not float(p) > 0:
        raise NearkinError(f"p must be a number above 0, not {p!r}")
    return replace(metric, formula=Formula(_SPECIAL_POWERS.get(float(p), records.MINKOWSKI), float(p)))


def with_whitening(metric: Metric, points: np.ndarray, inverse_covariance: Any) -> Metric:
    """Fix a Mahalanobis metric, from the given matrix or else from the points. Other metrics take none."""
    if metric.name != "mahalanobis":
        if inverse_covariance is not None:
            raise NearkinError(f"inverse_covariance belongs to the mahalanobis metric, not to {metric.name}")
        return metric
    width, given = points.shape[1], inverse_covariance is not None
    if not given and len(points) < 2:
        raise NearkinError("the mahalanobis metric needs two points or more, or an inverse_covariance")
    matrix = np.array(inverse_covariance if given else np.cov(points.T), np.float64, ndmin=2)
    if matrix.shape != (width, width) or not np.isfinite(matrix).all():
        raise NearkinError(f"the (inverse) covariance must be a {width} x {width} matrix of finite numbers")
    # With 1 on the diagonal, a column of tiny values is not mistaken for a missing direction.
    scales = np.sqrt(np.abs(matrix.diagonal())) + (matrix.diagonal() == 0)
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2 / np.outer(scales, scales))
    if values[0] < -1e-8:
        raise NearkinError("inverse_covariance must be positive semi-definite")
    real = values > 1e-14 * width
    weights = (
        vectors * scales[:, None] ** (1 if given else -1) * real * np.where(real, values, 1) ** (0.5 if given else -0.5)
    )
    return replace(metric, whitening=np.vstack([points.mean(axis=0, dtype=np.float64), weights]))


def _on_the_sphere(rows: np.ndarray, role: str) -> np.ndarray:
    if rows.shape[1] != 2:
        raise NearkinError(f"haversine needs 2 columns, latitude and longitude, but the {role} have {rows.shape[1]}")
    latitude, longitude = np.array(rows.T, np.float64, order="C")
    if (outside := (np.abs(latitude) > np.pi / 2 + 1e-6) | (np.abs(longitude) > 2 * np.pi + 1e-6)).any():
        place = tuple(rows[outside.argmax()].tolist())
        raise RowError(
            outside.argmax(),
            f"of the {role} is {place}, but haversine needs radians; convert degrees with numpy.radians",
        )
    ring = np.cos(latitude)
    return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], axis=1)
