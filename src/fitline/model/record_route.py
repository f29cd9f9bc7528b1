"""Predictions for a few plain records, in microseconds.

This route never raises or warns. Wherever the general route might, it gives way to that.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fitline.errors import InputError
from fitline.export.closures import compiled
from fitline.export.description import Description
from fitline.export.record_cells import RecordCells, Unusual
from fitline.linalg.arrays import Array
from fitline.model.describing import description_of
from fitline.model.predictions import Predictions, spread
from fitline.reading.chunks import Task
from fitline.reading.labels import label_array

# Speed only. More records are quicker as a table.
MOST_RECORDS = 100


class RecordRoute:
    """A model's scorers, each made when it is first needed. A pickle holds none."""

    def __init__(self) -> None:
        self._scorers: dict[tuple[bool, bool], _RecordScorer | None] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def predict(
        self,
        records: Sequence[dict[Any, Any]],
        predictor: Callable[..., Task[Predictions]],
        probabilities: bool,
        back_transform: bool,
    ) -> Array | None:
        if len(records) > MOST_RECORDS:
            return None
        if (key := (probabilities, bool(back_transform))) not in self._scorers:
            try:
                description = description_of(predictor(probabilities, back_transform=key[1]))
                self._scorers[key] = _RecordScorer(description, probabilities)
            except InputError:
                self._scorers[key] = None
        scorer = self._scorers[key]
        try:
            return None if scorer is None else scorer(records)
        except (Unusual, ArithmeticError, LookupError, ValueError):
            return None


class _RecordScorer:
    def __init__(self, description: Description, probabilities: bool) -> None:
        results = description.probabilities if probabilities else [description.prediction]
        self._cells = RecordCells(list(description.columns.values()))
        self._run = compiled([*description.doubts, *results], list(description.columns))
        self._presence = compiled([description.presence], list(description.columns))
        self._first_result = len(description.doubts)
        self._shape = (-1, len(results)) if probabilities else (-1,)
        has_labels = description.classes is not None and not probabilities
        self._labels = label_array(description.classes or ()) if has_labels else None

    def __call__(self, records: Sequence[dict[Any, Any]]) -> Array:
        first, results, present = self._first_result, [], []
        for cells in self._cells(records):
            outputs = self._run(cells)
            present.append(outputs[-1] == outputs[-1])
            if present[-1] and not any(map(_holds, outputs[:first])):
                results += outputs[first:]
            elif present[-1] or self._presence(cells)[0] == 0:
                raise Unusual
        if self._labels is None:
            values = np.array(results, float).reshape(self._shape)
        else:
            values = self._labels.take(np.array(results, np.intp))
        return values if all(present) else spread(values, np.array(present))


def _holds(test: Any) -> bool:
    return test if type(test) is bool else test.any()
