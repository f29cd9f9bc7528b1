"""What a target holds. A response checks y, and chooses the metrics that suit it."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from fitline.linalg.arrays import Array, namespace
from fitline.metrics.tallies import ClassificationTally, RegressionTally
from fitline.sources.block import Block

# Past this many rows, the area under the ROC curve comes from a histogram of the scores.
MOST_ROWS_FOR_EXACT_AUC = 1_000_000


class Response(ABC):
    n_classes: int
    ordered: bool  # whether its classes rise from the first to the last

    @property
    def is_share(self) -> bool:
        """Whether what is predicted is a probability or a proportion."""
        return True

    @property
    def is_continuous(self) -> bool:
        """Whether rows seldom share a value, so that each is worth a point in a picture."""
        return False

    @property
    @abstractmethod
    def n_strata(self) -> int:
        """The number of kinds of outcome, each of which a sample of the rows must hold."""

    @abstractmethod
    def strata(self, y: Array) -> Array:
        """Return each row's kind of outcome, as a code from 0."""

    @property
    def is_bounded(self) -> bool:
        """Whether there are numbers that it refuses."""
        return False

    def refuses(self, y: Array) -> Array:
        """Return the mask of the rows whose value this target cannot take."""
        return namespace(y).zeros(len(y), bool)

    def first_refused(self, y: Array) -> tuple[int, str] | None:
        """Return the first row whose value this target cannot take, and what is wrong with it."""
        return None

    @abstractmethod
    def tally(self, block: Block, expected: Array, predicted: Array, all_rows: int) -> Any:
        """Return the metrics of a block, in a form that adds up over blocks."""


@dataclass(frozen=True)
class Amounts(Response):
    """Numbers from `lowest` to `highest`. `y` is float64, of shape (n, targets)."""

    lowest: float = -math.inf
    highest: float = math.inf
    open_below: bool = False  # whether `lowest` itself is excluded
    n_classes = 0
    ordered = False

    @property
    def is_share(self) -> bool:
        return (self.lowest, self.highest) == (0, 1)

    @property
    def is_continuous(self) -> bool:
        return not self.reaches_bound

    @property
    def reaches_bound(self) -> bool:
        """Whether a row can lie on a bound, as a count of 0 does."""
        return self.lowest > -math.inf and not self.open_below

    @property
    def n_strata(self) -> int:
        return 1 + self.reaches_bound

    def strata(self, y: Array) -> Array:
        xp = namespace(y)
        return (y[:, 0] > self.lowest).astype(xp.intp) * self.reaches_bound

    @property
    def is_bounded(self) -> bool:
        return self.lowest > -math.inf

    def refuses(self, y: Array) -> Array:
        low = y[:, 0] <= self.lowest if self.open_below else y[:, 0] < self.lowest
        return low | (y[:, 0] > self.highest)

    def first_refused(self, y: Array) -> tuple[int, str] | None:
        if not (wrong := self.refuses(y)).any():
            return None
        if self.highest < math.inf:
            allowed = f"from {self.lowest:g} to {self.highest:g}"
        else:
            allowed = f"above {self.lowest:g}" if self.open_below else f"{self.lowest:g} or more"
        row = int(wrong.argmax())
        return row, f"the value is {float(y[row, 0]):g}, and it must be {allowed}"

    def tally(self, block: Block, expected: Array, predicted: Array, all_rows: int) -> Any:
        return RegressionTally.of(block.y[:, 0], predicted, block.weights)


@dataclass(frozen=True)
class Classes(Response):
    """One of `n_classes` labels. `y` holds integer codes from 0, of shape (n,)."""

    n_classes: int
    ordered: bool = False

    @property
    def n_strata(self) -> int:
        return self.n_classes

    def strata(self, y: Array) -> Array:
        return y

    def tally(self, block: Block, expected: Array, predicted: Array, all_rows: int) -> Any:
        exact = all_rows <= MOST_ROWS_FOR_EXACT_AUC
        return ClassificationTally.of(block.y, expected, predicted, block.weights, exact)

    def class_weights(self, block: Block) -> Array:
        """Return the weight in each class."""
        xp = namespace(block.y)
        if not block.n_rows:
            return xp.zeros(self.n_classes)
        return xp.bincount(block.y, block.weights, self.n_classes).astype(float)
