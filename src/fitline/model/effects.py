"""Average marginal effects and adjusted means, as R's marginaleffects defines them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fitline.design.cells import as_times, iso_days
from fitline.design.changes import Reach
from fitline.design.design import Factor, plain
from fitline.design.encoding import Encoding
from fitline.design.levels import seen_labels
from fitline.design.quantiles import Distribution
from fitline.errors import InputError
from fitline.fitting.fitted import Fitted
from fitline.inference.averages import by_contrast, is_determined, standard_errors, wald_columns
from fitline.inference.uncertainty import Uncertainty
from fitline.linalg.arrays import Array
from fitline.model.averaging import Means, Setting, Slope, averages
from fitline.reading.chunks import Chunk, Chunks
from fitline.reading.columns import Label, Labels
from fitline.reading.labels import Lookup, sort_labels
from fitline.text import listing

# A number with at most this many values has a mean at each. Any other has them at its quartiles.
FEW_VALUES = 10
MOST_SETTINGS = 100_000


class _Effect(NamedTuple):
    """A slope, which has no levels; or the contrast of each level with a first setting."""

    name: str
    levels: Sequence[Any]
    question: Means | Slope


@dataclass(frozen=True)
class Population:
    """A fit, and the rows over which its predictions are averaged."""

    encoding: Encoding
    fitted: Fitted
    uncertainty: Uncertainty | None
    level: float
    rows: Chunks

    def effects(self, columns: Sequence[str], between: Mapping[str, Sequence[Any]]) -> pd.DataFrame:
        chosen = [*columns, *between] or self._columns
        effects = [
            effect
            for name in dict.fromkeys(map(self._checked, chosen))
            for effect in self._effects_of(name, between.get(name))
        ]
        if not effects:
            raise InputError("The model has no term that varies, so there are no effects.")
        found = averages(self.fitted, self.rows, [effect.question for effect in effects])
        estimates = [own if len(own) == 1 else own[1:] - own[0] for own in found]
        names = [(effect.name, level) for effect in effects for level in effect.levels]
        moved = [effect.question.reach.columns for effect in effects for _ in effect.levels]
        return self._frame(["column", "level"], names, np.concatenate(estimates), np.array(moved))

    def means(self, columns: Sequence[str], at: Any) -> pd.DataFrame:
        if not columns:
            raise InputError(f"Name the column to set: one of {listing(self._columns)}.")
        at = at if isinstance(at, Mapping) else {} if at is None else {columns[0]: at}
        columns = list(dict.fromkeys(map(self._checked, [*columns, *at])))
        grids = [
            self._given(name, at[name]) if name in at else self._usual_values(name)
            for name in columns
        ]
        if np.prod([len(grid) for grid in grids], dtype=float) > MOST_SETTINGS:
            raise InputError(f"That makes more than {MOST_SETTINGS:,} means. Choose some in at=.")
        combinations, reach = list(product(*grids)), Reach.of_columns(self.encoding, columns)
        settings = [Setting(dict(zip(columns, values, strict=True))) for values in combinations]
        [estimates] = averages(self.fitted, self.rows, [Means(reach, settings)])
        moved = np.broadcast_to(reach.columns, (len(settings), len(reach.columns)))
        frame = self._frame(["level", *columns[1:]], combinations, estimates, moved)
        return frame.drop(columns="p")

    @property
    def _columns(self) -> list[str]:
        factors = self.encoding.design.factors
        return list(dict.fromkeys(name for f in factors for name in f.expression.columns))

    def _checked(self, name: Any) -> str:
        if name not in self._columns:
            raise InputError(
                f"{name!r:.80} is in none of the model's terms, which use {listing(self._columns)}."
            )
        return name

    def _factors(self, name: str) -> list[Factor]:
        return [f for f in self.encoding.design.factors if name in f.expression.columns]

    def _levels(self, name: str) -> tuple[Label, ...] | None:
        """Return the levels of a factor, a boolean or a column of 0 and 1, from the reference."""
        for factor in self._factors(name):
            if factor.categorical:
                at, levels = factor.reference_position, factor.levels
                return (levels[at], *levels[:at], *levels[at + 1 :])
            if factor.boolean and factor.expression.is_column:
                return (False, True)
        return (0, 1) if not self.rows.fold(partial(_count_not_binary, name)) else None

    def _effects_of(self, name: str, between: Sequence[Any] | None) -> Iterator[_Effect]:
        reach = Reach.of_columns(self.encoding, [name])
        levels = self._levels(name) if between is None else self._given(name, between)
        if between is not None and len(levels or ()) < 2:
            raise InputError(f"between needs two values of {name!r}, as in {{{name!r}: (30, 40)}}.")
        conditions = [f for f in self._factors(name) if f.expression.is_condition]
        if levels is not None and len(levels) > 1:
            yield _Effect(name, levels[1:], Means(reach, [Setting({name: v}) for v in levels]))
        elif levels is None and len(conditions) < len(self._factors(name)):
            yield _Effect(name, [None], Slope(reach, name))
        elif levels is None:  # the prediction is flat but for its jumps, so those are the effects
            for factor in conditions:
                settings = [Setting(factors={factor.name: truth}) for truth in (0.0, 1.0)]
                only = Reach(self.encoding, frozenset([factor.name]))
                yield _Effect(factor.name, [True], Means(only, settings))

    def _usual_values(self, name: str) -> Sequence[Label]:
        for factor in self._factors(name):
            if factor.categorical:
                return factor.levels
        if levels := self._levels(name):
            return levels
        is_text = any(self.rows.each(partial(_holds_labels, name)))
        [seen] = seen_labels([plain(name)], self.rows, MOST_SETTINGS if is_text else FEW_VALUES)
        if seen.labels is not None:
            return sort_labels(seen.labels)
        values = Distribution(self.rows, partial(_values, name))
        ranks = np.rint(np.linspace(0, values.total - 1, 5)).astype(int).tolist()
        return list(dict.fromkeys(map(float, values.smallest(ranks))))

    def _given(self, name: str, values: Any) -> tuple[Label, ...]:
        """Return the user's values as the column holds them."""
        values = np.atleast_1d(np.array(values, object)).tolist()
        levels = next((f.levels for f in self._factors(name) if f.categorical), None)
        is_text, found = any(self.rows.each(partial(_holds_labels, name))), []
        for value in (v.item() if isinstance(v, np.generic) else v for v in values):
            if levels is not None:
                if not isinstance(value, Label) or (code := Lookup(levels).code(value)) < 0:
                    raise InputError(f"{name!r} has no level {value!r:.80}. Use {listing(levels)}.")
                found.append(levels[code])
            elif (isinstance(value, (int, float)) and np.isfinite(value)) or is_text:
                found.append(value)
            elif (
                days := iso_days(str(value))
            ) is not None and name in self.encoding.conventions.dates:
                found.append(days)
            else:
                raise InputError(f"{name!r} holds numbers, and {value!r:.80} is not a finite one.")
        if not found:
            raise InputError(f"Give at least one value of {name!r}.")
        return tuple(found)

    def _frame(
        self, titles: list[str], names: Sequence[tuple[Any, ...]], estimates: Array, moved: Array
    ) -> pd.DataFrame:
        n_outcomes = estimates.shape[1]
        found = self.inferred(
            estimates.reshape(-1, estimates.shape[2]), moved.repeat(n_outcomes, axis=0)
        )
        classes = self.encoding.classes if n_outcomes > 1 else None
        labels = [(*own, label) for own in names for label in classes or [None]]
        frame = pd.DataFrame(np.array(labels, object), columns=[*titles, "class"], dtype=object)
        return frame.assign(**found)

    def inferred(self, estimates: Array, moved: Array) -> dict[str, Array]:
        """`moved` marks, for each estimate, the columns of X that its question changes."""
        fitted = self.fitted
        gradients = np.abs(by_contrast(fitted, estimates)[..., 1:]).max(axis=1)
        rests_on = (gradients > 0) & moved
        determined = is_determined(fitted, estimates)
        if fitted.aliased and fitted.dependence is None:
            determined &= ~rests_on[:, list(fitted.aliased)].any(axis=1)
        errors = standard_errors(fitted, self.uncertainty, estimates)
        if fitted.separation is not None:
            errors[rests_on[:, fitted.separation.columns].any(axis=1)] = np.nan
        values, errors = (np.where(determined, part, np.nan) for part in (estimates[:, 0], errors))
        return wald_columns(values, errors, self.uncertainty, self.level)


def _holds_labels(name: str, chunk: Chunk) -> bool:
    return isinstance(chunk.columns[name], Labels)


def _count_not_binary(name: str, chunk: Chunk) -> int:
    column = chunk.columns[name]
    if isinstance(column, Labels):
        return sum(not isinstance(level, bool) for level in column.levels)
    if column.extent.low < 0 or column.extent.high > 1:
        return 1
    return int(np.count_nonzero((column.values > 0) & (column.values < 1)))


def _values(name: str, chunk: Chunk) -> tuple[Array, None]:
    values = as_times(chunk, name)
    return values[~np.isnan(values)], None
