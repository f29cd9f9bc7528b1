"""`where=`: a condition that keeps some of a table's rows."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from fitline.design.design import Factor
from fitline.design.evaluation import raw_values
from fitline.design.expressions import READERS
from fitline.design.syntax import Syntax
from fitline.design.tokens import suggesting_backticks, tokenize
from fitline.errors import InputError
from fitline.language import Message, sentences
from fitline.linalg.arrays import Array
from fitline.reading.chunks import Chunk, Chunks

_EXAMPLE = "where=\"year >= 2000 and city != 'Oslo'\""


def parse_where(text: str, find: Callable[[str], str], columns: Sequence[str]) -> Factor:
    """Return the condition, named by its text. `find` gives the spelling of one of the `columns`."""
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"where must be a condition, written as text, such as {_EXAMPLE}.")
    with suggesting_backticks(text, columns):
        syntax = Syntax(tokenize(text, "where", find)[:-1], find, "where")
        condition = syntax.condition(syntax.root)
    if any(part.operation in ("center", "scale") for part in condition.walk()):
        raise InputError(
            "where cannot hold center() or scale(), whose constants come from the rows that it "
            f"keeps. Compare with numbers, as in {_EXAMPLE}."
        )
    return Factor(syntax.name, condition)


def with_where_columns(kinds: Mapping[str, str | None], where: Factor) -> dict[str, str | None]:
    """Add the condition's columns to those that are read. It takes each for what it holds."""
    kinds = dict(kinds)
    readers = list(where.expression.readers())
    as_text = {name for r in readers if READERS[r.operation] == "labels" for name in r.columns}
    as_numbers = {name for r in readers if READERS[r.operation] == "numbers" for name in r.columns}
    for name in where.expression.columns:
        if name not in kinds:
            kinds[name] = "labels" if name in as_text - as_numbers else None
        elif name in as_numbers and kinds[name] == "labels":
            kinds[name] = "numbers"  # only the reader knows how the file writes them
    return kinds


def holds(where: Factor, chunk: Chunk) -> Array:
    """Return the mask of the rows where the condition is true, and neither false nor missing."""
    return raw_values(where.expression, chunk) == 1


def select_where(where: Factor, chunks: Chunks) -> tuple[Chunks, Message]:
    """Return the rows that are kept, and the note that counts them."""
    total, kept, unknown = chunks.fold(partial(_count, where))
    gaps = Message("In {n:,} of the others it lacks a value.", n=unknown) if unknown else ""
    if total and not kept:
        raise InputError(
            f"None of the {total:,} rows has {where.name}. Check where=. {gaps}".rstrip()
        )
    note = Message(
        "Kept the {kept:,} of {total:,} rows where {condition}.",
        kept=kept,
        total=total,
        condition=where.name,
    )
    return chunks.where(partial(holds, where)), sentences(note, gaps)


def _count(where: Factor, chunk: Chunk) -> tuple[int, int, int]:
    values = raw_values(where.expression, chunk)
    return chunk.n_rows, int(np.count_nonzero(values == 1)), int(np.isnan(values).sum())
