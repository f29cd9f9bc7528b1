"""Gives each group the fit that it would get alone. The kind and the classes are chosen once."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial

import numpy as np

from fitline.design.design import Factor
from fitline.design.grouping import Grouping, groupings_of
from fitline.design.scan import settled_target
from fitline.design.table import TrainingTable
from fitline.design.training import usable
from fitline.design.usable import Usable
from fitline.errors import (
    CollinearityWarning,
    ConvergenceWarning,
    DivergenceError,
    FitlineWarning,
    InputError,
    SeparationWarning,
    warn,
)
from fitline.fitting.warnings import cautions
from fitline.inference.covariance import ErrorChoices
from fitline.language import Message
from fitline.linalg.arrays import Array
from fitline.model.choices import choice_notes, family_for, settings_for, without_dicts
from fitline.model.error_choices import errors_for_weights
from fitline.model.groups.models import Models
from fitline.model.groups.rows import rows_of_groups
from fitline.model.groups.together import fit_together
from fitline.model.model import Model
from fitline.model.one_fit import fit_posed
from fitline.model.posing import Job, posed_table
from fitline.model.predictions import prediction_notes
from fitline.passes.by_level import LevelSums
from fitline.reading.chunks import Chunk, Chunks, Task
from fitline.reading.labels import numbers
from fitline.text import listing

_TROUBLES: dict[type[Warning], str] = {
    CollinearityWarning: Message("have columns that are constant or combinations of others"),
    SeparationWarning: Message("have separated rows, so some coefficients have no finite estimate"),
    ConvergenceWarning: Message("did not converge"),
}


def fit_each_group(table: TrainingTable, job: Job, errors: ErrorChoices) -> Models:
    rows, _, notes = Usable(table.by, None, None).select(table.chunks)
    [groups] = groupings_of([table.by], rows, table.untyped)
    table = replace(table, chunks=rows)
    target, kind_notes = settled_target(table, job.request)
    settled = replace(table.encoding, design=replace(table.encoding.design, target=target))
    family = family_for(settled, job.request.kind, job.given)
    settings = settings_for(settled, family, without_dicts(job.given))
    rows, n_dropped, row_notes = usable(settled, table.split).select(rows)
    shared = choice_notes(settled, settings)
    if not settings.penalised:
        errors, weight_notes = errors_for_weights(errors, family, settled, rows)
        shared += weight_notes
    shared += prediction_notes(settled, family, settings.threshold)
    notes = [*table.reading_notes, *kind_notes, *table.notes, *notes, *row_notes, *shared]

    table = replace(table, reading_notes=(), notes=[])
    together = fit_together(table, job, errors, target, family, groups)
    rest = np.arange(groups.n_levels)
    if together is not None:
        rest = np.setdiff1d(rest, together.codes, assume_unique=True)
        if n_dropped:
            dropped = _sizes(table.chunks, groups, settled.counts) - _sizes(
                rows, groups, settled.counts
            )
            together.summaries.sums["dropped"] = dropped[together.codes]
    alone, failed = _one_by_one(table, job, errors, target, groups, rest)
    if together is None and not alone:
        raise InputError(f"No group could be fitted. The first: {failed[min(failed)]}")
    encoding = together.encoding if together else next(iter(alone.values())).encoding
    summaries, codes = (together.summaries, together.codes) if together else (None, rest[:0])
    models = Models(groups, encoding, summaries, codes, tuple(shared), alone, failed, ())
    troubles = _troubles(models)
    for category, text in troubles:
        warn(text, category)
    return replace(models, all_notes=(*notes, *(text for _, text in troubles)))


def _sizes(rows: Chunks, groups: Grouping, counts: str | None = None) -> Array:
    return rows.fold(partial(_count_rows, groups, counts)).whole()[:, 0]


def _count_rows(groups: Grouping, counts: str | None, chunk: Chunk) -> LevelSums:
    repeats = (
        np.ones(chunk.n_rows) if counts is None else np.nan_to_num(numbers(chunk, counts), nan=1)
    )
    return LevelSums.of_rows(groups.codes(chunk), groups.n_levels, repeats[None])


def _one_by_one(
    table: TrainingTable,
    job: Job,
    errors: ErrorChoices,
    target: Factor,
    groups: Grouping,
    codes: Array,
) -> tuple[dict[int, Model], dict[int, str]]:
    """Return the groups' models, and the reasons of those that have none."""
    models: dict[int, Model] = {}
    failed: dict[int, str] = {}
    if not len(codes):
        return models, failed
    sizes, width = _sizes(table.chunks, groups).astype(int), 3 + len(table.encoding.design.inputs)
    for code, rows in rows_of_groups(table.chunks, groups, codes, sizes, width):
        try:
            with posed_table(replace(table, chunks=rows), job, target) as posed:
                _check_classes(target, posed.table.rows, posed.table.encoder.encoding.target)
                models[code] = fit_posed(posed, errors, table.split)
        except (InputError, DivergenceError) as error:
            failed[code] = str(error)
    return dict(sorted(models.items())), dict(sorted(failed.items()))


def _check_classes(target: Factor, rows: Chunks, codes_of: Task[Array]) -> None:
    if target.categorical:
        counts = rows.fold(partial(_class_counts, codes_of, len(target.levels)))
        if absent := [level for level, n in zip(target.levels, counts, strict=True) if not n]:
            raise InputError(f"No row of this group has the class {listing(absent)}.")


def _class_counts(codes_of: Task[Array], n_classes: int, chunk: Chunk) -> Array:
    return np.bincount(codes_of(chunk), minlength=n_classes)


def _troubles(models: Models) -> list[tuple[type[Warning], Message]]:
    """Return one warning for each kind of trouble, which counts the groups that have it."""
    found: dict[type[Warning], list[int]] = defaultdict(list)
    for code, model in models.alone.items():
        for category in {caution.category for caution in cautions(model.fitted, None)}:
            found[category].append(code)

    def counted(codes: list[int]) -> str:
        keys = listing([models.key_of(code) for code in codes], 3)
        return Message(
            "{n:,} of {total:,} groups ({keys})",
            n=len(codes),
            total=models.groups.n_levels,
            keys=keys,
        )

    troubles = [
        (
            category,
            Message(
                "{groups} {trouble}. Each one's notes say more.",
                groups=counted(codes),
                trouble=_TROUBLES[category],
            ),
        )
        for category, codes in found.items()
    ]
    if models.reasons:
        [(commonest, _)] = Counter(models.reasons.values()).most_common(1)
        text = Message(
            "{groups} could not be fitted. The commonest reason: {reason}",
            groups=counted(list(models.reasons)),
            reason=commonest,
        )
        troubles.append((FitlineWarning, text))
    return troubles
