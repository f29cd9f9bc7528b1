"""How well scores put the positive rows above the negative ones."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from fitline.linalg.arrays import Array, namespace, to_host

# A binned ranking spreads its scores over at least half this many bins. Pairs within a bin count
# as ties, which moves the area by about 1e-6.
BINS = 1 << 15
# Scores wait until there are this many, so that small blocks do not each pay for all the bins.
WAITING_SCORES = 8 * BINS


class Run(NamedTuple):
    """Some scores of one class."""

    scores: Array
    weights: Array | None


Runs: TypeAlias = tuple[Run, ...]


@dataclass(frozen=True)
class Ranking:
    """The scores of the two classes. Unless `exact`, they are float64, not negative, and binned."""

    negatives: Runs
    positives: Runs
    exact: bool

    @classmethod
    def of(
        cls, positive: Array, scores: Array, weights: Array | None, exact: bool = True
    ) -> Ranking:
        xp = namespace(scores)
        classes = (~positive, positive)
        members = [xp.flatnonzero(c if weights is None else c & (weights > 0)) for c in classes]
        runs = [Run(scores[rows], None if weights is None else weights[rows]) for rows in members]
        # Binning comes first, so that a large block leaves a GPU as a histogram.
        tally = cls((runs[0],), (runs[1],), exact)._bounded()
        negatives, positives = (
            tuple(Run(*map(to_host, run)) for run in side)
            for side in (tally.negatives, tally.positives)
        )
        return cls(negatives, positives, exact)

    def __add__(self, other: Ranking) -> Ranking:
        joined = self.negatives + other.negatives, self.positives + other.positives
        return Ranking(*joined, self.exact)._bounded()

    def area(self) -> float:
        """Return the chance that a positive row outscores a negative one; a tie counts half."""
        ranking = self if self.exact else self._binned()
        negatives, positives = Sorted(ranking.negatives), Sorted(ranking.positives)
        if negatives.weight == 0 or positives.weight == 0:
            return math.nan
        scores = positives.scores
        ahead = (negatives.at_least(scores) + negatives.above(scores)) / (2 * negatives.weight)
        return 1 - float(np.average(ahead, weights=positives.weights))

    def counts(self) -> tuple[Array, Array, Array]:
        """Return the false and true positives at each distinct score, and the scores, falling."""
        negatives, positives = Sorted(self.negatives), Sorted(self.positives)
        scores = np.sort(np.concatenate([negatives.scores, positives.scores]))
        scores = scores[np.append(True, scores[1:] != scores[:-1])]
        return negatives.at_least(scores)[::-1], positives.at_least(scores)[::-1], scores[::-1]

    def _bounded(self) -> Ranking:
        if self.exact:
            return self
        size = sum(len(run.scores) for run in self.negatives + self.positives)
        return self._binned() if size > WAITING_SCORES else self

    def _binned(self) -> Ranking:
        """Round the scores down, by dropping the fewest low bits that leave at most BINS values.

        The bits of a float that is not negative rise with it, roughly as its logarithm, so the
        bins suit any range of scores. Coarse bins are unions of fine ones, so the result does
        not depend on how the rows were cut into blocks.
        """
        runs = _joined(self.negatives), _joined(self.positives)
        bits = [run.scores.view(np.int64) for run in runs if len(run.scores)]
        low = min((int(values.min()) for values in bits), default=0)
        high = max((int(values.max()) for values in bits), default=0)
        dropped = next(k for k in range(64) if (high >> k) - (low >> k) < BINS)
        negatives, positives = (_histogram(run, low >> dropped, dropped) for run in runs)
        return Ranking((negatives,), (positives,), exact=False)


def _histogram(run: Run, first_bin: int, dropped: int) -> Run:
    if len(run.scores) == 0:
        return Run(np.empty(0), None)
    bins = (run.scores.view(np.int64) >> dropped) - first_bin
    weights = to_host(namespace(bins).bincount(bins, run.weights))
    used = np.flatnonzero(weights)
    return Run(((used + first_bin) << dropped).view(float), weights[used].astype(float))


def _joined(runs: Runs) -> Run:
    if len(runs) == 1:
        return runs[0]
    scores = np.concatenate([run.scores for run in runs])
    if all(run.weights is None for run in runs):
        return Run(scores, None)
    weights = [np.ones(len(run.scores)) if run.weights is None else run.weights for run in runs]
    return Run(scores, np.concatenate(weights))


class Sorted:
    """The scores of one class in rising order, which tell the weight beyond any threshold."""

    def __init__(self, runs: Runs) -> None:
        scores, self.weights = _joined(runs)
        if self.weights is None:  # sorting values is several times faster than finding their order
            self.scores, self._tails = np.sort(scores), np.arange(len(scores), -1.0, -1.0)
        else:
            order = np.argsort(scores)
            self.scores, self.weights = scores[order], self.weights[order]
            self._tails = np.append(np.cumsum(self.weights[::-1])[::-1], 0.0)
        self.weight = float(self._tails[0])

    def at_least(self, thresholds: Array) -> Array:
        return self._tails[np.searchsorted(self.scores, thresholds, "left")]

    def above(self, thresholds: Array) -> Array:
        return self._tails[np.searchsorted(self.scores, thresholds, "right")]
