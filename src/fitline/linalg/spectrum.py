"""The singular values of a matrix, from a factor that a fit has made anyway."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fitline.linalg.arrays import Array


class Spectrum(NamedTuple):
    """`root * scale` has the non-zero singular values of X. They cost more than the factor did."""

    root: Array  # (rank, m)
    scale: Array  # (m,)

    def times(self, factor: float) -> Spectrum:
        return self._replace(scale=self.scale * factor)

    def values(self) -> Array:
        """Return them, largest first."""
        return np.linalg.svd(self.root * self.scale, compute_uv=False)
