"""Puts a model beside the rows that it kept, or beside a table, for its report and its pictures."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from fitline.design.changes import Reach
from fitline.design.encoding import Encoding
from fitline.design.new_rows import for_table, rescan
from fitline.errors import InputError
from fitline.findings.model_rows import Interval, ModelRows, OwnUnits, RowSample
from fitline.fitting.fitted import Fitted
from fitline.inference.summary import Summary
from fitline.linalg.arrays import Array
from fitline.model.averaging import Means, Setting, averages
from fitline.model.back_transform import Unlogged, back_transformed
from fitline.model.effects import Population
from fitline.model.posing import check_target
from fitline.model.preview import GIVEN_ROWS, KeptRows, Preview, kept_rows
from fitline.reading.chunks import Chunk, LocalChunks, holding
from fitline.reading.columns import Column, Label, Labels, Numbers
from fitline.reading.labels import as_labels
from fitline.reading.staging import Opened


class _SampleMeans(Population):
    """The MeanPredictions of a sample."""

    def under(self, settings: Sequence[Mapping[str, Label]]) -> Array:
        reach = Reach.of_columns(self.encoding, list(settings[0]))
        return averages(self.fitted, self.rows, [Means(reach, list(map(Setting, settings)))])[0]

    def intervals(self, estimates: Array, columns: Sequence[str]) -> Interval:
        moved = Reach.of_columns(self.encoding, columns).columns
        found = self.inferred(estimates, np.broadcast_to(moved, (len(estimates), len(moved))))
        return Interval(found["estimate"], found["ci_low"], found["ci_high"])


def with_preview(
    encoding: Encoding, fitted: Fitted, summary: Summary, preview: Preview
) -> ModelRows:
    sample = _joined(preview.fitted, "fitted")
    checked = sample if preview.held_out is None else _joined(preview.held_out, "held-out")
    return _model_rows(encoding, fitted, summary, sample, checked)


def with_table(
    encoding: Encoding, fitted: Fitted, summary: Summary, table: Opened, where: str | None
) -> ModelRows:
    """As in `effects`, the `where` of the fit applies if the table has its columns."""
    own = for_table(table, encoding).where
    conditions = [text for text in (None if own is None else own.name, where) if text is not None]
    both = " and ".join(f"({text})" for text in conditions)
    scanned = rescan(table, encoding, conditions[0] if len(conditions) == 1 else both or None)
    encoding = scanned.encoder.encoding
    scanned.rows.each(partial(check_target, encoding, fitted.family))
    # A level that training lacked is refused here, where its row still has a name.
    scanned.rows.each(partial(_check_levels, encoding))
    sample = _joined(kept_rows(scanned.rows, len(encoding.design.inputs), GIVEN_ROWS), "given")
    return _model_rows(encoding, fitted, summary, sample, sample)


def _check_levels(encoding: Encoding, chunk: Chunk) -> None:
    for factor in (encoding.design.target, *encoding.design.factors):
        encoding.values(factor, chunk)
    encoding.offset(chunk)


def _model_rows(
    encoding: Encoding, fitted: Fitted, summary: Summary, sample: RowSample, checked: RowSample
) -> ModelRows:
    own = _own_units(encoding, fitted, summary)
    chunks = LocalChunks([holding(sample.chunk)], None, resident=True)
    predicting = fitted if own is None else own.fitted
    means = _SampleMeans(encoding, predicting, summary.uncertainty, summary.level, chunks)
    return ModelRows(encoding, fitted, summary, sample, checked, own, means)


def _own_units(encoding: Encoding, fitted: Fitted, summary: Summary) -> OwnUnits | None:
    target = encoding.design.target
    if (link := Unlogged.of(target, fitted.family)) is None:
        return None
    inner = target.expression.arguments[0]
    parts = inner.arguments if inner.operation == "+" else (inner,)
    unshifted = [part for part in parts if part.operation != "number"]
    if [part.is_column for part in unshifted] == [True]:
        name = unshifted[0].column
    elif len(unshifted) == len(parts) and target.name.endswith(")"):
        name = target.name.removeprefix("I(").partition("(")[2][: -1 - target.name.startswith("I(")]
    else:
        return None
    with suppress(InputError):  # a file of version 1 lacks the smearing factor
        return OwnUnits(name, back_transformed(target, fitted, summary), link.mean)
    return None


def _joined(kept: KeptRows, origin: str) -> RowSample:
    parts = [part for part in kept.parts if part.n_rows]
    columns = {name: _stacked([part.columns[name] for part in parts]) for name in parts[0].columns}
    gaps = frozenset().union(*(part.gaps for part in parts))
    chunk = Chunk(columns, sum(part.n_rows for part in parts), str, 0, gaps)
    return RowSample(chunk, kept.drawn_from, origin)


def _stacked(parts: list[Column]) -> Column:
    numbers = [part for part in parts if isinstance(part, Numbers)]
    if len(numbers) == len(parts):
        return replace(numbers[0], values=np.concatenate([part.values for part in numbers]))
    positions: dict[Label, int] = {}
    codes = []
    for part in map(as_labels, parts):
        recode = [positions.setdefault(level, len(positions)) for level in part.levels]
        codes.append(np.array([*recode, -1], np.int32)[part.codes])
    return Labels(np.concatenate(codes), tuple(positions))
