"""Cuts a graph into what SQL can hold: tables to join, and steps that name intermediate results."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sqlglot import exp

from fitline.errors import InputError
from fitline.export.sql.trees import Trees, differ, listed_positions
from fitline.graph import Node, in_order

# Speed only. A CASE tries its keys one by one, so a longer list is a table to join.
MOST_KEYS_IN_A_CASE = 200
# SQLite joins 64 tables, and MySQL 61, among which its steps count.
MOST_JOINS = 30
# A join cannot use the steps, so its key is written out in full. This bounds its nodes.
LARGEST_JOIN_KEY = 2000
# The parser of SQLite before 3.46 has a stack of 100. A bracket takes 1, and a CASE about 6.
DEEPEST, BRACKET, CASE = 36, 1, 6
MOST_CONSTANTS = 2_000_000
_ARITHMETIC = ("+", "-", "*")


class JoinedTable(NamedTuple):
    """The first column holds the keys."""

    columns: list[str]
    rows: list[list[Any]]
    key: Any  # the tree of a row's key


class Steps:
    """Each of `steps` has trees by name, which use only the names of the steps before it."""

    def __init__(self, outputs: Sequence[Node], trees: Trees, fresh: Callable[[], str]) -> None:
        self._trees, self._fresh = trees, fresh
        nodes = in_order(outputs)
        _check_size(nodes)
        self.tables: list[JoinedTable] = []
        self._joined: dict[Node, tuple[str, str]] = {}  # the columns of a take's key and value
        self._names: dict[Node, str] = {}
        takes = defaultdict(list)
        for node in nodes:
            if node.operation == "take":
                takes[node.arguments[0]].append(node)
        for at in self._to_join(nodes):
            self._join(at, takes[at])

        self.steps: list[dict[str, Any]] = []
        for node, step in self._to_name(nodes, outputs).items():
            self.steps += [{} for _ in range(step - len(self.steps))]
            tree, self._names[node] = self._tree(node), fresh()
            self.steps[step - 1][self._names[node]] = tree
        self.outputs = list(map(self._tree, outputs))

    def _tree(self, node: Node) -> Any:
        if name := self._names.get(node):
            return exp.column(name)
        if node not in self._joined:
            return self._trees.of(node, list(map(self._tree, node.arguments)))
        key, found = map(exp.column, self._joined[node])
        if (other := node.value[-2]) == other:
            is_new = exp.Is(this=key, expression=exp.Null())
            found = self._trees.choice(None, [(is_new, self._trees.literal(other))], found)
        found = self._trees.engine.filled("choice of literals", x=found)
        needs_key = self._uses(node)[0]
        return self._trees.unless_gap(node, needs_key and self._tree(node.arguments[0]), found)

    def _uses(self, node: Node) -> list[int]:
        uses = self._trees.uses(node)
        return [uses[0] - 1] if node in self._joined else uses

    def _to_join(self, nodes: Sequence[Node]) -> list[Node]:
        """Return the positions that have the most keys, in the order in which they are needed."""
        sizes: dict[Node, int] = {}
        for node in nodes:
            pairs = zip(node.arguments, self._trees.uses(node), strict=True)
            sizes[node] = 1 + sum(uses * sizes[argument] for argument, uses in pairs)
        large = [
            node
            for node in nodes
            if node.operation == "position"
            and len(node.value.positions) > MOST_KEYS_IN_A_CASE
            and sizes[node] <= LARGEST_JOIN_KEY
        ]
        largest = sorted(large, key=lambda node: -len(node.value.positions))[:MOST_JOINS]
        return [node for node in large if node in largest]

    def _join(self, at: Node, takes: Sequence[Node]) -> None:
        by_position = list(zip(*(take.value.tolist() for take in takes), strict=True))
        rows = [
            list(map(self._trees.literal, (key, *by_position[place])))
            for key, place in listed_positions(at).items()
            if any(map(differ, by_position[place], by_position[-2]))
        ]
        if rows:
            key, *values = columns = [self._fresh() for _ in range(1 + len(takes))]
            self.tables.append(JoinedTable(columns, rows, self._tree(at)))
            self._joined |= {take: (key, name) for take, name in zip(takes, values, strict=True)}

    def _to_name(self, nodes: Sequence[Node], outputs: Sequence[Node]) -> dict[Node, int]:
        """Return the step, from 1, of each node that is repeated or would nest too deeply."""
        uses = Counter(outputs)
        for node in reversed(nodes):
            repeats = uses[node] if node.operation == "position" else min(uses[node], 1)
            for argument, count in zip(node.arguments, self._uses(node), strict=True):
                uses[argument] += count * repeats
        named: dict[Node, int] = {}
        depths: dict[Node, int] = {}
        after: dict[Node, int] = {}  # the last step that a node's tree refers to
        for node in filter(uses.__getitem__, nodes):
            used = [a for a, count in zip(node.arguments, self._uses(node), strict=True) if count]
            costs = [BRACKET if node.operation in _ARITHMETIC else CASE, *[CASE] * len(used)]
            depths[node] = max(
                (c + depths[a] for c, a in zip(costs, used, strict=False)), default=0
            )
            after[node] = max((after[argument] for argument in used), default=0)
            is_trivial = node.operation in ("number", "position")
            if not is_trivial and (uses[node] > 1 or depths[node] > DEEPEST):
                named[node] = after[node] = after[node] + 1
                depths[node] = 0
        return named


def _check_size(nodes: Sequence[Node]) -> None:
    count = sum(node.value.size for node in nodes if node.operation in ("take", "dot"))
    if count > MOST_CONSTANTS:
        raise InputError(
            f"The statement would hold {count:,} numbers, and the limit is {MOST_CONSTANTS:,}. "
            "Export to ONNX, or merge rare levels and fit again."
        )
