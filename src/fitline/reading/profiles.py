"""What each column of a training table holds, and which columns would only spoil a fit."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from fitline.errors import InputError
from fitline.language import Message, remark
from fitline.reading.chunks import Chunk
from fitline.reading.columns import Label, Labels, Numbers
from fitline.reading.labels import tally
from fitline.reading.options import MAX_LEVELS

# A column is an identifier when its distinct values number at least this share of its rows.
NEARLY_ALL = 0.9
_ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?id|rownames|unnamed: \d+|.+[ _.-](no|nr|#)\.?|"
    r"(row|serial|record|case|line|employee|customer|order|account)[ _.-]?(number|num|no))"
    r"|.*[a-z](I[dD]|No)|.*(序号|编号|学号|工号|番号|번호)"
)
# These may name a measurement too, such as nitric oxide, so their values must also run in order.
_COUNTER_NAME = re.compile(r"(?i:(no|nr|obs)\.?|#|№|s/n|index|idx|row)")
_DIGIT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])")


class Profile(NamedTuple):
    """Facts about one column that merge across chunks."""

    present: int
    distinct: int = 0  # summed over the chunks, so at least the true number
    low: float = np.inf
    high: float = -np.inf
    labels: Counter[Label] | None = None  # with their rows; None for numbers, and past the limit
    is_labelled: bool = False

    @property
    def is_identifier(self) -> bool:
        distinct = (
            len(self.labels) if self.labels else min(self.distinct, abs(self.high - self.low) + 1)
        )
        return distinct >= max(3, NEARLY_ALL * self.present)

    def merge(self, later: "Profile") -> "Profile":
        if not (self.present and later.present):
            return self if self.present else later
        labels = None
        if self.labels is not None and later.labels is not None:
            labels = self.labels.copy()
            labels.update(later.labels)
        return Profile(
            self.present + later.present,
            self.distinct + later.distinct,
            min(self.low, later.low),
            max(self.high, later.high),
            None if labels is None or len(labels) > MAX_LEVELS else labels,
            self.is_labelled,
        )


Profiles: TypeAlias = dict[str, Profile]


def merge_profiles(left: Profiles, right: Profiles) -> Profiles:
    return left | {name: left[name].merge(p) if name in left else p for name, p in right.items()}


@dataclass(frozen=True)
class Profiler:
    """The `modelled` columns give terms, and the `unasked` among them were not named by the user."""

    modelled: Collection[str]
    unasked: Collection[str]
    unnamed: Collection[str]
    counts_labels: bool = False  # whether every label's rows are needed, to merge similar labels

    def profile(self, chunk: Chunk) -> Profiles:
        return {
            name: self._of_numbers(name, column)
            if isinstance(column, Numbers)
            else self._of_labels(name, column, name in chunk.gaps)
            for name, column in chunk.columns.items()
        }

    def _of_numbers(self, name: str, column: Numbers) -> Profile:
        (low, high, present), distinct = column.extent, 0
        if name in self.unasked and self._may_count_rows(name):
            values = column.values[column.values == column.values]
            if high > 2**53:  # where floats no longer tell neighbours apart
                distinct, high = present, np.inf
            elif np.array_equal(values, np.rint(values)):
                distinct = int(np.count_nonzero(np.diff(np.sort(values)))) + 1
        return Profile(present, distinct, low, high)

    def _of_labels(self, name: str, column: Labels, has_gaps: bool) -> Profile:
        n_rows, n_levels = len(column.codes), len(column.levels)
        if n_levels > MAX_LEVELS and name not in self.modelled:
            return Profile(n_rows, is_labelled=True)
        is_plain = not has_gaps and 10 * n_levels < min(n_rows, MAX_LEVELS)
        if not self.counts_labels and (is_plain or name not in self.modelled):
            levels = column.levels if name in self.modelled else ()
            return Profile(n_rows, labels=Counter(dict.fromkeys(levels, 1)), is_labelled=True)
        counts = Counter(tally(column))
        kept = counts if len(counts) <= MAX_LEVELS else None
        return Profile(counts.total(), len(counts), labels=kept, is_labelled=True)

    def _may_count_rows(self, name: str) -> bool:
        return name in self.unnamed or bool(
            _ID_NAME.fullmatch(name) or _COUNTER_NAME.fullmatch(name)
        )

    def overflowing(self, profiles: Profiles) -> set[str]:
        """Return the identifiers that need not be kept, and refuse other terms as varied."""
        names = {
            n
            for n, p in profiles.items()
            if p.is_labelled and p.labels is None and n in self.modelled
        }
        for name in sorted(names):
            if not (name in self.unasked and profiles[name].is_identifier):
                raise too_many_levels(name)
        return names

    def left_out(self, profiles: Profiles, of_codes: Collection[str] = ()) -> dict[str, Message]:
        """Return the columns that would only spoil the fit, each with the note that says so."""
        self.overflowing(profiles)
        notes = {}
        for name, profile in profiles.items():
            if name in self.unasked and not profile.present:
                notes[name] = Message("Column {name!r} is left out: it is empty.", name=name)
            elif name in self.unasked and (why := self._identifies(name, profile, of_codes)):
                fact = Message(
                    "Column {name!r} is left out as an identifier: {why}.", name=name, why=why
                )
                notes[name] = remark(fact, Message("Name it in a formula to use it."))
        return notes

    def _identifies(self, name: str, profile: Profile, of_codes: Collection[str]) -> str:
        if name in of_codes:
            return Message("it holds codes of digits and letters")
        if not profile.is_identifier:
            return ""
        if profile.is_labelled:
            return Message("its text differs in nearly every row")
        runs_in_order = profile.high - profile.low < 1.5 * profile.present
        return (
            Message("it numbers the rows")
            if runs_in_order or not _COUNTER_NAME.fullmatch(name)
            else ""
        )

    def suspects(self, profiles: Profiles, left_out: Collection[str]) -> list[Message]:
        """Return a note for each column that is fitted as numbers, though it may be something else."""
        notes = []
        for name, profile in profiles.items():
            if name in left_out or profile.is_labelled:
                continue
            if profile.is_identifier:
                fact = Message(
                    "Column {name!r} looks like an identifier, and was fitted as a number.",
                    name=name,
                )
                advice = Message("If it is one, leave it out (drop= or --drop).")
                notes.append(remark(fact, advice))
            elif profile.low > 1e7 and all(
                _DIGIT_DATE.fullmatch(f"{v:.15g}") for v in (profile.low, profile.high)
            ):
                fact = Message(
                    "Column {name!r} has {example}, and was read as numbers.",
                    name=name,
                    example=f"{profile.low:.0f}",
                )
                advice = Message("If these are dates, write them as 2024-01-31.")
                notes.append(remark(fact, advice))
        return notes


def too_many_levels(name: str) -> InputError:
    return InputError(
        f"Column {name!r} has more than {MAX_LEVELS:,} different values, which is the limit for "
        "categories. Leave it out (drop= or --drop), or merge its rare values."
    )
