"""What a finding is about: an average in the target's own units, a rate, or a chance."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fitline.design.encoding import Encoding
from fitline.families import Family
from fitline.findings.model_rows import ModelRows
from fitline.findings.notation import Notation, UsersWord
from fitline.language import Message
from fitline.linalg.arrays import Array


class Quantity(NamedTuple):
    phrase: str  # in a sentence: "the chance of sold = yes"
    label: str  # on an axis: "chance of sold = yes"
    key: str  # in a legend, beside the model's other quantities: "yes"


def _quantity(label: Message, key: object = "") -> Quantity:
    return Quantity(
        Message("the {label}", label=label), label, key if isinstance(key, str) else str(key)
    )


def target_name(encoding: Encoding) -> UsersWord:
    """Return the target as a reader knows it, without C() or I() around it."""
    target = encoding.design.target
    if target.expression.is_column:
        return UsersWord(target.expression.column)
    return UsersWord(target.name[2:-1] if target.name.startswith("I(") else target.name)


def quantities_of(encoding: Encoding, family: Family, name: UsersWord) -> list[Quantity]:
    """Return one for most models, one for each class of a softmax, or for each cut of a ranking."""
    classes = [UsersWord(label) for label in encoding.classes or ()]
    if len(classes) > 2 and family.response.ordered:
        return [
            _quantity(
                Message("chance of {name} ≥ {label}", name=name, label=label),
                Message("{label} or higher", label=label),
            )
            for label in classes[1:-1]
        ] + [
            _quantity(
                Message("chance of {name} = {label}", name=name, label=classes[-1]), classes[-1]
            )
        ]
    if classes and encoding.design.target.expression.is_condition and classes[1] in ("1", "True"):
        return [_quantity(Message("chance of {condition}", condition=name))]
    if classes:
        return [
            _quantity(Message("chance of {name} = {label}", name=name, label=label), label)
            for label in (classes if len(classes) > 2 else classes[1:])
        ]
    if encoding.design.trials is not None:
        return [_quantity(Message("share of {name}", name=name))]
    if (quantile := family.predicted_quantile) is None:
        return [_quantity(Message("average {name}", name=name))]
    if quantile == 0.5:
        return [_quantity(Message("median {name}", name=name))]
    return [
        _quantity(Message("{percent:g}% quantile of {name}", percent=100 * quantile, name=name))
    ]


class Exposure(NamedTuple):
    """Counts are given per so many units of a column, such as claims per 100 policy years."""

    name: UsersWord
    units: Array  # each row's exposure, in those units
    per: int


@dataclass(frozen=True)
class OutcomeScale:
    """Arrays have a row for each of the `quantities`, and a column for each row of the sample."""

    rows: ModelRows

    @cached_property
    def name(self) -> UsersWord:
        own = self.rows.own_units
        return target_name(self.rows.encoding) if own is None else UsersWord(own.name)

    @property
    def is_share(self) -> bool:
        return self.rows.fitted.family.response.is_share

    @property
    def is_multiplicative(self) -> bool:
        """Whether each column multiplies a prediction that is always positive."""
        by_link = self.rows.fitted.family.log_link or self.rows.own_units is not None
        return by_link and bool((self.predicted > 0).all())

    @cached_property
    def notation(self) -> Notation:
        conventions = self.rows.encoding.conventions
        return Notation("%") if self.is_share else Notation.of_column(conventions, self.name)

    @cached_property
    def quantities(self) -> list[Quantity]:
        if (exposure := self.exposure) is None:
            return quantities_of(self.rows.encoding, self.rows.fitted.family, self.name)
        names = {"name": self.name, "exposure": exposure.name}
        if exposure.per == 1:
            return [_quantity(Message("rate of {name} per unit of {exposure}", **names))]
        return [_quantity(Message("rate of {name} per {n:,} {exposure}", n=exposure.per, **names))]

    @cached_property
    def exposure(self) -> Exposure | None:
        """The column whose logarithm is the offset of a log link, unless a term uses it too."""
        rows, design = self.rows, self.rows.encoding.design
        if not (rows.fitted.family.log_link and len(design.offsets) == 1):
            return None
        offset = design.offsets[0].expression
        if offset.operation != "log" or not offset.arguments[0].is_column:
            return None
        name = offset.arguments[0].column
        if any(name in factor.expression.columns for factor in design.factors):
            return None
        sizes = np.exp(rows.encoding.values(design.offsets[0], rows.sample.chunk))
        rate = rows.weights @ rows.fitted.family.expected(rows.eta)[0] / (rows.weights @ sizes)
        per = 10 ** min(9, max(2, math.ceil(-math.log10(rate)))) if 0 < rate < 0.5 else 1
        return Exposure(UsersWord(name), sizes / per, per)

    @cached_property
    def weights(self) -> Array:
        """The rows' weights in an average of `observed` or of `predicted`."""
        return self.rows.weights * (1.0 if self.exposure is None else self.exposure.units)

    @cached_property
    def _mixtures(self) -> Array:
        """Each quantity as a sum of the outcomes that `Model.means` has: the classes, or one."""
        n_classes = self.rows.fitted.n_classes
        if n_classes <= 2:
            return np.ones((1, 1))
        is_ranking = self.rows.fitted.family.response.ordered
        return np.triu(np.ones((n_classes, n_classes)))[1:] if is_ranking else np.eye(n_classes)

    def of_means(self, estimates: Array) -> Array:
        """Turn (settings, outcomes, parameters) into (quantities, settings, parameters)."""
        mean_exposure = self.weights.sum() / self.rows.weights.sum()
        return np.tensordot(self._mixtures, estimates, (1, 1)) / mean_exposure

    def of_scores(self, eta: Array, positions: Array | slice = slice(None)) -> Array:
        """Return the quantities in the rows at these positions, had they these scores."""
        own = self.rows.own_units
        with np.errstate(all="ignore"):
            expected = (self.rows.fitted if own is None else own.fitted).family.expected(eta)
        return self._per_exposure(expected, positions)

    def _per_exposure(self, outcomes: Array, positions: Array | slice) -> Array:
        values = self._mixtures @ outcomes[-self._mixtures.shape[1] :]
        return values if self.exposure is None else values / self.exposure.units[positions]

    @cached_property
    def predicted(self) -> Array:
        return self.of_scores(self.rows.eta)

    @cached_property
    def observed(self) -> Array:
        rows = self.rows
        y = rows.encoding.target(rows.sample.chunk)
        if n_classes := rows.fitted.n_classes:
            return self._per_exposure(1.0 * (y == np.arange(n_classes)[:, None]), slice(None))
        return self._per_exposure(
            y.T if rows.own_units is None else rows.own_units.unlog(y.T), slice(None)
        )

    def typical(self, quantity: int, chosen: Array) -> float:
        """Return the plain average of some rows, or their quantile if that is what is predicted."""
        values, weights = self.observed[quantity, chosen], self.weights[chosen]
        if not len(values):
            return math.nan
        if (quantile := self.rows.fitted.family.predicted_quantile) is None:
            return float(np.average(values, weights=weights))
        return float(np.quantile(values, quantile, weights=weights, method="inverted_cdf"))
