"""Measure a fit on rows, block by block."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fitline.fitting.fitted import Fitted
from fitline.linalg.arrays import Array
from fitline.metrics.tallies import Total
from fitline.passes.totals import totals
from fitline.sources.block import Block
from fitline.sources.source import Source

# Speed only: tallies cost much per block and read X only once, so their blocks are long.
TALLY_CELLS = 1 << 20


class Tally(NamedTuple):
    """The metrics of some rows, in a form that adds up."""

    of_response: Any
    of_family: dict[str, Total]

    def __add__(self, other: Any) -> "Tally":
        of_family = {name: total + other.of_family[name] for name, total in self.of_family.items()}
        return Tally(self.of_response + other.of_response, of_family)

    def metrics(self) -> dict[str, Any]:
        means = {name: float(total.mean) for name, total in self.of_family.items()}
        return self.of_response.metrics() | means


def tally(fitted: Fitted, all_rows: int, eta: Array, losses: Array, block: Block) -> Tally:
    """Return the tally of a block with these scores and losses."""
    family, expected = fitted.family, fitted.family.expected(eta)
    predicted = fitted.predicted(eta, expected)
    own = family.row_metrics(block.y, predicted, losses)
    return Tally(
        family.response.tally(block, expected, predicted, all_rows),
        {name: Total.of(values, block.weights) for name, values in own.items()},
    )


def _block_tally(fitted: Fitted, all_rows: int, block: Block) -> Tally:
    eta = fitted.block_scores(block)
    return tally(fitted, all_rows, eta, fitted.family.losses(eta, block.y)[0], block)


def evaluate(fitted: Fitted, source: Source) -> dict[str, Any]:
    """Return the metrics that suit the model, weighted as the rows are."""
    with np.errstate(all="ignore"):
        return source.fold(
            partial(_block_tally, fitted, source.n_rows), cells=TALLY_CELLS
        ).metrics()


def _loss_sum(fitted: Fitted, block: Block) -> float:
    return float(fitted.family.total(fitted.block_scores(block), block.y, block.weights)[0])


def explained_deviance(fitted: Fitted, source: Source) -> float:
    """Return 1 less the deviance over that of predicting the mean of y for every row."""
    with np.errstate(all="ignore"):
        totals(source, fitted.family)  # refuses a target outside the family's range
        null = fitted.family.null_loss(source.map(_without_offset), True)
        assert null is not None
        return float(1 - np.divide(source.fold(partial(_loss_sum, fitted)), null))


def _without_offset(block: Block) -> Block:
    return block._replace(offset=None)
