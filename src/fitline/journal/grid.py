"""The cells of a table of models, ready for any format. Nothing in them is escaped yet."""

from dataclasses import dataclass
from typing import NamedTuple


class Cell(NamedTuple):
    """A number keeps its value beside its text, so that a spreadsheet can compute with it."""

    text: str = ""
    stars: str = ""
    value: float | None = None


class GridRow(NamedTuple):
    label: str
    cells: list[Cell]
    is_indented: bool = False


@dataclass(frozen=True)
class Grid:
    """A rule stands above the `head` and below each of the three sections."""

    title: str
    head: list[GridRow]
    terms: list[GridRow]
    fit: list[GridRow]
    notes: list[str]

    @property
    def sections(self) -> list[list[GridRow]]:
        return [section for section in (self.head, self.terms, self.fit) if section]

    @property
    def n_columns(self) -> int:
        return len(self.head[0].cells)
