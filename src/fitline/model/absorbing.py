"""A table's fit with absorbed effects."""

from dataclasses import fields, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.accuracy import WIDEST
from fitline.design.encoding import Encoding
from fitline.design.fixed_effects import ConnectedSets, FixedEffect
from fitline.errors import InputError
from fitline.fitting.absorbed.connections import Connections
from fitline.fitting.absorbed.problem import fit_absorbed
from fitline.fitting.fitted import Fitted
from fitline.fitting.posing import working_on
from fitline.fitting.settings import Settings
from fitline.inference.absorption import Absorption
from fitline.inference.covariance import ErrorChoices
from fitline.language import Message, commas
from fitline.linalg.arrays import Array
from fitline.model.posing import PosedTable
from fitline.passes.by_level import ALL_CELLS, LevelSums
from fitline.sources.block import Block
from fitline.sources.source import Source


class Absorbed(NamedTuple):
    encoding: Encoding  # with the fitted effects
    fitted: Fitted
    within: Source
    absorption: Absorption
    notes: list[Message]


def fit_with_effects(posed: PosedTable, errors: ErrorChoices) -> Absorbed:
    table, source = posed.table, posed.source
    _check_choices(posed.settings, errors, source)
    groupings = [*(effect.levels for effect in table.absorbed), *table.clusters]
    sizes, n_effects = [grouping.n_levels for grouping in groupings], len(table.absorbed)
    with working_on(source):
        fit = fit_absorbed(source, posed.family, sizes[:n_effects], posed.settings.max_iter)
        present = [~np.isnan(effect.values) for effect in table.absorbed]
        present += [np.ones(size, bool) for size in sizes[n_effects:]]
        links = Connections(source, present, [grouping.columns for grouping in groupings])
        by_size = sorted(range(n_effects), key=lambda effect: -sizes[effect])
        clusters = range(n_effects, len(sizes))
        free = [e for e in by_size if not any(links.is_within(e, other) for other in clusters)]
        ranks = links.rank(by_size), max(1, links.rank(free))
        weights = source.fold(partial(_level_weights, sizes[:n_effects]), cells=ALL_CELLS)
    effects = _normalised(table.absorbed, fit.effects, [own.whole()[:, 0] for own in weights])
    apart = _disconnected(links, by_size)
    notes = [_effects_note(effects)]
    notes += [_sets_note(effects, sets, links.n_sets(*sets.effects)) for sets in apart]
    encoding = replace(table.encoder.encoding, fixed_effects=effects, connected_sets=apart)
    absorption = Absorption(*ranks, source, fit.centre, fit.information)
    return Absorbed(encoding, fit.fitted, fit.within, absorption, notes)


def _check_choices(settings: Settings, errors: ErrorChoices, source: Source) -> None:
    plain = Settings()
    free = ("max_iter", "standardize", "random_state", "scale")
    names = (field.name for field in fields(settings) if field.name not in free)
    given = [name for name in names if np.any(getattr(settings, name) != getattr(plain, name))]
    given += ["intervals"] * (errors.intervals == "profile") + ["device"] * getattr(
        source, "on_gpu", 0
    )
    if given:
        name = "A penalty" if settings.penalised else given[0]
        raise InputError(
            f"{name} cannot go with absorbed effects, which have a method of their own. Leave it "
            "out, or write the effects as terms, as in C(firm)."
        )
    if source.n_columns > WIDEST:
        raise InputError(
            f"Beside absorbed effects the limit is {WIDEST:,} columns, and there are "
            f"{source.n_columns:,}. Move the factors of many levels after the |."
        )


def _level_weights(sizes: list[int], block: Block) -> tuple[LevelSums, ...]:
    assert block.groups is not None
    weights = block.row_weights()[None]
    return tuple(LevelSums.of_rows(block.groups[:, at], n, weights) for at, n in enumerate(sizes))


def _normalised(
    blank: tuple[FixedEffect, ...], values: list[Array], weights: list[Array]
) -> tuple[FixedEffect, ...]:
    """Measure each effect but the first from its first level. The first takes up what that moves."""
    values = [effect.values + own for effect, own in zip(blank, values, strict=True)]
    for own in values[1:]:
        reference = own[np.isnan(own).argmin()]
        own -= reference
        values[0] += reference
    return tuple(
        FixedEffect(effect.levels, own, float(np.nan_to_num(own) @ weight / weight.sum()))
        for effect, own, weight in zip(blank, values, weights, strict=True)
    )


def _disconnected(links: Connections, effects: list[int]) -> tuple[ConnectedSets, ...]:
    pairs = [(first, second) for at, second in enumerate(effects) for first in effects[:at]]
    return tuple(
        ConnectedSets(pair, (links.sets(*pair)[0], links.sets(*pair)[1]))
        for pair in pairs
        if links.n_sets(*pair) > 1
    )


def _effects_note(effects: tuple[FixedEffect, ...]) -> Message:
    counted = (
        Message("{name!r} ({n:,} levels)", name=e.name, n=np.count_nonzero(e.values == e.values))
        for e in effects
    )
    return Message("Absorbed the effects of {names}.", names=commas(counted))


def _sets_note(effects: tuple[FixedEffect, ...], sets: ConnectedSets, count: int) -> Message:
    first, second = (effects[at].name for at in sets.effects)
    return Message(
        "The levels of {first!r} and {second!r} fall into {count:,} sets that share no row. The "
        "slopes stand, but fixed effects can be compared only within a set.",
        first=first,
        second=second,
        count=count,
    )
