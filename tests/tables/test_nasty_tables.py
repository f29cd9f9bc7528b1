"""On skew, far outliers, offsets, odd units and rare levels, a table's fit is the optimum.

The judges are SciPy's optimisers and NumPy's least squares, on columns that are centred and scaled.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, special, stats

import fitline

pytestmark = pytest.mark.filterwarnings("ignore::fitline.SeparationWarning")
NAMES = ["a", "b", "c"]
FORMULA = "y ~ a + b + c"


@pytest.fixture
def rng(nasty_seed, request):
    return np.random.default_rng([nasty_seed, *request.node.name.encode()])


@pytest.fixture
def draw(rng, nasty_columns):
    def table_and_scores(sizes):
        X, tame = nasty_columns(rng, rng.choice(sizes), len(NAMES))
        if rng.random() < 0.5:
            X[-1, 0] += rng.choice([-1, 1]) * rng.choice([1e3, 1e6]) * X[:, 0].std()
        return pd.DataFrame(X, columns=NAMES), tame @ rng.normal(size=len(NAMES)) / 2

    return table_and_scores


def standardised(table):
    X = table[NAMES].to_numpy()
    center = np.median(X, axis=0)
    unit = np.array([np.median(d[d > 0]) if d.any() else 1.0 for d in np.abs(X - center).T])
    return (X - center) / unit, center, unit


def lowest_from(loss, start):
    with np.errstate(all="ignore"):
        found = optimize.minimize(loss, start, method="BFGS", options={"maxiter": 30})
    return min(np.nan_to_num(found.fun, nan=np.inf), loss(start))


def tweedie(eta, y, model):
    return 2 * np.where(y > 0, y * np.exp(-eta / 2), 0.0) + 2 * np.exp(eta / 2)


def negative_binomial(eta, y, model):
    theta = model.summary.theta or 1e12
    return (y + theta) * np.logaddexp(0, eta - np.log(theta)) - y * eta


def probit(eta, y, model):
    return -special.log_ndtr((2 * y - 1) * eta)


def cloglog(eta, y, model):
    return np.where(y == 1, -np.log(-np.expm1(-np.exp(eta.clip(-700, 700)))), np.exp(eta))


def logit(eta, y, model):
    return np.logaddexp(0, (1 - 2 * y) * eta)


def poisson(eta, y, model):
    return np.exp(eta) - y * eta


def squares(eta, y, model):
    return (eta - y) ** 2 / 2


def events(rng, eta):
    return 1 * (eta + rng.logistic(size=len(eta)) > 0)


KINDS = {
    tweedie: ({"power": 1.5}, lambda rng, eta: rng.gamma(rng.poisson(np.exp(eta / 2)), 500.0)),
    negative_binomial: (
        {"kind": "negative_binomial"},
        lambda rng, eta: rng.poisson(np.exp(eta + 1) * rng.gamma(2, 0.5, len(eta))),
    ),
    probit: ({"link": "probit"}, events),
    cloglog: ({"link": "cloglog"}, events),
    logit: ({}, events),
    poisson: ({"kind": "poisson"}, lambda rng, eta: rng.poisson(np.exp(eta + 1))),
    squares: ({}, lambda rng, eta: eta + rng.normal(size=len(eta))),
}


def assert_optimal(loss, model, table):
    """The summed loss is within a thousandth of its minimum, or the hold's hundredth."""
    (Z, center, unit), y = standardised(table), table.y.to_numpy()
    slopes = np.array([model.coefficients[name] for name in NAMES])
    ours = np.r_[model.coefficients["Intercept"] + slopes @ center, slopes * unit]

    def total(theta):
        with np.errstate(all="ignore"):
            return loss(theta[0] + Z @ theta[1:], y, model).sum()

    assert model.summary.converged
    if model.summary.method == "plain":
        allowed = 1e-2 if model.summary.separated else 1e-3
        dispersion = model.summary.statistics.get("dispersion") or 1
        assert total(ours) - lowest_from(total, ours) < allowed * dispersion


@pytest.mark.parametrize("loss", [tweedie, negative_binomial, probit, cloglog])
def test_a_generalised_linear_model(rng, draw, loss):
    (table, eta), (options, target) = draw([60, 900, 12_000]), KINDS[loss]
    table["y"] = target(rng, eta)
    assert_optimal(loss, fitline.fit(table, FORMULA, **options), table)


@pytest.mark.filterwarnings("ignore::fitline.CollinearityWarning")
@pytest.mark.parametrize("loss", [squares, logit, poisson])
def test_a_fit_for_each_group(rng, draw, loss):
    (table, eta), (options, target) = draw([12_000]), KINDS[loss]
    table["y"], table["shop"] = target(rng, eta), rng.integers(0, 110, len(table))
    models = fitline.fit(table, FORMULA, by="shop", **options)
    assert not models.failed
    for shop in (0, 1, table.shop.iloc[-1], table.shop[table.b.idxmax()]):
        assert_optimal(loss, models[shop], table[table.shop == shop])


def test_an_ordinal_fit(rng, draw):
    table, eta = draw([60, 900, 12_000])
    table["y"] = y = np.digitize(eta + rng.logistic(size=len(eta)), [-1, 0, 1])
    model, (Z, center, unit) = fitline.fit(table, FORMULA, kind="ordinal"), standardised(table)
    *cuts, slopes = np.split(model.summary.to_frame().coef.to_numpy(), [3])

    def total(theta):
        ends, scores = np.r_[-np.inf, theta[:3], np.inf], Z @ theta[3:]
        low, high = ends[y] - scores, ends[y + 1] - scores
        logs = stats.logistic.logcdf(high) + stats.logistic.logsf(low)
        return -(logs + np.log(-np.expm1(ends[y] - ends[y + 1]))).sum()

    ours = np.r_[cuts[0] - slopes @ center, slopes * unit]
    assert model.summary.converged
    assert total(ours) - lowest_from(total, ours) < (1e-2 if model.summary.separated else 1e-3)


@pytest.mark.parametrize("narrow_band", [False, True])
def test_a_quantile_fit(rng, draw, narrow_band, monkeypatch):
    if narrow_band:  # so that rows which were set aside cross the fit, and must be taken back
        monkeypatch.setattr("fitline.fitting.quantile.problem.BAND", 1.0)
    table, eta = draw([12_000] if narrow_band else [60, 900, 12_000])
    table["y"] = (eta + rng.gamma(2, size=len(eta))).round(rng.choice([0, 9]))
    assert_least_check_loss(table, rng.choice([0.05, 0.5, 0.8]))


def test_a_quantile_fit_through_a_far_row_and_tied_ones():
    for seed in range(60):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(200, 3)), columns=NAMES)
        table["y"] = rng.poisson(1.5, 200) * 1.0
        table.loc[0, ["a", "y"]] = -3e7, 1.0
        assert_least_check_loss(table, 0.05)


def assert_least_check_loss(table, tau):
    y, (Z, center, unit) = table.y.to_numpy(), standardised(table)
    found = fitline.fit(table, FORMULA, quantile=tau).coefficients
    slopes = np.array([found[name] for name in NAMES])
    residuals = y - (found["Intercept"] + slopes @ center) - Z @ (slopes * unit)
    # The dual programme has the same value.
    bordered = sparse.csr_array(np.c_[np.ones(len(y)), Z].T)
    dual = optimize.linprog(-y, A_eq=bordered, b_eq=np.zeros(4), bounds=(tau - 1, tau))
    assert residuals @ (tau - (residuals < 0)) == pytest.approx(-dual.fun, rel=1e-7)


@pytest.mark.parametrize("loss", [squares, poisson])
def test_absorbed_effects(rng, draw, loss):
    (table, eta), (options, target) = draw([400, 3000]), KINDS[loss]
    table["firm"], table["year"] = rng.integers(0, [20, 5], (len(table), 2)).T
    table["y"] = y = target(rng, eta + rng.normal(size=20)[table.firm] / 2)
    model = fitline.fit(table, f"{FORMULA} | firm + year", **options)
    Z = np.c_[standardised(table)[0], np.eye(20)[table.firm], np.eye(5)[table.year, 1:]]
    mean = model.predict(table)
    # One step of Newton's method with the dummies gains nothing.
    Z /= np.linalg.norm(Z, axis=0)
    gradient, curvature = Z.T @ (y - mean), mean if loss is poisson else np.ones(len(y))
    gain = gradient @ np.linalg.solve(Z.T * curvature @ Z, gradient) / 2
    assert model.summary.converged
    assert gain < (1e-2 if model.summary.separated else 1e-7)


@pytest.mark.parametrize("kind", ["poisson", "negative_binomial"])
@pytest.mark.parametrize("far", [-20_000, 100, 3000])
@pytest.mark.parametrize("absorbed", ["", " | firm"])
def test_a_count_whose_mean_is_astronomical_still_balances_the_residuals(kind, far, absorbed):
    rng = np.random.default_rng(0)
    x, firm = rng.normal(size=3000), np.arange(3000) % 4
    y = rng.poisson(np.exp(3 + x / 2) * rng.gamma(9, 1 / 9, 3000))
    x[-1], y[-1] = far, 1
    effects = absorbed if kind == "poisson" else absorbed.replace("|", "+")
    model = fitline.fit({"x": x, "y": y, "firm": firm}, "y ~ x" + effects, kind=kind)
    mean = model.predict({"x": x, "firm": firm})
    residuals = (y - mean) / (1 + mean / (model.summary.statistics.get("theta") or np.inf))
    assert model.summary.converged
    assert abs(residuals @ x) < 1e-6 * (abs(residuals) @ abs(x))
