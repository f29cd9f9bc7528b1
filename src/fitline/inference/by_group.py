"""The standard errors and the sums of very many healthy fits, from which any one's summary follows."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.families import Family
from fitline.fitting.by_group import GroupFits, grams, scores, shifted, sums
from fitline.fitting.fitted import Fingerprint, Fitted
from fitline.fitting.plan import Route
from fitline.inference.covariance import ErrorChoices, Errors
from fitline.inference.evaluate import Tally
from fitline.inference.goodness import RowSums, goodness_of, is_overdispersed
from fitline.inference.sandwich import SUSPECT
from fitline.inference.summarize import Naming, assemble, term_layout, wald_table
from fitline.inference.summary import Summary
from fitline.inference.uncertainty import Uncertainty, critical_value, two_sided_p
from fitline.linalg import stacks
from fitline.linalg.arrays import Array
from fitline.metrics.tallies import ClassificationTally, RegressionTally, Spread, Total
from fitline.solvers.history import History
from fitline.sources.block import Block

COVARIANCES = (None, "classical", "quasi", "HC0", "HC1")
_ALWAYS = {"n", "weight", "mean", "squares", "loss", "null_loss", "steps", "scaled"}


@dataclass(frozen=True, eq=False)
class GroupSummaries:
    """The last axis of each array runs over the groups."""

    family: Family
    w: Array  # (1 + p, groups)
    shift: Array  # (p, groups)
    root: Array  # (1 + p, 1 + p, groups), as in Uncertainty
    sums: dict[str, Array]  # over each group's rows, by name
    cov: str  # of the groups that are not `scaled` for overdispersion
    level: float
    threshold: float

    @property
    def well_formed(self) -> bool:
        arrays = self.w, self.shift, self.root, *self.sums.values()
        if self.w.ndim != 2 or not all(
            a.dtype.kind == "f" and np.isfinite(a).all() for a in arrays[:3]
        ):
            return False
        side, count = self.w.shape
        shapes = [(side - 1, count), (side, side, count), *[(count,)] * len(self.sums)]
        return (
            [a.shape for a in arrays[1:]] == shapes
            and self.sums.keys() >= _ALWAYS
            and 0 < self.level < 1
        )

    def _df(self) -> Array:
        """Return the degrees of freedom of Student's t, or 0 for the normal distribution."""
        has_t = (self.sums["scaled"] > 0) | self.family.estimates_dispersion
        return (self.sums["n"] - len(self.w)) * has_t

    def table(self) -> Array:
        """Return what `wald_table` does, of shape (groups, terms, 6)."""
        root, df = self.root.copy(), self._df()
        root[:, 0] -= (root[:, 1:] * self.shift).sum(axis=1)
        coef, se = self.w.T, np.sqrt((root * root).sum(axis=0)).T
        p, margin = np.empty_like(se), np.empty_like(se)
        order = np.argsort(df)
        for alike in np.split(order, np.flatnonzero(np.diff(df[order])) + 1) if len(df) else ():
            own = int(df[alike[0]]) or None
            p[alike] = two_sided_p(coef[alike] / se[alike], own)
            margin[alike] = critical_value(self.level, own) * se[alike]
        return np.stack([coef, se, coef / se, p, coef - margin, coef + margin], axis=2)

    def of_group(self, at: int, naming: Naming) -> tuple[Fitted, Summary]:
        family, own = self.family, {name: float(values[at]) for name, values in self.sums.items()}
        weight, loss = own["weight"], own["loss"] / own["weight"]
        losses = (own["null_loss"] / weight, *[np.nan] * (int(own["steps"]) - 1), loss)
        fitted = Fitted(
            family,
            self.w[None, 1:, at].copy(),
            self.w[:1, at].copy(),
            True,
            History(losses, "exact" if family.constant_curvature else "tol"),
            Fingerprint(int(own["n"]), weight, loss, 1e-8 * loss),
            threshold=self.threshold,
            route=Route.BY_GROUP.value,
        )
        with np.errstate(all="ignore"):
            fit = goodness_of(fitted, _row_sums(family, own), lambda: 2 * own["null_loss"])
        layout, cov = term_layout(fitted, naming), "quasi" if own["scaled"] else self.cov
        df, sigma = int(self._df()[at]) or None, fit.statistics.get("sigma")
        shift, root = self.shift[:, at].copy(), self.root[:, :, at].copy()
        errors = Errors(Uncertainty(shift, root, sigma, df, layout.first_terms))
        table, choices = (
            wald_table(layout, errors, False, self.level),
            ErrorChoices(cov, self.level),
        )
        return fitted, assemble(fitted, naming, layout, fit, errors, table, choices)


def _row_sums(family: Family, own: dict[str, float]) -> RowSums:
    weight, loss, spread = own["weight"], own["loss"], None
    of_family = {}
    tally: ClassificationTally | RegressionTally
    if family.response.n_classes:
        events, hits, predicted = own["mean"] * weight, own["hits"], own["predicted"]
        counts = [[weight - events - predicted + hits, predicted - hits], [events - hits, hits]]
        tally = ClassificationTally(np.round(counts, 9), Total(loss, weight), None)
    else:
        squared, target = own.get("squared", 2 * loss), Spread(weight, own["mean"], own["squares"])
        tally = RegressionTally(Total(squared, weight), Total(own["absolute"], weight), target)
        if family.constant_curvature:
            spread = Spread(weight, own["mean"], own["squares"] - np.array([0.0, squared]))
        else:
            of_family["mean_deviance"] = Total(2 * loss, weight)
    statistics = np.array([value for name, value in own.items() if name.startswith("statistic")])
    pearson = own.get("pearson", np.nan), own.get("pearson_variance", 0.0)
    return RowSums(
        own["n"], weight, loss, *pearson, statistics, spread, Tally(tally, of_family), None
    )


def _row_values(
    fits: tuple[Family, Array, Array, float, float | None], block: Block, codes: Array
) -> dict[str, Array]:
    """Return what each row adds to its group's sums, but for those that the Gram gives."""
    (family, table, null, threshold, log_unit), y = fits, block.y.ravel()
    eta, values = scores(table, block, codes), {}
    if not family.constant_curvature:
        values["loss"] = losses = family.losses(eta, block.y)[0]
        values["null_loss"] = family.losses(scores(null, block, codes), block.y)[0]
    predicted = family.predicted(eta, None, threshold)
    if family.response.n_classes:
        values |= {"hits": predicted * y, "predicted": predicted}
    else:
        values["absolute"] = errors = abs(y - predicted)
        if not family.constant_curvature:
            values["squared"] = errors**2
            if (pearson := family.pearson_squares(eta, block.y, losses)) is not None:
                values["pearson"] = pearson
    if log_unit is not None:
        values["smearing"] = np.exp(log_unit * (y - predicted))
    values = {name: block.weighted(own) for name, own in values.items()}
    if (variances := family.pearson_variance(eta, block.row_weights())) is not None:
        values["pearson_variance"] = variances
    if block.weights is not None:
        values["n"] = np.ones(block.n_rows)
    return values | {f"statistic {k}": own for k, own in enumerate(family.row_statistics(block))}


def _listed(
    fits: tuple[Family, Array, Array, float, float | None], block: Block, codes: Array
) -> list[Array]:
    return list(_row_values(fits, block, codes).values())


def _of_information(
    family: Family, table: Array, shift: Array, block: Block, codes: Array
) -> tuple[Array, Array]:
    weights = family.information_weights(scores(table, block, codes), block.y)
    return shifted(shift, block, codes), block.weighted(weights)


def _of_meat(
    family: Family, table: Array, shift: Array, block: Block, codes: Array
) -> tuple[Array, Array]:
    derivatives = family.total(scores(table, block, codes), block.y, None)[1][0]
    return shifted(shift, block, codes), block.weighted(derivatives) ** 2


def summarize_groups(
    fits: GroupFits, family: Family, choices: ErrorChoices, threshold: float, log_unit: float | None
) -> tuple[GroupSummaries, Array]:
    """Return the summaries of the groups that are healthy, and their mask.

    For a target that is a logarithm, `log_unit` turns it into a natural one.
    """
    rows, gram, (side, count), shift = fits.rows, fits.gram, fits.w.shape, fits.shift[:-1]
    table, null = (
        np.ascontiguousarray(np.where(fits.healthy, w, 0.0).T) for w in (fits.w, fits.null)
    )
    of_fits, row = (family, table, null, threshold, log_unit), rows.glimpse(1)
    weight, drift = gram[0, 0], gram[0, -1] / gram[0, 0]
    found = {
        "n": weight,
        "weight": weight,
        "mean": fits.shift[-1] + drift,
        "steps": 1.0 * fits.steps,
    }
    found["squares"] = gram[-1, -1] - weight * drift**2
    names = _row_values(of_fits, row, np.zeros(1, np.int32))
    found |= zip(names, sums(rows, count, partial(_listed, of_fits)), strict=True)
    if family.constant_curvature:
        R = stacks.cholesky(gram)
        found |= {
            "loss": R[-1, -1] ** 2 / 2,
            "pearson": R[-1, -1] ** 2,
            "null_loss": found["squares"] / 2,
        }
    else:
        R = stacks.cholesky(
            grams(rows, count, side, partial(_of_information, family, table, shift))
        )
    root, df = stacks.inverse_root(R[:side, :side]), found["n"] - side
    healthy, scaled = fits.healthy & (df > 0), np.full(count, choices.cov == "quasi")
    if choices.cov is None and "pearson_variance" in found:
        scaled = is_overdispersed(found["n"], df, found["pearson"], found["pearson_variance"])
    if choices.cov in ("HC0", "HC1"):
        meat = grams(rows, count, side, partial(_of_meat, family, table, shift))
        meat = np.einsum("ijg,jkg,lkg->ilg", root, meat, root, optimize=True)
        factor = stacks.cholesky(meat)
        spread = meat.trace() * (stacks.inverse_root(factor) ** 2).sum(axis=(0, 1))
        healthy &= spread < 1 / SUSPECT  # or else some term may rest on rows without residuals
        root = np.einsum("ijg,jkg->ikg", factor, root)
        root *= np.sqrt(found["n"] / df) if choices.cov == "HC1" else 1.0
    elif "pearson" in found:
        root *= np.sqrt(np.where(scaled | family.estimates_dispersion, found["pearson"] / df, 1.0))
    healthy &= np.isfinite(root).all(axis=(0, 1)) & np.isfinite(found["loss"])
    found["scaled"] = 1.0 * scaled
    summaries = GroupSummaries(
        family,
        fits.w[:, healthy],
        np.broadcast_to(shift, (side - 1, count))[:, healthy],
        root[:, :, healthy],
        {name: values[healthy] for name, values in found.items()},
        choices.cov or "classical",
        choices.level,
        threshold,
    )
    return summaries, healthy
