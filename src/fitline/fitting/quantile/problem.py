"""A quantile fit to any number of rows (Portnoy and Koenker, 1997).

Most rows lie so far above or below the fit that only their sums matter. A sample's fit tells which.
The others are solved exactly, and a pass checks that no row has changed sides.
"""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fitline.accuracy import WIDEST
from fitline.errors import InputError
from fitline.families import Family
from fitline.families.quantile import Quantile
from fitline.fitting.fitted import Fitted
from fitline.fitting.plan import Plan, Route
from fitline.fitting.problem import Problem, method_of
from fitline.fitting.quantile.programme import EXACT_GAP, Programme, Solved, interior_point, vertex
from fitline.fitting.settings import Settings
from fitline.linalg import cholesky
from fitline.linalg.arrays import Array
from fitline.linalg.dense import Dense
from fitline.linalg.matrix import bordered_sums
from fitline.objectives.scaling import Scaling
from fitline.passes.factor import dependence, factorize
from fitline.passes.moments import Moments, moments
from fitline.passes.sample import evenly_drawn
from fitline.passes.spread import without_far_rows
from fitline.penalties import Penalty
from fitline.solvers.history import History
from fitline.sources.block import Block, stack
from fitline.sources.memory import MemorySource
from fitline.sources.source import LIGHT_CELLS, Source

# Speed only: the sample has this multiple of (rows × coefficients)^(2/3) rows, and the rows that
# are kept lie within this many of its standard errors.
SAMPLE_SHARE, BAND = 0.8, 3.0
MOST_REPAIRS = 8
# Up to this many values, equal rows are merged, so that weights and repeats end at the same vertex.
MOST_MERGED_CELLS = 1 << 15
# The bandwidth is found from at most about this many residuals.
MOST_RESIDUALS = 2_000_000


class _Band(NamedTuple):
    """Rows are set aside if they lie beyond a limit, and on that side of every later fit too."""

    fits: Array  # coefficients of [1, x - center], one in each row
    center: Array
    root: Array  # a residual is measured against |root @ [1, x - center]|
    limits: tuple[float, float]

    def standardised(self, block: Block) -> Array:
        """Return the first fit's residuals."""
        residuals = block.targets()[0] - block.X.affine(self.fits[:1], self.center)[0]
        return residuals / block.X.squared_lengths(self.root, self.center) ** 0.5

    def split(self, block: Block) -> tuple[list[Block], Array]:
        """Return the rows that the first fit leaves in doubt, and the `_sums` of the others."""
        sides = self._sides(block)
        return [block.take(np.flatnonzero(~sides.any(axis=0)))], self._sums(sides, block)

    def crossed(self, block: Block) -> tuple[list[Block], Array]:
        """Return the rows that were set aside but have crossed the last fit, and their `_sums`."""
        signs = np.sign(block.targets() - block.X.affine(self.fits, self.center))
        just_now = (signs[:-1] == signs[0]).all(axis=0) & (signs[-1] != signs[0])
        rows = block.take(np.flatnonzero(just_now))
        sides = self._sides(rows)
        return [rows.take(np.flatnonzero(sides.any(axis=0)))], self._sums(sides, rows)

    def _sides(self, block: Block) -> Array:
        residuals = self.standardised(block)
        return np.array([residuals < self.limits[0], residuals > self.limits[1]])

    def _sums(self, sides: Array, block: Block) -> Array:
        """Return the sums of [1, x - center, y] below the band, and above it."""
        weights = block.weighted(sides * 1.0)
        of_X = bordered_sums(weights, *block.X.centred(self.center))
        return np.column_stack([of_X, weights @ block.targets()[0]])


class QuantileProblem(Problem):
    family: Quantile

    def __init__(self, source: Source, family: Family, settings: Settings, plan: Plan) -> None:
        assert isinstance(family, Quantile)
        if source.n_columns >= WIDEST:
            raise InputError(f"A quantile fit takes fewer than {WIDEST:,} columns.")
        if getattr(source, "on_gpu", False):  # the linear programme is solved on the host
            source = MemorySource(source.gather(), names=source.names)
        self.source, self.family, self.route = source, family, plan.route
        self.settings = replace(settings, l1_ratio=1.0)
        self.centred = moments(source, True)
        self.n_rows, self.weight = self.centred.n_rows, self.centred.weight

    def column_moments(self) -> Moments:
        return self.centred

    def solve(self, penalty: Penalty | None, start: Array | None) -> Fitted:
        p, intercept = self.source.n_columns, self.settings.fit_intercept
        about = self.centred.about(intercept)
        found: dict[str, Any] = {"method": method_of(penalty)}
        aliased: tuple[int, ...] = ()
        if penalty is None:
            factor = factorize(self.source, about, intercept)
            aliased = factor.dropped(p)
            found |= {"aliased": aliased, "dependence": dependence(self.source, about, factor)}
        bulk = without_far_rows(self.source, self.centred)
        scaling = Scaling.of(
            bulk.about(intercept) if bulk else about, p, intercept, np.zeros(p), aliased
        )
        solved = self._preprocessed(scaling, penalty) if self.route is Route.PREPROCESSED else None
        if solved is None:
            solved = self._exactly(self._programme(_merged(self.source.gather()), scaling, penalty))
        w = scaling.to_raw(_spread(solved.theta, scaling))
        stride = -(-self.source.n_rows // MOST_RESIDUALS)
        loss, residuals, counts = self.source.fold(
            partial(_residual_sums, self.family, w, stride), cells=LIGHT_CELLS
        )
        loss /= self.weight
        losses = (loss + (penalty.value(w) if penalty else 0.0),) * 2
        history = History(losses, "exact" if solved.converged else "stalled")
        width = bandwidth(
            self.family.quantile, np.concatenate(residuals), np.concatenate(counts), stride
        )
        size = float(np.sqrt(about.variance[p]))
        family = replace(self.family, bandwidth=width)
        return self.record(w, history, loss, max(size, 1.0), family=family, **found)

    def _programme(
        self,
        block: Block,
        scaling: Scaling,
        penalty: Penalty | None,
        sums: Array | None = None,
        share: float = 1.0,
    ) -> Programme:
        """Pose these rows, a mean row for each of the `sums`, and a row for each penalised column."""
        if block.weights is not None and not block.weights.all():
            block = block.take(block.weights > 0)
        estimated, tau = np.flatnonzero(scaling.unit), self.family.quantile
        sums = np.empty((0, len(scaling.unit) + 1)) if sums is None else sums[sums[:, 0] > 0]
        means = sums / sums[:, :1]
        # A penalty l |theta| is a row through zero whose check loss is that of the median.
        l1 = (
            np.zeros(len(estimated))
            if penalty is None
            else penalty.rescaled(scaling.unit).l1[estimated]
        )
        held = np.flatnonzero(l1)
        extra = np.concatenate(
            [(means[:, :-1] * scaling.unit)[:, estimated], np.eye(len(l1))[held]]
        )
        y = np.r_[block.targets()[0], means[:, -1], np.zeros(len(held))]
        weights = np.r_[block.row_weights(), sums[:, 0], 2 * l1[held] * self.weight * share]
        quantiles = np.r_[np.full(len(y) - len(held), tau), np.full(len(held), 0.5)]
        return Programme.of(block.X, scaling, extra, y, weights, quantiles)

    def _exactly(self, programme: Programme) -> Solved:
        if not len(programme.estimated):
            return Solved(np.empty(0), 0, True)
        solved = interior_point(programme, EXACT_GAP)
        theta = vertex(programme, solved.theta)
        theta[np.abs(theta) < 1e-14 * np.abs(theta).max()] = 0.0
        return solved._replace(theta=theta)

    def _preprocessed(self, scaling: Scaling, penalty: Penalty | None) -> Solved | None:
        """Return the exact fit, or None once the sample would be a good part of the rows."""
        n, k = self.source.n_rows, np.count_nonzero(scaling.unit)
        size = max(SAMPLE_SHARE * (n * k) ** (2 / 3), 1000)
        while k and (stride := int(n / size)) >= 3:
            band = self._band(evenly_drawn(self.source, stride), scaling, penalty)
            doubtful, sums = self.source.fold(band.split)
            for _ in range(MOST_REPAIRS):
                block = stack(doubtful)
                solved = self._exactly(self._programme(block, scaling, penalty, sums))
                band = band._replace(
                    fits=np.r_[band.fits, _spread(solved.theta, scaling) * scaling.unit]
                )
                crossed, their_sums = self.source.fold(band.crossed)
                if (moved := sum(part.n_rows for part in crossed)) == 0:
                    return solved
                if moved > 2 * block.n_rows:
                    break
                doubtful, sums = [block, *crossed], sums - their_sums
                sums[sums[:, 0] < 1e-9 * their_sums[:, 0]] = 0.0  # all of that side have crossed
            size *= 3
        return None

    def _band(self, sample: Block, scaling: Scaling, penalty: Penalty | None) -> _Band:
        share, tau = sample.n_rows / self.source.n_rows, self.family.quantile
        programme = self._programme(sample, scaling, penalty, share=share)
        theta = interior_point(programme, 1e-4).theta
        gram, k = programme.gram(programme.weights) / programme.weights.sum(), len(theta)
        # A direction that the sample misses gets so large an error that all its rows stay in doubt.
        root = np.zeros((k, len(scaling.unit)))
        root[:, programme.estimated] = cholesky.invert_triangle(
            cholesky.damped_cholesky(gram + 1e-9 * np.eye(k))
        ).T
        band = _Band(
            _spread(theta, scaling) * scaling.unit, scaling.center, root * scaling.unit, (0, 0)
        )
        reach = BAND * np.sqrt(tau * (1 - tau) * k / sample.n_rows) + 3 * k / sample.n_rows
        residuals = band.standardised(sample)
        residuals = np.sort(residuals[np.isfinite(residuals)])
        zero, count = np.searchsorted(residuals, 0.0), int(reach * len(residuals))
        ties = 1e-3 * np.median(np.abs(residuals))
        low = residuals[zero - count] if zero >= count else -np.inf
        high = residuals[zero + count] if zero + count < len(residuals) else np.inf
        return band._replace(limits=(min(low, 0) - ties, max(high, 0) + ties))


def _spread(theta: Array, scaling: Scaling) -> Array:
    """Return theta with zeros for the entries that are not estimated, of shape (1, 1 + p)."""
    whole = np.zeros((1, len(scaling.unit)))
    whole[0, scaling.unit > 0] = theta
    return whole


def _merged(block: Block) -> Block:
    """Return small data with each distinct row once, in sorted order, and with its total weight."""
    if block.n_rows * (1 + block.X.shape[1]) > MOST_MERGED_CELLS:
        return block
    rows, which = np.unique(np.c_[block.X.dense(), block.targets().T], axis=0, return_inverse=True)
    return Block(Dense(rows[:, :-1]), rows[:, -1:], np.bincount(which.ravel(), block.row_weights()))


def _residual_sums(family: Family, w: Array, stride: int, block: Block) -> tuple[Any, ...]:
    """Return the summed loss, and some weighted residuals with the number of rows behind each."""
    eta = block.X.times(w[:, 1:]) + w[:, :1] + (0.0 if block.offset is None else block.offset)
    some = slice(-block.start % stride, None, stride)
    residuals = (block.y[:, 0] - eta[0]) * block.copy_weights()
    return (
        family.total(eta, block.y, block.weights)[0],
        [residuals[some]],
        [block.row_counts()[some]],
    )


def bandwidth(quantile: float, residuals: Array, counts: Array, stride: int) -> float:
    """Return the kernel's width, from Hall and Sheather's (1988) rule, as `quantreg` takes it."""
    from scipy.special import ndtri

    n, z = counts.sum(), ndtri(quantile)
    shape = 1.5 * np.exp(-z * z) / (2 * np.pi) / (2 * z * z + 1)
    reach = (ndtri(0.975) ** 2 * shape / (n * stride)) ** (1 / 3)
    while reach > min(quantile, 1 - quantile):
        reach /= 2
    if (counts == 1).all():
        low, high = np.interp([(n - 1) / 4, 3 * (n - 1) / 4], np.arange(n), np.sort(residuals))
    else:
        order = np.argsort(residuals)
        ends, at = counts[order].cumsum(), (n - 1) * np.array([0.25, 0.75])
        under, over = (
            residuals[order][np.searchsorted(ends, k, "right")] for k in (np.floor(at), np.ceil(at))
        )
        low, high = under + (over - under) * (at % 1)
    deviation = np.sqrt(counts @ (residuals - counts @ residuals / n) ** 2 / (n - 1))
    # Where half the residuals are tied, the quartiles say nothing of their spread.
    spread = min(deviation, (high - low) / 1.34) if high - low > 1e-10 * deviation else deviation
    return float((ndtri(quantile + reach) - ndtri(quantile - reach)) * spread)
