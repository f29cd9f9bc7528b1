"""Recognise a fit's training rows, without keeping any."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement

import numpy as np

from fitline.errors import InputError
from fitline.fitting.fitted import Fitted
from fitline.fitting.likelihood.class_weights import weigh_classes
from fitline.fitting.posing import working_on
from fitline.linalg.arrays import Array, namespace, to_host
from fitline.passes.moments import used_rows
from fitline.sources.block import Block
from fitline.sources.checks import explain_overflow
from fitline.sources.source import Source


def _loss_sums(fitted: Fitted, block: Block) -> tuple[int, float, float]:
    loss = fitted.family.total(fitted.block_scores(block), block.y, block.weights)[0]
    return used_rows(block), float(block.row_weights().sum()), float(loss)


def check_fingerprint(fitted: Fitted, source: Source) -> None:
    """Refuse rows other than those that the model was fitted to."""
    if source.glimpse(1).y.size != fitted.family.n_targets:
        raise InputError(
            f"The model was fitted to {fitted.family.n_targets} target(s), and y has others."
        )
    with working_on(source):
        n_rows, weight, loss = weigh_classes(source, fitted.class_weights).fold(
            partial(_loss_sums, fitted)
        )
    stored = fitted.fingerprint
    if not np.isfinite(loss):
        raise explain_overflow(source)
    if n_rows != stored.n_rows:
        difference = f"it has {n_rows:,} rows of non-zero weight, not {stored.n_rows:,}"
    elif abs(weight - stored.weight) > 1e-9 * weight:
        difference = "its weights differ"
    elif abs(loss / weight - stored.loss) > stored.slack:
        difference = "its values differ"
    else:
        return
    raise InputError(
        f"This is not the data that the model was fitted to: {difference}. Standard errors and "
        "diagnostics need the training rows, with their targets and weights."
    )


@dataclass(frozen=True)
class DataSums:
    """Sums by which two fits are known to share their rows and columns, in whatever order."""

    rows: Array  # the weighted Gram of [1, y, offset, weight]
    columns: Array  # (2, p): the weighted sums of x and of x y

    @classmethod
    def of(cls, block: Block) -> "DataSums":
        xp, y = namespace(block.y), block.y.ravel().astype(float, copy=False)
        offset = xp.zeros(block.n_rows) if block.offset is None else block.offset
        Z = xp.ones(block.n_rows), y, offset, block.copy_weights()
        weighted = [block.weighted(z) for z in Z]
        # BLAS takes products of vectors several times as fast as that of so thin a matrix.
        rows = np.empty((4, 4))
        for j, k in combinations_with_replacement(range(4), 2):
            rows[j, k] = rows[k, j] = float(weighted[j].dot(Z[k]))
        columns = xp.concatenate([block.X.sums(weighted[j][None]) for j in (0, 1)])
        return cls(rows, to_host(columns))

    def __add__(self, other: "DataSums") -> "DataSums":
        return DataSums(self.rows + other.rows, self.columns + other.columns)

    def row_difference(self, other: "DataSums") -> str | None:
        """Return what differs between the rows of two fits, if anything does."""
        size = np.sqrt(self.rows.diagonal() + other.rows.diagonal())
        differs = np.abs(self.rows - other.rows) > 1e-9 * size * size[:, None]
        if differs[0, 0] or differs[3, 3]:
            return "weights"
        return "rows" if differs[1, :2].any() else "offset" if differs.any() else None

    def same_columns(self, other: "DataSums") -> Array:
        """Return the mask of the pairs of one of these columns and one of the other's that agree."""
        unit = np.array([1.0, np.sqrt(self.rows[1, 1] / self.rows[0, 0]) or 1.0])[:, None, None]
        ours, theirs = self.columns[:, :, None] / unit, other.columns[:, None] / unit
        return (np.abs(ours - theirs) <= 1e-8 * np.abs(ours).sum(axis=0) + 1e-11).all(axis=0)
