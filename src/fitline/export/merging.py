"""Many groups' graphs as one, in which the row's group looks up each constant that differs.

The graph is thereby no larger than one model's, however many groups there are.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fitline import graph
from fitline.errors import InputError
from fitline.export.factors import code_at
from fitline.graph import Key, Keys, Node
from fitline.linalg.arrays import Array

# Groups whose terms differ, as when one has gaps to fill, need graphs that every row goes through.
MOST_SHAPES = 100


class Members(NamedTuple):
    """Some groups and their graph. Constants that differ among them have an axis for the group."""

    codes: Array
    outputs: Sequence[Node]


def merged(group: Node, members: Sequence[Members]) -> list[Node]:
    """Return the outputs for the group at a position; NaN for one that is not among the members."""
    by_shape = defaultdict(list)
    for own in members:
        nodes = graph.in_order(own.outputs)
        by_shape[_shape(nodes, own.outputs)].append((own, nodes))
    if len(by_shape) > MOST_SHAPES:
        raise InputError(
            f"The groups' models have {len(by_shape):,} different sets of terms, and an export can "
            f"hold {MOST_SHAPES}. Export one group at a time, as models[group] (--group)."
        )
    alike = [_AlikeGroups(group, *zip(*pairs, strict=True)) for pairs in by_shape.values()]
    shape_of_row = np.full(len(group.value.keys), np.nan)
    for shape, groups in enumerate(alike):
        shape_of_row[groups.codes] = shape
    chosen = graph.take(group, shape_of_row)
    tests = [chosen.equals(shape) for shape in range(len(alike))]
    by_output = zip(*(groups.outputs() for groups in alike), strict=True)
    return [graph.cases(*zip(tests, nodes, strict=True)) for nodes in by_output]


def _shape(nodes: Sequence[Node], outputs: Sequence[Node]) -> tuple[Any, ...]:
    """Return all that a graph is, but for its constants."""
    places = dict(zip(nodes, range(len(nodes)), strict=True))
    cells = tuple(node.value.name for node in nodes if node.operation == "cell")
    steps = tuple((node.operation, *map(places.get, node.arguments)) for node in nodes)
    return cells, steps, tuple(map(places.get, outputs))


class _AlikeGroups:
    """Groups whose graphs have one shape."""

    def __init__(
        self, group: Node, members: Sequence[Members], graphs: Sequence[Sequence[Node]]
    ) -> None:
        self.group, self.members, self.graphs = group, members, graphs
        self.codes = np.concatenate([own.codes for own in members])
        self.n_groups, self.group_code = len(group.value.keys), code_at(group)
        self.new: dict[Node, Node] = {}  # by the node of the first graph
        self._pairs: dict[Node, tuple[Node, list[Array]]] = {}

    def outputs(self) -> list[Node]:
        for nodes in zip(*self.graphs, strict=True):
            self.new[nodes[0]] = self._merged(nodes)
        return [self.new[node] for node in self.members[0].outputs]

    def _merged(self, nodes: Sequence[Node]) -> Node:
        first, values = nodes[0], [node.value for node in nodes]
        arguments = tuple(self.new[argument] for argument in first.arguments)
        match first.operation:
            case "cell":
                return first
            case "number":
                return self._by_group(self._stacked(values, 0))
            case "dot":
                weights = [self._by_group(own) for own in self._stacked(values, 1)]
                terms = zip(weights, (None, *arguments), strict=True)
                return _sum_of_products(list(terms))
            case "position" if any(keys.keys != first.value.keys for keys in values):
                spellings = dict.fromkeys(key for keys in values for key in keys.positions)
                return graph.position(arguments[0], _Spellings(list(spellings)))
            case "take":
                return self._taken(nodes, arguments[0])
        return Node(first.operation, arguments, first.value)

    def _widened(self, values: Sequence[Any], ndim: int) -> list[Array]:
        """Give each member's constants, of `ndim` axes, the last axis for its groups."""
        return [
            np.repeat(np.asarray(own)[..., None], len(member.codes), -1)
            if np.ndim(own) == ndim
            else own
            for own, member in zip(values, self.members, strict=True)
        ]

    def _stacked(self, values: Sequence[Any], ndim: int) -> Array:
        return np.concatenate(self._widened(values, ndim), axis=-1)

    def _by_group(self, values: Array) -> Node:
        if _are_equal(values):
            return graph.number(values[0])
        whole = np.full(self.n_groups, np.nan)
        whole[self.codes] = values
        return graph.take(self.group, whole)

    def _taken(self, nodes: Sequence[Node], at: Node) -> Node:
        """Look a value up by the pair of its key and the group."""
        tables = self._widened([node.value for node in nodes], 1)
        if at.value is nodes[0].arguments[0].value and _are_equal(whole := np.hstack(tables)):
            return Node("take", (at,), whole[:, 0])
        if at not in self._pairs:
            self._pairs[at] = self._pair_position([node.arguments[0].value for node in nodes], at)
        pair, rows = self._pairs[at]
        values = [table[own].ravel() for table, own in zip(tables, rows, strict=True)]
        found = graph.take(pair, np.concatenate(values))
        others = np.concatenate([table[-2] for table in tables])
        if np.isnan(others).all():
            return found
        is_listed = graph.take(pair, np.ones(len(pair.value.keys)), 0).equals(1)
        return graph.cases((is_listed, found), otherwise=self._by_group(others))

    def _pair_position(self, all_keys: Sequence[Keys], at: Node) -> tuple[Node, list[Array]]:
        """Return the position among the pairs that occur, and each member's rows that they take."""
        n_keys, pairs, rows = len(at.value.keys), [], []
        for keys, member in zip(all_keys, self.members, strict=True):
            shared, own = list(range(n_keys)), list(range(n_keys))
            if isinstance(at.value, _Spellings):
                shared = [at.value.positions[key] for key in keys.positions]
                own = list(keys.positions.values())
            pairs.append(
                np.add.outer(np.array([*shared, n_keys + 1]) * self.n_groups, member.codes)
            )
            rows.append(np.array([*own, -1]))
        key = code_at(at, n_keys, n_keys + 1) * self.n_groups + self.group_code
        return graph.position(key, Keys(np.concatenate(pairs, None).tolist())), rows


class _Spellings(Keys):
    """The listed spellings of several groups' levels. Only a group's own keys could judge another."""

    def find(self, key: Key) -> int:
        if isinstance(key, str | int) and key not in self.positions:
            raise LookupError(key)
        return super().find(key)


def _are_equal(values: Array) -> bool:
    """Whether nothing changes along the last axis."""
    return np.array_equal(values, np.broadcast_to(values[..., :1], values.shape), equal_nan=True)


def _sum_of_products(terms: Sequence[tuple[Node, Node | None]]) -> Node:
    constant, summands = 0.0, []
    for weight, node in terms:
        if weight.operation != "number":
            summands.append((1.0, weight if node is None else weight * node))
        elif node is None:
            constant = weight.value
        else:
            summands.append((weight.value, node))
    return graph.dot(constant, summands)
