"""Partitioned files, whose folders hold some columns in their names: year=2024/shop=a/0.parquet."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import PurePath
from urllib.parse import unquote

import numpy as np

from fitline.reading import arrow
from fitline.reading.formats.part import CellBlock, Part, Selection

_MISSING = "__HIVE_DEFAULT_PARTITION__"


def folder_columns(paths: Sequence[str]) -> list[dict[str, str | int | None]]:
    """Return each file's values. They are numbers if all are, and none unless all name the same."""
    found = []
    for path in paths:
        folders = takewhile(lambda name: "=" in name, PurePath(os.path.abspath(path)).parts[-2::-1])
        pairs = [unquote(text) for name in list(folders)[::-1] for text in name.split("=", 1)]
        found.append(dict(zip(pairs[::2], pairs[1::2], strict=True)))
    if any(cells.keys() != found[0].keys() for cells in found):
        return [{} for _ in paths]
    number = re.compile(rf"0|-?[1-9]\d{{0,17}}|{_MISSING}")
    whole = {name for name in found[0] if all(number.fullmatch(cells[name]) for cells in found)}
    return [
        {n: None if v == _MISSING else int(v) if n in whole else v for n, v in cells.items()}
        for cells in found
    ]


class WithFolderColumns:
    """A file, and after its own columns those that have one value in all of it."""

    def __init__(self, part: Part, values: Mapping[str, str | int | None]) -> None:
        added = {name: value for name, value in values.items() if name not in part.header}
        self._part, self._values = part, dict(enumerate(added.values(), len(part.header)))
        self.header: Sequence[str] = [*part.header, *added]
        self.dialect = part.dialect

    def blocks(self, selection: Selection) -> Iterator[CellBlock]:
        own = {k: kind for k, kind in selection.kinds.items() if k not in self._values}
        for block in self._part.blocks(replace(selection, kinds=own or {0: None})):
            first = arrow.from_numpy(np.zeros(block.n_rows, np.int32))
            added = {k: self._cell(value).take(first) for k, value in self._values.items()}
            yield replace(
                block, columns={**block.columns, **added}, cells=[*block.cells, *added.values()]
            )

    def _cell(self, value: str | int | None) -> arrow.Cells:
        if isinstance(value, int) and self.dialect.typed:
            return arrow.from_numpy(np.array([value]))
        return arrow.with_nulls(arrow.strings([str(value)]), np.array([value is None]))
