"""Predictions in the unit of y, from a fit of its logarithm.

The exponential of a predicted logarithm is about the median of y, and falls short of its mean.
Duan's (1983) smearing factor, the mean exponential of the residuals, makes up the difference.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fitline import graph
from fitline.design.design import Factor
from fitline.errors import InputError
from fitline.families import Family
from fitline.families.links import Link
from fitline.families.tweedie import Gamma
from fitline.fitting.fitted import Fitted
from fitline.inference.summary import Summary
from fitline.linalg.arrays import Array, namespace
from fitline.sources.block import Block
from fitline.sources.source import Source

_NATURAL_UNITS = {"log": 1.0, "log1p": 1.0, "log2": math.log(2), "log10": math.log(10)}


@dataclass(frozen=True)
class Unlogged(Link):
    """y = smearing exp(unit eta) - shift, for a target that is log(y + shift) / unit."""

    unit: float
    shift: float
    smearing: float = 1.0
    name = "unlogged"

    @classmethod
    def of(cls, target: Factor, family: Family) -> "Unlogged | None":
        outer = target.expression
        if outer.operation not in _NATURAL_UNITS or not family.identity_link:
            return None
        shift, inner = float(outer.operation == "log1p"), outer.arguments[0]
        if inner.operation == "+":
            shift += sum(
                part.constants[0] for part in inner.arguments if part.operation == "number"
            )
        return cls(_NATURAL_UNITS[outer.operation], shift)

    def mean(self, eta: Array) -> Array:
        return self.smearing * np.exp(self.unit * eta) - self.shift

    def mean_node(self, eta: graph.Node) -> graph.Node:
        return self.smearing * graph.exp(self.unit * eta) - self.shift

    def eta(self, mean: Any) -> Any:
        return np.log((mean + self.shift) / self.smearing) / self.unit

    def slope(self, eta: Array, mean: Array) -> Array:
        return self.unit * (mean + self.shift)

    def bend(self, eta: Array, mean: Array) -> float:
        return self.unit


def back_transformed(
    target: Factor, fitted: Fitted, summary: Summary, of_mean: bool = True
) -> Fitted:
    """Return a fit that predicts y. Quantiles, and the limits for a new row, need no smearing."""
    if (link := Unlogged.of(target, fitted.family)) is None:
        raise InputError(
            "back_transform undoes the logarithm in a linear or quantile fit of log(y), and this is "
            f"a {fitted.family.kind} fit of {target.name}."
        )
    if of_mean and fitted.family.has_likelihood:
        if (smearing := summary.statistics.get("smearing")) is None:
            raise InputError("This model was saved without its smearing factor. Fit it again.")
        link = replace(link, smearing=smearing)
    return replace(fitted, family=Gamma(link))


def smearing_of(target: Factor, fitted: Fitted, source: Source) -> dict[str, float]:
    """Return the statistic for a summary, if the fit has one."""
    if (link := Unlogged.of(target, fitted.family)) is None or not fitted.family.has_likelihood:
        return {}
    with np.errstate(all="ignore"):
        total, weight = source.fold(partial(_exponential_residuals, link.unit, fitted))
    return {"smearing": float(total / weight)} if np.isfinite(total) else {}


def _exponential_residuals(unit: float, fitted: Fitted, block: Block) -> tuple[float, float]:
    residuals, weights = block.y[:, 0] - fitted.block_scores(block)[0], block.row_weights()
    return float(namespace(residuals).exp(unit * residuals) @ weights), float(weights.sum())
