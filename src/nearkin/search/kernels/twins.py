"""Finds identical rows."""

import numpy as np

from nearkin.search.kernels.jit import inline, int64, kernel


@inline
def _same(left: np.ndarray, right: np.ndarray) -> bool:
    differences = 0
    for column in range(len(left)):
        differences |= left[column] != right[column]
    return not differences


@kernel
def link_twins(content: np.ndarray, weights: np.ndarray, table: np.ndarray, twins: np.ndarray) -> None:
    """Set each row's next identical row in `twins`. `table` starts as -1 and ends holding each distinct row's first.

    A row's hash is the sum of its bytes times random 32-bit `weights`.
    """
    for row in range(len(content) - 1, -1, -1):
        digest = np.uint32(0)
        for column in range(len(weights)):
            digest = np.uint32(digest + content[row, column] * weights[column])
        digest = np.uint32((digest ^ (digest >> 15)) * 0x2C1B3C6D)
        slot = (int64(digest) * (len(table) // 2)) >> 31
        while table[slot] >= 0 and not _same(content[row], content[table[slot]]):
            slot = slot + 1 if slot + 1 < len(table) else 0
        twins[row], table[slot] = table[slot], row
