"""The objective of any loss over any source: every evaluation is one fold."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from fitline.functions import softmax
from fitline.linalg.arrays import Array, namespace, on_gpu, to_host
from fitline.linalg.matrix import Matrix
from fitline.losses import Loss, SquaredLoss
from fitline.objectives.curvature import (
    WIDEST_PRECONDITIONER,
    Curvature,
    DiagonalCurvature,
    ImplicitCurvature,
    KroneckerCurvature,
)
from fitline.objectives.objective import Objective, Point
from fitline.objectives.scaling import Scaling
from fitline.passes.factor import WIDEST
from fitline.passes.information import information
from fitline.passes.moments import gram_cells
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


class Model(NamedTuple):
    """What a task needs to score its block: eta = w @ [1, x - center] + offset."""

    loss: Loss
    w: Array
    center: Array
    far: bool

    def view(self, block: Block) -> tuple[Matrix, Array]:
        """Return a matrix and the rest of the centring, which may wait until after a product."""
        return block.X.centred(self.center) if self.far else (block.X, self.center)

    def scores(self, block: Block, X: Matrix, rest: Array) -> Array:
        eta = linear(self.w, X, rest)
        return eta if block.offset is None else eta + block.offset


def linear(w: Array, X: Matrix, rest: Array) -> Array:
    """Return w @ [1, X - rest]'."""
    slopes = w[:, 1:]
    eta = X.times_sparse(slopes)
    eta += namespace(eta).asarray(w[:, :1] - slopes @ rest[:, None])
    return eta


def pull_back(values: Array, X: Matrix, rest: Array) -> Array:
    """Return values @ [1, X - rest]."""
    xp = namespace(values)
    total = values.sum(axis=1, keepdims=True)
    return xp.concatenate([total, X.sums(values) - total * xp.asarray(rest)], axis=1)


def _weighted(values: Array, block: Block) -> Array:
    return values if block.weights is None else values * block.weights


def loss_sums(model: Model, hessian: bool, block: Block) -> tuple[Any, Array, Array | None]:
    X, rest = model.view(block)
    eta = model.scores(block, X, rest)
    total, residuals = model.loss.total(eta, block.y, block.weights)
    return (
        total,
        pull_back(_weighted(residuals, block), X, rest),
        information(model.loss, block.X, eta, block.weights, model.center) if hessian else None,
    )


def _curved_at(model: Model, block: Block, X: Matrix, rest: Array) -> Array:
    """Return the scores, or zeros where the curvature does not depend on them."""
    if isinstance(model.loss, SquaredLoss):
        return namespace(block.y).zeros((1, block.n_rows))
    return model.scores(block, X, rest)


def _hessian_sums(model: Model, columns: Array | None, rough: bool, block: Block) -> Array:
    X, center, eta = block.X, model.center, _curved_at(model, block, *model.view(block))
    if columns is not None and len(columns) < len(center):
        X, center = X.columns(columns), center[columns]
    return information(model.loss, X, eta, block.weights, center, rough)


def _product_sums(model: Model, direction: Array, block: Block) -> Array:
    X, rest = model.view(block)
    bent = model.loss.curvature_times(_curved_at(model, block, X, rest), linear(direction, X, rest))
    return pull_back(_weighted(bent, block), X, rest)


def _diagonal_sums(model: Model, block: Block) -> Array:
    X, rest = model.view(block)
    curvature = _weighted(model.loss.curvature(_curved_at(model, block, X, rest)), block)
    sums, rest = pull_back(curvature, X, rest), namespace(curvature).asarray(rest)
    sums[:, 1:] = X.squares(curvature) - rest * (2 * sums[:, 1:] + rest * sums[:, :1])
    return sums


def _kronecker_sums(model: Model, block: Block) -> tuple[Array, Array]:
    p = softmax(model.scores(block, *model.view(block)), axis=0)
    weighted = _weighted(p, block)
    classes = namespace(p).diag(weighted.sum(axis=1)) - weighted @ p.T
    return classes, block.X.gram((weighted * (1 - p)).sum(axis=0), model.center)


def _chosen_columns(model: Model, columns: Array, block: Block) -> list[Block]:
    eta = _curved_at(model, block, *model.view(block))
    return [Block(block.X.columns(columns), eta.T, block.row_weights())]


class RowObjective(Objective):
    rough = False  # whether `hessian` may have single precision

    def __init__(
        self,
        loss: Loss,
        scaling: Scaling,
        penalty: Penalty | None,
        size: float,
        source: Source,
        weight: float,
    ) -> None:
        super().__init__(loss, scaling, penalty, size)
        self.source, self.weight = source, weight
        self.to_mean = scaling.unit / weight
        K, side = self.shape
        # Many scores make arrays of shape (K, n) that should stay in cache too.
        self.cells = pass_cells(side) * side // (side + 2 * (K - 1))
        if source.sparse:  # each block returns a whole gradient, and its rows are read only twice
            self.cells = max(1 << 21, 16 * K * side)
        elif source.small:
            self.cells = CACHE_CELLS
        elif K == 1 and source.n_rows * side <= LIGHT_CELLS:
            self.cells = LIGHT_CELLS
        coupled = K if loss.coupled else 1
        if max(1, coupled - 1) * side > WIDEST:
            self.hessian_cost = np.inf
        else:  # measured: the Gram, then its factor
            P, density = coupled * side, 0.05 if source.sparse else 1.0
            self.hessian_cost = 1 + P / 20 + P * P / (60 * source.n_rows * density)

    @cached_property
    def far(self) -> bool:
        return bool(self.scaling.far().any())

    def model(self, theta: Array) -> Model:
        return Model(self.loss, theta * self.scaling.unit, self.scaling.center, self.far)

    def scaled_hessian(self, sums: Array, columns: Array | None = None) -> Array:
        """Turn a Hessian summed over rows of [1, x - center] into the mean one of theta."""
        unit = self.scaling.unit if columns is None else self.scaling.unit[columns]
        if len(sums) > len(unit):
            unit = np.tile(unit, self.shape[0])
        sums *= unit / self.weight
        sums *= unit[:, None]
        return sums

    def hessian_cells(self, side: int) -> int:
        # A softmax makes a Gram for each pair of classes, so its blocks are longer.
        cells = gram_cells(side) * (2 if self.loss.coupled else 1)
        return max(cells, self.cells) if self.source.sparse else cells

    def mean_loss(self, theta: Array, hessian: bool) -> tuple[float, Array, Array | None]:
        cells = self.hessian_cells(self.shape[1]) if hessian else self.cells
        task = partial(loss_sums, self.model(theta), hessian)
        loss, gradient, H = self.source.fold(task, cells=cells)
        H = None if H is None else self.scaled_hessian(H)
        return float(loss) / self.weight, gradient * self.to_mean, H

    def loss_hessian(self, theta: Array, columns: Array | None) -> Array:
        of_X = None if columns is None else columns[1:] - 1
        task = partial(_hessian_sums, self.model(theta), of_X, self.rough)
        side = self.shape[1] if columns is None else len(columns)
        cells = self.hessian_cells(side) * self.shape[1] // side
        return self.scaled_hessian(self.source.fold(task, cells=cells), columns)

    def hessian_times(self, theta: Array, direction: Array) -> Array:
        task = partial(_product_sums, self.model(theta), direction * self.scaling.unit)
        return self.source.fold(task, cells=self.cells) * self.to_mean + self.ridge * direction

    def curvature(self, point: Point) -> Curvature:
        if self.hessian_cost < np.inf:
            return super().curvature(point)
        times = partial(self.hessian_times, point.theta)
        return ImplicitCurvature(times, self.rough_curvature(point))

    def rough_curvature(self, point: Point) -> Curvature:
        model, side = self.model(point.theta), self.shape[1]
        if side > WIDEST_PRECONDITIONER:
            sums = self.source.fold(partial(_diagonal_sums, model), cells=self.cells)
            diagonal = sums * self.to_mean * self.scaling.unit + self.ridge
            # Classes share a diagonal, so that steps keep each column's sum over the classes.
            return DiagonalCurvature(np.maximum(diagonal.mean(axis=0), 1e-12 * diagonal.max()))
        if not self.loss.coupled:
            return super().curvature(point)
        classes, gram = self.source.fold(partial(_kronecker_sums, model), cells=gram_cells(side))
        classes /= max(classes.trace(), np.finfo(float).tiny)
        return KroneckerCurvature(classes, self.scaled_hessian(gram), self.ridge)

    def has_root(self, side: int) -> bool:
        """Whether X is wide, dense and at hand, so that `hessian_root` suits this many columns."""
        source = self.source
        at_hand = source.cheap_passes and not source.sparse and source.n_rows * side <= LARGEST_COPY
        return at_hand and source.n_columns > WIDEST_PRECONDITIONER

    def hessian_root(self, theta: Array, columns: Array) -> Array:
        """Return Z, for which Z Z' is the Hessian of one score's mean loss on these columns."""
        block, model, (center, unit) = self.source.gather(), self.model(theta), self.scaling
        eta = _curved_at(model, block, *model.view(block))
        root = np.sqrt(_weighted(self.loss.curvature(eta)[0], block) / self.weight)
        Z = np.empty((len(columns), block.n_rows))

        def fill(low: int) -> None:
            some, out = columns[low : low + 128], Z[low : low + 128]
            np.subtract(block.X.data.T[some - 1], center[some - 1, None], out=out)
            out[some == 0] = 1.0
            out *= root
            out *= unit[some, None]

        list(ordered_map(fill, range(0, len(Z), 128), thread_count(self.source.n_jobs)))
        return Z

    def columns_and_scores(self, theta: Array, columns: Array) -> tuple[Any, Array, Array]:
        """Return the chosen columns of X in memory, the scores, and weights that sum to 1."""
        task = partial(_chosen_columns, self.model(theta), columns)
        block = stack(self.source.fold(task, cells=LARGE_CELLS))
        return block.X.data, np.ascontiguousarray(block.y.T), block.row_weights() / self.weight

    def batches(self, size: int, order: np.random.Generator) -> Iterator[Block]:
        """Yield every row once, in shuffled batches of at most `size`."""
        for block in self.source.blocks(order):
            if not block.n_rows:
                continue
            # Other threads fetch the scattered rows, many batches at a time, while this one steps.
            length = size * max(1, CACHE_CELLS * block.n_rows // (size * (1 + block.X.cells)))
            runs = np.array_split(order.permutation(block.n_rows), -(-block.n_rows // length))
            threads = (
                1 if self.source.small or on_gpu(block.y) else thread_count(self.source.n_jobs)
            )
            for run in ordered_map(block.take, runs, threads):
                yield from cut(run, -(-run.n_rows // size))

    def batch_gradient(self, theta: Array, batch: Block) -> Array:
        """Return an unbiased estimate of the gradient from a batch."""
        gradient = to_host(loss_sums(self.model(theta), False, batch)[1])
        gradient *= self.to_mean * (self.source.n_rows / batch.n_rows)
        return gradient + self.penalty.l2 * theta if self.penalised else gradient
