"""A summary as titled tables of text, which the terminal, notebooks and the report all show."""

from __future__ import annotations

import heapq
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

from fitline import text

if TYPE_CHECKING:
    from fitline.inference.summary import Summary
    from fitline.inference.terms import Term

# A model of word counts has a hundred thousand terms, which nobody reads on a screen.
MOST_TERMS = 5_000
# A wider confusion matrix would wrap, so its largest mistakes are listed instead.
MOST_CONFUSION_CLASSES = 12

ABSENT = "-"
_METHODS = {
    "firth": "Firth's bias reduction",
    "penalised": "penalised",
    "bounded": "coefficients kept from being negative",
    "smallest_norm": "smallest-norm answer",
    "default_ridge": "with a ridge penalty",
}
_COVARIANCES = {
    "classical": "classical",
    "cluster": "cluster-robust",
    "quasi": "scaled for overdispersion",
    "HAC": "Newey-West",
}
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"))
_MARKS = {
    "aliased": "aliased: a combination of earlier terms, so it has no estimate of its own.",
    "separated": "separated: no finite estimate exists, so the value shown is not one.",
}
_STATISTICS = {
    "r2": "R-squared",
    "adjusted_r2": "Adjusted R-squared",
    "within_r2": "R-squared within groups",
    "sigma": "Residual standard error",
    "deviance": "Deviance",
    "null_deviance": "Null deviance",
    "dispersion": "Dispersion",
    "theta": "Theta",
    "lr_statistic": "Likelihood-ratio statistic",
    "lr_p": "p of the likelihood-ratio test",
    "f_statistic": "F statistic",
    "f_p": "p of the F test",
    "sst": "Total sum of squares (SST)",
    "ssr": "Explained sum of squares (SSR)",
    "sse": "Residual sum of squares (SSE)",
    "pseudo_r2": "Pseudo R-squared",
    "log_likelihood": "Log-likelihood",
    "null_log_likelihood": "Null log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
}
_METRICS = {
    "r2": "R-squared",
    "rmse": "Root mean squared error",
    "mae": "Mean absolute error",
    "mse": "Mean squared error",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "log_loss": "Log loss",
    "mean_deviance": "Mean deviance",
    "pinball_loss": "Pinball loss",
    "share_below": "Share of rows below the fit",
    "mean_class_error": "Mean error, in classes",
}
# The group is what follows a number's whole part.
_NUMBER = re.compile(r"(?:[<>]|-?\d[\d,]*)(.*)")


class Table(NamedTuple):
    """Cells as they are shown. The first of each row names it. Nothing is escaped yet."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def as_text(summary: Summary) -> str:
    """Return the whole summary for a terminal."""
    paragraphs = [
        _lines([heading(summary), *facts(summary)]),
        *map(_text_table, term_tables(summary)),
        _lines(legend(summary)),
        *map(_text_table, statistic_tables(summary) + summary_metric_tables(summary)),
        _lines([f"Note: {note}" for note in summary.notes]),
    ]
    return "\n\n".join(filter(None, paragraphs))


def as_html(summary: Summary) -> str:
    """Return the whole summary as an HTML fragment."""
    parts = [
        f"<p><strong>{_markup(heading(summary))}</strong></p>",
        _html_lines(facts(summary)),
        *map(html_table, term_tables(summary)),
        _html_lines(legend(summary)),
        *map(html_table, statistic_tables(summary) + summary_metric_tables(summary)),
        _html_lines([f"Note: {note}" for note in summary.notes]),
    ]
    # The classes keep MathJax from reading the text between two dollar signs as a formula.
    return f'<div class="fitline tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def metrics_text(
    metrics: Mapping[str, Any],
    classes: Sequence[Any] | None = None,
    test_metrics: Mapping[str, Any] | None = None,
) -> str:
    """Return the metrics for a terminal, beside those of held-out rows if there are any."""
    return "\n\n".join(map(_text_table, _metric_tables(_samples(metrics, test_metrics), classes)))


def number(value: float | None) -> str:
    """Return four significant digits, and every digit before the point."""
    if value is None or math.isnan(value):
        return ABSENT
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.3e}"
    exponent = int(f"{value:.3e}".partition("e")[2])  # after rounding, so 9.9999 is 10.00
    return f"{value:,.{max(0, 3 - exponent)}f}"


def count(value: float) -> str:
    """Return a number of rows, which weights may have made fractional."""
    return f"{value:,.0f}" if value == round(value) else number(value)


def p_value(p: float | None) -> str:
    if p is None or math.isnan(p):
        return ABSENT
    return "<1e-16" if p < 1e-16 else f"{p:.1e}" if p < 1e-4 else f"{p:.4f}"


def heading(summary: Summary) -> str:
    of_target = "" if summary.target is None else f" of {summary.target}"
    method = f" ({_METHODS[summary.method]})" if summary.method in _METHODS else ""
    return f"{summary.family.title} regression{of_target}{method}"


def facts(summary: Summary) -> list[str]:
    """Return a line each on the rows, the classes, the standard errors and a failure."""
    rows = f"Rows: {summary.n_rows:,} fitted"
    if summary.n_dropped:
        rows += f", {summary.n_dropped:,} left out"
    if summary.df_residual is not None:
        rows += f"; {summary.df_residual:,} residual degrees of freedom"
    lines = [rows]
    if classes := summary.classes:
        lines.append(
            f"{str(summary.family.score_name).capitalize()} of {summary.family.contrast(classes)}"
        )
    if (events := summary.statistics.get("events")) is not None:
        lines.append(f"Events: {count(round(events, 6))}")
    if has_errors(summary):
        lines.append(f"Standard errors: {_COVARIANCES.get(summary.cov, f'robust ({summary.cov})')}")
    if summary.intervals == "profile":
        lines.append("Limits and p-values: profile likelihood")
    if not summary.converged:
        lines.append("The fit did not converge.")
    return lines


def has_errors(summary: Summary) -> bool:
    return any(term.se is not None for term in summary.terms)


def marks(summary: Summary, terms: Sequence[Term]) -> list[str]:
    """Return "aliased" or "separated" for each term without an estimate, and otherwise ""."""
    named = dict.fromkeys(summary.separated, "separated")
    named |= dict.fromkeys(summary.aliased, "aliased")
    # In a softmax, a term may be separated for one class and have an estimate for another.
    return [named.get(term.name, "") if term.se is None else "" for term in terms]


def term_tables(summary: Summary) -> list[Table]:
    """Return the coefficients: one table, or for a softmax one for each class but the first."""
    ratio, tested = summary.family.ratio_name, has_errors(summary)
    normal = summary.uncertainty.df is None if summary.uncertainty else bool(summary.classes)
    header = ["", "estimate"]
    header += ["std. error", "z" if normal else "t", "p"] if tested else []
    header += [ratio] if ratio else []
    header += [f"{100 * summary.level:g}% {end}" for end in ("low", "high")] if tested else []
    shown = summary.terms[:MOST_TERMS]
    by_class: dict[Any, list[list[str]]] = {}
    for term, mark in zip(shown, marks(summary, shown), strict=True):
        cells = [term.name, *_term_cells(term, mark, bool(ratio), tested)]
        stars = (stars for limit, stars in _STARS if term.p is not None and term.p < limit)
        by_class.setdefault(term.label, []).append([*cells, mark or next(stars, "")])
    return [
        Table(_term_title(label, summary.classes), [*header, ""], rows)
        for label, rows in by_class.items()
    ]


def _term_title(label: Any, classes: Sequence[Any] | None) -> str:
    if label is None:
        return "Coefficients"
    return f"Coefficients of {label!r}" + (f" against {classes[0]!r}" if classes else "")


def _term_cells(term: Term, mark: str, as_ratio: bool, tested: bool) -> Iterator[str]:
    yield ABSENT if mark == "aliased" else number(term.coef)
    if tested:
        statistic = term.statistic
        ordinary = statistic is not None and abs(statistic) < 1e6
        yield number(term.se)
        yield f"{statistic:,.2f}" if ordinary else number(statistic)
        yield p_value(term.p)
    if as_ratio:
        yield ABSENT if mark else _odds(term.coef)
    if tested:
        yield from map(_odds if as_ratio else number, (term.ci_low, term.ci_high))


def _odds(log_odds: float | None) -> str:
    if log_odds is None:
        return ABSENT
    if abs(log_odds) > 99 * math.log(10):  # further out, a float would show 0 or infinity
        return ">1e+99" if log_odds > 0 else "<1e-99"
    odds = math.exp(log_odds)
    return number(odds) if odds < 1e6 else f"{odds:.3e}"  # so that a column stays narrow


def legend(summary: Summary) -> list[str]:
    """Return the lines that explain the coefficient tables' marks."""
    lines = []
    if has_errors(summary):
        ratio = summary.family.ratio_name
        stars = ", ".join(f"{stars} p < {limit}" for limit, stars in _STARS)
        lines.append(stars + (f". Intervals are of the {ratio}." if ratio else ""))
    lines += [line for mark, line in _MARKS.items() if getattr(summary, mark)]
    if (hidden := len(summary.terms) - MOST_TERMS) > 0:
        lines.append(f"{hidden:,} more terms are not shown. to_frame() and --json give them all.")
    return lines


def statistic_tables(summary: Summary) -> list[Table]:
    """Return the table of the fit's statistics, unless it has none."""
    # The overall test compares deviances, whatever the covariance of the coefficients.
    classical = "" if summary.cov in ("classical", "quasi") else " (classical)"
    rows = [
        [
            label + classical * key.startswith("f_"),
            (p_value if key.endswith("_p") else number)(value),
        ]
        for key, label in _STATISTICS.items()
        if (value := summary.statistics.get(key)) is not None and not math.isnan(value)
    ]
    return [Table("Fit", ["", ""], rows)] if rows else []


def summary_metric_tables(summary: Summary) -> list[Table]:
    """Return the table of metrics, and then those of confusion."""
    samples = _samples(summary.metrics, summary.test_metrics, alone="training")
    return _metric_tables(samples, summary.classes)


def _samples(
    metrics: Mapping[str, Any], held_out: Mapping[str, Any] | None, alone: str = ""
) -> dict[str, Mapping[str, Any]]:
    return {alone: metrics} if held_out is None else {"training": metrics, "held-out": held_out}


def _metric_tables(
    samples: Mapping[str, Mapping[str, Any]], classes: Sequence[Any] | None
) -> list[Table]:
    first = next(iter(samples.values()))
    classes = classes or range(len(first.get("confusion", ())))
    whose = f" (of {classes[1]!r})" if len(classes) == 2 else " (mean over classes)"
    rows = [
        [
            label + (whose if key in ("precision", "recall", "f1") else ""),
            *(number(metrics.get(key)) for metrics in samples.values()),
        ]
        for key, label in _METRICS.items()
        if key in first
    ]
    confusions = [
        _confusion_table(metrics["confusion"], list(map(str, classes)), sample)
        for sample, metrics in samples.items()
        if "confusion" in metrics
    ]
    return [Table("Metrics", ["", *samples], rows), *confusions]


def _confusion_table(counts: Sequence[Sequence[float]], names: list[str], sample: str) -> Table:
    which = f", {sample} rows" if sample else ""
    if len(names) <= MOST_CONFUSION_CLASSES:
        rows = [[name, *map(count, row)] for name, row in zip(names, counts, strict=True)]
        return Table(f"Confusion matrix{which}", ["true \\ predicted", *names], rows)
    mistakes = [
        (weight, f"{names[true]} as {names[predicted]}")
        for true, row in enumerate(counts)
        for predicted, weight in enumerate(row)
        if weight and true != predicted
    ]
    rows = [[pair, count(weight)] for weight, pair in heapq.nlargest(10, mistakes)]
    return Table(
        f"Commonest mistakes{which}", ["true as predicted", "rows"], rows or [["none", "0"]]
    )


def _paddings(table: Table) -> list[list[int]]:
    """Return the spaces after each cell that line up the decimal points of its column."""
    tails = [
        [len(found[1]) if (found := _NUMBER.fullmatch(cell)) else 0 for cell in row[1:]]
        for row in table.rows
    ]
    longest = [max(column) for column in zip(*tails, strict=True)]
    return [[most - tail for most, tail in zip(longest, row, strict=True)] for row in tails]


def _lines(lines: Sequence[str]) -> str:
    return "\n".join(map(text.printable, lines))


def _text_table(table: Table) -> str:
    rows: list[Sequence[str]] = [
        [name, *(_padded(cell, spaces) for cell, spaces in zip(cells, padding, strict=True))]
        for (name, *cells), padding in zip(table.rows, _paddings(table), strict=True)
    ]
    body = text.table([table.header, *rows] if any(table.header) else rows)
    return "\n".join([text.printable(table.title), *(f"  {line}" for line in body.split("\n"))])


def _padded(cell: str, spaces: int) -> str:
    return cell.ljust(3) if cell.startswith("*") else cell + " " * spaces


def _markup(words: str) -> str:
    return escape(text.printable(words))


def _html_lines(lines: Sequence[str]) -> str:
    return f"<p>{'<br>'.join(map(_markup, lines))}</p>" if lines else ""


def html_table(table: Table) -> str:
    """Return a table as HTML, with all of its text escaped."""
    header = "".join(f'<th scope="col">{_markup(cell)}</th>' for cell in table.header)
    head = f"<thead><tr>{header}</tr></thead>" if any(table.header) else ""
    rows = [
        f'<tr><th scope="row">{_markup(name)}</th>{"".join(map(_html_cell, cells, padding))}</tr>'
        for (name, *cells), padding in zip(table.rows, _paddings(table), strict=True)
    ]
    caption = f"<caption>{_markup(table.title)}</caption>"
    return f"<table>{caption}{head}<tbody>{''.join(rows)}</tbody></table>"


def _html_cell(cell: str, spaces: int) -> str:
    style = f' style="padding-right: calc(.5em + {spaces}ch)"' if spaces else ""
    return f"<td{style}>{_markup(cell)}</td>"
