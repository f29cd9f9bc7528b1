"""Compile loops with Numba, when they are first used.

Kernels release the GIL and run on our own threads: Numba's own parallel loops do not survive a
fork or two calling threads. A kernel calls no function of another file, since only a change to
its own file renews its cache.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from fitline.linalg.arrays import Array

# Starting Numba costs about as much as this many interpreted steps of an inner loop.
_interpreted_budget = 1_000_000


class _Kernel:
    """Machine code that is cached on disk, unless the cache cannot be read or written."""

    def __init__(self, loop: Callable[..., Any], reorder: bool) -> None:
        import numba

        options: Any = {"nogil": True, "error_model": "numpy"}
        if reorder:
            options["fastmath"] = {"reassoc", "contract"}
        self.uncached = numba.njit(**options)(loop)
        try:
            self.run = numba.njit(cache=True, **options)(loop)
        except RuntimeError:  # no folder is writable
            self.run = self.uncached

    def __call__(self, *arguments: Any) -> Any:
        run = self.run
        try:
            return run(*arguments)
        except Exception:
            # Numba unpickles its cache before the loop starts, and a damaged file or a full disk
            # can raise any error. A fault of the loop itself would be raised again here.
            if run is self.uncached:
                raise
            self.run = self.uncached
            return self.run(*arguments)


@cache
def compiled(loop: Callable[..., Any], reorder: bool = False) -> Callable[..., Any]:
    """Return the loop as machine code. `reorder` lets it add in any order, and so vectorise."""
    return _Kernel(loop, reorder)


def or_empty(weights: Array | None) -> Array:
    """Return weights as the kernels take them: an empty array stands for ones."""
    return np.empty(0) if weights is None else np.ascontiguousarray(weights)


def compiled_when_it_pays(loop: Callable[..., Any], steps: int) -> Callable[..., Any]:
    """Return the loop itself until interpreting it has cost as much as starting Numba would.

    Both forms do the same operations in the same order, so they give the same bits.
    """
    global _interpreted_budget
    _interpreted_budget -= steps
    return loop if _interpreted_budget > 0 else compiled(loop)
