"""Every route, forced on the same rows, gives the answer of an outside library."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.linear_model import QuantileRegressor
from statsmodels.miscmodels.ordinal_model import OrderedModel

from fitline.families import family_of
from fitline.fitting.fit import fit_source
from fitline.fitting.plan import Route
from fitline.fitting.settings import Settings
from fitline.linalg.dense import Dense
from fitline.sources.block import Block
from fitline.sources.memory import MemorySource

RNG, N = np.random.default_rng(0), 3000
X = RNG.normal(size=(N, 3)) @ [[1, 0.5, 0], [0, 1, 0.5], [0, 0, 1]] + 2
Z, ETA = sm.add_constant(X), X @ [0.5, -0.3, 0.2] - 0.5
LIKELIHOOD = [Route.SMALL, Route.NEWTON, Route.PILOT, Route.QUASI_NEWTON]
LEAST_SQUARES = [Route.SMALL, Route.GRAM, Route.ROW_SPACE, Route.MATRIX_FREE]
QUANTILE = [Route.INTERIOR_POINT, Route.PREPROCESSED]
LOG, EVENTS = sm.families.links.Log(), RNG.binomial(1, 1 / (1 + np.exp(-ETA)))
GLMS = {
    "logit": (family_of("logistic", 2), sm.families.Binomial(), EVENTS),
    "probit": (
        family_of("logistic", 2, link="probit"),
        sm.families.Binomial(sm.families.links.Probit()),
        EVENTS,
    ),
    "cloglog": (
        family_of("logistic", 2, link="cloglog"),
        sm.families.Binomial(sm.families.links.CLogLog()),
        EVENTS,
    ),
    "poisson": (family_of("poisson"), sm.families.Poisson(), RNG.poisson(np.exp(ETA))),
    "gamma": (family_of("gamma"), sm.families.Gamma(LOG), RNG.gamma(2, np.exp(ETA))),
    "tweedie": (
        family_of("tweedie"),
        sm.families.Tweedie(LOG, 1.5),
        EVENTS * RNG.gamma(2, np.exp(ETA)),
    ),
}


def forced(route, family, y):
    y = y if family.response.n_classes else y[:, None].astype(float)
    fitted = fit_source(MemorySource(Block(Dense(X), y)), family, Settings(route=route))
    assert (fitted.route, fitted.history.converged) == (route, True)
    return fitted


def test_every_route_is_covered():
    in_panels = Route.ABSORBED, Route.BY_GROUP  # tests/panels holds these to the general fits
    assert {*LIKELIHOOD, *LEAST_SQUARES, *QUANTILE, *in_panels} == set(Route)


@pytest.mark.parametrize("route", LEAST_SQUARES)
def test_least_squares(route):
    y = ETA + RNG.normal(size=N)
    assert_allclose(forced(route, family_of("linear"), y).w[0], np.linalg.lstsq(Z, y)[0], rtol=1e-8)


@pytest.mark.parametrize("route", LIKELIHOOD)
@pytest.mark.parametrize("name", GLMS)
def test_generalised_linear_models(route, name):
    ours, theirs, y = GLMS[name]
    expected = sm.GLM(y, Z, theirs).fit(tol=1e-13, tol_criterion="params").params
    assert_allclose(forced(route, ours, y).w[0], expected, rtol=1e-7)


@pytest.mark.parametrize("route", LIKELIHOOD[1:])
def test_softmax(route):
    y = (np.outer(ETA, [0, 1, -1]) + RNG.gumbel(size=(N, 3))).argmax(axis=1)
    w = forced(route, family_of("logistic", 3), y).w
    assert_allclose(w[1:] - w[0], sm.MNLogit(y, Z).fit(disp=0).params.T, rtol=1e-7)


@pytest.mark.parametrize("route", [Route.NEWTON, Route.PILOT])
def test_ordinal(route):
    y = np.digitize(ETA + RNG.logistic(size=N), [-1, 0.5, 2])
    expected = OrderedModel(y, X, distr="logit").fit(method="newton", disp=0).params
    assert_allclose(forced(route, family_of("ordinal", 4), y).coef[0], expected[:3], rtol=1e-5)


@pytest.mark.parametrize("route", QUANTILE)
def test_quantile(route):
    y = ETA + RNG.exponential(size=N)
    expected = QuantileRegressor(quantile=0.8, alpha=0).fit(X, y)
    found = forced(route, family_of("quantile", quantile=0.8), y).w[0]
    assert_allclose(found, [expected.intercept_, *expected.coef_], rtol=1e-9)
