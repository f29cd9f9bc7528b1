"""Predictions for every row of a chunk: missing where the row cannot be encoded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitline.design.encoding import Encoding
from fitline.families import Family
from fitline.fitting.fitted import Fitted
from fitline.language import Message, remark
from fitline.linalg.arrays import Array
from fitline.linalg.matrix import Matrix
from fitline.model.back_transform import Unlogged
from fitline.reading.chunks import Chunk
from fitline.reading.labels import label_array


@dataclass(frozen=True)
class Predictions:
    """One entry per row. Where `missing` is true, a number is NaN and a label is None."""

    values: Array  # (n,) numbers or class labels
    missing: Array  # (n,)
    probabilities: Array | None = None  # (n, classes)
    limits: Array | None = None  # (n, 2), or for more than two classes (n, classes, 2)
    undetermined: int = 0  # the rows whose prediction the training rows leave open


@dataclass(frozen=True)
class Predictor:
    """What to predict."""

    encoding: Encoding
    fitted: Fitted
    probabilities: bool = False
    interval: Callable[[Matrix, Array], Array] | None = None  # from X and eta to the limits

    def __call__(self, chunk: Chunk) -> Predictions:
        encoding, fitted = self.encoding, self.fitted
        present = chunk.complete(encoding.required)
        rows = chunk.take(present)
        if encoding.skips_rows:
            known = encoding.predictable(rows)
            present[present] = known
            rows = rows.take(known)
        coded = encoding.stays_coded(rows.n_rows)
        pieces = [self._scores(rows.take(piece), coded) for piece in encoding.pieces(rows.n_rows)]
        eta = np.concatenate([piece.eta for piece in pieces], axis=1)
        with np.errstate(all="ignore"):
            values = fitted.predicted(eta)
            probabilities = fitted.family.probabilities(eta).T if self.probabilities else None
        if encoding.classes is not None:
            values = label_array(encoding.classes)[values]
        limits = np.concatenate([piece.limits for piece in pieces]) if self.interval else None
        return Predictions(
            spread(values, present),
            ~present,
            None if probabilities is None else spread(probabilities, present),
            None if limits is None else spread(limits, present),
            sum(piece.undetermined for piece in pieces),
        )

    def linear_predictor(self, X: Matrix, rows: Chunk) -> Array:
        return self.fitted.scores(X, self.encoding.offset(rows))

    def _scores(self, rows: Chunk, coded: bool) -> "_Scores":
        X, fitted, limits = self.encoding.matrix(rows, coded=coded), self.fitted, np.empty(0)
        eta = self.linear_predictor(X, rows)
        if self.interval is not None:
            limits = self.interval(X, eta)
        open_rows = [
            sets.spanned_by(self.encoding.fixed_effects, rows)
            for sets in self.encoding.connected_sets
        ]
        if fitted.dependence is not None:
            open_rows.append(~fitted.dependence.determines(X))
        return _Scores(eta, limits, int(np.any(open_rows, axis=0).sum()) if open_rows else 0)


class _Scores(NamedTuple):
    eta: Array
    limits: Array
    undetermined: int


def undetermined_note(count: int) -> str:
    return (
        f"The training rows cannot determine the prediction for {count:,} row(s): they have a "
        "combination of values that never occurred, so the answer depends on which aliased terms "
        "were set to 0. They have no interval."
    )


def prediction_notes(encoding: Encoding, family: Family, threshold: float) -> list[Message]:
    """Return what a reader of the predictions, or of their metrics, would not assume."""
    target, classes = encoding.design.target, encoding.classes
    if classes is None and not (target.expression.is_column or encoding.design.trials):
        fact = Message("Predictions and metrics are on the scale of {name}.", name=target.name)
        way_back = Message("back_transform=True undoes the logarithm.")
        return [remark(fact, way_back if Unlogged.of(target, family) else "")]
    if classes is not None and len(classes) == 2 and threshold != 0.5:
        return [
            Message(
                "{label!r} is predicted where its probability is above {threshold:g}.",
                label=classes[1],
                threshold=threshold,
            )
        ]
    return []


def with_room_for_missing(values: Array) -> Array:
    """Return the values in a type that can hold NaN or None."""
    return values.astype(float if values.dtype.kind in "iuf" else object, copy=False)


def spread(values: Array, present: Array) -> Array:
    """Return an entry for every row, from those of the rows that are present."""
    if len(values) == len(present):
        return values
    values = with_room_for_missing(values)
    whole = np.full((len(present), *values.shape[1:]), None, dtype=values.dtype)  # None is NaN too
    whole[present] = values
    return whole


def join(parts: Sequence[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
