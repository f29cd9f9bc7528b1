"""A model's coefficients as a reader would name them: by column, with levels and no [T.x]."""

from collections.abc import Hashable, Iterator
from itertools import product
from typing import NamedTuple

from fitline.design.design import Factor
from fitline.design.encoding import Encoding
from fitline.design.layout import Coding
from fitline.findings.notation import Notation
from fitline.language import Message

MISSING = Message("(missing)")


class TermLabel(NamedTuple):
    """One column of X."""

    position: int
    columns: tuple[str, ...]  # of the table, which it is made from
    parts: tuple["LabelPart", ...]

    @property
    def key(self) -> Hashable:
        """What is equal for the same coefficient in two models, whatever the order of factors."""
        return frozenset(self.parts)

    @property
    def references(self) -> tuple[str, ...]:
        return tuple(part.reference for part in self.parts if part.reference is not None)


class LabelPart(NamedTuple):
    """What one factor puts in a product: a level of a column, or a number under its own name."""

    name: str
    level: str | None = None
    reference: str | None = None


def term_labels(encoding: Encoding) -> list[TermLabel]:
    labels: list[TermLabel] = []
    for span in encoding.spans:
        factors = [coding.factor for coding in span.codings]
        columns = tuple(dict.fromkeys(name for f in factors for name in f.expression.columns))
        slowest_first = (list(_parts(encoding, coding)) for coding in reversed(span.codings))
        for parts in product(*slowest_first):
            labels.append(TermLabel(len(labels), columns, parts[::-1]))
    return labels


def _level_text(encoding: Encoding, factor: Factor, position: int) -> str:
    if position == len(factor.levels):
        return MISSING
    notation = Notation.of_column(encoding.conventions, factor.expression.column)
    return notation.level(factor.levels[position])


def _parts(encoding: Encoding, coding: Coding) -> Iterator[LabelPart]:
    factor, omitted = coding.factor, coding.omitted
    name = factor.expression.column if factor.expression.is_column else factor.name
    name = name[2:-1] if name.startswith("I(") and not factor.expression.is_column else name
    if factor.categorical:
        reference = None if omitted is None else _level_text(encoding, factor, omitted)
        for position in range(factor.n_levels):
            if position != omitted:
                yield LabelPart(name, _level_text(encoding, factor, position), reference)
    elif factor.boolean and omitted is None:
        yield from (LabelPart(name, "False"), LabelPart(name, "True"))
    elif factor.boolean and factor.expression.is_column:
        yield LabelPart(name, "True", "False")
    elif factor.expression.operation == "missing":
        yield LabelPart(factor.expression.columns[0], MISSING)
    elif factor.expression.is_basis:
        yield from (LabelPart(f"{name} [{k + 1}]") for k in range(coding.width))
    else:
        yield LabelPart(name)


def crossed(words: list[str]) -> str:
    """Join the factors of a product."""
    if len(words) == 1:
        return words[0]
    return Message("{first} × {next}", first=crossed(words[:-1]), next=words[-1])


def short_label(label: TermLabel) -> str:
    """Return its name under a heading that names the columns: "Oslo", or "age × Oslo"."""
    return crossed([part.name if part.level is None else part.level for part in label.parts])


def full_label(label: TermLabel) -> str:
    """Return its name where it stands alone: "city: Oslo"."""
    return crossed(
        [
            part.name
            if part.level is None
            else Message("{name}: {level}", name=part.name, level=part.level)
            for part in label.parts
        ]
    )
