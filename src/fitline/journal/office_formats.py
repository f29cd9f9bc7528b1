"""A table of models as a Word document or an Excel workbook."""

import io
import re
from typing import Any

from fitline.journal.grid import Cell, Grid
from fitline.journal.markup_formats import typeset
from fitline.spreadsheet import write_text
from fitline.text import width

# From this many columns of models, a page lies on its side.
LANDSCAPE_COLUMNS = 5
_PLAIN_NUMBER = re.compile(r"(\(?)-?[\d,]+(?:\.(\d+))?(\)?)")


def _widths(grid: Grid) -> list[int]:
    """Return the letters that each column needs, the labels' first."""
    rows = [row for section in grid.sections for row in section]
    texts = [[row.label, *(cell.text + cell.stars for cell in row.cells)] for row in rows]
    return [min(48, max(map(width, column))) + 3 for column in zip(*texts, strict=True)]


def as_docx(grid: Grid) -> bytes:
    from docx import Document
    from docx.enum.section import WD_ORIENT
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.shared import Emu, Pt

    document: Any = Document()
    document.core_properties.author = document.core_properties.comments = ""
    page, normal = document.sections[0], document.styles["Normal"]
    normal.font.size, normal.paragraph_format.space_after = Pt(10), Pt(0)
    page.left_margin = page.right_margin = Pt(72)
    if grid.n_columns >= LANDSCAPE_COLUMNS:
        page.orientation = WD_ORIENT.LANDSCAPE
        page.page_width, page.page_height = page.page_height, page.page_width
    if grid.title:
        title = document.add_paragraph()
        title.add_run(grid.title).bold = True
        title.paragraph_format.space_after, title.paragraph_format.keep_with_next = Pt(4), True
    table, letters = document.add_table(0, 1 + grid.n_columns), _widths(grid)
    per_letter = min(Pt(5.5), (page.page_width - 2 * page.left_margin) / sum(letters))
    for column, count in zip(table.columns, letters, strict=True):
        column.width = Emu(int(per_letter * count))
    for section in grid.sections:
        for row in section:
            added = table.add_row()
            label, *cells = added.cells
            label.paragraphs[0].add_run(row.label)
            label.paragraphs[0].paragraph_format.left_indent = Pt(10 * row.is_indented)
            for place, cell in zip(cells, row.cells, strict=True):
                place.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.CENTER
                place.paragraphs[0].add_run(typeset(cell) + cell.stars)
            if section is grid.head:  # repeated on each page
                added._tr.get_or_add_trPr().append(_word_element("w:tblHeader"))
            _draw_rules([label, *cells], top=row is grid.head[0], bottom=row is section[-1])
    note = document.add_paragraph()
    note.add_run(" ".join(grid.notes)).font.size = Pt(9)
    note.paragraph_format.space_before = Pt(3)
    document.save(content := io.BytesIO())
    return content.getvalue()


def _word_element(tag: str, **attributes: str) -> Any:
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    return OxmlElement(tag, {qn(f"w:{name}"): value for name, value in attributes.items()})


def _draw_rules(cells: list[Any], **sides: bool) -> None:
    """python-docx has no interface to borders, so their XML is added directly."""
    for cell in cells if any(sides.values()) else ():
        borders = _word_element("w:tcBorders")
        for side in filter(sides.get, sides):
            borders.append(_word_element(f"w:{side}", val="single", sz="6", color="000000"))
        cell._tc.get_or_add_tcPr().append(borders)


def _number_format(cell: Cell) -> str | None:
    """Return the format under which a cell's value looks as its text does, if there is one."""
    if cell.value is None or (found := _PLAIN_NUMBER.fullmatch(cell.text)) is None:
        return None
    digits = "#,##0" + ("." + "0" * len(found[2]) if found[2] else "")
    if found[1]:
        return f'"("{digits}")"'
    return f'{digits}"{cell.stars}"' if cell.stars else digits


def as_xlsx(grid: Grid) -> bytes:
    """Numbers are whole in their cells, and their stars and parentheses are only formats."""
    import xlsxwriter

    with xlsxwriter.Workbook(content := io.BytesIO(), {"in_memory": True}) as book:
        sheet, at = book.add_worksheet(), 0
        sheet.hide_gridlines(2)
        sheet.fit_to_pages(1, 0)
        for column, letters in enumerate(_widths(grid)):
            sheet.set_column(column, column, letters)
        if grid.title:
            write_text(sheet, 0, 0, grid.title, book.add_format({"bold": True}))
            at = 1
        for section in grid.sections:
            for row in section:
                rules = {"top": int(row is grid.head[0]), "bottom": int(row is section[-1])}
                write_text(
                    sheet,
                    at,
                    0,
                    row.label,
                    book.add_format(rules | {"indent": int(row.is_indented)}),
                )
                for column, cell in enumerate(row.cells, 1):
                    _write_cell(
                        sheet, at, column, cell, book.add_format({**rules, "align": "center"})
                    )
                at += 1
        for row_number, note in enumerate(grid.notes, at):
            write_text(sheet, row_number, 0, note)
    return content.getvalue()


def _write_cell(sheet: Any, row: int, column: int, cell: Cell, style: Any) -> None:
    if code := _number_format(cell):
        style.set_num_format(code)
        sheet.write_number(row, column, cell.value, style)
    elif cell.text:
        write_text(sheet, row, column, cell.text + cell.stars, style)
    else:
        sheet.write_blank(row, column, None, style)
