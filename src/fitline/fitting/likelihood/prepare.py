"""Step 1: a pilot sample of the rows, the columns' moments, and which columns are dependent."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fitline.accuracy import WORST_HESSIAN
from fitline.errors import InputError
from fitline.families import Family
from fitline.fitting.plan import Plan, single_precision_pays
from fitline.linalg.arrays import Array
from fitline.objectives.by_rows import RowObjective
from fitline.objectives.curvature import Curvature, DenseCurvature, KroneckerCurvature
from fitline.objectives.objective import Objective, Point
from fitline.objectives.own_parameters import OwnParameterObjective
from fitline.objectives.scaling import Scaling, standardised_gram
from fitline.passes.factor import ColumnFactor, Dependence, dependence, factorize, whiten
from fitline.passes.moments import Moments, moments
from fitline.passes.sample import sample
from fitline.passes.single_precision import single_precision_columns, single_precision_moments
from fitline.passes.spread import without_far_rows
from fitline.passes.totals import Totals, strata_weights, totals
from fitline.penalties import Penalty
from fitline.sources.block import Block
from fitline.sources.checks import rows_named_as_in
from fitline.sources.memory import MemorySource
from fitline.sources.source import Source


@dataclass(frozen=True)
class Prepared:
    """The rows of a likelihood fit, and what is known of them before it starts."""

    source: Source
    family: Family
    intercept: bool
    totals: Totals
    pilot: Source | None
    moments: Moments  # of the pilot, if there is one
    factor: ColumnFactor | None = None  # of those moments, once it has been made
    bulk: Moments | None = None  # of most rows, where a few far ones rule the moments
    aliased: tuple[int, ...] = ()
    dependence: Dependence | None = None
    basis: Array | None = None  # where the columns z are combinations of x: [1, z] = basis [1, x]

    @property
    def curvature_scale(self) -> float:
        return self.family.curvature_scale(self.totals.null)

    def scaling(self, penalty: Penalty | None = None) -> Scaling:
        p = self.source.n_columns
        # A logit's curvature is at most a quarter, against which the ridge counts four times.
        ridge = np.zeros(p) if penalty is None else 4 * penalty.l2[1:] / self.curvature_scale
        return Scaling.of(self.bulk or self.moments, p, self.intercept, ridge, self.aliased)

    def objective(
        self, penalty: Penalty | None, kind: type[RowObjective] | None = None
    ) -> RowObjective:
        """Return the objective of all rows, whose surrogate is that of the pilot."""
        scaling = self.scaling(penalty)
        if own := len(self.family.own_parameters):
            kind = OwnParameterObjective
            scaling = Scaling(np.pad(scaling.center, (0, own)), np.r_[scaling.unit, np.ones(own)])
            penalty = penalty and Penalty(
                np.pad(penalty.l1, (0, own)), np.pad(penalty.l2, (0, own))
            )
        make = partial(kind or RowObjective, self.family, scaling, penalty)
        objective = make(self.source, self.totals.weight, 1.0, self.curvature_scale)
        objective.has_far_rows = self.bulk is not None
        if self.pilot is not None:
            objective.cheaper = on_pilot = make(
                self.pilot, self.moments.weight, 1.0, self.curvature_scale
            )
            # The Hessian only steers an L1 fit; the stopping rule uses exact gradients. So single
            # precision is safe once the Cholesky factor has shown the columns to be well conditioned.
            is_l1 = penalty is not None and not penalty.smooth
            on_pilot.single_precision = is_l1 and self.factor is not None
        return objective

    def to_columns(self, w: Array) -> Array:
        """Turn coefficients of this source's [1, z] into those of the user's [1, x]."""
        return w if self.basis is None else w @ self.basis

    def from_columns(self, w: Array | None) -> Array | None:
        return w if w is None or self.basis is None else np.linalg.lstsq(self.basis.T, w.T)[0].T

    def null_theta(self) -> Array:
        """Return the fit that has only an intercept."""
        theta = np.zeros((self.family.n_scores, 1 + self.source.n_columns))
        theta[:, 0] = self.totals.null.scores * self.intercept
        return theta

    @property
    def has_gram(self) -> bool:
        return self.moments.spread.ndim == 2 and self.bulk is None

    def null_curvature(self, objective: Objective, point: Point) -> Curvature:
        """Return the curvature where all rows have the same scores. The Gram gives it with no pass."""
        if not self.has_gram:
            return objective.preconditioner(point)
        if (H := self.null_hessian(objective)) is not None:
            return DenseCurvature(H, is_accurate=False)
        gram = standardised_gram(self.moments, objective.scaling)
        return KroneckerCurvature(self.totals.null.curvature, gram, objective.ridge)

    def null_hessian(self, objective: Objective) -> Array | None:
        """Return that curvature as a matrix, for a single score."""
        if self.family.coupled or not self.has_gram:
            return None
        return self.gram(objective, self.totals.null.curvature.item())

    def gram(self, objective: Objective, curvature: float) -> Array:
        """Return the Hessian of one score, if every row had this curvature."""
        H = standardised_gram(self.moments, objective.scaling)
        H *= curvature
        H.flat[:: len(H) + 1] += objective.ridge
        return H

    def with_pilot(self, pilot: Block | None) -> Prepared:
        """Return these rows with another pilot, or none. What was found of their rank still holds."""
        full = self.moments.spread.ndim == 2
        found = _describe(self.source, self.family, self.intercept, self.totals, pilot, full)
        return replace(found, aliased=self.aliased, dependence=self.dependence, basis=self.basis)


def prepare(source: Source, family: Family, intercept: bool, plan: Plan) -> Prepared:
    found, pilot = totals(source, family), None
    if plan.sample_rows:
        pilot = sample(source, plan.sample_rows, family.response, found)
    if (
        pilot is not None
        and not strata_weights(MemorySource(pilot), family)[found.strata > 0].all()
    ):
        pilot = None
    if pilot is None:
        return _describe(source, family, intercept, found, None, plan.gram, plan.only_steers)
    with rows_named_as_in(source):
        prepared = _describe(source, family, intercept, found, pilot, plan.gram, plan.only_steers)
    # A column that only seems constant, in the pilot, would be held at zero.
    unseen = ~prepared.moments.varying()
    if unseen.any() and moments(source, False, full=False).about(intercept).varying()[unseen].any():
        return prepared.with_pilot(None)
    return prepared


def _describe(
    source: Source,
    family: Family,
    intercept: bool,
    found: Totals,
    pilot: Block | None,
    full: bool,
    only_steers: bool = False,
) -> Prepared:
    on_pilot = None if pilot is None else MemorySource(pilot, source.n_jobs)
    rows, centred, factor = on_pilot or source, None, None
    if full and single_precision_pays(rows):
        if only_steers:
            centred = single_precision_moments(rows, False)
        elif columns := single_precision_columns(rows, False, intercept):
            centred, factor = columns
    centred = centred or moments(rows, False, full)
    bulk = without_far_rows(rows, centred)
    if bulk is not None and pilot is not None:  # a sample misjudges how many far rows there are
        return _describe(source, family, intercept, found, None, full)
    bulk = bulk and bulk.about(intercept)
    return Prepared(
        source, family, intercept, found, on_pilot, centred.about(intercept), factor, bulk
    )


def check_classes(rows: Prepared, multipliers: Array | None = None) -> None:
    """Refuse a class without weight, unless a class weight of zero asks for that."""
    empty = (rows.totals.strata == 0) & (multipliers is None or multipliers > 0)
    if rows.family.response.n_classes and empty.any():
        raise InputError(
            f"Class {empty.argmax() + 1} in sorted order has no row of non-zero "
            "weight, so it cannot be fitted. Drop its rows, or give them weight."
        )


def with_rank(rows: Prepared) -> Prepared:
    """Find the dependent columns. A pilot of full rank proves that there are none."""
    p, intercept = rows.source.n_columns, rows.intercept
    if rows.moments.spread.ndim == 1:
        rows = replace(rows, moments=moments(rows.pilot or rows.source, False).about(intercept))
    factor = rows.factor or factorize(rows.pilot or rows.source, rows.moments, intercept)
    found = rows.pilot or rows.source, rows.moments, factor
    if rows.pilot is not None and len(factor.kept) < p:
        whole = rows.with_pilot(None)
        found = whole.source, whole.moments, factorize(whole.source, whole.moments, intercept)
        if not np.array_equal(found[2].kept, factor.kept):  # the pilot misses a direction
            rows, factor = whole, found[2]
    return replace(rows, factor=factor, aliased=factor.dropped(p), dependence=dependence(*found))


def _whitened(T: Array, mean: Array, block: Block) -> Block:
    return block._replace(X=whiten(T, mean, block.X))


def well_conditioned(rows: Prepared) -> Prepared:
    """Return the rows in uncorrelated combinations of the columns, if their Hessian needs that."""
    assert rows.factor is not None
    if rows.factor.condition <= WORST_HESSIAN:
        return rows
    T, mean = rows.factor.whitener(rows.source.n_columns), rows.moments.mean
    transform = partial(_whitened, T, mean)
    source = rows.source.map(transform, len(T))
    source.sparse = False
    pilot = None if rows.pilot is None else transform(rows.pilot.gather())
    basis = np.block([[1.0, np.zeros(len(mean))], [-(T @ mean)[:, None], T]])
    return replace(rows, source=source, aliased=(), basis=basis).with_pilot(pilot)
