"""A lasso on wide rows in memory, whose working set changes by a few columns at a time."""

import numpy as np

from fitline.linalg.arrays import Array, submatrix
from fitline.objectives.rows import RowObjective
from fitline.sources.block import Block
from fitline.sources.threads import ordered_map
from fitline.statistics.factor import WIDEST
from fitline.statistics.moments import Moments


class GrowingGram:
    """The covariance of the columns asked for so far. Each product of two is made only once."""

    def __init__(self, block: Block, moments: Moments, threads: int) -> None:
        self.X, self.mean, self.threads = block.X.data, moments.mean, threads
        self.root = np.sqrt(block.row_weights() / moments.weight)
        room = min(WIDEST, block.X.shape[1])  # pages cost nothing until they are used
        self.Z, self.gram = np.empty((room, block.n_rows)), np.empty((0, 0))
        self.slots = np.full(block.X.shape[1], -1)  # each column's place in Z, if it has one
        self.count = 0

    def on(self, columns: Array) -> Array:
        new = columns[self.slots[columns] < 0]
        if self.count + len(new) > len(self.Z):
            self.slots[:], self.count, new = -1, 0, columns
        if len(new):
            self._add(new)
        return submatrix(self.gram, self.slots[columns])

    def _add(self, new: Array) -> None:
        old, end = self.count, self.count + len(new)
        if end > len(self.gram):
            earlier, self.gram = self.gram, np.empty((min(max(2 * end, 1200), len(self.Z)),) * 2)
            self.gram[:old, :old] = earlier[:old, :old]
        self.slots[new], self.count = np.arange(old, end), end
        Z, gram = self.Z, self.gram

        def gather(own: slice) -> None:
            columns = new[own.start - old : own.stop - old]
            np.subtract(self.X.T[columns], self.mean[columns, None], out=Z[own])
            Z[own] *= self.root

        def multiply(own: slice) -> None:
            np.matmul(Z[own], Z[own].T, out=gram[own, own])
            np.matmul(Z[own], Z[: own.start].T, out=gram[own, : own.start])
            gram[: own.start, own] = gram[own, : own.start].T

        # Runs of rows that hold equal areas of the triangle.
        cuts = np.linspace(old**2, end**2, 1 + self.threads) ** 0.5
        runs = [slice(round(cuts[k]), round(cuts[k + 1])) for k in range(self.threads)]
        for task in (gather, multiply):
            list(ordered_map(task, runs, self.threads))


class GrowingObjective(RowObjective):
    """Squared loss, whose Hessian on a working set is part of the columns' covariance."""

    covariance: GrowingGram

    def loss_hessian(self, theta: Array, columns: Array | None) -> Array:
        if columns is None or len(columns) > WIDEST:
            return super().loss_hessian(theta, columns)
        unit, H = self.scaling.unit[columns], np.zeros((len(columns),) * 2)
        np.multiply(self.covariance.on(columns[1:] - 1), unit[1:], out=H[1:, 1:])
        H *= unit[:, None]
        H[0, 0] = unit[0]
        return H
