"""From rows that are ready to fit to a model with its summary."""

from dataclasses import replace

from fitline.design.blocks import Encoder
from fitline.design.rows import Split
from fitline.fitting.fit import fit_with_columns
from fitline.inference.covariance import ErrorChoices, why_no_inference
from fitline.inference.evaluate import evaluate
from fitline.inference.summarize import summarize
from fitline.language import Message
from fitline.model.back_transform import smearing_of
from fitline.model.choices import (
    choice_notes,
)
from fitline.model.error_choices import errors_for_weights
from fitline.model.model import Model
from fitline.model.posing import PosedTable, naming_of
from fitline.model.predictions import prediction_notes


def fit_posed(posed: PosedTable, errors: ErrorChoices, split: Split | None) -> Model:
    """Fit and summarise. Nothing is warned of, and the model has no rows for pictures yet."""
    table, source, encoding = posed.table, posed.source, posed.table.encoder.encoding
    columns, absorption, notes = None, None, [*table.notes]
    weight_notes: list[Message] = []
    if table.absorbed:
        from fitline.model.absorbing import fit_with_effects

        encoding, fitted, source, absorption, absorbed_notes = fit_with_effects(posed, errors)
        notes += absorbed_notes
    else:
        fitted, columns = fit_with_columns(source, posed.family, posed.settings)
    if why_no_inference(fitted) is None:
        errors, weight_notes = errors_for_weights(errors, fitted.family, encoding, table.rows)
    summary = summarize(fitted, source, naming_of(encoding), errors, columns, absorption)
    notes += [*choice_notes(encoding, posed.settings), *weight_notes, *summary.notes]
    notes += prediction_notes(encoding, fitted.family, fitted.threshold)
    statistics = summary.statistics | smearing_of(encoding.design.target, fitted, source)
    summary = replace(summary, notes=tuple(notes), n_dropped=table.n_dropped, statistics=statistics)
    if table.held_out is not None:
        held_out = Encoder(encoding, may_average=True).source(table.held_out)
        summary = replace(summary, test_metrics=evaluate(fitted, held_out))
    return Model(encoding, fitted, summary, split)
