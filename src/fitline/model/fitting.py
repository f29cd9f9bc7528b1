"""`fit` and `compare`: the steps from a table to a model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fitline.design.blocks import Encoder
from fitline.design.request import Request
from fitline.design.rows import Split
from fitline.errors import InputError
from fitline.fitting.fit import fit_with_columns
from fitline.fitting.warnings import warn_about
from fitline.inference.covariance import ErrorChoices
from fitline.inference.evaluate import evaluate
from fitline.inference.summarize import summarize
from fitline.model.back_transform import smearing_of
from fitline.model.choices import (
    choice_notes,
    implied_kind,
    seed_of,
)
from fitline.model.error_choices import error_choices, errors_for_weights
from fitline.model.model import Model
from fitline.model.posing import PosedTable, naming_of, posed_table
from fitline.model.predictions import prediction_notes
from fitline.model.preview import preview_of

if TYPE_CHECKING:
    from fitline.fitting.compare import Trial


def fit(
    first: Any = None,
    /,
    target: Any = None,
    *,
    data: Any = None,
    formula: str | None = None,
    kind: str | None = None,
    event: Any = None,
    trials: str | None = None,
    drop: str | Sequence[str] = (),
    where: str | None = None,
    weights: str | None = None,
    counts: str | None = None,
    cov: str | None = None,
    cluster: str | Sequence[str] | None = None,
    time: str | None = None,
    lags: int | None = None,
    level: float = 0.95,
    intervals: str | None = None,
    test_size: float | None = None,
    test_by: str | None = None,
    test_latest: str | None = None,
    missing: str = "drop",
    unseen: str = "error",
    n_jobs: int | None = None,
    device: str = "cpu",
    progress: Any = None,
    **settings: Any,
) -> Model:
    """Fit a linear, logistic or softmax model to a file or a data frame.

    Give the `target` column, to be explained by all the others, or a `formula`. Further keywords
    are the estimators' parameters, such as `alpha`, `C`, `cv` and `solver`. docs/tables.md
    describes them all.

    >>> import fitline, pandas
    >>> pipes = pandas.DataFrame({"length": [1, 2, 4, 6, 8], "cost": [2, 5, 7, 8, 9]})
    >>> model = fitline.fit(pipes, target="cost")
    >>> model.predict(pandas.DataFrame({"length": [7]})).round(2)
    array([8.74])
    """
    data, target, formula = _as_meant(first, data, target, formula)
    errors = error_choices(cov, cluster, time, lags, level, intervals)
    split = None
    if (test_size, test_by, test_latest) != (None, None, None):
        split = Split.of(test_size, seed_of(settings.get("random_state")), test_by, test_latest)
    request = Request(
        target=target,
        formula=formula,
        kind=implied_kind(kind, settings),
        event=event,
        trials=trials,
        drop=_names(drop),
        where=where,
        weights=weights,
        counts=counts,
        cluster=_names(cluster),
        time=time,
        missing=missing,
        unseen=unseen,
        split=split,
    )
    with posed_table(data, request, settings, n_jobs, device, progress) as posed:
        return fit_posed(posed, errors, split)


def _as_meant(
    first: Any, data: Any, target: Any, formula: str | None
) -> tuple[Any, Any, str | None]:
    """Return the table, the target and the formula, which may also come first, as they do in R."""
    if _is_formula(first) and formula is None:
        if data is not None and target is None:
            return data, None, first
        if data is None and not isinstance(target, (str, int, type(None))):
            return target, None, first
    if first is not None and data is not None:
        raise InputError("The table is given twice: first, and as data=. Give it once.")
    if first is None and data is None:
        raise InputError("Give a table, as in fitline.fit('sales.csv', 'price ~ area').")
    return (data if first is None else first), target, formula


def _is_formula(text: Any) -> bool:
    return isinstance(text, str) and "~" in text[1:]


def fit_posed(posed: PosedTable, errors: ErrorChoices, split: Split | None) -> Model:
    table, source, encoding = posed.table, posed.source, posed.table.encoder.encoding
    columns, absorption, notes = None, None, [*table.notes]
    if table.absorbed:
        from fitline.model.absorbing import fit_with_effects

        encoding, fitted, source, absorption, absorbed_notes = fit_with_effects(posed, errors)
        notes += absorbed_notes
    else:
        fitted, columns = fit_with_columns(source, posed.family, posed.settings)
    errors, weight_notes = errors_for_weights(errors, fitted, table)
    warn_about(fitted, encoding.names)
    summary = summarize(fitted, source, naming_of(encoding), errors, columns, absorption)
    notes += [*choice_notes(encoding, posed.settings), *weight_notes, *summary.notes]
    notes += prediction_notes(encoding, fitted)
    statistics = summary.statistics | smearing_of(encoding.design.target, fitted, source)
    summary = replace(summary, notes=tuple(notes), n_dropped=table.n_dropped, statistics=statistics)
    if table.held_out is not None:
        held_out = Encoder(encoding, may_average=True).source(table.held_out)
        summary = replace(summary, test_metrics=evaluate(fitted, held_out))
    preview = preview_of(encoding, fitted, table.held_out or table.rows, bool(table.held_out))
    return Model(encoding, fitted, summary, split, preview)


class Comparison(list["Trial"]):
    """One trial for each solver. `notes` says what was made of the table."""

    notes: tuple[str, ...] = ()


def compare(
    data: Any,
    target: str | None = None,
    *,
    formula: str | None = None,
    kind: str | None = None,
    event: Any = None,
    trials: str | None = None,
    solvers: Sequence[str] | None = None,
    drop: str | Sequence[str] = (),
    where: str | None = None,
    weights: str | None = None,
    counts: str | None = None,
    missing: str = "drop",
    n_jobs: int | None = None,
    device: str = "cpu",
    progress: Any = None,
    **settings: Any,
) -> Comparison:
    """Run several solvers on one table: by default, all that suit the model.

    Each trial has the `solver`, its `history` and the `seconds` that it took.

    >>> import pandas
    >>> pipes = pandas.DataFrame({"length": [1, 2, 4, 6, 8], "cost": [2, 5, 7, 8, 9]})
    >>> [trial.solver for trial in compare(pipes, "cost", solvers=["newton", "gd"])]
    ['newton', 'gd']
    """
    from fitline.fitting.compare import compare_solvers

    request = Request(
        target=target,
        formula=formula,
        kind=implied_kind(kind, settings),
        event=event,
        trials=trials,
        drop=_names(drop),
        where=where,
        weights=weights,
        counts=counts,
        missing=missing,
    )
    with posed_table(data, request, settings, n_jobs, device, progress) as posed:
        runs = compare_solvers(posed.source, posed.family, posed.settings, solvers)
    comparison = Comparison(runs)
    comparison.notes = posed.table.notes
    return comparison


def _names(names: Any) -> tuple[str, ...]:
    """Return one name or several as a tuple. Anything else is left for the request to refuse."""
    if names is None:
        return ()
    return tuple(names) if isinstance(names, Iterable) and not isinstance(names, str) else (names,)
