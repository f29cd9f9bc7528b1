"""What each column holds, gathered while the table is read, and which columns say nothing."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from fitline.errors import InputError
from fitline.reading.chunks import Chunk
from fitline.reading.columns import Column, Label, Numbers
from fitline.reading.labels import is_missing, tally
from fitline.reading.options import MAX_LEVELS

# Text is an identifier when its distinct values number at least this share of its rows.
NEARLY_ALL = 0.9
_COUNTER_NAME = re.compile(r"id|rownames|unnamed: \d+", re.IGNORECASE)
# These may count rows too, but a column is left out unasked only under one of the names above.
_KEY_NAME = re.compile(r"(?i:(.*[ _.-])?(id|no\.?|nr\.?|#)|index|row|序号|编号)|.*[a-z]I[dD]")


class Profile(NamedTuple):
    """Facts about one column that merge across chunks."""

    kinds: frozenset[str]  # of "numbers", "dates", "booleans" and "text"; none if it is empty
    present: int = 0
    distinct: int = 0  # summed over the chunks, so at least the true number
    labels: frozenset[Label] | None = frozenset()  # None where they are not kept
    units: frozenset[str] = frozenset()  # "" stands for bare numbers

    @property
    def is_identifier(self) -> bool:
        distinct = len(self.labels) if self.labels else self.distinct
        return "booleans" not in self.kinds and distinct >= max(3, NEARLY_ALL * self.present)

    def merge(self, other: "Profile") -> "Profile":
        labels = None
        if self.labels is not None and other.labels is not None:
            labels = self.labels if other.labels <= self.labels else self.labels | other.labels
        return Profile(
            self.kinds | other.kinds,
            self.present + other.present,
            self.distinct + other.distinct,
            None if labels is None or len(labels) > MAX_LEVELS else labels,
            self.units | other.units,
        )


Profiles: TypeAlias = dict[str, Profile]


def merge_profiles(left: Profiles, right: Profiles) -> Profiles:
    return left | {name: left[name].merge(p) if name in left else p for name, p in right.items()}


@dataclass(frozen=True)
class Survey:
    """Profiles the `columns`. Those among `wildcards` were not asked for by name."""

    columns: Collection[str]
    wildcards: Collection[str]
    unnamed: Collection[str]

    def profile(self, chunk: Chunk) -> Profiles:
        return {
            name: _profile(chunk.columns[name], name in chunk.gaps, self._may_be_a_key(name))
            for name in self.columns
            if name in chunk.columns
        }

    def _may_be_a_key(self, name: str) -> bool:
        return name in self.wildcards and (
            self._is_counter(name) or bool(_KEY_NAME.fullmatch(name))
        )

    def _is_counter(self, name: str) -> bool:
        return name in self.unnamed or bool(_COUNTER_NAME.fullmatch(name))

    def overflowing(self, profiles: Profiles) -> set[str]:
        """Return the identifiers that need not be kept, and refuse other columns as varied."""
        names = {name for name, profile in profiles.items() if profile.labels is None}
        for name in sorted(names):
            if not (name in self.wildcards and profiles[name].is_identifier):
                raise too_many_levels(name)
        return names

    def left_out(self, profiles: Profiles) -> dict[str, str]:
        """Return the columns that would only spoil the fit, each with the note that says so."""
        self.overflowing(profiles)
        notes = {}
        for name, profile in profiles.items():
            _check_one_kind(name, profile)
            if name not in self.wildcards:
                continue
            is_text = "text" in profile.kinds
            if not profile.present:
                notes[name] = f"Column {name!r} is left out: it is empty."
            elif profile.is_identifier and (is_text or self._is_counter(name)):
                what = "its text differs in nearly every row" if is_text else "it counts the rows"
                notes[name] = (
                    f"Column {name!r} is left out as an identifier: {what}. "
                    "Name it in a formula to use it."
                )
        return notes

    def suspects(self, profiles: Profiles, left_out: Collection[str]) -> list[str]:
        """Return a note for each column that is fitted, though it may be an identifier."""
        return [
            f"Column {name!r} looks like an identifier, and was fitted as a number. "
            "If it is one, leave it out (drop= or --drop)."
            for name, profile in profiles.items()
            if name not in left_out and "numbers" in profile.kinds and profile.is_identifier
        ]


def _check_one_kind(name: str, profile: Profile) -> None:
    """Refuse a column whose files or partitions disagree on what it holds."""
    kinds, units = sorted(profile.kinds), profile.units
    if len(kinds) == 1 and (len(units - {""}) > 1 or units == {"", "%"}):
        kinds = [f"amounts in {unit!r}" if unit else "bare numbers" for unit in sorted(units)]
    if len(kinds) > 1:
        raise InputError(
            f"Column {name!r} holds {' in some parts and '.join(kinds)} in others. "
            "Give it one type and one unit throughout."
        )


def too_many_levels(name: str) -> InputError:
    return InputError(
        f"Column {name!r} has more than {MAX_LEVELS:,} different values, which is the limit for "
        "categories. Leave it out (drop= or --drop), or merge its rare values."
    )


def _profile(column: Column, has_gaps: bool, may_be_a_key: bool) -> Profile:
    if isinstance(column, Numbers):
        values = column.values[~is_missing(column)] if has_gaps else column.values
        if not len(values):
            return Profile(frozenset())
        is_whole = may_be_a_key and np.array_equal(values, np.rint(values))
        distinct = len(np.unique(values)) if is_whole else 0
        kinds = frozenset(["dates" if column.dates else "numbers"])
        return Profile(kinds, len(values), distinct, units=frozenset([column.unit]))
    counts = tally(column)
    kind = "booleans" if all(isinstance(level, bool) for level in counts) else "text"
    labels = frozenset(counts) if len(counts) <= MAX_LEVELS else None
    return Profile(frozenset([kind] if counts else []), sum(counts.values()), len(counts), labels)
