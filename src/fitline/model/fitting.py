"""`fit` and `compare`: the steps from a table to a model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from fitline.design.request import Request
from fitline.design.rows import Split
from fitline.design.scan import Scanned, scan
from fitline.errors import InputError
from fitline.fitting.findings import warn_about
from fitline.fitting.fit import fit_for_summary
from fitline.fitting.settings import Settings
from fitline.inference.evaluate import evaluate
from fitline.inference.intervals import check_level
from fitline.inference.summarize import check_cov, summarize
from fitline.model.choices import (
    check_settings,
    choice_notes,
    read_options,
    seed_of,
    settings_for,
)
from fitline.model.model import Model
from fitline.model.predictions import prediction_notes
from fitline.model.preview import preview_of
from fitline.reading.options import Reading
from fitline.reading.staging import opened
from fitline.sources.device import to_device
from fitline.sources.source import Source

if TYPE_CHECKING:
    from fitline.fitting.compare import Trial


def fit(
    data: Any,
    target: str | None = None,
    *,
    formula: str | None = None,
    kind: str | None = None,
    event: Any = None,
    trials: str | None = None,
    drop: str | Sequence[str] = (),
    where: str | None = None,
    weights: str | None = None,
    counts: str | None = None,
    cov: str | None = None,
    cluster: str | None = None,
    level: float = 0.95,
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
    cov = _covariance(cov, cluster)
    check_level(level)
    split = None
    if (test_size, test_by, test_latest) != (None, None, None):
        split = Split.of(test_size, seed_of(settings.get("random_state")), test_by, test_latest)
    request = Request(
        target=target,
        formula=formula,
        kind=kind,
        event=event,
        trials=trials,
        drop=_names(drop),
        where=where,
        weights=weights,
        counts=counts,
        cluster=cluster,
        missing=missing,
        unseen=unseen,
        split=split,
    )
    with _problem(data, request, settings, n_jobs, device, progress) as problem:
        table, source = problem.table, problem.source
        coding = table.encoder.encoding
        fitted, columns = fit_for_summary(source, problem.settings, problem.n_classes)
        warn_about(fitted, coding.names)
        summary = summarize(
            fitted,
            source,
            coding.names,
            classes=coding.classes,
            cov=cov,
            level=level,
            n_dropped=table.n_dropped,
            target=coding.design.target.name,
            columns=columns,
        )
        chosen = choice_notes(coding, problem.settings)
        notes = (*table.notes, *chosen, *summary.notes, *prediction_notes(coding, fitted))
        summary = replace(summary, notes=notes)
        if table.held_out is not None:
            held_out = replace(table.encoder, clusters=None).source(table.held_out)
            summary = replace(summary, test_metrics=evaluate(fitted, held_out))
        preview = preview_of(coding, fitted, table.held_out or table.rows, bool(table.held_out))
    return Model(coding, fitted, summary, split, preview)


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
        kind=kind,
        event=event,
        trials=trials,
        drop=_names(drop),
        where=where,
        weights=weights,
        counts=counts,
        missing=missing,
    )
    with _problem(data, request, settings, n_jobs, device, progress) as problem:
        runs = compare_solvers(problem.source, problem.settings, problem.n_classes, solvers)
    comparison = Comparison(runs)
    comparison.notes = problem.table.notes
    return comparison


class _Problem(NamedTuple):
    table: Scanned
    source: Source
    settings: Settings
    n_classes: int


@contextmanager
def _problem(
    data: Any,
    request: Request,
    given: dict[str, Any],
    n_jobs: int | None,
    device: str,
    progress: Any,
) -> Iterator[_Problem]:
    """Scan the table. Its rows can be read until the block ends."""
    reading = {name: given.pop(name) for name in Reading.__annotations__ if name in given}
    check_settings(request.kind, given, n_jobs)
    if given.get("fit_intercept") in (False,):
        request = replace(request, intercept=False)
    with opened(data, read_options(reading), n_jobs, progress) as table:
        scanned = scan(table, request)
        encoding = scanned.encoder.encoding
        settings = settings_for(encoding, given)
        source = to_device(scanned.encoder.source(scanned.rows), device)
        try:
            yield _Problem(scanned, source, settings, len(encoding.classes or ()))
        except InputError:  # the core knows a row only by its position among those fitted
            scanned.rows.each(scanned.encoder.check_sizes)
            raise


def _covariance(cov: str | None, cluster: str | None) -> str:
    if cov is None:
        cov = "classical" if cluster is None else "cluster"
    check_cov(cov)
    if cov == "cluster" and cluster is None:
        raise InputError("cov='cluster' needs the column of clusters, as in cluster='firm'.")
    if cov != "cluster" and cluster is not None:
        raise InputError(f"cluster does nothing with cov={cov!r}. Leave one of them out.")
    return cov


def _names(drop: str | Sequence[str] | None) -> tuple[str, ...]:
    return (drop,) if isinstance(drop, (str, int)) else tuple(() if drop is None else drop)
