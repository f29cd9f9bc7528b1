"""Turns keyword arguments into the records that the reader and the core take."""

import difflib
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from fitline.design.encoding import Encoding
from fitline.errors import InputError
from fitline.families import OPTIONS, family_of
from fitline.families.family import Family
from fitline.fitting.settings import PARAMETERS, Settings, settings_of
from fitline.language import Message
from fitline.linalg.arrays import Array
from fitline.reading.labels import Lookup
from fitline.reading.options import Reading, ReadOptions
from fitline.sources.threads import check_n_jobs
from fitline.text import listing

DEFAULT_FOLDS = 5
_OWNERS = {"alphas": "linear", "Cs": "logistic"}
_GRIDS = {"alphas": "alpha", "Cs": "C"}


def read_options(options: Mapping[str, Any]) -> ReadOptions:
    _check_names(options, list(Reading.__annotations__))
    return ReadOptions(**{name: value for name, value in options.items() if value is not None})


def _check_names(given: Collection[str], known: list[str]) -> None:
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            way_out = f"Did you mean {close[0]!r}?" if close else f"Use {listing(known, 30)}."
            raise InputError(f"There is no setting {name!r}. {way_out}")


def implied_kind(kind: str | None, given: Mapping[str, Any]) -> str | None:
    """Return the kind, or the one that an option such as `link` or `power` belongs to."""
    implied = (owner for option, owner in OPTIONS.items() if given.get(option) is not None)
    return next(implied, None) if kind is None else kind


def check_settings(kind: str | None, given: Mapping[str, Any], n_jobs: int | None) -> None:
    """Refuse what no table could make right, before a long read."""
    _check_names(given, [*PARAMETERS, *_GRIDS, *OPTIONS, *Reading.__annotations__])
    check_n_jobs(n_jobs)
    errors = []
    for possible in ("linear", "logistic") if kind is None else [kind]:
        try:
            _settings(_family(possible, 2, given), given)
            return
        except InputError as error:
            errors.append(error)
    # Where both kinds refuse, the settings themselves show which one was meant.
    meant_logistic = {"C", "Cs", "firth", "class_weight", "threshold"}.intersection(given)
    raise errors[-1 if meant_logistic else 0]


def _family(kind: str, n_classes: int, given: Mapping[str, Any]) -> Family:
    return family_of(kind, n_classes, **{name: given.get(name) for name in OPTIONS})


def family_for(encoding: Encoding, kind: str | None, given: Mapping[str, Any]) -> Family:
    family = _family(kind or encoding.kind_by_target, len(encoding.classes or ()), given)
    if family.shift_invariant and (offsets := encoding.design.offsets):
        raise InputError(
            f"{offsets[0].name!r} would move all classes alike, and so do nothing. Leave it out."
        )
    return family


def settings_for(encoding: Encoding, family: Family, given: Mapping[str, Any]) -> Settings:
    """Return the settings, with dicts by class or by column laid out as the core takes them."""
    values = {**given, "fit_intercept": encoding.design.intercept}
    if isinstance(values.get("class_weight"), Mapping) and encoding.classes:
        values["class_weight"] = _by_class(values["class_weight"], encoding)
    if isinstance(values.get("penalty_factor"), Mapping):
        values["penalty_factor"] = _by_column(values["penalty_factor"], encoding)
    return _settings(family, values)


def without_dicts(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parameters that can be read before the classes and the terms are known."""
    return {name: value for name, value in given.items() if not isinstance(value, Mapping)}


def choice_notes(encoding: Encoding, settings: Settings) -> list[Message]:
    """Return the choices that a reader of the coefficients must know of."""
    notes = []
    if encoding.weights is not None:
        notes.append(
            Message("The fit and its metrics weigh the rows by {name!r}.", name=encoding.weights)
        )
    if encoding.counts is not None:
        notes.append(
            Message(
                "Each row stands for as many observations as {name!r} says.", name=encoding.counts
            )
        )
    if settings.penalised and settings.cv is None:
        name, value = settings.scale.name, settings.scale.value(settings.strength)
        penalty = f"{name}={value:g}"
        if settings.l1_ratio:
            mix = f"l1_ratio={settings.l1_ratio:g}"
            penalty = Message("{first} and {last}", first=penalty, last=mix)
        if settings.standardize:
            penalty = Message("{penalty}, on standardised columns", penalty=penalty)
        notes.append(Message("The penalty has {penalty}.", penalty=penalty))
    return notes


def _settings(family: Family, given: Mapping[str, Any]) -> Settings:
    values: dict[str, Any] = {"standardize": True, "random_state": 0}
    values |= {name: v for name, v in given.items() if v is not None and name not in OPTIONS}
    for name, strength_name in _GRIDS.items():
        if name in values:
            if strength_name != family.strength_name:
                raise InputError(
                    f"{name} belongs to a {_OWNERS[name]} fit, and this one is {family.kind}. "
                    f"Use {family.strength_name}s."
                )
            values["grid"] = values.pop(name)
    if "grid" in values:
        values.setdefault("cv", DEFAULT_FOLDS)
    if "cv" in values and family.strength_name in values:
        raise InputError(
            f"cv chooses {family.strength_name}. Leave one of them out, or list {family.strength_name}s."
        )
    settings = settings_of(family, **values)
    shaped = settings.l1_ratio is not None or settings.penalty_factor is not None
    if shaped and not settings.penalised and family.strength_name not in values:
        raise InputError("l1_ratio and penalty_factor do nothing alone. Give alpha or cv too.")
    return settings


def _by_class(weights: Mapping[Any, Any], encoding: Encoding) -> Array:
    classes = encoding.classes or ()
    lookup, result = Lookup(classes), np.ones(len(classes))
    for label, weight in weights.items():
        if (code := lookup.code(label)) < 0:
            raise InputError(
                f"class_weight names {label!r}, which is not a class. Use {listing(classes)}."
            )
        result[code] = _multiplier("class_weight", label, weight)
    return result


def _by_column(factors: Mapping[Any, Any], encoding: Encoding) -> Array:
    """A key names one encoded column, or a term with all of its columns. The first wins."""
    terms = [
        ":".join(coding.factor.name for coding in span.codings)
        for span in encoding.spans
        for _ in range(span.width)
    ]
    known = dict.fromkeys([*terms, *encoding.names])
    for name in factors:
        if name not in known:
            raise InputError(
                f"penalty_factor names {name!r}, which is not a term. Use {listing(list(known))}."
            )
    checked = {name: _multiplier("penalty_factor", name, v) for name, v in factors.items()}
    pairs = zip(encoding.names, terms, strict=True)
    return np.array([checked.get(name, checked.get(term, 1.0)) for name, term in pairs])


def _multiplier(setting: str, key: object, value: Any) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) < np.inf):
        raise InputError(f"{setting} of {key!r} must be a number, zero or more, not {value!r}.")
    return float(value)


def seed_of(random_state: Any) -> int:
    """Return the seed of the split. A generator gives up one draw."""
    if random_state is None or isinstance(random_state, Integral):
        return int(random_state or 0)
    if isinstance(random_state, (np.random.Generator, np.random.RandomState)):
        return int.from_bytes(random_state.bytes(4))
    raise InputError(f"random_state must be a whole number or a generator, not {random_state!r}.")
