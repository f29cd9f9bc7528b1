"""From a table and a request to rows, a family and settings that the core can fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from fitline.design.blocks import Encoder
from fitline.design.design import Factor
from fitline.design.encoding import Encoding
from fitline.design.request import Request
from fitline.design.scan import Scanned, learn
from fitline.design.table import TrainingTable, read_table
from fitline.errors import InputError
from fitline.families import Family
from fitline.fitting.settings import Settings
from fitline.inference.summarize import Naming
from fitline.inference.terms import TermGroup
from fitline.model.choices import check_settings, family_for, read_options, settings_for
from fitline.reading.chunks import Chunk
from fitline.reading.options import Reading
from fitline.reading.staging import opened
from fitline.sources.device import to_device
from fitline.sources.source import Source


class PosedTable(NamedTuple):
    table: Scanned
    source: Source
    family: Family
    settings: Settings


class Job(NamedTuple):
    """What `fitline.fit` was asked. `given` holds the parameters of the fit itself."""

    request: Request
    given: dict[str, Any]
    device: str


@contextmanager
def training_table(
    data: Any, job: Job, n_jobs: int | None, progress: Any
) -> Iterator[tuple[TrainingTable, Job]]:
    """Read the table, whose rows last until the block ends. The job loses the options of reading."""
    request, given = job.request, dict(job.given)
    reading = {name: given.pop(name) for name in Reading.__annotations__ if name in given}
    check_settings(request.kind, given, n_jobs)
    if given.get("fit_intercept") in (False,):
        request = replace(request, intercept=False)
    with opened(data, read_options(reading), n_jobs, progress) as table:
        yield read_table(table, request), Job(request, given, job.device)


@contextmanager
def posed_table(
    table: TrainingTable, job: Job, target: Factor | None = None
) -> Iterator[PosedTable]:
    scanned = learn(table, job.request, target)
    encoding = scanned.encoder.encoding
    family = family_for(encoding, job.request.kind, job.given)
    settings = settings_for(encoding, family, job.given)
    source = to_device(scanned.encoder.source(scanned.rows), job.device)
    try:
        yield PosedTable(scanned, source, family, settings)
    except InputError:  # the core knows a row only by its position among those fitted
        scanned.rows.each(partial(check_rows, scanned.encoder, family))
        raise


def check_rows(encoder: Encoder, family: Family, chunk: Chunk) -> None:
    """Refuse a value that cannot be fitted, and name its row as the user knows it."""
    encoder.check_sizes(chunk)
    check_target(encoder.encoding, family, chunk)


def check_target(encoding: Encoding, family: Family, chunk: Chunk) -> None:
    if chunk.n_rows and (refused := family.response.first_refused(encoding.target(chunk))):
        row, cause = refused
        raise InputError(
            f"Column {encoding.design.target.name!r}, {chunk.place(row)}: {cause} in a "
            f"{family.title} model. Correct the row, or choose another kind."
        ) from None


def naming_of(encoding: Encoding) -> Naming:
    groups = tuple(
        TermGroup(term.name, tuple(sorted(term.factors)), tuple(term.columns.tolist()))
        for term in encoding.term_columns
    )
    return Naming(encoding.names, encoding.classes, encoding.design.target.name, groups)
