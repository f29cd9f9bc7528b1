"""The one description of a prediction, from which every export is made."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitline import graph
from fitline.design.encoding import Encoding
from fitline.design.grouping import Grouping
from fitline.errors import InputError
from fitline.export.factors import Cells
from fitline.export.inputs import InputColumn, input_columns
from fitline.export.merging import Members, merged
from fitline.export.scores import ScoreNodes
from fitline.fitting.fitted import Fitted
from fitline.graph import Node
from fitline.linalg.arrays import Array
from fitline.reading.columns import Label


@dataclass(frozen=True)
class Description:
    """The prediction and the probabilities are NaN where `predict` gives none, or refuses the row."""

    columns: Mapping[str, InputColumn]
    classes: tuple[Label, ...] | None
    prediction: Node  # for classes, a position among them
    probabilities: Sequence[Node]
    presence: Node  # NaN if `predict` passes over the row in silence
    doubts: Sequence[Node] = ()  # tests that hold where it would warn; each may be an array of them

    def output_names(self, names: Sequence[str]) -> list[str]:
        """Return the names, with a suffix as in `fitline predict` if an input has one of them."""
        taken, suffix, count = {name.lower() for name in self.columns}, "", 1
        while any(name.lower() + suffix in taken for name in names):
            count += 1
            suffix = f"_{count}"
        return [name + suffix for name in names]


class GroupFit(NamedTuple):
    """Groups that share an encoding. `w` has the shape (K, 1 + p), or (K, 1 + p, groups)."""

    codes: Array
    encoding: Encoding
    fitted: Fitted
    w: Array


def describe(encoding: Encoding, fitted: Fitted) -> Description:
    columns = input_columns([encoding], None)
    nodes = ScoreNodes(encoding, Cells(columns))
    prediction, *probabilities = _outputs(nodes, fitted, fitted.w)
    doubts = _doubts(nodes, fitted)
    return Description(
        columns, encoding.classes, prediction, probabilities, nodes.presence(), doubts
    )


def describe_groups(groups: Grouping, fits: Sequence[GroupFit]) -> Description:
    """The general route is left to tell why a row has no prediction, and whether to warn."""
    columns = input_columns([fit.encoding for fit in fits], groups)
    cells, doubtful = Cells(columns), np.zeros(groups.n_levels)
    members = []
    for codes, encoding, fitted, w in fits:
        members.append(Members(codes, _outputs(ScoreNodes(encoding, cells), fitted, w)))
        doubtful[codes] = fitted.dependence is not None or bool(encoding.connected_sets)
    group = cells.group_position(groups)
    prediction, *probabilities = merged(group, members)
    doubts, classes = [graph.take(group, doubtful).equals(1)], fits[0].encoding.classes
    return Description(columns, classes, prediction, probabilities, graph.number(0), doubts)


def _outputs(nodes: ScoreNodes, fitted: Fitted, w: Array) -> list[Node]:
    found = fitted.family.prediction_nodes([nodes.score(own) for own in w], fitted.threshold)
    return [found.prediction, *found.probabilities]


def _doubts(nodes: ScoreNodes, fitted: Fitted) -> list[Node]:
    """Return the tests for a row whose prediction the training rows leave open."""
    doubts = []
    for connected in nodes.encoding.connected_sets:
        pairs = zip(connected.effects, connected.sets, strict=True)
        first, second = (graph.take(nodes.effect_positions[at], sets) for at, sets in pairs)
        doubts.append(abs(first - second) > 0)
    if (ties := fitted.dependence) is not None:
        doubts.append(abs(nodes.combination(ties.relations.T)) > ties.slack)
    return doubts


@contextmanager
def as_unicode() -> Iterator[None]:
    """Refuse a name with a byte that was never decoded, which Python holds as a lone surrogate."""
    try:
        yield
    except UnicodeEncodeError as error:
        text = error.object[max(0, error.start - 30) : error.end + 30]
        raise InputError(
            f"{text!r} is not valid Unicode, so it cannot be exported. Read the table in its own "
            "encoding, and fit again."
        ) from None


def fresh_names(taken: Collection[str]) -> Callable[[], str]:
    """Return a source of names for intermediate results, none of which is taken."""
    prefix, numbers = "_fit", itertools.count(1)
    while any(name.lower().startswith(prefix) for name in taken):
        prefix += "_"
    return lambda: f"{prefix}{next(numbers)}"
