"""`fitline.table`: checks its arguments, and makes a column of each model."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any

from fitline.errors import InputError
from fitline.inference.display.summary_tables import MOST_TERMS
from fitline.inference.summary import Summary
from fitline.journal import ModelTable
from fitline.journal.estimate_rows import Look, ModelColumn
from fitline.language import in_language
from fitline.metrics.rows import check_choice
from fitline.model.model import Model
from fitline.text import listing

# Word's tables end at 63 columns.
MOST_COLUMNS = 60


def table(
    models: Any,
    *more: Any,
    uncertainty: str | None = None,
    ratios: bool = True,
    digits: int | None = None,
    stars: bool = True,
    labels: Mapping[str, str] | None = None,
    drop: str | Sequence[str] = (),
    title: str | None = None,
    language: str = "en",
) -> ModelTable:
    """Put models side by side, as journals print them. Print the result, or `save` it.

    Give a dict of models by name, a list, or the models one by one; each may also be a summary.
    Under each estimate stand its "errors", "limits" or "p": by default limits for a ratio, and
    errors otherwise. `labels` renames columns, and `drop` leaves their rows out.

    >>> import fitline
    >>> data = {"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]}
    >>> lines = str(fitline.table({"line": fitline.fit(data, "y ~ x")})).splitlines()
    >>> [line.split() for line in lines[4:6]]
    [['x', '0.600'], ['(0.283)']]
    """
    check_choice("uncertainty", uncertainty, ("errors", "limits", "p", None))
    check_choice("ratios", ratios, (True, False))
    check_choice("stars", stars, (True, False))
    if digits is not None and not (isinstance(digits, Integral) and 0 <= digits <= 8):
        raise InputError(f"digits must be a whole number from 0 to 8, not {digits!r:.60}.")
    if not isinstance(title, str | None):
        raise InputError(f"title must be text, not {title!r:.60}.")
    if not isinstance(labels := labels or {}, Mapping):
        raise InputError("labels must be a dict of new names, as in {'educ': 'Years of school'}.")
    drop = (drop,) if isinstance(drop, str) else tuple(drop)
    look = Look(uncertainty, ratios, digits, stars, {k: str(v) for k, v in labels.items()}, drop)
    columns = [column for named in _named(models, more) for column in _columns(*named)]
    _check(columns, look)
    with in_language(language):
        return ModelTable(columns, look, title)


def _named(models: Any, more: tuple[Any, ...]) -> list[tuple[str, Any]]:
    if more or not isinstance(models, (Mapping, list, tuple)):
        models = [models, *more]
    if not 0 < len(models) <= MOST_COLUMNS:
        raise InputError(
            f"A table takes 1 to {MOST_COLUMNS} models, and {len(models):,} are given."
        )
    if not isinstance(models, Mapping):
        return [(f"({number})", model) for number, model in enumerate(models, 1)]
    return [
        (", ".join(map(str, key)) if isinstance(key, tuple) else str(key), model)
        for key, model in models.items()
    ]


def _columns(name: str, model: Any) -> Iterator[ModelColumn]:
    if not isinstance(model, (Model, Summary)):
        raise InputError(
            f"{name!r:.60} is a {type(model).__name__}, and a table takes models of fitline.fit or "
            "summaries. For an estimator, pass model.summary(X, y); for a file, fitline.load(path)."
        )
    summary, encoding = (
        (model.summary, model.encoding) if isinstance(model, Model) else (model, None)
    )
    if len(summary.terms) > MOST_TERMS:
        raise InputError(
            f"{name!r:.60} has {len(summary.terms):,} coefficients, and a table takes {MOST_TERMS:,}. "
            "Use summary.to_frame()."
        )
    for at, label in enumerate(dict.fromkeys(term.label for term in summary.terms)):
        yield ModelColumn(name, summary, encoding, label, at == 0)


def _check(columns: list[ModelColumn], look: Look) -> None:
    if len(columns) > MOST_COLUMNS:
        raise InputError(
            f"With one for each class, the table would have {len(columns):,} columns, and the limit "
            f"is {MOST_COLUMNS}. Use summary.to_frame()."
        )
    terms = [label for column in columns for label, _, _ in column.terms]
    names = [name for own in terms for name in (*own.columns, *(part.name for part in own.parts))]
    others = [name for column in columns for name in column.other_names]
    for option, given, known in ("drop", look.drop, names), ("labels", look.labels, names + others):
        if unknown := [name for name in given if name not in known]:
            raise InputError(
                f"{option} names {unknown[0]!r:.60}, which no model has. They have "
                f"{listing(list(dict.fromkeys(known)), 20)}."
            )
