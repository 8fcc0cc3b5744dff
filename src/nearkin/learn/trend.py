"""A smooth additive model of the target, which tells the distance what matters in each column.

Each column adds a curve, or a value for each level. The penalties are chosen by marginal likelihood, so a column
that says nothing gets a flat curve. The trend never predicts: it only gives rows more coordinates.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg

from nearkin.features.basis import Basis, Described

# This many unknowns are factorised together; any more, such as thousands of levels, are taken one by one.
_DIRECT = 900
_SMOOTH_WAVES = 3
_ROUNDS = 7
# With no more rows than this, a column's penalty is drawn well towards those of the other columns.
_FEW_ROWS = 150
_CONSTANT, _LINE, _SMOOTH, _ROUGH, _LEVELS = _KINDS = range(5)
# The evidence that a curve needs to count as real. With many rows, a curve that lacks it is made flat.
_CLEAR, _MANY_ROWS = 12, 2000


class TrendFitter:
    """`targets` is (rows, outputs). With `logistic`, its one output is a probability."""

    def __init__(self, basis: Basis, rows: Described, targets: np.ndarray, weights: np.ndarray, logistic: bool) -> None:
        self._targets, self._weights, self._logistic = targets.astype(np.float64), weights, logistic
        count, width = rows.slots.shape
        slots, amounts = np.c_[np.zeros(count, np.int64), rows.slots + 1], np.c_[np.ones(count), rows.amounts]
        shape = count, basis.slot_starts[-1] + 1
        self._slots = sparse.csr_array((amounts.ravel(), slots.ravel(), np.arange(count + 1) * (width + 1)), shape)
        self._curves, self._groups, keys, self._direct = _unknowns(basis)
        self._basis, (self._blocks, self._kinds) = basis, np.divmod(keys, len(_KINDS))
        self._flat = np.zeros(len(keys), bool)
        self.clear = np.zeros(0, bool)  # after `learn`: whether each column's curve is more than chance
        self._transposed = self._curves.T, self._slots.T
        self._design = self._slots.astype(np.float32) @ self._curves[:, : self._direct].toarray("C").astype(np.float32)
        self._rest = (self._slots @ self._curves[:, self._direct :]).power(2).T
        self._solution = np.zeros((len(self._groups), targets.shape[1]))
        self._noise = 1.0 if logistic else max(float(targets.var(axis=0).mean()), 1e-12)
        self._variances = np.full(len(self._kinds), self._noise * (4 if logistic else 1) / len(basis.block_owners))

    def learn(self, rows: np.ndarray, rounds: int = _ROUNDS) -> np.ndarray:
        """Choose the penalties on the rows in a mask, and return the result of `refit`."""
        weights = self._weights * rows
        for number in range(rounds):
            curvatures, pulls = self._linearised(self._solution, weights)
            if number == 0 or (self._logistic and number % 2):
                self._measure(curvatures)
            if number == 0:
                alone = self._evidence_alone(curvatures)
            freedom = self._factorise()
            self._solution = self._solved(self._solution, curvatures, pulls)
            if not self._logistic:
                misses = np.square(self._targets - self._scores(self._solution)).mean(axis=1)
                self._noise = max(weights @ misses / max(weights.sum() - freedom.sum(), 1), 1e-9)
            sizes = np.bincount(self._groups, np.square(self._solution).mean(axis=1))
            freedom, shared = np.bincount(self._groups, freedom), min(1, _FEW_ROWS / len(rows))
            usual = (np.bincount(self._kinds, sizes) / (np.bincount(self._kinds, freedom) + 1e-9))[self._kinds]
            self._variances = np.maximum((sizes + shared * usual) / (freedom + shared), 1e-9 * self._noise)
            if number == _ROUNDS - 2:
                evidence = np.maximum(self._evidence(curvatures), alone)
                self.clear = np.bincount(self._basis.block_owners, evidence) > _CLEAR
                self._flat = np.r_[False, evidence < _CLEAR * min(1, len(rows) / _MANY_ROWS)][self._blocks]
            self._variances[self._flat] = 1e-12 * self._noise
        return self._curves @ self._solution

    def refit(self, rows: np.ndarray) -> np.ndarray:
        """Fit the rows in a mask. The result has a row for the constant and for each slot, and a column an output."""
        solution = self._solution
        for _ in range(2 if self._logistic else 1):
            solution = self._solved(solution, *self._linearised(solution, self._weights * rows))
        return self._curves @ solution

    def _evidence(self, weights: np.ndarray) -> np.ndarray:
        """For each block, the squared error that its curve explains, in units of the noise's variance."""
        masses, heights = (self._transposed[1] @ weights)[1:, None], (self._curves @ self._solution)[1:]
        starts = self._basis.slot_starts[:-1]
        totals, sums, squares = (np.add.reduceat(masses * heights**power, starts) for power in range(3))
        return (squares - sums**2 / np.maximum(totals, 1e-12)).mean(axis=1) / self._noise

    def _evidence_alone(self, weights: np.ndarray) -> np.ndarray:
        """The same for the best of each block's smooth unknowns, when no other column can stand in for it."""
        gram, groups = self._gram, self._groups[: self._direct]
        deviations = self._targets - np.average(self._targets, 0, weights)
        spreads = (gram.diagonal() - gram[0] ** 2 / gram[0, 0]) * (weights @ deviations**2).sum() / len(weights)
        squares = np.square(self._gathered(weights[:, None] * deviations)[: self._direct]).sum(axis=1)
        # A rare level's sum is far from normal, and would often pass by chance.
        tested = (self._kinds[groups] != _ROUGH) & (gram.diagonal() > _CLEAR * weights.mean()) & (spreads > 1e-9)
        evidence = np.zeros(self._blocks.max() + 1)
        np.maximum.at(evidence, self._blocks[groups[tested]], squares[tested] / spreads[tested])
        return evidence[1:]

    def _scores(self, solution: np.ndarray) -> np.ndarray:
        return self._slots @ (self._curves @ solution)

    def _gathered(self, by_row: np.ndarray) -> np.ndarray:
        return self._transposed[0] @ (self._transposed[1] @ by_row)

    def _linearised(self, solution: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the weighted targets of the least-squares problem that is one Newton step."""
        if not self._logistic:
            return weights, weights[:, None] * self._targets
        scores = self._scores(solution)
        chances = 0.5 + 0.5 * np.tanh(scores / 2)
        curvature = np.maximum(chances * (1 - chances), 0.005)
        return weights * curvature[:, 0], weights[:, None] * (self._targets - chances + curvature * scores)

    def _measure(self, weights: np.ndarray) -> None:
        self._gram = np.zeros((self._direct, self._direct))
        for rows in np.array_split(np.flatnonzero(weights), 1 + len(weights) // 4096):
            scaled = self._design[rows] * np.sqrt(weights[rows, None])
            self._gram += scaled.T @ scaled
        self._diagonal = np.concatenate([self._gram.diagonal(), self._rest @ weights])

    def _factorise(self) -> np.ndarray:
        """Prepare to solve under the present penalties, and return each unknown's degrees of freedom."""
        penalties = np.where(self._kinds == _CONSTANT, 1e-6, self._noise / self._variances)[self._groups]
        self._penalties = penalties = np.maximum(penalties, 1e-8 * self._diagonal)
        factor = linalg.cholesky(self._gram + np.diag(penalties[: self._direct]), lower=True, check_finite=False)
        self._root = linalg.lapack.dtrtri(factor, lower=True)[0]
        self._doubts = 1 / (self._diagonal + penalties)
        self._doubts[: self._direct] = np.square(self._root).sum(axis=0)
        return np.maximum(1 - penalties * self._doubts, 0)

    def _solved(self, start: np.ndarray, weights: np.ndarray, pulls: np.ndarray) -> np.ndarray:
        """Conjugate gradients, guided by the last factorisation, which is exact or nearly so."""

        def roughly(vector: np.ndarray) -> np.ndarray:
            head, tail = np.split(vector.reshape(start.shape), [self._direct])
            return np.concatenate([self._root.T @ (self._root @ head), tail * self._doubts[self._direct :, None]])

        def exactly(vector: np.ndarray) -> np.ndarray:
            columns = vector.reshape(start.shape)
            return self._gathered(weights[:, None] * self._scores(columns)) + self._penalties[:, None] * columns

        system, guide = (LinearOperator((start.size,) * 2, apply, dtype=float) for apply in (exactly, roughly))
        # Solving for the change makes the tolerance relative to it, so that no trace of left-out rows remains.
        wanted = (self._gathered(pulls) - exactly(start)).ravel()
        return start + cg(system, wanted, rtol=0.01, atol=1e-9, maxiter=30, M=guide)[0].reshape(start.shape)


def _unknowns(basis: Basis) -> tuple[sparse.csc_array, np.ndarray, np.ndarray, int]:
    """Each unknown's effect on the slots and its group; each group's block and kind; and how many are factorised."""
    blocks, kinds = [np.ones((1, 1))], [np.array([_CONSTANT])]
    for knots, heights, count in zip(
        basis.numbers.knots, basis.numbers.heights, basis.numbers.knot_counts, strict=True
    ):
        knots, heights, waves = knots[:count], heights[:count], np.arange(1, count - 1)
        lines = [heights, (knots - knots[0]) / (knots[-1] - knots[0]) * np.ptp(heights)]
        lines = lines[: 1 if np.allclose(lines[0] - heights[0], lines[1]) else 2]
        blocks.append(np.c_[*lines, np.cos(np.pi * np.linspace(0, 1, count)[:, None] * waves) / waves])
        kinds.append(np.r_[[_LINE] * len(lines), np.where(waves <= _SMOOTH_WAVES, _SMOOTH, _ROUGH)])
    for table in basis.category_directions + basis.word_directions:
        blocks.append(sparse.eye_array(len(table), len(table) - 1, k=-1))
        kinds.append(np.full(len(table) - 1, _LEVELS))
    sizes = np.array(list(map(len, kinds)))
    owners, kind = np.repeat(np.arange(len(sizes)), sizes), np.concatenate(kinds)
    order = np.lexsort((sizes[owners] * (kind == _LEVELS), kind == _ROUGH, (kind == _LEVELS) & (sizes[owners] > 100)))
    keys, groups = np.unique(len(_KINDS) * owners + kind, return_inverse=True)
    direct = min(_DIRECT, int(np.count_nonzero((kind != _LEVELS) | (sizes[owners] <= 100))))
    return sparse.csc_array(sparse.block_diag(blocks, "csc"))[:, order], groups[order], keys, direct
