"""How far a column's values have been rounded: to float32, or to the digits printed in a file."""

from typing import NamedTuple

import numpy as np

from fitline.linalg.arrays import Array

# Fewer different values than this are settings that somebody chose, and not rounded measurements.
FEWEST_VALUES = 10
# With more digits than this, rounding is no greater than that of float64 arithmetic.
MOST_DIGITS = 13
# A column that is this many times as coarse as another did not give it by rounding: the finer one
# was computed from it, as a square is.
LARGEST_MISMATCH = 5.0


class Rounding(NamedTuple):
    """The standard deviation of each column's rounding errors, by their two causes."""

    binary: Array
    decimal: Array

    def of_combination(self, relation: Array, column: int) -> float:
        """Return what rounding leaves of a column, when the `relation` would otherwise be zero."""
        binary, decimal = relation * self.binary, np.abs(relation) * self.decimal
        credible = decimal.max() <= LARGEST_MISMATCH * decimal[column]
        return float(np.sqrt(binary @ binary + credible * (decimal @ decimal)))


def rounding_of(rows: Array) -> Rounding:
    """Judge each column by some of its rows. Whole numbers are taken to be exact."""
    found = np.zeros((2, rows.shape[1]))
    for j, column in enumerate(rows.T):
        values = np.abs(column[column != 0])
        if len(np.unique(values)) >= FEWEST_VALUES and (values != np.rint(values)).any():
            # An error that is uniform within one step has the variance step² / 12.
            found[:, j] = [np.sqrt(np.mean(step**2) / 12) for step in _steps(values)]
    return Rounding(*found)


def _steps(values: Array) -> tuple[Array, Array]:
    """Return the distance between neighbouring values in float32 and in print, or else zeros."""
    none, float32 = np.zeros(1), np.spacing(values.astype(np.float32)).astype(float)
    single = values.astype(np.float32).astype(float)
    # R and spreadsheets print a float32 with 15 digits.
    if (abs(values - single) <= 1e-14 * values).all() and (single % (64 * float32) != 0).any():
        return float32, none
    leading = 10 ** np.floor(np.log10(values))
    for digits in range(1, MOST_DIGITS + 1):
        step = leading / 10.0 ** (digits - 1)
        if _are_multiples(values, step):
            # A file has a fixed number of digits, or of decimals. Eight or nine spell a float32.
            of_decimals = step.max() if _are_multiples(values, step.max()) else 0.0
            return float32 if digits in (8, 9) else none, np.maximum(step, of_decimals)
    return none, none


def _are_multiples(values: Array, step: Array) -> bool:
    count = values / step
    return bool((np.abs(count - np.rint(count)) <= 2e-15 * count).all())
