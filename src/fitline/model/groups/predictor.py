"""Sends each row to the model of its group."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fitline.design.grouping import Grouping
from fitline.errors import InputError
from fitline.linalg.arrays import Array
from fitline.linalg.matrix import Matrix
from fitline.model.groups.rows import chunk_of
from fitline.model.predictions import Predictions, Predictor, join, spread
from fitline.reading.chunks import Chunk, Task
from fitline.reading.columns import Batch
from fitline.reading.labels import label_at


@dataclass(frozen=True)
class SharedPredictor(Predictor):
    """For groups that share an encoding. `table` has a row of coefficients for each group."""

    groups: Any = None
    table: Any = None

    def linear_predictor(self, X: Matrix, rows: Chunk) -> Array:
        w, offset = self.table[self.groups.codes(rows)], self.encoding.offset(rows)
        eta = (w[:, 0] + np.einsum("ij,ij->i", w[:, 1:], X.dense()))[None]
        return eta if offset is None else eta + offset


@dataclass(frozen=True)
class GroupPredictor:
    NONE: ClassVar[int] = 0
    SHARED: ClassVar[int] = 1
    OWN: ClassVar[int] = 2

    groups: Grouping
    routes: Array  # one of those three for each group, and last NONE for a row without a group
    shared: SharedPredictor | None
    own: Callable[[int], Task[Predictions]]
    blank: Predictions  # for no rows
    refuses_new_groups: bool

    def __call__(self, chunk: Chunk) -> Predictions:
        codes = self.groups.codes(chunk)
        if (
            self.refuses_new_groups
            and (is_new := (codes < 0) & chunk.complete(self.groups.columns)).any()
        ):
            raise self._new_group(chunk, int(is_new.argmax()))
        routes, parts, positions = self.routes[codes], [self.blank], [codes[:0]]
        if self.shared is not None:
            parts.append(self.shared(chunk.take(routes == self.SHARED)))
            positions.append(np.flatnonzero(routes == self.SHARED))
        if len(rows := np.flatnonzero(routes == self.OWN)):
            whole = Batch(dict(chunk.columns), chunk.n_rows, chunk.place)
            rows = rows[np.argsort(codes[rows], kind="stable")]
            for own in np.split(rows, np.flatnonzero(np.diff(codes[rows])) + 1):
                parts.append(self.own(int(codes[own[0]]))(chunk_of(whole, own)))
                positions.append(own)
        order, present = np.argsort(np.concatenate(positions), kind="stable"), routes != self.NONE

        def in_place(field: str) -> Any:
            if getattr(self.blank, field) is None:
                return None
            return spread(join([getattr(part, field) for part in parts])[order], present)

        missing = ~present
        missing[present] = join([part.missing for part in parts])[order]
        undetermined = sum(part.undetermined for part in parts)
        return Predictions(
            in_place("values"), missing, in_place("probabilities"), in_place("limits"), undetermined
        )

    def _new_group(self, chunk: Chunk, row: int) -> InputError:
        names = self.groups.columns
        labels = ", ".join(repr(label_at(chunk.columns[name], row)) for name in names)
        return InputError(
            f"Column {':'.join(names)!r}, {chunk.place(row)}: the group {labels} was not in the "
            "training rows, so it has no model. Fit with unseen='missing' (--unseen missing) to "
            "skip such rows."
        )
