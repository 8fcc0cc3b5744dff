"""The order in which a distance is summed, in NumPy. `kernels.distances` gives the same bits."""

import numpy as np

LANES = 8
# A sum of squares below this, or infinite, is taken again with its terms scaled by this power of two or its inverse.
SMALLEST_SAFE_SUM = 2.0**-900
RESCALE = 2.0**600
# A cosine distance this close to 1 is 1, so that rows at right angles tie instead of being ranked by rounding.
RIGHT_ANGLE = 2.0**-40


def ordered_sum(terms: np.ndarray) -> np.ndarray:
    """Sum over the first axis: eight interleaved sums, a fixed reduction, then the terms left over."""
    whole = len(terms) - len(terms) % LANES
    if whole:
        sums = terms[:LANES].copy()
        for start in range(LANES, whole, LANES):
            sums += terms[start : start + LANES]
        while len(sums) > 1:
            sums = sums[::2] + sums[1::2]
        total = sums[0]
    else:
        total = terms[0].copy()
    for column in range(whole or 1, len(terms)):
        total += terms[column]
    return total


def scaled_lengths(values: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
    """Return the lengths of `values * gain` along the first axis, and the gains that keep their squares in range."""
    with np.errstate(over="ignore", under="ignore"):
        total = ordered_sum(values * values)
        if total.min() >= SMALLEST_SAFE_SUM and total.max() < np.inf:
            return np.sqrt(total), 1.0
        gains = np.ones_like(total)
        gains[total < SMALLEST_SAFE_SUM] = RESCALE
        gains[total == np.inf] = 1 / RESCALE
        unsafe = gains != 1
        total[unsafe] = ordered_sum(np.square(values[:, unsafe] * gains[unsafe]))
    return np.sqrt(total), gains
