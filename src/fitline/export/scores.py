"""The linear predictor as a node. A factor's columns are never made: its level looks up a weight."""

import math
from collections.abc import Iterator
from functools import cache, reduce
from itertools import product
from operator import mul
from typing import Any, TypeAlias

import numpy as np

from fitline import graph
from fitline.design.design import Factor
from fitline.design.encoding import Encoding
from fitline.design.expressions import SPLINES
from fitline.design.layout import Coding, Span
from fitline.export.factors import Cells, FactorNodes, code_at
from fitline.graph import Keys, Node
from fitline.linalg.arrays import Array

Summand: TypeAlias = tuple[Any, Node]  # a weight, and what it multiplies


class ScoreNodes:
    """The nodes of one encoding."""

    def __init__(self, encoding: Encoding, cells: Cells) -> None:
        self.encoding, self.cells, self.factors = encoding, cells, FactorNodes(cells)
        self._positions = {
            factor.name: cells.position(factor.expression.column, factor.levels)
            for factor in encoding.design.factors
            if factor.categorical
        }
        self.effect_positions = [cells.group_position(e.levels) for e in encoding.fixed_effects]
        self._product, self._columns = cache(_product), cache(self._new_columns)
        self._combinations: dict[tuple[str, ...], Node] = {}
        self._offsets = [*self._added(), *((0.0, node) for node in self._needed())]

    def score(self, w: Array) -> Node:
        """Return the linear predictor, given the coefficients of [1, x]; NaN if it is not finite."""
        return graph.finite(graph.dot(w[0], [*self._summands(w[1:]), *self._offsets]))

    def combination(self, w: Array) -> Node:
        """Return w @ [1, x], without the offsets."""
        return graph.dot(w[0], list(self._summands(w[1:])))

    def presence(self) -> Node:
        """Return NaN for a row that the general route passes over without an error, and else 0."""
        encoding = self.encoding
        found = [self.cells.unless_gap(name, 0) for name in encoding.required]
        if encoding.unseen == "missing":
            for at in self._positions.values():
                found.append(graph.take(at, np.zeros(len(at.value.keys)), gap=0))
            for at, effect in zip(self.effect_positions, encoding.fixed_effects, strict=True):
                found.append(graph.take(at, 0 * effect.values))
        return graph.total(found)

    def _added(self) -> Iterator[Summand]:
        """Yield the offsets and the absorbed effects."""
        encoding = self.encoding
        for factor in encoding.design.offsets:
            yield 1.0, self.factors.value(factor.expression)
        for at, effect in zip(self.effect_positions, encoding.fixed_effects, strict=True):
            other = effect.average if encoding.unseen == "average" else math.nan
            yield 1.0, graph.take(at, np.nan_to_num(effect.values, nan=other), other)

    def _needed(self) -> list[Node]:
        """Return the values whose absence must void the row, and which the terms might not pass on.

        `a or b` can hide a gap in b, and a factor of one level has no column.
        """
        design, needed = self.encoding.design, []
        coded = {coding.factor.name for span in self.encoding.spans for coding in span.codings}
        for factor in (*design.factors, *design.offsets):
            parts = list(factor.expression.walk())
            is_unused = factor.name not in coded and factor not in design.offsets
            if factor.categorical and is_unused:
                needed.append(self._looked_up([factor], np.zeros(factor.n_levels)))
            elif is_unused or any(part.is_condition or part.operation == "**" for part in parts):
                readers = (r for r in factor.expression.readers() if r.operation != "missing")
                needed += map(self.factors.value, readers)
        for name in design.term_inputs:
            if self.cells.columns[name].is_percentage:  # 12 may mean 12%, so it is refused
                cell = self.cells[name]
                is_doubtful = graph.cases((graph.is_there(cell), abs(cell))) > 1
                needed.append(graph.cases((is_doubtful, math.nan), otherwise=0))
        return list(dict.fromkeys(needed))

    def _summands(self, coef: Array) -> Iterator[Summand]:
        start = 0
        for span in self.encoding.spans:
            yield from self._of_span(span, coef[start : start + span.width])
            start += span.width

    def _of_span(self, span: Span, coef: Array) -> Iterator[Summand]:
        first = span.codings[0].factor.expression
        if len(span.codings) == 1 and first.operation in SPLINES:
            yield 1.0, self.factors.spline(first, coef)
            return
        # One axis for each factor, with the categorical ones last and their references put back.
        widths = [coding.width for coding in span.codings]
        weights = coef.reshape(*widths, *coef.shape[1:], order="F")
        for axis, coding in enumerate(span.codings):
            if coding.factor.categorical and coding.omitted is not None:
                weights = np.insert(weights, coding.omitted, 0.0, axis)
        axes = sorted(range(len(widths)), key=lambda axis: span.codings[axis].factor.categorical)
        weights = np.moveaxis(weights, axes, range(len(axes)))
        levelled = [coding.factor for coding in span.codings if coding.factor.categorical]
        numeric = [
            self._columns(coding) for coding in span.codings if not coding.factor.categorical
        ]
        for chosen in product(*map(enumerate, numeric)):
            own, nodes = weights[tuple(k for k, _ in chosen)], tuple(node for _, node in chosen)
            if levelled:
                yield 1.0, _product((self._looked_up(levelled, own), *nodes))
            else:
                yield own, self._product(nodes)

    def _new_columns(self, coding: Coding) -> list[Node]:
        columns = self.factors.basis(coding.factor.expression)
        has_both = coding.factor.boolean and coding.omitted is None
        return [1 - columns[0], columns[0]] if has_both else columns

    def _looked_up(self, factors: list[Factor], weights: Array) -> Node:
        """Return the weight of the row's levels. `weights` has an axis for each factor."""
        for axis, factor in enumerate(factors):
            weights = self._with_stand_ins(factor, weights, axis)
        if len(factors) == 1:
            return graph.take(self._positions[factors[0].name], weights[:-2], *weights[-2:])
        sizes, names = weights.shape[: len(factors)], tuple(factor.name for factor in factors)
        flat = weights.reshape(math.prod(sizes), *weights.shape[len(factors) :])
        used = np.flatnonzero(~np.isnan(flat).reshape(len(flat), -1).all(axis=1))
        if names not in self._combinations:
            strides = [math.prod(sizes[k + 1 :]) for k in range(len(sizes))]
            codes = [
                code_at(self._positions[name], size - 2, size - 1)
                for name, size in zip(names, sizes, strict=True)
            ]
            key = graph.dot(0, list(zip(strides, codes, strict=True)))
            self._combinations[names] = graph.position(key, Keys(used.tolist()))
        return graph.take(self._combinations[names], flat[used])

    def _with_stand_ins(self, factor: Factor, weights: Array, axis: int) -> Array:
        """Return the weights of the levels, of a new level, and of a gap, along one axis."""
        weights = np.moveaxis(weights, axis, 0)
        none = np.full((1, *weights.shape[1:]), np.nan)
        average = np.tensordot([factor.shares], weights, 1) if factor.shares else none
        other = average if self.encoding.unseen == "average" else none
        gap = average if self.encoding.missing == "fill" else none
        parts = weights[: len(factor.levels)], other, weights[-1:] if factor.missing_level else gap
        return np.moveaxis(np.concatenate(parts), 0, axis)


def _product(nodes: tuple[Node, ...]) -> Node:
    return reduce(mul, nodes)
