"""The methods that predict, for one model or for a model of each group."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from fitline.design.design import column_kinds
from fitline.design.encoding import Encoding
from fitline.errors import CollinearityWarning, FitlineWarning, warn
from fitline.language import Message
from fitline.linalg.arrays import Array
from fitline.model.choices import read_options
from fitline.model.predictions import (
    Predictions,
    join,
    prediction_notes,
    undetermined_note,
)
from fitline.reading import Table
from fitline.reading.chunks import Chunk, Task, as_chunk, empty_chunk
from fitline.reading.columns import Label
from fitline.reading.options import Reading
from fitline.reading.staging import Opened, is_dask, opened
from fitline.reading.wanted import Wanted

if TYPE_CHECKING:
    pass

from abc import ABC, abstractmethod

from fitline.families import Family


class Predicting(ABC):
    encoding: Encoding

    @property
    @abstractmethod
    def family(self) -> Family: ...

    @property
    @abstractmethod
    def threshold(self) -> float:
        """The probability above which the second of two classes is predicted."""

    @property
    @abstractmethod
    def notes(self) -> tuple[Message, ...]: ...

    @abstractmethod
    def _predictor(
        self,
        probabilities: bool = False,
        interval: str | None = None,
        level: float = 0.95,
        back_transform: bool = False,
    ) -> Task[Predictions]: ...

    @property
    def by(self) -> tuple[str, ...]:
        """The columns whose groups each have a model of their own."""
        return ()

    @property
    def prediction_notes(self) -> list[Message]:
        """What a reader of the predictions, or of their metrics, would not assume."""
        return prediction_notes(self.encoding, self.family, self.threshold)

    @property
    def kind(self) -> str:
        return self.family.kind

    @property
    def formula(self) -> str:
        """The formula as it was fitted, with `.` and `*` written out."""
        return str(self.encoding.design)

    @property
    def classes(self) -> tuple[Label, ...] | None:
        """The labels of the classes, from the reference, in the order of `predict_proba`'s columns."""
        return self.encoding.classes

    def predict(
        self, data: Any, *, back_transform: bool = False, **reading: Unpack[Reading]
    ) -> Any:
        """Return a value or a class for each row; NaN or None where the row lacks a value.

        For a target such as log(y), `back_transform` gives the mean of y itself.
        A Dask frame gives a lazy Dask array, here and in the two methods below.
        """
        return self._per_row(
            data, reading, self._predictor(back_transform=back_transform), "values"
        )

    def predict_proba(self, data: Any, **reading: Unpack[Reading]) -> Any:
        """Return the probabilities, with a column for each of the `classes`."""
        return self._per_row(data, reading, self._predictor(probabilities=True), "probabilities")

    def predict_interval(
        self,
        data: Any,
        kind: str | None = None,
        level: float = 0.95,
        *,
        back_transform: bool = False,
        **reading: Unpack[Reading],
    ) -> Any:
        """Return the (n, 2) limits for a new observation ("prediction") or the mean ("confidence").

        A linear model's default is the first, and other models have only the second. Of two classes
        it is for the second one's probability; more classes give the shape (n, classes, 2).
        """
        kind = kind or ("prediction" if self.family.constant_curvature else "confidence")
        return self._per_row(
            data, reading, self._predictor(False, kind, level, back_transform), "limits"
        )

    def predict_batches(
        self,
        table: Table,
        *,
        probabilities: bool = False,
        interval: str | None = None,
        level: float = 0.95,
        back_transform: bool = False,
    ) -> Iterator[tuple[Any, Predictions]]:
        """Yield each batch of an open table, with its raw cells, beside its predictions."""
        predictor = self._predictor(probabilities, interval, level, back_transform)
        wanted = self._inputs(table)
        return (
            (batch, predictor(as_chunk(batch, 0, wanted.names)))
            for batch in wanted.batches(table, raw=True)
        )

    def _warn_of_reading(self, data: Opened) -> None:
        """Say what was made of this table but not of the training table: a result has no notes."""
        for note in data.table.notes:
            if note not in self.notes:
                warn(note, FitlineWarning)

    def _inputs(self, table: Table) -> Wanted:
        kinds = column_kinds(self.encoding.design, settled=True, target=False)
        kinds |= {name: "labels" for name in self.by if name not in kinds}
        return Wanted.of(table, kinds, self.encoding.conventions, every_row=True)

    def _per_row(self, data: Any, reading: Reading, predictor: Task[Predictions], part: str) -> Any:
        task: Callable[[Chunk], Array] = partial(_predicted, predictor, part)
        with opened(data, read_options(reading)) as source:
            wanted = self._inputs(source.table)
            if is_dask(data):
                from fitline.model.lazy import lazy_rows

                return lazy_rows(data, wanted, source.options, task)
            parts = [predictor(as_chunk(b, 0, wanted.names)) for b in wanted.batches(source.table)]
        self._warn_of_reading(source)
        if undetermined := sum(found.undetermined for found in parts):
            warn(undetermined_note(undetermined), CollinearityWarning)
        return join([getattr(found, part) for found in parts] or [task(empty_chunk(wanted.names))])


def _predicted(predictor: Task[Predictions], part: str, chunk: Chunk) -> Array:
    return getattr(predictor(chunk), part)
