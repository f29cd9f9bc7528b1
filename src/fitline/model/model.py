"""A fitted model of a table: it predicts, measures, reports and saves."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np

from fitline.design.blocks import Encoder
from fitline.design.encoding import Encoding
from fitline.design.new_rows import population, rescan
from fitline.design.rows import Split
from fitline.design.training import training_rows
from fitline.errors import InputError
from fitline.families import Family
from fitline.fitting.fitted import Fitted
from fitline.inference import intervals
from fitline.inference.evaluate import evaluate
from fitline.inference.fingerprint import check_fingerprint
from fitline.inference.hypotheses import Test
from fitline.inference.summary import Summary
from fitline.language import Message
from fitline.linalg.arrays import Array
from fitline.model.back_transform import back_transformed
from fitline.model.choices import read_options
from fitline.model.posing import check_target
from fitline.model.predicting import Predicting
from fitline.model.predictions import (
    Predictor,
    spread,
)
from fitline.model.presenting import Presenting
from fitline.model.preview import Preview
from fitline.reading.chunks import empty_chunk
from fitline.reading.options import Reading
from fitline.reading.staging import Opened, opened
from fitline.sources.source import Source
from fitline.text import printable

if TYPE_CHECKING:
    from fitline.model.effects import Population

Path = str | os.PathLike[str]


class Evaluation(NamedTuple):
    """The metrics on a table, and what was left out of them."""

    metrics: dict[str, Any]
    n_rows: int
    n_dropped: int
    notes: tuple[str, ...]


@dataclass(frozen=True, repr=False, eq=False)
class Model(Predicting, Presenting):
    """What `fitline.fit` returns. Wherever it takes `data`, that is a path, a glob or a frame.

    >>> import fitline, pandas
    >>> sales = pandas.DataFrame({"city": ["Bari", "Bari", "Oslo"], "price": [1.0, 3.0, 9.0]})
    >>> model = fitline.fit(sales, formula="price ~ city")
    >>> {name: round(value, 6) for name, value in model.coefficients.items()}
    {'Intercept': 2.0, 'city[T.Oslo]': 7.0}
    """

    encoding: Encoding
    fitted: Fitted
    summary: Summary
    split: Split | None = None
    preview: Preview | None = None  # rows for the report, which a model file never holds

    @property
    def family(self) -> Family:
        return self.fitted.family

    @property
    def threshold(self) -> float:
        return self.fitted.threshold

    @property
    def notes(self) -> tuple[Message, ...]:
        """What was chosen, left out or found amiss, in plain words."""
        return self.summary.notes

    @property
    def coefficients(self) -> dict[Any, Any]:
        """The summary's coefficients by name; for a softmax, by class and then by name."""
        by_class: dict[Any, dict[str, float]] = {}
        for term in self.summary.terms:
            by_class.setdefault(term.label, {})[term.name] = term.coef
        return by_class.get(None, by_class)

    @property
    def covariance(self) -> Any:
        """The covariance of the coefficients, as a data frame by term."""
        return self.summary.covariance

    @property
    def fixed_effects(self) -> dict[str, Any]:
        """A pandas Series by level for each absorbed effect. All but the first start from 0."""
        return {effect.name: effect.as_series() for effect in self.encoding.fixed_effects}

    def test(self, *statements: str) -> Test:
        """Return Wald's test that whole terms are zero, or that some equations all hold.

        >>> import fitline
        >>> model = fitline.fit({"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]}, "y")
        >>> round(model.test("x = 1").p, 4)
        0.2522
        """
        return self.summary.test(*statements)

    def effects(
        self,
        data: Any,
        *columns: str,
        between: Mapping[str, Sequence[Any]] | None = None,
        back_transform: bool = False,
        **reading: Unpack[Reading],
    ) -> Any:
        """Return a data frame of average marginal effects, on the scale of the prediction.

        A number has its mean slope, and each level of a factor its contrast with the reference.
        `between={"age": (30, 40)}` contrasts two values instead.

        >>> import fitline
        >>> data = {"x": [1, 2, 3, 4, 5], "y": [1, 4, 9, 16, 26]}
        >>> fitline.fit(data, "y ~ x + I(x**2)").effects(data).estimate.round(2).tolist()
        [6.2]
        """
        with self._population(data, reading, back_transform) as rows:
            return rows.effects(columns, between or {})

    def means(
        self,
        data: Any,
        *columns: str,
        at: Any = None,
        back_transform: bool = False,
        **reading: Unpack[Reading],
    ) -> Any:
        """Return a data frame of the mean prediction, with a column set to each level in turn.

        `at` lists other values, or is a dict of them by column. Several columns are set together.
        """
        with self._population(data, reading, back_transform) as rows:
            return rows.means(columns, at)

    def residuals(self, data: Any, kind: str | None = None, **reading: Unpack[Reading]) -> Array:
        """Return each row's "response", "deviance" or "pearson" residual, or NaN if it has none.

        The default is R's: the deviance residual under a link, and otherwise observed less fitted.
        With more than two classes, each row has an entry for each class.
        """
        from fitline.model.residuals import table_residuals

        with opened(data, read_options(reading)) as table:
            return table_residuals(table, self.encoding, self.fitted, kind)

    def evaluate(
        self, data: Any, *, where: str | None = None, **reading: Unpack[Reading]
    ) -> dict[str, Any]:
        """Return the metrics on the rows that lack no value, weighted if the table has weights."""
        with opened(data, read_options(reading)) as table:
            metrics = self._assess(table, where).metrics
        self._warn_of_reading(table)
        return metrics

    def assess(
        self,
        data: Any,
        progress: Any = None,
        *,
        where: str | None = None,
        **reading: Unpack[Reading],
    ) -> Evaluation:
        """Return what `evaluate` does, with the counts of rows and the notes on reading them."""
        with opened(data, read_options(reading), progress=progress) as table:
            return self._assess(table, where)

    def diagnostics(self, data: Any, **reading: Unpack[Reading]) -> Any:
        """Return a data frame of leverage, standardised residuals and Cook's distance.

        `data` is the training table. Each of its rows has one here: NaN if it was not fitted.
        """
        import pandas as pd

        from fitline.inference.diagnostics import diagnose

        with opened(data, read_options(reading)) as table:
            source, fitted_rows = self._training_rows(table)
            found = diagnose(self.fitted, source, scaled=self.summary.cov == "quasi")
        names = ("leverage", "standardized_residuals", "cooks_distance")
        columns = {name: spread(np.asarray(getattr(found, name)), fitted_rows) for name in names}
        return pd.DataFrame(columns, index=data.index if isinstance(data, pd.DataFrame) else None)

    def variance_inflation(self, data: Any, **reading: Unpack[Reading]) -> dict[str, float]:
        """Return each column's variance inflation factor. `data` is the training table."""
        from fitline.inference.diagnostics import variance_inflation

        with opened(data, read_options(reading)) as table:
            factors = variance_inflation(self.fitted, self._training_rows(table)[0])
        return dict(zip(self.encoding.names, factors.tolist(), strict=True))

    def save(self, path: Path) -> None:
        """Write the model as JSON, for `fitline.load`. The file holds no training rows."""
        from fitline.storage import SavedModel, write_model

        write_model(path, SavedModel(self.encoding, self.fitted, self.summary, self.split))

    def __getstate__(self) -> dict[str, Any]:
        """Like a model file, a pickle holds no training rows."""
        return vars(self) | {"preview": None}

    def __repr__(self) -> str:
        formula = printable(self.formula)
        formula = formula if len(formula) <= 200 else f"{formula[:200]}..."
        return f"<fitline.Model: {self.kind}, {formula}, {self.summary.n_rows:,} rows>"

    def _assess(self, table: Opened, where: str | None) -> Evaluation:
        scanned = rescan(table, self.encoding, where)
        scanned.rows.each(partial(check_target, scanned.encoder.encoding, self.fitted.family))
        source = scanned.encoder.source(scanned.rows)
        notes = (*scanned.notes, *self.prediction_notes)
        return Evaluation(evaluate(self.fitted, source), source.n_rows, scanned.n_dropped, notes)

    @contextmanager
    def _population(
        self, data: Any, reading: Reading, back_transform: bool
    ) -> Iterator[Population]:
        from fitline.model.effects import Population

        summary, fitted = self.summary, self.fitted
        if back_transform:
            fitted = back_transformed(self.encoding.design.target, fitted, summary)
        with opened(data, read_options(reading)) as table:
            encoding, rows = population(table, self.encoding)
            yield Population(encoding, fitted, summary.uncertainty, summary.level, rows)
        self._warn_of_reading(table)

    def _predictor(
        self,
        probabilities: bool = False,
        interval: str | None = None,
        level: float = 0.95,
        back_transform: bool = False,
    ) -> Predictor:
        fitted, summary, target = self.fitted, self.summary, self.encoding.design.target
        for_limits = fitted
        if back_transform:
            fitted = back_transformed(target, self.fitted, summary)
            for_limits = back_transformed(target, self.fitted, summary, interval == "confidence")
        limits = None
        if interval is not None:
            if self.encoding.fixed_effects:
                raise InputError(
                    "Intervals need the errors of the effects, which are not estimated when they "
                    "are absorbed. Write the effects as terms, as in C(firm)."
                )
            limits = partial(
                intervals.interval, for_limits, summary.uncertainty, kind=interval, level=level
            )
        predictor = Predictor(self.encoding, fitted, probabilities, limits)
        if limits or probabilities:  # what cannot be had is refused before any reading
            predictor(empty_chunk(self.encoding.design.inputs))
        return predictor

    def _training_rows(self, data: Opened) -> tuple[Source, Array]:
        """Return the rows that `fit` took from this table, and their mask within it."""
        if self.encoding.fixed_effects:
            raise InputError(
                "This needs leverages, which a fit with absorbed effects lacks. residuals(data) works."
            )
        rows, mask = training_rows(data, self.encoding, self.split)
        source = Encoder(self.encoding).source(rows)
        check_fingerprint(self.fitted, source)
        return source, mask
