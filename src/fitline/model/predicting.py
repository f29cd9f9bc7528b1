"""The methods that predict, for one model or for a model of each group."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, Unpack

from fitline.design.design import column_kinds
from fitline.design.encoding import Encoding
from fitline.errors import CollinearityWarning, FitlineWarning, warn
from fitline.families import Family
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
    from onnx import ModelProto

    from fitline.model.record_route import RecordRoute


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
        A Dask frame gives a lazy Dask array, here and in the two methods below. One record, or a
        list of them, takes microseconds for each.

        >>> import fitline
        >>> model = fitline.fit({"length": [1, 2, 3], "cost": [3, 5, 7]}, "cost")
        >>> model.predict({"length": 10}).round(6)
        array([21.])
        """
        if (found := self._of_records(data, reading, False, back_transform)) is not None:
            return found
        return self._per_row(
            data, reading, self._predictor(back_transform=back_transform), "values"
        )

    def predict_proba(self, data: Any, **reading: Unpack[Reading]) -> Any:
        """Return the probabilities, with a column for each of the `classes`."""
        if (found := self._of_records(data, reading, True, False)) is not None:
            return found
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

    def to_sql(
        self,
        table: str,
        dialect: str = "sqlite",
        *,
        schema: str | None = None,
        back_transform: bool = False,
    ) -> str:
        """Return a SELECT of a table's columns, its `prediction`, and each `probability_CLASS`.

        `dialect` is sqlite, duckdb, postgres, mysql, bigquery, snowflake or spark. `schema` is
        where the table lies, such as "warehouse.sales". A row without a prediction gets NULL.

        >>> import fitline, sqlite3
        >>> model = fitline.fit({"length": [1, 2, 3], "cost": [3, 5, 7]}, "cost")
        >>> database = sqlite3.connect(":memory:")
        >>> _ = database.execute("CREATE TABLE pipes AS SELECT 10 AS length")
        >>> [(length, round(cost, 6)) for length, cost in database.execute(model.to_sql("pipes"))]
        [(10, 21.0)]
        >>> database.close()
        """
        from fitline.export.sql import select_statement
        from fitline.model.describing import description_of

        description = description_of(self._predictor(back_transform=back_transform))
        return select_statement(description, table, schema, dialect)

    def to_onnx(self, *, back_transform: bool = False) -> ModelProto:
        """Return an ONNX model with an input for each column, of shape (n,), as double or string.

        Its outputs are `prediction` and, for classes, `probabilities`.
        """
        from fitline.export.onnx_model import onnx_model
        from fitline.model.describing import description_of

        return onnx_model(description_of(self._predictor(back_transform=back_transform)))

    @cached_property
    def _record_route(self) -> RecordRoute:
        from fitline.model.record_route import RecordRoute

        return RecordRoute()

    def _of_records(
        self, data: Any, reading: Reading, probabilities: bool, back_transform: bool
    ) -> Array | None:
        """Return the predictions for a few plain records, or None to take the general route."""
        if reading or (records := _as_records(data)) is None:
            return None
        return self._record_route.predict(records, self._predictor, probabilities, back_transform)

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
        data = _as_records(data) or data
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


def _as_records(data: Any) -> list[dict[Any, Any]] | None:
    """Return one record, or a list of them, as a list. A dict that holds a list is a table."""
    if isinstance(data, dict):
        return [data] if data and all(map(_is_one_cell, map(type, data.values()))) else None
    if isinstance(data, (list, tuple)) and data and all(isinstance(row, dict) for row in data):
        return list(data)
    return None


@cache
def _is_one_cell(kind: type) -> bool:
    return issubclass(kind, (str, bytes)) or not issubclass(kind, (Iterable, Sized))


def _predicted(predictor: Task[Predictions], part: str, chunk: Chunk) -> Array:
    return getattr(predictor(chunk), part)
