"""Averages a model's predictions over a table's rows, with some columns set or moved.

Any number of such averages take one pass together.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from fitline.design.changes import ChangedColumns, Reach, with_values
from fitline.fitting.fitted import Fitted
from fitline.inference.averages import ScoredRows, by_contrast
from fitline.linalg.arrays import Array
from fitline.linalg.matrix import row_chunks
from fitline.reading.chunks import Chunk, Chunks
from fitline.reading.columns import Batch, Label
from fitline.sources.threads import one_blas_thread


@dataclass(frozen=True)
class Setting:
    """Values that every row is given: of columns, or of factors such as `I(age > 40)`."""

    columns: Mapping[str, Label] = field(default_factory=dict)
    factors: Mapping[str, float] = field(default_factory=dict)

    def part(self, reach: Reach, rows: Batch) -> ChangedColumns:
        return reach.at(with_values(rows, self.columns, reach.inputs), self.factors)


@dataclass(frozen=True)
class Means:
    """Asks for the mean prediction under each of some settings of the same columns."""

    reach: Reach
    settings: Sequence[Setting | ChangedColumns]  # ChangedColumns are the same in all rows

    def sums(self, rows: Batch, scored: ScoredRows) -> Array:
        others = scored.eta - self.reach.at(rows).scores(scored.fitted.coef)
        parts = (
            s if isinstance(s, ChangedColumns) else s.part(self.reach, rows) for s in self.settings
        )
        columns = self.reach.columns
        return np.array([scored.summed_mean(others, columns, part) for part in parts])


@dataclass(frozen=True)
class Slope:
    """Asks for the mean derivative of the prediction by a column, or for None by the score."""

    reach: Reach
    column: str | None

    def sums(self, rows: Batch, scored: ScoredRows) -> Array:
        part = (
            ChangedColumns([], 1.0)
            if self.column is None
            else self.reach.derivative(rows, self.column)
        )
        return scored.summed_slope(part)[None]


def averages(fitted: Fitted, rows: Chunks, questions: Sequence[Means | Slope]) -> list[Array]:
    """Return each question's estimates, of shape (settings, outcomes, 1 + parameters)."""
    encoding, first = questions[0].reach.encoding, _first_row(rows)
    by_score = Slope(Reach(encoding, frozenset()), None)
    shortcuts = [_shortcut(fitted, question, first, by_score) for question in questions]
    asked = list({id(way.asked): way.asked for way in shortcuts}.values())
    coded = encoding.stays_coded(rows.starts()[1])
    with one_blas_thread():
        weight, sums = rows.fold(partial(_sums, fitted, asked, coded))
    found = {id(question): total / weight for question, total in zip(asked, sums, strict=True)}
    return [way.estimates(fitted, found[id(way.asked)]) for way in shortcuts]


def _sums(
    fitted: Fitted, asked: Sequence[Means | Slope], coded: bool, chunk: Chunk
) -> tuple[float, tuple[Any, ...]]:
    encoding, n_outcomes = asked[0].reach.encoding, max(1, fitted.n_classes)
    weight = 0.0
    sums: list[Any] = [0.0] * len(asked)
    dense = len(encoding.names) - encoding.n_code_columns if coded else encoding.row_cells
    for rows in map(chunk.take, row_chunks(chunk.n_rows, max(32, dense, 4 * n_outcomes**2))):
        X, weights = encoding.matrix(rows, coded=coded), encoding.row_weights(rows)[0]
        scored = ScoredRows(fitted, X, fitted.scores(X, encoding.offset(rows)), weights)
        weight += rows.n_rows if weights is None else float(weights.sum())
        with np.errstate(all="ignore"):
            sums = [total + q.sums(rows, scored) for total, q in zip(sums, asked, strict=True)]
    return weight, tuple(sums)


def _first_row(rows: Chunks) -> Batch:
    return rows.fold(_head, _earlier)[0]


def _head(chunk: Chunk) -> list[Batch]:
    row = chunk.take(slice(0, 1))
    return [Batch(dict(row.columns), 1, str)] if row.n_rows else []


def _earlier(left: list[Batch], right: list[Batch]) -> list[Batch]:
    return left or right


@dataclass(frozen=True)
class _Shortcut:
    """Each estimate is a mixture of the answers to another question, plus constant columns of X."""

    asked: Means | Slope
    mixtures: Array | None = None  # (settings, answers)
    parts: Sequence[ChangedColumns] = ()

    def estimates(self, fitted: Fitted, answers: Array) -> Array:
        if self.mixtures is None:
            return answers
        estimates = np.tensordot(self.mixtures, answers, 1)
        gradients, p = by_contrast(fitted, estimates)[:, :, 0], fitted.coef.shape[1]
        by_score = answers[:, :, 0] if isinstance(self.asked, Slope) else gradients[:, :, 0]
        for gradient, slopes, part in zip(gradients, by_score, self.parts, strict=True):
            gradient[:, 1:] += part.sums(slopes[:, None], p)
        return estimates


def _shortcut(fitted: Fitted, question: Means | Slope, row: Batch, by_score: Slope) -> _Shortcut:
    """Use that a column in no interaction moves the score of every row by the same amount.

    All straight slopes then follow from the one by the score. And the mean prediction is a smooth
    function of that amount, which a few values of it determine, however many levels there are.
    """
    reach = question.reach
    if fitted.family.n_scores > 1:
        return _Shortcut(question)
    if isinstance(question, Slope):
        if question.column is None or not _is_straight(reach, question.column):
            return _Shortcut(question)
        part = reach.derivative(row, question.column)
        return _Shortcut(by_score, np.reshape(part.scores(fitted.coef), (1, 1)), [part])
    settings = [setting for setting in question.settings if isinstance(setting, Setting)]
    if not reach.inputs <= settings[0].columns.keys():
        return _Shortcut(question)
    parts = [setting.part(reach, row) for setting in settings]
    shifts = np.array([np.ravel(part.scores(fitted.coef))[0] for part in parts])
    nodes, mixtures = _interpolation(shifts, fitted.family.identity_link)
    return _Shortcut(
        Means(reach, [ChangedColumns([], node) for node in nodes.tolist()]), mixtures, parts
    )


def _is_straight(reach: Reach, column: str) -> bool:
    """Whether the column, which has no gaps to fill, is a term as it stands, and in no other."""
    design = reach.encoding.design
    is_term = reach.factors == {column} and [t for t in design.terms if column in t] == [(column,)]
    return is_term and reach.encoding.missing != "fill"


def _interpolation(shifts: Array, is_linear: bool) -> tuple[Array, Array]:
    """Return Chebyshev's nodes, and the weights that interpolate from them to each shift.

    The logistic curve has poles at ±πi, so this many nodes give it about nine digits.
    """
    low, high = shifts.min(), shifts.max()
    count = 2 if is_linear else 9 + int(3.5 * (high - low))
    if count >= len(shifts) or low == high or (high - low > 12 and not is_linear):
        return shifts, np.eye(len(shifts))
    chebyshev = np.polynomial.chebyshev
    nodes, wanted = chebyshev.chebpts1(count), (2 * shifts - low - high) / (high - low)
    at_nodes, at_shifts = (chebyshev.chebvander(x, count - 1) for x in (nodes, wanted))
    return (low + high + nodes * (high - low)) / 2, np.linalg.solve(at_nodes.T, at_shifts.T).T
