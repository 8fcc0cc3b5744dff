"""A ridge regression on each query's neighbours, expressed as a weight for each of them.

A plain vote leans towards the side where the neighbours happen to lie. A plane through them removes that lean, and
its value at the query is still a weighted sum of their targets, so a prediction stays explainable.
"""

import numpy as np


def local_weights(points: np.ndarray, queries: np.ndarray, shares: np.ndarray, ridge: float) -> np.ndarray:
    """Weights as (queries, neighbours), which add up to 1 for each query and may be negative.

    `points` is (queries, neighbours, columns), and is overwritten. `shares` is how much each neighbour counts, on any
    scale; 0 pads a short list. `ridge` is added to the neighbours' weighted variance along every column. As it grows,
    the weights tend to the shares.
    """
    shares = shares / shares.sum(axis=1, keepdims=True)
    centres = shares[:, None, :] @ points
    points -= centres
    moments = (points * shares[:, :, None]).mT @ points + ridge * np.eye(points.shape[2])
    return shares * (1 + (points @ np.linalg.solve(moments, queries[:, :, None] - centres.mT))[:, :, 0])
