"""`fit` and `compare`: the steps from a table to a model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fitline.design.request import Request
from fitline.design.rows import Split
from fitline.errors import InputError
from fitline.fitting.posing import working_on
from fitline.fitting.warnings import warn_about
from fitline.model.checks import check_notes
from fitline.model.choices import (
    implied_kind,
    seed_of,
)
from fitline.model.error_choices import error_choices
from fitline.model.one_fit import fit_posed
from fitline.model.posing import Job, posed_table, training_table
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
    by: str | Sequence[str] | None = None,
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
) -> Any:
    """Fit a regression to a file or a data frame, and return a `Model`.

    Give the `target` column, to be explained by all the others, or a formula. With `by`, each group
    of rows is fitted alone, and the result is a `Models`. Further keywords are the parameters of the
    fit, such as `link`, `alpha`, `C`, `cv` and `solver`, and the options of reading.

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
        by=_names(by),
    )
    with training_table(data, Job(request, settings, device), n_jobs, progress) as (table, job):
        if table.by:
            from fitline.model.groups.fitting import fit_each_group

            return fit_each_group(table, job, errors)
        with posed_table(table, job) as posed, working_on(posed.source):
            model = fit_posed(posed, errors, split)
        warn_about(model.fitted, model.encoding.names)
        rows = posed.table.rows
        preview = preview_of(rows, posed.table.held_out, len(model.encoding.design.factors))
        found = check_notes(model.encoding, model.fitted, model.summary, rows, posed.source)
        summary = replace(model.summary, notes=(*model.notes, *found)) if found else model.summary
        return replace(model, summary=summary, preview=preview)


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
    with (
        training_table(data, Job(request, settings, device), n_jobs, progress) as (table, job),
        posed_table(table, job) as posed,
    ):
        runs = compare_solvers(posed.source, posed.family, posed.settings, solvers)
    comparison = Comparison(runs)
    comparison.notes = posed.table.notes
    return comparison


def _names(names: Any) -> tuple[str, ...]:
    """Return one name or several as a tuple. Anything else is left for the request to refuse."""
    if names is None:
        return ()
    return tuple(names) if isinstance(names, Iterable) and not isinstance(names, str) else (names,)
