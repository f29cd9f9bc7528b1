"""What `fitline.fit` returns with `by`: a model for each group of rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fitline.design.encoding import Encoding
from fitline.design.grouping import Grouping
from fitline.families import Family
from fitline.inference.by_group import GroupSummaries
from fitline.inference.terms import NUMBERS
from fitline.language import Message
from fitline.linalg.arrays import Array
from fitline.model.groups.predictor import GroupPredictor, SharedPredictor
from fitline.model.model import Model, Path
from fitline.model.posing import naming_of
from fitline.model.predicting import Predicting
from fitline.model.predictions import Predictions
from fitline.reading.chunks import Task, empty_chunk
from fitline.reading.labels import label_array
from fitline.text import printable


@dataclass(frozen=True, repr=False, eq=False)
class Models(Predicting, Mapping[Any, Model]):
    """Maps each group that could be fitted to its `Model`. With several columns, a key is a tuple.

    >>> import fitline
    >>> sales = {"shop": list("aaabbb"), "price": [1, 2, 3] * 2, "sold": [9, 8, 4, 5, 5, 2]}
    >>> models = fitline.fit(sales, "sold ~ price", by="shop")
    >>> round(models["b"].coefficients["price"], 6)
    -1.5
    """

    groups: Grouping
    encoding: Encoding  # of the groups that were fitted together, or else of the first
    together: GroupSummaries | None
    codes: Array  # of those groups, in order
    shared_notes: tuple[Message, ...]  # which each of them has
    alone: dict[int, Model]  # by code
    reasons: dict[int, str]
    all_notes: tuple[Message, ...]

    @property
    def by(self) -> tuple[str, ...]:
        return self.groups.columns

    @property
    def notes(self) -> tuple[Message, ...]:
        return self.all_notes

    @property
    def family(self) -> Family:
        return self._first.family

    @property
    def threshold(self) -> float:
        return self._first.threshold

    @property
    def failed(self) -> dict[Any, str]:
        """The reason for each group that has no model."""
        return {self.key_of(code): reason for code, reason in self.reasons.items()}

    def to_frame(self) -> Any:
        """Return a data frame with a row for each term of each group, as in its summary."""
        import pandas as pd

        return pd.DataFrame(self.term_columns())

    def term_columns(self) -> dict[str, Array]:
        """Return the columns of `to_frame`."""
        terms = [(code, term) for code, model in self.alone.items() for term in model.summary.terms]
        codes = np.array([code for code, _ in terms], np.intp)
        names = np.array([term.name for _, term in terms], object)
        numbers = np.array([[getattr(term, name) for name in NUMBERS] for _, term in terms], float)
        numbers = numbers.reshape(-1, len(NUMBERS))
        if self.together is not None:
            own = np.array(["Intercept", *self.encoding.names], object)
            codes = np.concatenate([self.codes.repeat(len(own)), codes])
            names = np.concatenate([np.tile(own, len(self.codes)), names])
            numbers = np.concatenate([self.together.table().reshape(-1, len(NUMBERS)), numbers])
        order = np.argsort(codes, kind="stable")
        columns = {"name": names[order], **dict(zip(NUMBERS, numbers[order].T, strict=True))}
        if self.family.n_contrasts > 1:
            columns = {"class": np.array([term.label for _, term in terms], object), **columns}
        keys = {}
        for name, labels in zip(self.by, self._labels, strict=True):
            own = label_array(labels.tolist())[codes[order]]
            keys[f"{name}_group" if name in columns else name] = own
        return keys | columns

    def save(self, path: Path) -> None:
        """Write all the models as one JSON file, for `fitline.load`. It holds no training rows."""
        from fitline.storage import SavedGroups, SavedModel, write_model

        alone = tuple(
            (code, SavedModel(m.encoding, m.fitted, m.summary, m.split))
            for code, m in self.alone.items()
        )
        parts = self.groups, self.encoding, self.together, self.codes, self.shared_notes
        write_model(path, SavedGroups(*parts, alone, tuple(self.reasons.items()), self.all_notes))

    def key_of(self, code: int) -> Any:
        key = tuple(labels[code] for labels in self._labels)
        return key if len(key) > 1 else key[0]

    def __getitem__(self, key: Any) -> Model:
        if (code := self._codes_by_key.get(key)) is None:
            raise KeyError(f"There is no group {key!r}.")
        if code in self.reasons:
            raise KeyError(f"The group {key!r} could not be fitted. {self.reasons[code]}")
        return self._model(code)

    def __iter__(self) -> Iterator[Any]:
        return (key for key, code in self._codes_by_key.items() if code not in self.reasons)

    def __len__(self) -> int:
        return len(self.codes) + len(self.alone)

    def __repr__(self) -> str:
        failed = f", and {len(self.reasons):,} that failed" * bool(self.reasons)
        what = printable(f"{self.kind}, {self.formula[:200]}, by {', '.join(self.by)}")
        return f"<fitline.Models: {what}: {len(self):,} groups{failed}>"

    @cached_property
    def _labels(self) -> list[Array]:
        return self.groups.level_labels()

    @cached_property
    def _codes_by_key(self) -> dict[Any, int]:
        return {self.key_of(code): code for code in range(self.groups.n_levels)}

    @cached_property
    def _first(self) -> Model:
        return self._model(int(self.codes[0]) if len(self.codes) else next(iter(self.alone)))

    def _model(self, code: int) -> Model:
        if code in self.alone:
            model = self.alone[code]
            return replace(model, encoding=replace(model.encoding, unseen=self.encoding.unseen))
        assert self.together is not None
        at, sums = int(np.searchsorted(self.codes, code)), self.together.sums
        fitted, summary = self.together.of_group(at, naming_of(self.encoding))
        statistics = summary.statistics
        if "smearing" in sums:
            statistics = statistics | {"smearing": float(sums["smearing"][at] / sums["weight"][at])}
        n_dropped = int(sums["dropped"][at]) if "dropped" in sums else 0
        notes = (*self.shared_notes, *summary.notes)
        summary = replace(summary, statistics=statistics, n_dropped=n_dropped, notes=notes)
        return Model(self.encoding, fitted, summary)

    def _predictor(
        self,
        probabilities: bool = False,
        interval: str | None = None,
        level: float = 0.95,
        back_transform: bool = False,
    ) -> Task[Predictions]:
        options = probabilities, interval, level, back_transform
        blank = self._first._predictor(*options)(empty_chunk(self.encoding.design.inputs))
        shared = None
        if self.together is not None and interval is None and not back_transform:
            table = np.zeros((self.groups.n_levels, len(self.together.w)))
            table[self.codes] = self.together.w.T
            shared = SharedPredictor(
                self.encoding, self._first.fitted, probabilities, None, self.groups, table
            )
        routes = np.zeros(self.groups.n_levels + 1, np.int8)
        routes[self.codes] = GroupPredictor.SHARED if shared else GroupPredictor.OWN
        routes[list(self.alone)] = GroupPredictor.OWN
        own = partial(_own_predictor, self, options)
        return GroupPredictor(
            self.groups, routes, shared, own, blank, self.encoding.unseen == "error"
        )


def _own_predictor(models: Models, options: tuple[Any, ...], code: int) -> Task[Predictions]:
    return models._model(code)._predictor(*options)
