"""The objective of any family over any source: every evaluation is one fold."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property, partial

import numpy as np

from fitline.accuracy import WIDEST
from fitline.families.family import Family
from fitline.linalg import cholesky
from fitline.linalg.arrays import Array, on_gpu, to_host
from fitline.objectives import sums
from fitline.objectives.curvature import (
    WIDEST_PRECONDITIONER,
    BlockCurvature,
    Curvature,
    DiagonalCurvature,
    ImplicitCurvature,
    KroneckerCurvature,
)
from fitline.objectives.objective import ColumnModel, Objective, Point
from fitline.objectives.predictor import LinearPredictor
from fitline.objectives.scaling import Scaling
from fitline.passes.moments import gram_cells
from fitline.passes.single_precision import single_precision_rows
from fitline.penalties import Penalty
from fitline.sources.block import Block, stack
from fitline.sources.memory import cut
from fitline.sources.source import (
    CACHE_CELLS,
    LARGE_CELLS,
    LARGEST_COPY,
    LIGHT_CELLS,
    Source,
    pass_cells,
)
from fitline.sources.threads import ordered_map, thread_count

# A step has settled every row when it moves no score by more than this share.
SETTLED_SCORE = 1e-3
# Speed only: the most entries of a preconditioner that has a block for each class, which is 64 MB.
MOST_BLOCK_ENTRIES = 1 << 24


def sample_rows(side: int) -> int:
    """Return how many well-chosen rows give a Gram that is good enough to precondition with."""
    return 300 + 3 * side


def _chosen_columns(predictor: LinearPredictor, columns: Array, block: Block) -> list[Block]:
    """Return some columns of the rows, with their scores in the place of the offset."""
    eta = predictor.scores_for_curvature(block)
    return [Block(block.X.columns(columns), block.y, block.row_weights(), offset=eta.T)]


def _block_cells(source: Source, K: int, side: int) -> int:
    """Return the number of values in the blocks of an evaluation. It changes only the speed."""
    if source.sparse:  # each block returns a whole gradient, and its rows are read only twice
        return max(1 << 21, 16 * K * side)
    if source.small:
        return CACHE_CELLS
    if K == 1 and source.n_rows * side <= LIGHT_CELLS:
        return LIGHT_CELLS
    # Many scores make arrays of shape (K, n) that should stay in cache too.
    return max(pass_cells(side) * side // (side + 2 * (K - 1)), 128 * side)


class RowObjective(Objective):
    single_precision = False  # whether `hessian` may be that inexact

    def __init__(
        self,
        family: Family,
        scaling: Scaling,
        penalty: Penalty | None,
        source: Source,
        weight: float,
        size: float = 1.0,
        curvature_scale: float = 1.0,
    ) -> None:
        super().__init__(family, scaling, penalty, size, curvature_scale)
        self.source, self.weight, self.is_sparse = source, weight, source.sparse
        self.to_mean = scaling.unit / weight
        K, side = self.shape
        self.cells = _block_cells(source, K, side)
        if (family.n_contrasts if family.coupled else 1) * side > WIDEST:
            self.hessian_cost = np.inf
        else:  # measured: the Gram, then its factor
            P, density = (K if family.coupled else 1) * side, 0.05 if source.sparse else 1.0
            self.hessian_cost = 1 + P / 20 + P * P / (60 * source.n_rows * density)

    def on(self, source: Source, weight: float, scaling: Scaling | None = None) -> RowObjective:
        """Return the mean loss of other rows, or in another scaling, without a penalty."""
        scales = self.size, self.curvature_scale
        return type(self)(self.family, scaling or self.scaling, None, source, weight, *scales)

    def in_single_precision(self) -> RowObjective | None:
        """Return this objective on rows in float32, where those are safe and at hand."""
        center, unit = self.scaling
        if not self.source.cheap_passes or self.is_sparse:
            return None
        if (found := single_precision_rows(self.source, center, unit[1:])) is None:
            return None
        rounded = copy(self)
        rounded.source, rounded.scaling = found[0], Scaling(found[1], unit)
        rounded.noise, rounded._centre_first, rounded.cells = 1e-7, False, 2 * self.cells
        return rounded

    @cached_property
    def _centre_first(self) -> bool:
        return bool(self.scaling.large_offsets().any())

    def predictor(self, theta: Array) -> LinearPredictor:
        center, unit = self.scaling
        return LinearPredictor(self.family, theta * unit, center, self._centre_first)

    def scaled_hessian(self, summed: Array, columns: Array | None = None) -> Array:
        """Turn a Hessian summed over rows of [1, x - center] into the mean one of theta."""
        unit = self.scaling.unit if columns is None else self.scaling.unit[columns]
        if summed.shape[-1] > len(unit):
            unit = np.tile(unit, self.shape[0])
        summed *= unit / self.weight
        summed *= unit[:, None]
        return summed

    def hessian_cells(self, side: int) -> int:
        # Coupled scores make a Gram for each pair of them, so their blocks are longer.
        cells = gram_cells(side) * (2 if self.family.coupled else 1)
        return max(cells, self.cells) if self.source.sparse else cells

    def mean_loss(self, theta: Array, hessian: bool) -> tuple[float, Array, Array | None]:
        cells = self.hessian_cells(self.shape[1]) if hessian else self.cells
        task = partial(sums.loss_sums, self.predictor(theta), hessian)
        loss, gradient, H = self.source.fold(task, cells=cells)
        H = None if H is None else self.scaled_hessian(H)
        return float(loss) / self.weight, gradient * self.to_mean, H

    def loss_hessian(self, theta: Array, columns: Array | None) -> Array:
        of_X = None if columns is None else columns[1:] - 1
        task = partial(sums.hessian_sums, self.predictor(theta), of_X, self.single_precision)
        side = self.shape[1] if columns is None else len(columns)
        cells = self.hessian_cells(side) * self.shape[1] // side
        return self.scaled_hessian(self.source.fold(task, cells=cells), columns)

    def hessian_times(self, theta: Array, direction: Array) -> Array:
        task = partial(sums.product_sums, self.predictor(theta), direction * self.scaling.unit)
        return self.source.fold(task, cells=self.cells) * self.to_mean + self.ridge * direction

    def curvature(self, point: Point) -> Curvature:
        if self.hessian_cost < np.inf:
            return super().curvature(point)
        times = partial(self.hessian_times, point.theta)
        return ImplicitCurvature(times, self.preconditioner(point))

    def preconditioner(self, point: Point) -> Curvature:
        predictor, (K, side), fold = self.predictor(point.theta), self.shape, self.source.fold
        if side > WIDEST_PRECONDITIONER:
            summed = fold(partial(sums.diagonal_sums, predictor), cells=self.cells)
            diagonal = summed * self.to_mean * self.scaling.unit + self.ridge
            # Scores share a diagonal, so that steps keep each column's sum over a softmax's classes.
            floor = 1e-12 * min(diagonal.max(), self.curvature_scale)
            return DiagonalCurvature(np.maximum(diagonal.mean(axis=0), floor))
        if not self.family.coupled:
            return super().curvature(point)
        if K * side**2 <= MOST_BLOCK_ENTRIES:
            return self._blocks_by_class(predictor)
        share = min(1.0, sample_rows(side) * 3 / self.source.n_rows)
        between, gram = fold(partial(sums.kronecker_sums, predictor, share), cells=LARGE_CELLS)
        between /= max(between.trace(), np.finfo(float).tiny)
        return KroneckerCurvature(between, self.scaled_hessian(gram), self.ridge)

    @property
    def preconditioner_cost(self) -> float:
        """In evaluations, as measured. One with few scores waits on memory, as if it had more."""
        K, side = self.shape
        if side > WIDEST_PRECONDITIONER:
            return 4.0
        grams = K if K * side**2 <= MOST_BLOCK_ENTRIES else 12
        return 3 + grams * sample_rows(side) * side / (4 * self.source.n_rows * (K + 16))

    def _blocks_by_class(self, predictor: LinearPredictor) -> Curvature:
        """Each class has curvature in few rows, so a sample of those gives its block."""
        rows = sample_rows(self.shape[1])
        task = partial(sums.class_samples, predictor, rows / self.source.n_rows)

        def root(parts: list[Block]) -> Array:
            sample = stack(parts)
            H = sample.X.gram(sample.weights, predictor.center, single_precision=True)
            H = self.scaled_hessian(H)
            # A direction that the sample misses may have the curvature of a row.
            H.flat[:: len(H) + 1] += self.ridge + H.trace() / len(H) / rows + 1e-12
            return cholesky.invert_triangle(cholesky.damped_cholesky(H)).astype(np.float32)

        samples = self.source.fold(task, cells=LARGE_CELLS)
        threads = thread_count(self.source.n_jobs) if self.shape[1] > 100 else 1
        return BlockCurvature(np.array(list(ordered_map(root, samples, threads))))

    def confirms(self, theta: Array, step: Array | float) -> bool:
        if not (self.has_far_rows and np.any(step)):
            return True
        change = self.predictor(np.broadcast_to(step, theta.shape)).w
        task = partial(sums.largest_relative_move, self.predictor(theta), change)
        return bool(self.source.fold(task, max) <= SETTLED_SCORE)

    def hessian_root(self, theta: Array, columns: Array) -> Array | None:
        source, (center, unit) = self.source, self.scaling
        wide_and_dense = source.n_columns > WIDEST_PRECONDITIONER and not source.sparse
        at_hand = source.cheap_passes and source.n_rows * len(columns) <= LARGEST_COPY
        if self.family.coupled or not (wide_and_dense and at_hand):
            return None
        block = source.gather()
        eta = self.predictor(theta).scores_for_curvature(block)
        root = np.sqrt(block.weighted(self.family.curvature(eta, block.y)[0]) / self.weight)
        Z = np.empty((len(columns), block.n_rows))

        def fill(low: int) -> None:
            some, out = columns[low : low + 128], Z[low : low + 128]
            np.subtract(block.X.data.T[some - 1], center[some - 1, None], out=out)
            out[some == 0] = 1.0
            out *= root
            out *= unit[some, None]

        list(ordered_map(fill, range(0, len(Z), 128), thread_count(source.n_jobs)))
        return Z

    def column_model(self, theta: Array, columns: Array) -> ColumnModel:
        task = partial(_chosen_columns, self.predictor(theta), columns)
        block = stack(self.source.fold(task, cells=LARGE_CELLS))
        assert block.offset is not None
        a, b = self.family.curvature_factors(np.ascontiguousarray(block.offset.T), block.y)
        shares = block.row_weights() / self.weight
        a = np.broadcast_to(a, (self.shape[0], block.n_rows)) * shares
        X = block.X.data if self.is_sparse else block.X.dense()
        return ColumnModel(X, a, None if b is None else b * np.sqrt(shares))

    def batch_gradients(
        self, size: int, order: np.random.Generator
    ) -> Iterator[Callable[[Array], Array]]:
        """Deal the rows into shuffled batches, and yield the gradient that each one estimates."""
        for block in self.source.blocks(order):
            if not block.n_rows:
                continue
            # Other threads fetch the scattered rows, many batches at a time, while this one steps.
            length = size * max(1, CACHE_CELLS * block.n_rows // (size * (1 + block.X.cells)))
            runs = np.array_split(order.permutation(block.n_rows), -(-block.n_rows // length))
            alone = self.source.small or on_gpu(block.y)
            for run in ordered_map(
                block.take, runs, 1 if alone else thread_count(self.source.n_jobs)
            ):
                for batch in cut(run, -(-run.n_rows // size)):
                    yield partial(self._batch_gradient, batch)

    def _batch_gradient(self, batch: Block, theta: Array) -> Array:
        gradient = to_host(sums.loss_sums(self.predictor(theta), False, batch)[1])
        gradient *= self.to_mean * (self.source.n_rows / batch.n_rows)
        return gradient + self.penalty.l2 * theta if self.penalised else gradient
