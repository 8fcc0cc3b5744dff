"""Coarse maps of a page, on which boxes are painted and shapes are smoothed."""

import cv2
import numpy as np

from nearkin.ocr.kernels.marks import paint


def painted(boxes: np.ndarray, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """1 in each cell that a box touches. Boxes are measured in cells; without a `shape`, the map just holds them."""
    cells = np.hstack([np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])]).astype(int)
    canvas = np.zeros(shape or cells[:, :1:-1].max(axis=0), np.uint8)
    paint(np.clip(cells, 0, canvas.shape[::-1] * 2), canvas)
    return canvas


def widened(grid: np.ndarray, rows: float, columns: float) -> np.ndarray:
    return cv2.dilate(grid, _block(rows, columns))


def bridged(grid: np.ndarray, rows: float, columns: float) -> np.ndarray:
    """With the gaps filled that are too small to hold a block of this size."""
    return cv2.morphologyEx(grid, cv2.MORPH_CLOSE, _block(rows, columns))


def at_least(grid: np.ndarray, rows: float, columns: float) -> np.ndarray:
    """Only the parts that are large enough to hold a block of this size."""
    return cv2.morphologyEx(grid, cv2.MORPH_OPEN, _block(rows, columns), borderValue=0)


def _block(rows: float, columns: float) -> np.ndarray:
    return np.ones((int(rows) | 1, int(columns) | 1), np.uint8)
