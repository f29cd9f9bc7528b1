"""Which levels are connected through shared rows, and so how many of them can be estimated.

Within each connected set of two effects' levels, a constant can move from one effect to the other,
so the set costs one parameter less (Abowd, Creecy and Kramarz, 2002). That is exact for two effects.
Each further effect is counted against the earlier one that leaves it the fewest (Correia, 2016).
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.linalg import level_kernels
from fitline.linalg.arrays import Array
from fitline.linalg.compiling import compiled_when_it_pays
from fitline.passes.by_level import ALL_CELLS
from fitline.sources.block import Block
from fitline.sources.source import Source


class _Links(NamedTuple):
    """Pairs of nodes that are connected."""

    left: Array
    right: Array
    is_forest: bool = False  # whether `left` holds every node in order, and `right` its parent

    def forest(self, n_nodes: int) -> "_Links":
        if self.is_forest:
            return self
        nodes = np.arange(n_nodes, dtype=np.int32)
        return _Links(nodes, nodes.copy(), True).joined(self)

    def joined(self, other: "_Links") -> "_Links":
        compiled_when_it_pays(level_kernels.join, 6 * len(other.left))(self.right, *other[:2])
        return self


def _links(pair: tuple[int, int], starts: tuple[int, int], n_nodes: int, block: Block) -> _Links:
    assert block.groups is not None
    left, right = block.groups[:, pair[0]], block.groups[:, pair[1]]
    links = _Links(left + np.int32(starts[0]), right + np.int32(starts[1]))
    return links.forest(n_nodes) if block.n_rows > n_nodes else links


def _merge(n_nodes: int, left: _Links, right: _Links) -> _Links:
    return left.forest(n_nodes).joined(right)


def connected_sets(rows: Source, pair: tuple[int, int], sizes: Sequence[int]) -> list[Array]:
    """Return a number for each level's set, for two columns of the rows' `groups`.

    A level without rows is a set of its own.
    """
    first, second = (sizes[column] for column in pair)
    # The lowest node is a tree's root, and those of the smaller effect stay in cache.
    starts = (second, 0) if first > second else (0, first)
    task, n_nodes = partial(_links, pair, starts, first + second), first + second
    roots = rows.fold(task, partial(_merge, n_nodes), ALL_CELLS).forest(n_nodes).right
    while not np.array_equal(above := roots[roots], roots):
        roots = above
    return [
        roots[start : start + size] for start, size in zip(starts, (first, second), strict=True)
    ]


class Connections:
    """Answers questions about the columns of some rows' `groups`."""

    def __init__(self, rows: Source, present: Sequence[Array], names: Sequence[object]) -> None:
        """`present` marks each column's levels that have rows. Columns of one name are the same."""
        self.rows, self.present, self.names = rows, present, names
        self._sets: dict[tuple[int, int], list[Array]] = {}

    def n_levels(self, column: int) -> int:
        return int(np.count_nonzero(self.present[column]))

    def sets(self, first: int, second: int) -> list[Array]:
        if (first, second) not in self._sets:
            sizes = list(map(len, self.present))
            self._sets[first, second] = connected_sets(self.rows, (first, second), sizes)
        return self._sets[first, second]

    def n_sets(self, first: int, second: int) -> int:
        if self.names[first] == self.names[second]:
            return self.n_levels(first)
        roots = self.sets(first, second)[1][self.present[second]]
        return int(np.count_nonzero(np.bincount(roots)))

    def is_within(self, fine: int, coarse: int) -> bool:
        """Whether each level of one column lies in a single level of the other."""
        enough = self.n_levels(fine) >= self.n_levels(coarse)
        return enough and self.n_sets(fine, coarse) == self.n_levels(coarse)

    def rank(self, effects: Sequence[int]) -> int:
        """Return the number of parameters that some effects have between them."""
        return sum(
            self.n_levels(effect) - max((self.n_sets(e, effect) for e in effects[:at]), default=0)
            for at, effect in enumerate(effects)
        )
