"""Stata, SPSS and SAS files. The columns in use are held in memory."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyreadstat

from fitline.errors import InputError
from fitline.language import Message, remark
from fitline.reading import arrow
from fitline.reading.columns import Labels, Note, Numbers
from fitline.reading.formats.part import TYPED, CellBlock, Selection, counting_from
from fitline.reading.labels import as_labels
from fitline.reading.options import ReadOptions, option
from fitline.text import listing


class StatisticalFile:
    """`kind` is the usual suffix of the format: "dta", "sav", "sas7bdat" or "xport"."""

    dialect = TYPED

    def __init__(self, path: str, options: ReadOptions, note: Note, kind: str) -> None:
        self._path, self._options, self._note, self._kind = path, options, note, kind
        _, about = self._read(kind, path, metadataonly=True)
        self.header: Sequence[str] = about.column_names
        sets = about.value_labels | (self._catalog() if kind == "sas7bdat" else {})
        self._value_labels = {name: sets.get(key) for name, key in about.variable_to_label.items()}

    def _read(self, kind: str, path: str, **choices: Any) -> tuple[dict[str, Any], Any]:
        read = getattr(pyreadstat, f"read_{kind}")
        try:
            return read(path, encoding=self._options.encoding, output_format="dict", **choices)
        except (
            pyreadstat.ReadstatError,
            pyreadstat.PyreadstatError,
            UnicodeError,
            OverflowError,
        ) as error:
            raise InputError(
                f"The file cannot be read ({error}). If its text is at fault, name its --encoding."
            ) from None

    def _catalog(self) -> dict[str, Any]:
        """SAS keeps value labels in a file of their own, which is looked for beside the data."""
        for stem in (
            os.path.splitext(self._path)[0],
            os.path.join(os.path.dirname(self._path), "formats"),
        ):
            if os.path.isfile(path := f"{stem}.sas7bcat"):
                return self._read("sas7bcat", path)[1].value_labels
        return {}

    def blocks(self, selection: Selection) -> Iterator[CellBlock]:
        names = self.header if selection.raw else [self.header[k] for k in selection.kinds]
        data, _ = self._read(self._kind, self._path, usecols=list(names or self.header[:1]))
        cells = {name: pa.array(values, from_pandas=True) for name, values in data.items()}
        columns = {
            k: self._labelled(self.header[k], cells[self.header[k]], kind)
            for k, kind in selection.kinds.items()
        }
        n_rows = len(next(iter(cells.values()), ()))
        yield CellBlock(columns, n_rows, counting_from(1), list(cells.values()))

    def _labelled(self, name: str, cells: Any, expect: str | None) -> Any:
        """Make a categorical, in the order of its codes, of a column whose values all have labels."""
        labels: Mapping[Any, str] | None = self._value_labels.get(name)
        is_numeric = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
        if not (labels and is_numeric) or expect in ("numbers", "categories"):
            return cells
        values = arrow.to_numpy(cells)
        gaps = [text for column, text in self._options.na if column in ("", name)]
        codes = [code for code in labels if isinstance(code, (int, float)) and f"{code:g}" in gaps]
        found = as_labels(Numbers(np.where(np.isin(values, codes), np.nan, values)))
        named = [f"{level} = {labels[level]}" for level in found.levels if level in labels]
        if len(named) == len(found.levels) or (named and expect == "labels"):
            return Labels(found.codes, found.levels, True).renamed(
                [labels.get(v, str(v)) for v in found.levels]
            )
        if named:
            fact = Message(
                "Column {name!r} was read as numbers, since only some values have labels: {labels}.",
                name=name,
                labels=listing(named),
            )
            advice = Message(
                "If one stands for a missing value, give it as {option}.", option=option("na")
            )
            self._note(remark(fact, advice))
        return cells
