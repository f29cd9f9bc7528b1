"""One of several ordered classes: the proportional odds model (McCullagh, 1980).

P(y <= k) = sigmoid(cut[k] - eta). The first cut point is held at 0, so that eta has an ordinary
intercept. A summary moves that intercept into the cut points, as R's `clm` shows them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from fitline import graph
from fitline.families.family import Family, Method, NullModel, class_null_loss, weighted_sum
from fitline.families.links import LOGIT, Surprisal
from fitline.families.responses import Classes
from fitline.functions import sigmoid
from fitline.graph import Node, PredictionNodes
from fitline.language import Message
from fitline.linalg.arrays import Array, namespace
from fitline.linalg.matrix import bordered_sums
from fitline.sources.block import Block
from fitline.sources.source import Source


@dataclass(frozen=True)
class Ordinal(Family):
    """A class's probability is sigmoid(upper - eta) sigmoid(eta - lower) (1 - exp(lower - upper)).

    So its loss is that of two binary rows, plus a term in the width between its cut points.
    """

    n_classes: int = 3
    cuts: tuple[float, ...] = ()  # those after the first
    kind = "ordinal"
    title = Message("Ordinal")
    method = Method.ORDINAL
    pictures = ("cumulative_probabilities", "confusion_matrix")
    bounded_curvature = can_separate = True
    score_name, ratio_name = Message("log odds"), Message("odds ratio")

    @property
    def response(self) -> Classes:
        return Classes(self.n_classes, ordered=True)

    @property
    def own_parameters(self) -> tuple[float, ...]:
        return self.cuts

    def with_own_parameters(self, values: Array) -> Self:
        return replace(self, cuts=tuple(values.tolist()))

    @property
    def well_formed(self) -> bool:
        rising = bool((np.diff(self.edges) > 0).all())
        return rising and len(self.cuts) == self.n_classes - 2

    @property
    def edges(self) -> Array:
        """Class k lies between edges[k] and edges[k + 1]."""
        return np.array([-np.inf, 0.0, *self.cuts, np.inf])

    def contrast(self, classes: Any) -> str:
        return Message(
            "a higher class, from {low!r} up to {high!r}", low=classes[0], high=classes[-1]
        )

    def intercept_terms(self, classes: Any) -> dict[str, Array]:
        combinations = np.eye(self.n_classes - 1)
        combinations[:, 0] = -1.0
        names = (f"{lower}|{upper}" for lower, upper in pairwise(classes))
        return dict(zip(names, combinations, strict=True))

    def _sides(self, eta: Array, y: Array) -> tuple[Surprisal, Surprisal]:
        """Return the surprisals of lying above a row's lower edge, and below its upper one."""
        edges = namespace(eta).asarray(self.edges)
        return LOGIT.event(eta[0] - edges[y]), LOGIT.event(edges[1:][y] - eta[0])

    def losses(self, eta: Array, y: Array) -> tuple[Array, Array]:
        return self._losses(y, *self._sides(eta, y))

    def _losses(self, y: Array, above: Surprisal, below: Surprisal) -> tuple[Array, Array]:
        of_width = namespace(y).asarray(-np.log(-np.expm1(-np.diff(self.edges))))
        return above.value + below.value + of_width[y], (above.first - below.first)[None]

    def curvature(self, eta: Array, y: Array) -> Array:
        edges = namespace(eta).asarray(self.edges)
        return LOGIT.slope(eta - edges[y]) + LOGIT.slope(edges[1:][y] - eta)

    def _by_cut(self, y: Array, of_lower: Array, of_upper: Array) -> Array:
        """Put each row's two values under its two cut points, of shape (own parameters, n)."""
        xp = namespace(of_lower)
        by_edge, rows = xp.zeros((self.n_classes + 1, len(y))), xp.arange(len(y))
        by_edge[y, rows], by_edge[y + 1, rows] = of_lower, of_upper
        return by_edge[2:-1]

    def _by_edges(self, y: Array, above: Surprisal, below: Surprisal) -> tuple[Array, Array]:
        """Return the loss's derivatives by each row's lower edge, and by its upper one."""
        of_width = namespace(y).asarray(1 / np.expm1(np.diff(self.edges)))[y]
        return of_width - above.first, below.first - of_width

    def own_derivatives(self, eta: Array, y: Array) -> Array:
        return self._by_cut(y, *self._by_edges(y, *self._sides(eta, y)))

    def total_with_own(
        self, eta: Array, y: Array, weights: Array | None
    ) -> tuple[Any, Array, Array]:
        xp, sides = namespace(eta), self._sides(eta, y)
        if not len(y):
            return 0.0, eta, xp.zeros(len(self.cuts))
        losses, derivatives = self._losses(y, *sides)
        lower, upper = (
            xp.bincount(y, values if weights is None else values * weights, self.n_classes)
            for values in self._by_edges(y, *sides)
        )
        return weighted_sum(losses, weights), derivatives, lower[2:] + upper[1:-1]

    def information(self, block: Block, eta: Array, shift: Array) -> Array:
        """Return the observed information, which is also the Hessian in all the parameters."""
        xp, y, side = namespace(eta), block.y, 1 + len(shift)
        edges = xp.asarray(self.edges)
        lower, upper = (
            block.weighted(LOGIT.slope(eta[0] - ends[y])) for ends in (edges, edges[1:])
        )
        cross = -bordered_sums(self._by_cut(y, lower, upper), block.X, shift)
        pull = xp.asarray(1 / np.expm1(np.diff(self.edges)))
        of_width = self.response.class_weights(block) * pull * (1 + pull)
        H = xp.empty((side + len(cross),) * 2)
        H[:side, :side] = block.X.gram(lower + upper, shift)
        H[side:, :side], H[:side, side:] = cross, cross.T
        H[side:, side:] = xp.diag(of_width[1:-1] + of_width[2:] - cross[:, 0])
        neighbours = side + xp.arange(max(len(cross) - 1, 0))
        H[neighbours, neighbours + 1] = H[neighbours + 1, neighbours] = -of_width[2:-1]
        return H

    def null_sums(self, block: Block) -> Array:
        return self.response.class_weights(block)

    def null_cuts(self, class_weights: Array) -> Array:
        """Return the log odds of lying at or below each class but the last."""
        return np.log(class_weights.cumsum()[:-1] / class_weights[::-1].cumsum()[-2::-1])

    def null_model(self, sums: Array) -> NullModel:
        shares = sums / sums.sum()
        return NullModel(-self.null_cuts(sums)[:1], np.array([[(1 - (shares**3).sum()) / 3]]))

    def null_loss(self, source: Source, intercept: bool) -> float | None:
        return class_null_loss(source.fold(self.null_sums), intercept)

    def expected(self, eta: Array) -> Array:
        xp = namespace(eta)
        edges = xp.asarray(self.edges)[:, None]
        width = -xp.expm1(edges[:-1] - edges[1:])
        return sigmoid(edges[1:] - eta) * sigmoid(eta - edges[:-1]) * width

    def prediction_nodes(self, eta: Sequence[Node], threshold: float) -> PredictionNodes:
        cuts = self.edges[1:-1]
        below, above = zip(*(graph.sigmoids(eta[0] - cut) for cut in cuts), strict=True)
        widths = -np.expm1(-np.diff(cuts))
        between = [below[k + 1] * above[k] * width for k, width in enumerate(widths)]
        shares = below[0], *between, above[-1]
        return PredictionNodes(graph.match(graph.largest(shares), shares), shares)

    def _of_edges(self, values: Array) -> Array:
        """From a derivative of P(y < edge) by each edge, return those of the classes' shares."""
        xp = namespace(values)
        slopes = xp.zeros((self.n_classes, self.n_classes - 1, values.shape[1]))
        slopes[:, 0] = values[:-1] - values[1:]
        for k in range(1, self.n_classes - 1):  # a cut point moves the two classes beside it
            slopes[k, k], slopes[k + 1, k] = values[k + 1], -values[k + 1]
        return slopes

    def expected_slopes(self, eta: Array) -> Array:
        return self._of_edges(LOGIT.slope(namespace(eta).asarray(self.edges)[:, None] - eta))

    def expected_bends(self, eta: Array, change: Array) -> Array:
        distance = namespace(eta).asarray(self.edges)[:, None] - eta
        return self._of_edges(LOGIT.slope(distance) * (2 * sigmoid(distance) - 1) * change)

    def row_metrics(self, y: Array, predicted: Array, losses: Array) -> dict[str, Array]:
        return {"mean_class_error": abs(predicted - y) * 1.0}
