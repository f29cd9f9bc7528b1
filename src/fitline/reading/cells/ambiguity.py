"""Settles cells that can be read in two ways: 1.234, 01/02/2024 and 58:00.

The first of these that gives an answer counts: the option; the column's other cells in the same
file; its cells in the other files, or what the model was fitted on; the other columns in use.
Where nothing does, or where they disagree, the cell is refused and the option is named.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from fitline.language import Message, remark
from fitline.reading.cells.decisions import refusal
from fitline.reading.cells.evidence import Evidence, Example, Sign
from fitline.reading.columns import quoted
from fitline.reading.options import option


@dataclass(frozen=True)
class Dialect:
    """What a file as a whole says about its cells."""

    typed: bool = False  # it has true numbers and nulls, so its text was meant as text
    delimiter: str = ""
    marks: frozenset[str] = frozenset()  # the decimal marks in its first rows, in any column


class Question(NamedTuple):
    option: str
    answers: tuple[Any, Any]  # in the order of a parsed cell's readings
    meanings: tuple[str, str]
    proofs: tuple[str, str]  # the signs of cells that allow only one answer
    doubts: tuple[str, ...]  # the signs of cells that need the answer

    def proved(self, signs: Collection[str]) -> list[Any]:
        return [answer for answer, s in zip(self.answers, self.proofs, strict=True) if s in signs]

    def ways_out(self) -> str:
        pairs = zip(self.answers, self.meanings, strict=True)
        return ", or ".join(f"{option(self.option, answer)} for {what}" for answer, what in pairs)


QUESTIONS = {
    Sign.NUMBER: Question(
        "decimal",
        (".", ","),
        (Message("a decimal point"), Message("a decimal comma")),
        (Sign.POINT, Sign.COMMA),
        (Sign.EITHER_POINT, Sign.EITHER_COMMA),
    ),
    Sign.DATE: Question(
        "dayfirst",
        (True, False),
        (Message("the day first"), Message("the month first")),
        (Sign.DAY_FIRST, Sign.MONTH_FIRST),
        (Sign.EITHER_ORDER, Sign.DOTTED_DATE),
    ),
    Sign.TIME: Question(
        "clock",
        ("h:mm", "m:ss"),
        (Message("hours and minutes"), Message("minutes and seconds")),
        (Sign.HOURS_FIRST, Sign.MINUTES_FIRST),
        (Sign.EITHER_CLOCK,),
    ),
}


class Answer(NamedTuple):
    value: Any = None  # None where no cell needs one
    is_firm: bool = True  # no later cell could change it, other than by being refused
    note: Message | None = None


class Surroundings(NamedTuple):
    """The part that a column is being read from."""

    number: int
    dialect: Dialect
    proofs: Collection[str]  # among the signs of its columns of values


def settle(
    name: str, question: Question, evidence: Evidence, part: Surroundings, given: Any, saved: Any
) -> Answer:
    """Answer for one column of one part. `given` is the option, and `saved` the model's answer."""
    seen = evidence.examples.get(part.number, {})
    own = question.proved(seen)
    if given is None and len(own) == 2:
        first, second = sorted((seen[sign] for sign in question.proofs), key=_position)
        reason = f"is written otherwise than {quoted(first.text)} in {first.place}. Correct one: "
        raise refusal(name, second, reason + f"no {option(question.option)} fits both")
    if given is not None and own not in ([], [given]):
        other = 1 - question.answers.index(given)
        reason = (
            f"does not fit {option(question.option, given)}, but has {question.meanings[other]}"
        )
        raise refusal(name, seen[question.proofs[other]], reason)
    if given is not None or own:
        return Answer(own[0] if own else given)
    doubts = [sign for sign in question.doubts if sign in seen]
    if not doubts:
        return Answer()
    known = question.proved(evidence.rows) or ([saved] if saved in question.answers else [])
    beside = question.proved(part.proofs)
    if known:
        against = beside or (
            [","] if question.option == "decimal" and part.dialect.marks == {","} else []
        )
        if len(known) == 1 and (not against or known[0] in against):
            return Answer(known[0], False)
    elif (guess := _guess(doubts, beside, evidence, part.dialect, saved)) is not None:
        cell, k = seen[doubts[0]], question.answers.index(guess)
        fact = Message(
            "Column {name!r} has {cell}, which was read with {meaning}.",
            name=name,
            cell=quoted(cell.text),
            meaning=question.meanings[k],
        )
        way_out = option(question.option, question.answers[1 - k])
        advice = Message("If that is wrong, give {option}.", option=way_out)
        is_usual = k == 0 and doubts in ([Sign.EITHER_POINT], [Sign.DOTTED_DATE])
        return Answer(guess, False, None if is_usual else remark(fact, advice))
    raise refusal(name, seen[doubts[0]], f"is ambiguous. Give {question.ways_out()}")


def _position(cell: Example) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", cell.place)][::-1]


def _guess(
    doubts: list[str], beside: list[Any], evidence: Evidence, dialect: Dialect, saved: Any
) -> Any:
    """Return the answer that the other columns or custom give, unless something speaks against it."""
    rows = evidence.rows
    if doubts == [Sign.EITHER_CLOCK]:
        may_be_minutes = Sign.LONG_TIME in rows or Sign.PAST_A_DAY in rows or saved is not None
        return None if may_be_minutes else "h:mm"
    if doubts == [Sign.DOTTED_DATE]:
        return True
    if len(beside) > 1 or (len(doubts) > 1 and Sign.EITHER_POINT in doubts):
        return None
    if Sign.EITHER_ORDER in doubts:
        return beside[0] if beside else None
    separator = "." if doubts == [Sign.EITHER_POINT] else ","
    mark = beside[0] if beside else _customary_mark(separator, dialect)
    # Beside 987, the cell 8.990 may well be 8990, whatever another column does.
    may_group = Sign.HUNDREDS in rows or (Sign.WHOLE in rows and Sign.ROUND_EITHER in rows)
    return None if mark == separator and may_group else mark


def _customary_mark(separator: str, dialect: Dialect) -> str | None:
    """A column that is not in use may hold versions or lists, so it counts only as a second sign."""
    if dialect.delimiter == ";":
        return "," if dialect.marks == {","} else None
    if separator == ",":
        return "." if dialect.delimiter == "," and dialect.marks == {"."} else None
    return None if "," in dialect.marks else "."
