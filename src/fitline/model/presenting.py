"""The methods that show a model to people: its report, and its pictures."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Unpack

from fitline.design.encoding import Encoding
from fitline.errors import InputError
from fitline.fitting.fitted import Fitted
from fitline.inference.summary import Summary
from fitline.language import in_language
from fitline.model.choices import read_options
from fitline.model.preview import Preview
from fitline.reading.options import Reading
from fitline.reading.staging import opened

if TYPE_CHECKING:
    from fitline.findings.model_rows import ModelRows


class Presenting:
    """What draws and writes is imported only when it is used, so that a fit does not wait for it."""

    encoding: Encoding
    fitted: Fitted
    summary: Summary
    preview: Preview | None

    def report(
        self,
        path: str | os.PathLike[str],
        data: Any = None,
        *,
        title: str | None = None,
        language: str = "en",
        where: str | None = None,
        **reading: Unpack[Reading],
    ) -> None:
        """Write one HTML page that states the findings, in English or with "zh" in Chinese.

        Its averages and pictures are of `data`, or else of the rows that `fit` sampled.
        """
        from fitline.report import write_report

        with in_language(language):
            rows = self.with_rows(data, where=where, **reading)
            write_report(path, self.encoding, self.fitted, self.summary, rows, title)

    def plot(
        self,
        path: str | os.PathLike[str],
        data: Any = None,
        *,
        title: str | None = None,
        language: str = "en",
        where: str | None = None,
        **reading: Unpack[Reading],
    ) -> None:
        """Write the pictures that suit the model to one image file."""
        from fitline.plot import write_overview

        with in_language(language):
            rows = self.with_rows(data, where=where, **reading)
            write_overview(path, self.summary, self.fitted, rows, title)

    def with_rows(
        self, data: Any, *, where: str | None = None, **reading: Unpack[Reading]
    ) -> ModelRows | None:
        """Return the model beside a sample of `data`, or for None beside that of `fit`, if any."""
        from fitline.model.with_rows import with_preview, with_table

        parts = self.encoding, self.fitted, self.summary
        if data is not None:
            with opened(data, read_options(reading)) as table:
                return with_table(*parts, table, where)
        if idle := [*reading, *["where"] * (where is not None)]:
            raise InputError(
                f"{idle[0]} applies to a table, and none is given. Pass one, or leave it out."
            )
        return None if self.preview is None else with_preview(*parts, self.preview)
