"""What a picture shows, gathered from an estimator, a table model or plain arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fitline.errors import InputError
from fitline.findings.effect_curves import similar_groups
from fitline.findings.model_rows import ModelRows
from fitline.findings.notation import Notation
from fitline.findings.outcome_scale import target_name
from fitline.fitting.fitted import Fitted
from fitline.language import Message
from fitline.linalg.arrays import Array, to_host
from fitline.metrics.labels import codes_in, true_classes
from fitline.metrics.rows import Piece, Rows
from fitline.text import listing

if TYPE_CHECKING:
    from fitline.inference.uncertainty import Uncertainty

AMOUNTS, CLASSES = "amounts", "classes"


@dataclass(frozen=True)
class PlotData:
    """Rows of non-zero weight, with what a model made of them."""

    target: str
    y: Array  # (n,) values, or codes into `classes`
    predicted: Array  # (n,) values, or (classes, n) probabilities
    weights: Array | None = None
    classes: tuple[Any, ...] = ()
    fitted: Fitted | None = None
    eta: Array | None = None  # (K, n)
    names: tuple[str, ...] = ()
    X: Array | None = None  # where there are at most two columns, and no offset
    uncertainty: Callable[[], Uncertainty | None] = lambda: None
    frequencies: Array | None = None  # which the weights include
    rows: str = ""  # which rows these are, unless they are simply all that were given
    notations: tuple[Notation, ...] = (Notation(), Notation())  # of the columns of X

    @property
    def counts(self) -> Array:
        """How many observations each row stands for."""
        return np.ones(len(self.y)) if self.frequencies is None else self.frequencies

    def title(self, subject: str) -> str:
        return Message("{text} ({aside})", text=subject, aside=self.rows) if self.rows else subject

    def groups(self, x: Array, y: Array, most: int) -> tuple[Array, Array, Array]:
        """Return the mean x, the mean y and the effective size of groups of rows with similar x."""
        counts = self.counts
        group = similar_groups(x, counts, most)
        weights = counts if self.weights is None else self.weights / self.weights.max()
        terms = (1.0, x, y, weights / counts)
        totals = np.array([np.bincount(group, weights * term) for term in terms])
        total, x_sum, y_sum, squares = totals[:, totals[0] > 0]
        return x_sum / total, y_sum / total, total**2 / squares  # Kish's effective size

    def model(self) -> tuple[Fitted, Array]:
        """Return the fit and its scores."""
        if self.fitted is None or self.eta is None:
            raise InputError("This picture needs a fitted model, not only its predictions.")
        return self.fitted, self.eta

    def features(self, count: int) -> Array:
        """Return X, which must have this many columns."""
        self.model()
        if len(self.names) != count:
            raise InputError(
                f"This picture is for a model of {count} column{'s' * (count > 1)}, and this one "
                f"has {len(self.names):,}. Try predictions or calibration, which suit any number."
            )
        if self.X is None:
            raise InputError("This picture cannot show a model with an offset.")
        return self.X

    def class_code(self, label: Any) -> int:
        """Return the code of the positive class: `label`, or by default the second of two."""
        if label is None and len(self.classes) == 2:
            return 1
        return _position(label, self.classes)


def _position(label: Any, classes: tuple[Any, ...]) -> int:
    if np.ndim(label) or label not in classes:
        raise InputError(f"Set pos_label to one of the classes: {listing(classes)}.")
    return classes.index(label)


def is_model(subject: Any) -> bool:
    """Tell a model from an array. A data frame has attributes named after its columns."""
    return hasattr(type(subject), "predict")


def is_table_model(subject: Any) -> bool:
    return is_model(subject) and hasattr(subject, "fitted")


def fitted_of(model: Any) -> Fitted:
    fitted = getattr(model, "fitted" if is_table_model(model) else "fitted_", model)
    if isinstance(fitted, Fitted):
        return fitted
    kind = type(model)
    if kind.__module__.startswith("fitline.") and is_model(model):
        raise InputError(f"This picture needs a fitted model, not {kind.__name__} before its fit.")
    raise InputError(
        f"This picture needs a fitline model, not {kind.__module__.split('.')[0]}'s {kind.__name__}. "
        "Pictures that need only the truth and the predictions take those of any model."
    )


def column_names(model: Any, X: Any = None) -> tuple[str, ...]:
    """Return the names of a model's columns; x0, x1 and so on if they have none."""
    if is_table_model(model):
        return tuple(model.encoding.names)
    if hasattr(model, "feature_names_in_"):
        return tuple(map(str, model.feature_names_in_))
    count = fitted_of(model).coef.shape[1]
    return (_name(X, "x0"),) if count == 1 else tuple(f"x{k}" for k in range(count))


def plot_data(
    kind: str, subject: Any, X: Any, y: Any, weights: Any, pos_label: Any = None
) -> PlotData:
    """Return the rows that a picture's arguments describe. Its target must be of this kind.

    A single column of plain scores is that of `pos_label`, by default the second class.
    """
    if isinstance(subject, PlotData):
        return subject
    if not is_model(subject):
        if X is None or y is not None:
            raise InputError("Pass a fitted model and its data, or the truth and the predictions.")
        return _weighted_rows(_of_arrays(kind, subject, X, weights, pos_label))
    if bool((fitted := fitted_of(subject)).n_classes) != (kind == CLASSES):
        raise InputError(
            f"This picture is for a model of {kind}, and this one is {fitted.family.kind}."
        )
    if is_table_model(subject):
        if y is not None or weights is not None:
            raise InputError("A model of fitline.fit finds its target and weights in the table.")
        return plot_data_of_rows(rows_of(subject, X))
    if X is None or y is None:
        raise InputError("An estimator keeps no rows. Pass X and y after it.")
    return _weighted_rows(_of_estimator(subject, fitted, X, y, weights))


def rows_of(model: Any, table: Any) -> ModelRows:
    if (rows := model.with_rows(table)) is None:
        raise InputError("A model from a file keeps no rows. Pass a table after it.")
    return rows


def plot_data_of_rows(rows: ModelRows) -> PlotData:
    encoding, fitted, sample = rows.encoding, rows.fitted, rows.checked
    chunk, X = sample.chunk, None
    # An offset moves each row off any line or plane.
    if len(encoding.names) <= 2 and encoding.offset(chunk) is None:
        X = encoding.matrix(chunk).dense()
    eta = rows.eta if sample is rows.sample else rows.scores(chunk)
    weights, counts = encoding.row_weights(chunk)
    which = "" if sample.is_whole else Message("{n:,} rows", n=chunk.n_rows)
    if sample.origin == "held-out":
        some = Message("{n:,} held-out rows", n=chunk.n_rows)
        which = Message("held-out rows") if sample.is_whole else some
    data = PlotData(
        target=target_name(encoding),
        y=encoding.target(chunk).ravel(),
        predicted=_expected(fitted, eta),
        weights=weights,
        classes=encoding.classes or (),
        fitted=fitted,
        eta=eta,
        names=encoding.names,
        X=X,
        uncertainty=lambda: rows.summary.uncertainty,
        frequencies=counts,
        rows=which,
        notations=tuple(Notation.of_column(encoding.conventions, n) for n in encoding.names[:2]),
    )
    if encoding.design.trials is not None:
        data = replace(data, target=Message("share of {name}", name=data.target))
    return _weighted_rows(data)


def _expected(fitted: Fitted, eta: Array) -> Array:
    expected = fitted.family.expected(eta)
    return expected if fitted.n_classes else expected[0]


def _name(values: Any, default: str) -> str:
    if hasattr(values, "dask") and not hasattr(values, "index"):
        return default  # a Dask array's name is a hash
    columns = list(getattr(values, "columns", ()))
    name = columns[0] if len(columns) == 1 else getattr(values, "name", None)
    return name if isinstance(name, str) and name else default


def _on_host(values: Any) -> Any:
    return to_host(values.compute() if hasattr(type(values), "compute") else values)


def _rows(y: Any, predicted: Any, weights: Any) -> tuple[Rows, Array, Array | None]:
    """Return the checked arguments, and the predictions and weights as numbers."""
    rows = Rows(_on_host(y), _on_host(predicted), _on_host(weights), "the predictions")
    if rows.truth.ndim > 1:
        raise InputError("A picture shows one target. Fit or pass the targets one at a time.")
    rows.fold(lambda *_: None)  # refuses bad weights
    checked = None if weights is None else rows.arrays["sample_weight"].astype(float)
    return rows, Piece(rows.name, rows.predicted).numbers(), checked


def _truth(rows: Rows, classes: Sequence[Any]) -> Array:
    piece = Piece("y", rows.truth)
    return codes_in(classes, piece) if classes else piece.numbers()


def _of_arrays(kind: str, y: Any, predictions: Any, weights: Any, pos_label: Any) -> PlotData:
    rows, predicted, weights = _rows(y, predictions, weights)
    classes: tuple[Any, ...] = ()
    if kind == AMOUNTS:
        rows.require_flat(rows.name)
    else:
        classes = tuple(true_classes(rows))
        if predicted.ndim == 1 and pos_label is not None:
            own = np.arange(len(classes)) == _position(pos_label, classes)
            predicted = np.where(own, predicted[:, None], 1 - predicted[:, None])
        predicted = np.stack([1 - predicted, predicted]) if predicted.ndim == 1 else predicted.T
        if len(predicted) != len(classes):
            raise InputError(
                f"The scores are for {len(predicted)} classes, but y has {listing(classes)}. "
                "Give each class a column, or say with pos_label whose the one column is."
            )
    return PlotData(_name(y, "y"), _truth(rows, classes), predicted, weights, classes)


def _of_estimator(model: Any, fitted: Fitted, X: Any, y: Any, weights: Any) -> PlotData:
    classes = tuple(model.classes_.tolist()) if fitted.n_classes else ()
    scores = model.linear_predictor(X)
    rows, eta, checked_weights = _rows(y, scores, weights)
    if not classes:
        rows.require_flat(rows.name)
    eta, names, features = np.atleast_2d(eta.T), column_names(model, X), None
    if len(names) <= 2:
        features = X.toarray() if hasattr(X, "tocsr") else _on_host(X)
        features = np.asarray(features, dtype=float).reshape(rows.n_rows, -1)
    return PlotData(
        target=_name(y, "y"),
        y=_truth(rows, classes),
        predicted=_expected(fitted, eta),
        weights=checked_weights,
        classes=classes,
        fitted=fitted,
        eta=eta,
        names=names,
        X=features,
        uncertainty=partial(_uncertainty, model, X, y, weights),
    )


def _uncertainty(model: Any, X: Any, y: Any, weights: Any) -> Uncertainty | None:
    with suppress(InputError):  # other rows than the training ones can be drawn, but give no band
        return model.summary(X, y, sample_weight=weights).uncertainty
    return None


def _weighted_rows(data: PlotData) -> PlotData:
    if data.weights is None or data.weights.all():
        return data
    kept = data.weights > 0
    return replace(
        data,
        y=data.y[kept],
        predicted=data.predicted[..., kept],
        weights=data.weights[kept],
        frequencies=data.counts[kept],
        eta=None if data.eta is None else data.eta[:, kept],
        X=None if data.X is None else data.X[kept],
    )
