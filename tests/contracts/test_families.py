"""Every family's derivatives agree with finite differences, and its loss with its density."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from fitline.families import FAMILIES, family_of
from fitline.families.negative_binomial import NegativeBinomial
from fitline.families.ordinal import Ordinal
from fitline.linalg.dense import Dense
from fitline.sources.block import Block

N, STEP = 40, 1e-5
LINKS = ("logit", "probit", "cloglog")
SMOOTH = [
    family_of("linear"),
    *(family_of("logistic", n_classes, link=link) for link in LINKS for n_classes in (0, 2)),
    family_of("logistic", 4),
    family_of("logistic", 45),
    family_of("poisson"),
    NegativeBinomial(),
    NegativeBinomial(theta=1.7),
    family_of("gamma"),
    *(family_of("tweedie", power=power) for power in (1, 1.3, 1.5, 2)),
    family_of("tweedie", power=0, link="identity"),
    Ordinal(2),
    Ordinal(5, (0.4, 1.5, 1.9)),
]
smooth = pytest.mark.parametrize("family", SMOOTH, ids=repr)


def rows(family):
    rng, response = np.random.default_rng(0), family.response
    eta = rng.normal(size=(family.n_scores, N))
    if response.n_classes:
        return eta, rng.integers(0, response.n_classes, N)
    y = rng.integers(0, 6, (N, 1)) + 0.5 * response.open_below
    return eta, y / 5 if response.highest == 1 else y


def difference(function, at, along):
    return (function(at + STEP * along) - function(at - STEP * along)) / (2 * STEP)


def test_every_family_is_covered():
    assert {type(family) for family in SMOOTH} | {FAMILIES["quantile"]} == set(FAMILIES.values())


@pytest.mark.parametrize("family", [*SMOOTH, family_of("quantile", quantile=0.3)], ids=repr)
def test_the_derivative_of_the_loss(family):
    eta, y = rows(family)
    change, weights = np.random.default_rng(1).normal(size=eta.shape), np.arange(N) / 7
    losses, derivative = family.losses(eta, y)
    expected = difference(lambda at: family.losses(at, y)[0], eta, change)
    assert_allclose((derivative * change).sum(axis=0), expected, rtol=1e-6, atol=1e-8)
    total, again = family.total(eta, y, weights)
    assert total == pytest.approx(losses @ weights)
    assert_allclose(again, derivative)


@smooth
def test_the_curvature(family):
    eta, y = rows(family)
    change = np.random.default_rng(1).normal(size=eta.shape)
    expected = difference(lambda at: family.losses(at, y)[1], eta, change)
    assert_allclose(family.curvature_times(eta, y, change), expected, rtol=1e-6, atol=1e-8)
    if family.n_scores == 1:
        _, first, second = family.newton_terms(eta, y, np.full(N, 2.0))
        assert_allclose(first, 2 * family.losses(eta, y)[1][0])
        assert_allclose(second * change[0], 2 * expected[0], rtol=1e-6, atol=1e-8)


@smooth
@pytest.mark.parametrize("p", [2, 12])
def test_the_hessian_is_the_derivative_of_the_gradient(family, p):
    rng = np.random.default_rng(2)
    X, shift, weights = rng.normal(size=(N, p)), rng.normal(size=p), rng.random(N)
    Z, y = np.c_[np.ones(N), X - shift], rows(family)[1]
    w, change = rng.normal(size=(2, family.n_scores, 1 + p)) / 4
    expected = difference(lambda at: family.losses(at @ Z.T, y)[1] * weights @ Z, w, change)
    H = family.hessian(Block(Dense(X), y, weights), w @ Z.T, shift)
    assert_allclose(H @ change.ravel(), expected.ravel(), rtol=1e-6, atol=1e-8)


def test_an_ordinal_models_derivatives_by_its_cut_points():
    rng, family = np.random.default_rng(3), Ordinal(5, (0.4, 1.5, 1.9))
    X, weights, y = rng.normal(size=(N, 2)), rng.random(N), rows(family)[1]
    Z, at, change = np.c_[np.ones(N), X], np.r_[0.3, 1, -1, family.cuts], rng.normal(size=6)

    def loss(v):
        return family.with_own_parameters(v[3:]).total((Z @ v[:3])[None], y, weights)[0]

    def gradient(v):
        moved = family.with_own_parameters(v[3:])
        _, derivative, own = moved.total_with_own((Z @ v[:3])[None], y, weights)
        assert_allclose(own, moved.own_derivatives((Z @ v[:3])[None], y) @ weights)
        return np.r_[derivative[0] * weights @ Z, own]

    assert gradient(at) @ change == pytest.approx(difference(loss, at, change))
    H = family.information(Block(Dense(X), y, weights), (Z @ at[:3])[None], np.zeros(2))
    assert_allclose(H @ change, difference(gradient, at, change), rtol=1e-6)


@smooth
def test_the_slopes_and_bends_of_the_expected_target(family):
    eta = rows(family)[0]
    rng, own = np.random.default_rng(4), np.array(family.own_parameters)
    change, of_own = rng.normal(size=eta.shape), rng.normal(size=len(own))

    def expected(t):
        return family.with_own_parameters(own + t * of_own).expected(eta + t * change)

    moves = np.vstack([family.contrasts(change), np.outer(of_own, np.ones(N))])
    found = (family.expected_slopes(eta) * moves).sum(axis=1)
    assert_allclose(found, difference(expected, 0.0, 1.0), rtol=1e-6, atol=1e-9)
    bends = difference(family.expected_slopes, eta, change)
    assert_allclose(family.expected_bends(eta, change), bends, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("family", [f for f in SMOOTH if f.response.n_classes], ids=repr)
def test_the_loss_of_a_class_is_minus_its_log_probability(family):
    eta, y = rows(family)
    probabilities = family.expected(eta)
    assert_allclose(probabilities.sum(axis=0), 1)
    assert_allclose(family.losses(eta, y)[0], -np.log(probabilities[y, np.arange(N)]), atol=1e-14)


@pytest.mark.parametrize(
    ("family", "log_density"),
    [
        (family_of("poisson"), stats.poisson.logpmf),
        (NegativeBinomial(theta=1.7), lambda y, m: stats.nbinom.logpmf(y, 1.7, 1.7 / (1.7 + m))),
    ],
)
def test_the_loss_of_a_count_is_its_log_density_below_the_saturated_one(family, log_density):
    eta, y = rows(family)
    found = family.saturated_log_density(y[:, 0]) - family.losses(eta, y)[0]
    assert_allclose(found, log_density(y[:, 0], np.exp(eta[0])))


@pytest.mark.parametrize("link", LINKS)
def test_far_scores_keep_a_finite_loss_and_a_curvature_that_is_not_negative(link):
    family, eta = family_of("logistic", 2, link=link), np.array([[-1e9, -800, -40, 40, 600]])
    for y in (np.zeros(5, int), np.ones(5, int)):
        with np.errstate(all="ignore"):
            (losses, derivative), curvature = family.losses(eta, y), family.curvature(eta, y)
        assert np.isfinite([losses, derivative[0], curvature[0]]).all()
        assert min(losses.min(), curvature.min()) >= 0
