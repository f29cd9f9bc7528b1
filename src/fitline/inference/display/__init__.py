"""A summary for a terminal or a notebook, in the language in use."""

from collections.abc import Mapping, Sequence
from typing import Any

from fitline.inference.display.metric_tables import metric_tables, summary_metric_tables
from fitline.inference.display.numbers import count, number, p_value
from fitline.inference.display.summary_tables import (
    facts,
    heading,
    legend,
    statistic_tables,
    term_tables,
)
from fitline.inference.display.text_table import TextTable, markup
from fitline.inference.results import FitResults
from fitline.language import Message
from fitline.text import printable

__all__ = ["as_html", "as_text", "count", "metrics_text", "number", "p_value"]


def _paragraphs(summary: FitResults) -> list[TextTable | list[str]]:
    """Return the tables, and the groups of lines between them."""
    return [
        *term_tables(summary),
        legend(summary),
        *statistic_tables(summary),
        *summary_metric_tables(summary),
        [Message("Note: {text}", text=note) for note in summary.notes],
    ]


def as_text(summary: FitResults) -> str:
    return "\n\n".join(
        part.as_text() if isinstance(part, TextTable) else "\n".join(map(printable, part))
        for part in [[heading(summary), *facts(summary)], *_paragraphs(summary)]
        if part
    )


def as_html(summary: FitResults) -> str:
    body = "".join(
        part.as_html()
        if isinstance(part, TextTable)
        else f"<p>{'<br>'.join(map(markup, part))}</p>"
        for part in [facts(summary), *_paragraphs(summary)]
        if part
    )
    title = f"<p><strong>{markup(heading(summary))}</strong></p>"
    # The classes keep MathJax from reading the text between two dollar signs as a formula.
    return f'<div class="fitline tex2jax_ignore mathjax_ignore">{title}{body}</div>'


def metrics_text(
    metrics: Mapping[str, Any],
    classes: Sequence[Any] | None = None,
    test_metrics: Mapping[str, Any] | None = None,
) -> str:
    """Return the metrics for a terminal, beside those of held-out rows if there are any."""
    return "\n\n".join(table.as_text() for table in metric_tables(metrics, test_metrics, classes))
