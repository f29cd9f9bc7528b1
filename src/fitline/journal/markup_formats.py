"""A table of models as plain text, Markdown, HTML or LaTeX. In each, users' text stays text."""

import re
import textwrap
from collections.abc import Callable
from functools import cache
from html import escape

from fitline import text
from fitline.journal.grid import Cell, Grid, GridRow

_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&$~#!@^{}]|:(?=//)|(?<=www)\.|(?<=\w):(?=\w+:)")
_LEADING_MINUS = re.compile(r"(?<![\w.])-(?=\d)")


def _is_number(cell: Cell) -> bool:
    return cell.value is not None or cell.text.startswith("[")


def typeset(cell: Cell) -> str:
    """Return a cell's text, with a true minus sign before a negative number."""
    return _LEADING_MINUS.sub("−", cell.text) if _is_number(cell) else cell.text


def as_text(grid: Grid) -> str:
    def padded(cell: Cell) -> str:
        """Stars and closing brackets hang to the right, so that the last digits line up."""
        hanging = cell.stars or cell.text[-1:] * (cell.text[-1:] in ")]" and cell.text[:1] in "([")
        return cell.text + cell.stars + " " * (3 - len(hanging))

    rows = [row for section in grid.sections for row in section]
    cells = [["  " * row.is_indented + row.label, *map(padded, row.cells)] for row in rows]
    lines = iter(text.table(cells).split("\n"))
    sections = [[next(lines) for _ in section] for section in grid.sections]
    width = max(text.width(line) for section in sections for line in section)
    body = [line for section in sections for line in (*section, "-" * width)]
    notes = [line for note in grid.notes for line in textwrap.wrap(note, max(width, 72))]
    return "\n".join([*[grid.title] * bool(grid.title), "-" * width, *body, *notes])


def as_markdown(grid: Grid) -> str:
    from tabulate import tabulate

    def escaped(words: str) -> str:
        return _MARKDOWN_SIGNS.sub(lambda found: "\\" + found[0], words)

    header, *rows = [
        [
            "&emsp;" * row.is_indented + escaped(row.label),
            *(escaped(c.text + c.stars) for c in row.cells),
        ]
        for section in grid.sections
        for row in section
    ]
    aligned = ["left", *["center"] * grid.n_columns]
    table = tabulate(rows, header, "pipe", disable_numparse=True, colalign=aligned)
    title = f"**{escaped(grid.title.strip())}**" * bool(grid.title)
    return "\n\n".join(filter(None, [title, table, escaped(" ".join(grid.notes))]))


def as_html(grid: Grid) -> str:
    """Return a fragment. Its styles are inline, so that they survive a notebook and a paste."""

    def html_row(row: GridRow, rule: str, is_header: bool) -> str:
        style = f"padding:.1em .8em;background:none;font-weight:normal;{rule}"
        left = f"{style}text-align:left;padding-left:{1.2 * row.is_indented}em"
        tag, scope = ("th", ' scope="col"') if is_header else ("td", "")
        cells = "".join(
            f'<{tag}{scope} style="{style}text-align:center;{"white-space:nowrap" * _is_number(cell)}">'
            f"{escape(typeset(cell))}{_html_stars(cell.stars)}</{tag}>"
            for cell in row.cells
        )
        label = f'<th scope="row" style="{left}">{escape(row.label)}</th>'
        return f'<tr style="background:none">{label}{cells}</tr>'

    head, *bodies = [
        "\n".join(
            html_row(row, "border-bottom:1px solid;" * (row is section[-1]), section is grid.head)
            for row in section
        )
        for section in grid.sections
    ]
    caption = f'<caption style="caption-side:top;text-align:left">{escape(grid.title)}</caption>'
    body = "".join(f"<tbody>\n{rows}\n</tbody>" for rows in bodies)
    # A note of width 0 that fills its cell cannot widen the table.
    note = f'<div style="width:0;min-width:100%">{escape(" ".join(grid.notes))}</div>'
    foot = f'<td colspan="{1 + grid.n_columns}" style="text-align:left;font-size:.85em">{note}</td>'
    # The classes keep MathJax from reading the text between two dollar signs as a formula.
    return (
        '<table class="fitline tex2jax_ignore mathjax_ignore" '
        'style="border-collapse:collapse;border-top:1px solid;font-variant-numeric:tabular-nums">'
        f"{caption * bool(grid.title)}<thead>\n{head}\n</thead>{body}"
        f'<tfoot><tr style="background:none">{foot}</tr></tfoot></table>'
    )


def _html_stars(stars: str) -> str:
    """They take no width, so that an estimate stays centred above its error."""
    return f'<span style="display:inline-block;width:0">{stars}</span>' if stars else ""


def as_page(grid: Grid) -> str:
    return (
        '<!DOCTYPE html>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(grid.title or 'fitline')}</title>\n{as_html(grid)}"
    )


@cache
def _latex_encoder() -> Callable[[str], str]:
    from pylatexenc.latexencode import (
        RULE_DICT,
        UnicodeToLatexConversionRule,
        UnicodeToLatexEncoder,
    )

    # What TeX's default fonts would print as other signs, or a row would take for an option.
    own = {
        "|": r"\textbar",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "−": "$-$",
        "²": "$^2$",
        "×": r"$\times$",
    }
    rule = UnicodeToLatexConversionRule(RULE_DICT, {ord(sign): code for sign, code in own.items()})
    encoder = UnicodeToLatexEncoder(conversion_rules=[rule, "defaults"], unknown_char_warning=False)
    # TeX would join two hyphens into a dash.
    return lambda words: re.sub("-(?=-)", "-{}", encoder.unicode_to_latex(words))


def as_latex(grid: Grid) -> str:
    """Return a `table` environment, which needs the package booktabs."""
    escaped = _latex_encoder()

    def line(row: GridRow) -> str:
        cells = (
            escaped(typeset(c)) + (rf"\rlap{{$^{{{c.stars}}}$}}" if c.stars else "")
            for c in row.cells
        )
        return " & ".join([r"\quad " * row.is_indented + escaped(row.label), *cells]) + r" \\"

    body = "\n\\midrule\n".join("\n".join(map(line, section)) for section in grid.sections)
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{escaped(grid.title)}}}" * bool(grid.title),
        rf"\begin{{tabular}}{{l{'c' * grid.n_columns}}}",
        r"\toprule",
        body,
        r"\bottomrule",
        r"\end{tabular}",
        rf"\par\smallskip{{\footnotesize {escaped(' '.join(grid.notes))}\par}}" * bool(grid.notes),
        r"\end{table}",
    ]
    return "\n".join(filter(None, lines))
