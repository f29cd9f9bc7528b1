"""The table that `fitline.table` returns: it prints, shows in a notebook, and saves."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from fitline.errors import InputError
from fitline.journal import markup_formats, office_formats
from fitline.journal.estimate_rows import Look, ModelColumn, estimate_rows
from fitline.journal.fit_rows import fit_rows, head_rows, notes
from fitline.journal.grid import Grid, GridRow
from fitline.output import atomic
from fitline.text import listing, printable

_FORMATS: dict[str, Callable[[Grid], str | bytes]] = {
    ".txt": markup_formats.as_text,
    ".md": markup_formats.as_markdown,
    ".html": markup_formats.as_page,
    ".tex": markup_formats.as_latex,
    ".docx": office_formats.as_docx,
    ".xlsx": office_formats.as_xlsx,
}


def _shown(text: str) -> str:
    """Also escape what XML and UTF-8 cannot hold."""
    legal = printable(text).encode(errors="backslashreplace").decode()
    return legal.replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")


def _shown_rows(rows: Sequence[GridRow]) -> list[GridRow]:
    return [
        GridRow(
            _shown(label), [cell._replace(text=_shown(cell.text)) for cell in cells], is_indented
        )
        for label, cells, is_indented in rows
    ]


class ModelTable:
    """Its words are in the language that was in use when it was made."""

    def __init__(self, columns: Sequence[ModelColumn], look: Look, title: str | None) -> None:
        terms = list(estimate_rows(columns, look))
        sections = list(head_rows(columns, look)), terms, list(fit_rows(columns, look))
        head, body, fit = map(_shown_rows, sections)
        self._grid = Grid(
            _shown(title or ""), head, body, fit, list(map(_shown, notes(columns, look, terms)))
        )

    def to_text(self) -> str:
        return markup_formats.as_text(self._grid)

    def to_markdown(self) -> str:
        return markup_formats.as_markdown(self._grid)

    def to_html(self) -> str:
        return markup_formats.as_html(self._grid)

    def to_latex(self) -> str:
        """Return a `table` environment, which needs the package booktabs."""
        return markup_formats.as_latex(self._grid)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write .txt, .md, .html, .tex, .docx or .xlsx, by the suffix. A failure leaves the old file."""
        if (write := _FORMATS.get(Path(path).suffix.lower())) is None:
            raise InputError(
                f"Cannot write a table of models to {os.fspath(path)!r}. End the name in one of "
                f"{listing(list(_FORMATS))}."
            )
        content = write(self._grid)
        with atomic(path) as file:
            file.write(content if isinstance(content, bytes) else f"{content}\n".encode())

    __repr__ = to_text
    _repr_html_ = to_html
