"""The table that `predict` writes: the input's cells, and then the model's results."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from fitline.model.predicting import Predicting
from fitline.model.predictions import Predictions, undetermined_note
from fitline.reading import Table, arrow
from fitline.reading.arrow import Cells
from fitline.reading.columns import Label
from fitline.reading.labels import label_array


def prediction_batches(
    model: Predicting, table: Table, extras: Mapping[str, Any], notes: list[str]
) -> Iterator[Any]:
    """Yield Arrow record batches: at least one, so that a table without rows keeps its header."""
    results = model.predict_batches(table, **extras)
    added = _new_names(model, table, extras, notes)
    n_rows = n_missing = n_undetermined = 0
    for batch, predictions in results:
        columns = [*batch.cells.columns, *_result_columns(predictions, model.classes)]
        yield pa.RecordBatch.from_arrays(columns, names=[*batch.cells.schema.names, *added])
        n_rows += batch.n_rows
        n_undetermined += predictions.undetermined
        n_missing += int(predictions.missing.sum())
    if not n_rows:
        names = [*table.names, *added]
        yield pa.RecordBatch.from_arrays([arrow.strings([])] * len(names), names=names)
        notes.append("The table has no rows.")
    notes[:0] = [*table.notes, *(() if "back_transform" in extras else model.prediction_notes)]
    if n_undetermined:
        notes.append(undetermined_note(n_undetermined))
    if n_missing:
        cause = " or a new level" if model.encoding.skips_rows else ""
        cause += " or a group without a model" * bool(model.by)
        notes.append(
            f"No prediction for {n_missing:,} of {n_rows:,} rows, for a missing value{cause}."
        )


def _new_names(
    model: Predicting, table: Table, extras: Mapping[str, Any], notes: list[str]
) -> list[str]:
    names, classes = ["prediction"], model.classes or ()
    if "probabilities" in extras:
        names += [f"probability_{label}" for label in classes]
    if "interval" in extras:
        of_classes = [f"_{label}" for label in classes] if len(classes) > 2 else [""]
        names += [end + label for label in of_classes for end in ("lower", "upper")]
    suffix, number = "", 1
    while any(name + suffix in table.names for name in names):
        number += 1
        suffix = f"_{number}"
    if suffix:
        notes.append(f"The new columns end in {suffix!r}, as the table already has such names.")
    return [name + suffix for name in names]


def _result_columns(predictions: Predictions, classes: Sequence[Label] | None) -> list[Cells]:
    missing = predictions.missing
    if classes is None:
        columns = [arrow.from_numpy(predictions.values, missing)]
    else:
        codes = dict(zip(classes, range(len(classes)), strict=True))
        chosen = np.array([codes.get(label, 0) for label in predictions.values.tolist()])
        columns = [_class_cells(classes).take(arrow.from_numpy(chosen, missing))]
    for block in (predictions.probabilities, predictions.limits):
        if block is not None:
            columns += [
                arrow.from_numpy(values, missing)
                for values in block.reshape(len(block), np.prod(block.shape[1:])).T
            ]
    return columns


def _class_cells(classes: Sequence[Label]) -> Cells:
    labels = label_array(classes)
    is_text = labels.dtype == object
    return arrow.strings([str(label) for label in classes]) if is_text else arrow.from_numpy(labels)
