"""The rows of a coefficient table, and the formula's terms that they belong to."""

from dataclasses import dataclass
from typing import Any

NUMBERS = ("coef", "se", "statistic", "p", "ci_low", "ci_high")


@dataclass(frozen=True)
class Term:
    """One coefficient, with its test and interval. A number that does not exist is None."""

    name: str
    label: Any  # with three or more classes, the one that is contrasted with the first; else None
    coef: float
    se: float | None = None
    statistic: float | None = None
    p: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None


@dataclass(frozen=True)
class TermGroup:
    """A term of the formula, such as `age:city`, with its factors and its columns of X."""

    name: str
    factors: tuple[str, ...]
    columns: tuple[int, ...]
