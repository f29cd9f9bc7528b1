"""Measure a fit on rows, block by block."""

from functools import partial
from typing import Any

from fitline.fitting.fitted import Fitted
from fitline.linalg.arrays import Array
from fitline.metrics.tallies import ClassificationTally, RegressionTally
from fitline.sources.block import Block
from fitline.sources.source import Source

# Past this many rows, the area under the ROC curve comes from a histogram of the scores.
MOST_ROWS_FOR_EXACT_AUC = 1_000_000
# Tallies cost much per block and read X only once, so their blocks are long.
TALLY_CELLS = 1 << 20


def tally(fitted: Fitted, n_rows: int, eta: Array, block: Block) -> Any:
    """Return the mergeable metrics of a block with the scores `eta`, one of `n_rows` in all."""
    if fitted.kind == "linear":
        return RegressionTally.of(block.y[:, 0], eta[0], block.weights)
    exact = n_rows <= MOST_ROWS_FOR_EXACT_AUC
    probabilities, decisions = fitted.probabilities(eta), fitted.decisions(eta)
    return ClassificationTally.of(block.y, probabilities, decisions, block.weights, exact)


def _block_tally(fitted: Fitted, n_rows: int, block: Block) -> Any:
    return tally(fitted, n_rows, fitted.scores(block.X, block.offset), block)


def evaluate(fitted: Fitted, source: Source) -> dict[str, Any]:
    """Return the metrics that suit the model, weighted as the rows are."""
    return source.fold(partial(_block_tally, fitted, source.n_rows), cells=TALLY_CELLS).metrics()
