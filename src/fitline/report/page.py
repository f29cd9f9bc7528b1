"""Gathers the findings, pictures and tables, and fills the template with them."""

import os
from dataclasses import replace
from typing import Any

import jinja2
from markupsafe import Markup, escape

from fitline import __version__
from fitline.design.encoding import Encoding
from fitline.errors import InputError
from fitline.findings.analysis import Analysis
from fitline.findings.column_tests import ColumnTests
from fitline.findings.model_rows import ModelRows
from fitline.findings.notation import UsersWord
from fitline.findings.outcome_scale import target_name
from fitline.findings.ranked import findings_of
from fitline.findings.without_rows import statements_without_rows
from fitline.findings.wording import Statement, statement_of
from fitline.fitting.fitted import Fitted
from fitline.inference.display import summary_tables
from fitline.inference.display.metric_tables import summary_metric_tables
from fitline.inference.summary import Summary
from fitline.language import Message, language_in_use, pieces, sentences
from fitline.output import atomic, check_page_name
from fitline.plot.overview import Picture, check_pictures, effect_pictures
from fitline.plot.plot_data import plot_data_of_rows
from fitline.report import explanations
from fitline.report.coefficients import coefficient_table
from fitline.report.for_readers import warnings_and_notes
from fitline.report.key_figures import key_figures
from fitline.text import printable

_LANGUAGE_TAGS = {"zh": "zh-Hans"}
_WORDS = {
    "findings": Message("Findings"),
    "see_warnings": Message("Read them together with the warnings below."),
    "warnings": Message("Reasons for caution"),
    "effects": Message("Column by column"),
    "fit": Message("How well the model fits"),
    "coefficients": Message("Coefficients"),
    "swipe": Message("Swipe the table sideways to see all of its columns."),
    "notes": Message("How the model was made"),
    "made_with": Message("Made with fitline {version}.", version=__version__),
}


def write_report(
    path: str | os.PathLike[str],
    encoding: Encoding,
    fitted: Fitted,
    summary: Summary,
    rows: ModelRows | None,
    title: str | None = None,
) -> None:
    """Write the page, in the language in use. It has no scripts, and loads nothing."""
    check_page_name(path)
    if not (title is None or (isinstance(title, str) and title.strip())):
        raise InputError(f"title must be some text, not {title!r:.60}.")
    summary = replace(summary, target=str(target_name(encoding)))
    analysis = None if rows is None else Analysis(rows)
    tests = ColumnTests(encoding, summary) if analysis is None else analysis.tests
    warnings, notes = warnings_and_notes(encoding, fitted, summary)
    page = _template().render(
        language=_LANGUAGE_TAGS.get(language_in_use(), language_in_use()),
        words=_WORDS,
        title=title or summary_tables.heading(summary),
        subtitle=_subtitle(summary, has_title=title is not None),
        warnings=warnings,
        **_findings(encoding, summary, analysis, tests),
        **_fit(encoding, fitted, summary, analysis),
        **_coefficients(encoding, summary, tests),
        formula=_cut(str(encoding.design), 1000),
        notes=[*summary_tables.facts(summary), *notes],
    )
    with atomic(path) as file:
        file.write(page.encode(errors="backslashreplace"))


def _template() -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("fitline.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"plain": printable, "prose": _prose}
    return templates.get_template("page.html")


def _prose(text: str) -> Markup:
    """Return escaped text in which the names of columns and levels are set apart."""
    return Markup("").join(
        Markup("<var>{}</var>").format(printable(piece))
        if isinstance(piece, UsersWord)
        else escape(printable(piece))
        for piece in pieces(text)
    )


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def _subtitle(summary: Summary, has_title: bool) -> list[str]:
    rows = Message("{n:,} rows", n=summary.n_rows)
    return [summary_tables.heading(summary), rows] if has_title else [rows]


def _findings(
    encoding: Encoding, summary: Summary, analysis: Analysis | None, tests: ColumnTests
) -> dict[str, Any]:
    pictures: dict[str, Picture] = {}
    if analysis is None:
        statements, others = statements_without_rows(encoding, summary, tests)
    else:
        findings, others = findings_of(analysis)
        statements = [statement_of(analysis, finding) for finding in findings]
        pictures = effect_pictures(analysis, findings)
    has_rows = analysis is not None
    kinds = {bool(analysis.covariates[name].levels) for name in pictures} if analysis else set()
    return {
        "verdict": _verdict(encoding, summary, tests, statements),
        "before_findings": sentences(*explanations.before_findings(encoding, summary, has_rows)),
        "statements": statements,
        "largest": max((own.importance or 0 for own in statements), default=0),
        "other_columns": list(explanations.other_columns(others, has_rows)),
        "after_findings": sentences(*explanations.after_findings(analysis)),
        "about_effects": sentences(
            *explanations.about_effect_pictures(summary, False in kinds, True in kinds)
        ),
        "effects": {
            name: Markup(own.as_svg(f"effect {at}"))
            for at, (name, own) in enumerate(pictures.items())
        },
    }


def _verdict(
    encoding: Encoding, summary: Summary, tests: ColumnTests, statements: list[Statement]
) -> str:
    """Return the words for a model of which nothing can be said, and otherwise none."""
    if not encoding.names:
        return Message("The model uses no column, so it has no findings.")
    if not statements:
        return Message("No column plays a part in the predictions.")
    if not all(own.is_unclear for own in statements):
        return ""
    if tests.p(range(len(encoding.names))) < 1 - summary.level:
        return Message(
            "The columns together are clearly associated with the outcome, but the data cannot tell "
            "which of them."
        )
    return Message("No column shows a clear association: the differences below could be chance.")


def _fit(
    encoding: Encoding, fitted: Fitted, summary: Summary, analysis: Analysis | None
) -> dict[str, Any]:
    pictures = check_pictures(
        summary, fitted, None if analysis is None else plot_data_of_rows(analysis.rows)
    )
    # A small confusion matrix has its numbers in its picture.
    tables = summary_metric_tables(summary, confusion=len(summary.classes or ()) > 12)
    return {
        "key_figures": list(key_figures(encoding, summary)),
        "fit_tables": [
            Markup(table.as_html())
            for table in (*tables, *summary_tables.statistic_tables(summary))
        ],
        "about_fit": sentences(*explanations.about_fit(summary, analysis)),
        "checks": [
            (own.name, Markup(own.as_svg(own.name)), explanations.caption(own.name, summary))
            for own in pictures
        ],
    }


def _coefficients(encoding: Encoding, summary: Summary, tests: ColumnTests) -> dict[str, Any]:
    table = coefficient_table(encoding, summary, tests)
    legend: list[str] = []
    if summary.aliased:
        legend.append(
            Message("aliased: a combination of earlier terms, so it has no estimate of its own.")
        )
    if summary.separated:
        legend.append(
            Message("separated: the data sets no limit to it, so it has no finite estimate.")
        )
    if table.n_hidden:
        legend.append(Message("{n:,} more terms are not shown.", n=table.n_hidden))
    return {
        "table": table,
        "legend": legend,
        "about_coefficients": sentences(*explanations.about_coefficients(encoding, summary)),
    }
