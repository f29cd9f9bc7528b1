"""Writes text to a cell of an XlsxWriter sheet as text: never as a formula, a link or markup."""

from typing import Any


def write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for markup
        styles = [] if style is None else [style]
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], *styles)
    else:
        sheet.write_string(row, column, text, style)
