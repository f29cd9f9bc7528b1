"""Fills the template with the summary's tables and the pictures that suit the model."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import jinja2

from fitline import __version__
from fitline.inference import display
from fitline.inference.preview import PREVIEW_ROWS
from fitline.output import atomic
from fitline.plot.overview import suitable_pictures
from fitline.text import printable

if TYPE_CHECKING:
    from fitline.fitting.fitted import Fitted
    from fitline.inference.preview import Preview
    from fitline.inference.summary import Summary

_HEADLINES = {
    "r2": "of the variation explained",
    "rmse": "typical error",
    "accuracy": "classified right",
    "roc_auc": "ROC AUC",
}


def write_report(
    path: str | os.PathLike[str], summary: Summary, fitted: Fitted, preview: Preview | None
) -> None:
    """Write the page. It has no scripts, and loads nothing. Without `preview` it shows no rows."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("fitline.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["printable"] = printable
    page = templates.get_template("page.html").render(
        summary=summary,
        preview=preview,
        most_rows=PREVIEW_ROWS,
        display=display,
        headlines=_headlines(summary),
        pictures=suitable_pictures(summary, fitted, preview),
        version=__version__,
    )
    with atomic(path) as file:
        file.write(page.encode(errors="backslashreplace"))


def _headlines(summary: Summary) -> list[tuple[str, str]]:
    """Return the few figures to read first, from held-out rows where there are any."""
    metrics = summary.test_metrics or summary.metrics
    rows = "training rows" if summary.test_metrics is None else "held-out rows"
    headlines = [(f"{summary.n_rows:,}", "rows fitted")]
    for key, meaning in _HEADLINES.items():
        if (shown := display.number(metrics.get(key))) != display.ABSENT:
            share = key in ("r2", "accuracy")
            headlines.append((_percent(metrics[key]) if share else shown, f"{meaning}, {rows}"))
    if "confusion" in metrics:  # an accuracy means little without this
        sizes = [sum(row) for row in metrics["confusion"]]
        baseline = _percent(max(sizes) / sum(sizes))
        headlines.insert(2, (baseline, "right by always guessing the commonest class"))
    return headlines


def _percent(share: float) -> str:
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"
