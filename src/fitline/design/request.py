"""What the user asked to fit, resolved against the names in a table's header."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitline.design.design import Design, plain
from fitline.design.encoding import MISSING_RULES, UNSEEN_RULES, Encoding
from fitline.design.formula import parse_formula
from fitline.design.rows import Split
from fitline.design.target import check_target
from fitline.design.tokens import suggesting_backticks
from fitline.design.where import parse_where
from fitline.errors import InputError
from fitline.reading import Table
from fitline.reading.columns import Label
from fitline.text import listing


@dataclass(frozen=True)
class Request:
    """The arguments of `fitline.fit` that concern the table. Making one checks it."""

    target: str | None = None
    formula: str | None = None
    kind: str | None = None
    drop: Sequence[str] = ()
    weights: str | None = None
    counts: str | None = None
    cluster: Sequence[str] = ()
    time: str | None = None
    unseen: str = "error"
    split: Split | None = None
    intercept: bool = True
    event: Label | None = None
    trials: str | None = None
    where: str | None = None
    missing: str = "drop"
    by: Sequence[str] = ()

    def __post_init__(self) -> None:
        if (self.target is None) == (self.formula is None):
            raise InputError(
                "Give either a target, such as target='price', or a formula, such as "
                "formula='price ~ area + city', and not both."
            )
        for role in ("target", "weights", "counts", "time", "trials"):
            if not isinstance(value := getattr(self, role), (str, int, type(None))):
                raise InputError(
                    f"{role} must be the name of a column, not a {type(value).__name__}. "
                    "Add the values to the table as a column."
                )
        if len(self.cluster) > 2 or not all(isinstance(name, (str, int)) for name in self.cluster):
            raise InputError(
                "cluster must be the name of a column, or a list of two names. Add any values to "
                "the table as a column."
            )
        if not all(isinstance(name, (str, int)) for name in self.by):
            raise InputError("by must be the name of a column, or a list of names.")
        if self.time is not None and self.counts is not None:
            raise InputError("A row with a count repeats its time, so time cannot go with counts.")
        for option, rules in (("missing", MISSING_RULES), ("unseen", UNSEEN_RULES)):
            if not isinstance(value := getattr(self, option), str) or value not in rules:
                raise InputError(f"{option} must be one of {listing(rules)}, not {value!r}.")
        if isinstance(self.event, np.generic):
            object.__setattr__(self, "event", self.event.item())
        if not isinstance(self.event, (str, int, float, type(None))):
            raise InputError(f"event must be one class, such as 'yes' or 1, not {self.event!r}.")

    def resolve(self, table: Table) -> tuple[Encoding, tuple[str, ...]]:
        """Return an encoding yet without levels, and the columns not asked for by name."""
        cluster = tuple(dict.fromkeys(map(table.find, self.cluster)))
        weights, counts, time, trials, groups = (
            None if name is None else table.find(name)
            for name in (self.weights, self.counts, self.time, self.trials, self._groups)
        )
        dropped = {table.find(name) for name in self.drop}
        roles = {
            name for name in (weights, counts, time, trials, groups, *cluster) if name is not None
        }
        roles |= set(map(table.find, self.by))
        design, wildcards = self._design(table, roles | dropped)
        if trials is not None:
            design = _with_trials(design, trials)
        if dropped:
            _check_drop(design, dropped, has_wildcard=wildcards is not None)
        if not self.intercept:
            design = replace(design, intercept=False)
        if design.absorbed and not design.intercept:
            raise InputError(
                "Absorbed effects take the intercept's place, so removing it does nothing. Leave "
                "out the 0, the - 1 or fit_intercept=False."
            )
        check_target(design, self.kind, self.event)
        where = None if self.where is None else parse_where(self.where, table.find, table.names)
        encoding = Encoding(
            design,
            weights,
            counts,
            cluster,
            self.unseen,
            missing=self.missing,
            where=where,
            time=time,
        )
        return encoding, wildcards or ()

    @property
    def _groups(self) -> str | None:
        return None if self.split is None else self.split.by

    def _design(self, table: Table, reserved: set[str]) -> tuple[Design, tuple[str, ...] | None]:
        formula, name = self.formula, self.target
        if isinstance(name, str) and "~" in name and name not in table.names:
            formula = name
        if formula is not None:
            with suggesting_backticks(formula, table.names):
                return parse_formula(formula, table.find, table.names, reserved)
        target = table.find(str(self.target))
        others = tuple(name for name in table.names if name != target and name not in reserved)
        terms = tuple((name,) for name in others)
        return Design(plain(target), tuple(map(plain, others)), terms), others


def _with_trials(design: Design, name: str) -> Design:
    if design.trials not in (None, plain(name)):
        raise InputError("cbind() and trials both give the trials. Leave one of them out.")
    if design.target == plain(name):
        raise InputError(f"{name!r} is both the events and the trials. Give a column for each.")
    return replace(design, trials=plain(name))


def _check_drop(design: Design, dropped: set[str], has_wildcard: bool) -> None:
    if used := sorted(dropped.intersection((*design.inputs, *design.outcome_columns))):
        raise InputError(f"Column {used[0]!r} is both dropped and used. Take it out of drop.")
    if not has_wildcard:
        raise InputError(
            "drop does nothing here, since the formula has no `.` and uses only the columns that "
            "it names. Leave drop out."
        )
