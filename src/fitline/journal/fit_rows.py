"""What stands around the estimates in a table of models: the head, the fit and the notes."""

import math
from collections.abc import Callable, Iterator, Sequence

from fitline.findings.notation import rounded_text
from fitline.inference.display.numbers import STARS_KEY
from fitline.inference.display.summary_tables import (
    ALIASED,
    SEPARATED,
    has_errors,
    kind_of_errors,
    with_method,
)
from fitline.journal.estimate_rows import Look, ModelColumn
from fitline.journal.grid import Cell, GridRow
from fitline.language import Message, commas

# Each with its decimals.
_STATISTICS = {
    "r2": (Message("R²"), 3),
    "adjusted_r2": (Message("Adjusted R²"), 3),
    "within_r2": (Message("Within R²"), 3),
    "pseudo_r2": (Message("Pseudo R²"), 3),
    "theta": (Message("Theta"), 3),
    "log_likelihood": (Message("Log-likelihood"), 1),
    "aic": (Message("AIC"), 1),
}


def _row(
    label: str, columns: Sequence[ModelColumn], cell: Callable[[ModelColumn], Cell]
) -> GridRow:
    """What is true of a whole softmax stands in its first column."""
    return GridRow(label, [cell(column) if column.is_first else Cell() for column in columns])


def _outcome(column: ModelColumn, look: Look) -> str:
    name, classes = look.labels.get(column.outcome, column.outcome), column.summary.classes or ()
    if len(classes) == 2 and name:
        return f"{name} = {classes[1]}"
    return name


def _class(column: ModelColumn) -> Cell:
    if column.label is None or not (classes := column.summary.classes):
        return Cell()
    return Cell(Message("{label} vs {first}", label=str(column.label), first=str(classes[0])))


def head_rows(columns: Sequence[ModelColumn], look: Look) -> Iterator[GridRow]:
    yield GridRow("", [Cell(column.name) for column in columns])
    if any(outcomes := [_outcome(column, look) for column in columns]):
        yield GridRow(Message("Outcome"), list(map(Cell, outcomes)))
    if any(column.label is not None for column in columns):
        yield GridRow(Message("Class"), list(map(_class, columns)))
    if any(column.shows_ratios(look) for column in columns):
        names = (c.summary.family.ratio_name if c.shows_ratios(look) else None for c in columns)
        yield GridRow(Message("Estimate"), [Cell(name or Message("coefficient")) for name in names])


def _errors(column: ModelColumn, look: Look) -> Cell:
    if not has_errors(column.summary):
        return Cell(Message("none"))
    if column.encoding is not None and column.encoding.cluster:
        names = (look.labels.get(name, name) for name in column.encoding.cluster)
        return Cell(Message("clustered by {names}", names=commas(names)))
    return Cell(kind_of_errors(column.summary))


def fit_rows(columns: Sequence[ModelColumn], look: Look) -> Iterator[GridRow]:
    def yes_or_no(label: str, answers: list[bool]) -> GridRow:
        words = (Message("Yes") if answer else Message("No") for answer in answers)
        return GridRow(label, list(map(Cell, words)))

    yield _row(
        Message("Model"), columns, lambda c: Cell(with_method(c.summary.family.title, c.summary))
    )
    for name in dict.fromkeys(name for column in columns for name in column.absorbed):
        label = Message("{name} fixed effects", name=look.labels.get(name, name))
        yield yes_or_no(label, [name in column.absorbed for column in columns])
    for name in look.drop:  # a reader must know that the model has what the table leaves out
        if any(_uses(column, name) for column in columns):
            label = Message("Controls for {name}", name=look.labels.get(name, name))
            yield yes_or_no(label, [_uses(column, name) for column in columns])
    for label, text_of in (Message("Weights"), _weights), (Message("Offset"), _offsets):
        if any(map(text_of, columns)):
            yield GridRow(
                label, [Cell(text_of(column) if column.is_first else "") for column in columns]
            )
    yield _row(Message("Standard errors"), columns, lambda column: _errors(column, look))
    yield _row(Message("Observations"), columns, lambda c: _number(c.summary.n_rows, 0))
    # Least squares has R² in the place of its likelihood, unless it stands beside other models.
    only_r2 = all("r2" in column.summary.statistics for column in columns)
    for key, (label, decimals) in _STATISTICS.items():
        cells = [
            _number(c.summary.statistics.get(key) if c.is_first else None, decimals)
            for c in columns
        ]
        if any(cell.text for cell in cells) and (key.endswith("r2") or not only_r2):
            yield GridRow(label, cells)


def _uses(column: ModelColumn, name: str) -> bool:
    return name in column.absorbed or any(
        label.columns and name in (*label.columns, *(part.name for part in label.parts))
        for label, _, _ in column.terms
    )


def _weights(column: ModelColumn) -> str:
    return (column.encoding.weights if column.encoding else None) or ""


def _offsets(column: ModelColumn) -> str:
    offsets = column.encoding.design.offsets if column.encoding else ()
    return " + ".join(offset.name.removeprefix("offset(").removesuffix(")") for offset in offsets)


def _number(value: float | None, decimals: int) -> Cell:
    if value is None or not math.isfinite(value):
        return Cell()
    return Cell(rounded_text(value, decimals), value=value)


def notes(columns: Sequence[ModelColumn], look: Look, terms: Sequence[GridRow]) -> Iterator[str]:
    tested = [column for column in columns if has_errors(column.summary)]
    kinds = {column.uncertainty(look) for column in tested}
    if "errors" in kinds:
        yield Message("Standard errors are in parentheses.")
    if "p" in kinds:
        yield Message("p-values are in parentheses.")
    if levels := sorted({c.summary.level for c in tested if c.uncertainty(look) == "limits"}):
        percents = commas(f"{100 * level:g}%" for level in levels)
        yield Message("{level} confidence limits are in brackets.", level=percents)
    if profiled := [column.name for column in tested if column.summary.intervals == "profile"]:
        yield Message(
            "Limits and p-values of {names} are by profile likelihood.", names=commas(profiled)
        )
    if any(c.shows_ratios(look) and c.summary.family.response.ordered for c in columns):
        yield Message("Cut points are log odds.")
    shown = {cell.text for row in terms for cell in row.cells}
    if ALIASED in shown:
        yield Message("aliased: a combination of earlier terms, so it has no estimate of its own.")
    if SEPARATED in shown:
        yield Message("separated: the data sets no limit to it, so it has no finite estimate.")
    if failed := [c.name for c in columns if c.is_first and not c.summary.converged]:
        yield Message("The fit of {names} did not converge.", names=commas(failed))
    if tested and look.stars:
        yield STARS_KEY
