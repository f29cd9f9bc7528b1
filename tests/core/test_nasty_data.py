"""On skew, far outliers, offsets, odd units and rare levels, a fit is right, ends, and knows it.

The judge is SciPy's L-BFGS-B on the textbook's objective. It starts from our answer and from that
of the rows without the outlier, and must find nothing lower.
"""

import warnings

import numpy as np
import pytest
from scipy import optimize, sparse, special

import fitline

# On both sides of the limits of the small route, of threads, of the pilot and of large data.
SHAPES = [
    (40, 2),
    (300, 5),
    (1900, 47),
    (2200, 50),
    (9900, 4),
    (10_500, 6),
    (36_000, 8),
    (105_000, 3),
]
PENALTIES = {
    "none": {},
    "ridge": {"l1_ratio": 0.0},
    "lasso": {"l1_ratio": 1.0},
    "positive": {"positive": True},
}


def softplus(z):
    return np.logaddexp(0, z)


def binary(eta, y):
    return softplus((1 - 2 * y) * eta[:, 0]), special.expit(eta) - y[:, None]


def softmax(eta, y):
    logs = special.log_softmax(eta, axis=1)
    return -logs[np.arange(len(y)), y], np.exp(logs) - np.eye(3)[y]


def poisson(eta, y):
    mean = np.exp(eta[:, 0])
    return mean - y * eta[:, 0] + special.xlogy(y, y) - y, (mean - y)[:, None]


def gamma(eta, y):
    ratio = y * np.exp(-eta[:, 0])
    return ratio - 1 - np.log(y) + eta[:, 0], (1 - ratio)[:, None]


def linear(eta, y):
    return (eta[:, 0] - y) ** 2 / 2, eta - y[:, None]


KINDS = {
    linear: (fitline.ElasticNet, lambda rng, eta: eta + rng.normal(size=len(eta))),
    binary: (
        fitline.LogisticRegression,
        lambda rng, eta: 1 * (eta + rng.logistic(size=len(eta)) > 0),
    ),
    softmax: (
        fitline.LogisticRegression,
        lambda rng, eta: (np.outer(eta, [0, 1, -1]) + rng.gumbel(size=(len(eta), 3))).argmax(
            axis=1
        ),
    ),
    poisson: (
        fitline.PoissonRegressor,
        lambda rng, eta: rng.poisson(np.exp(eta / 2 + rng.choice([0, 5]))),
    ),
    gamma: (fitline.GammaRegressor, lambda rng, eta: rng.gamma(2, 1e4 * np.exp(eta / 2))),
}


class Judge:
    """The objective, on columns centred at their medians and divided by their typical distances."""

    def __init__(self, loss, X, y, strength, settings):
        self.loss, self.y, self.center = loss, y, np.median(X, axis=0)
        distances = np.abs(X - self.center)
        self.unit = np.array([1 / np.median(d[d > 0]) for d in distances.T])
        self.Z = np.c_[np.ones(len(X)), (X - self.center) * self.unit]
        ratio = settings.get("l1_ratio", 0.0)
        self.l1 = np.r_[0, strength * ratio * self.unit]
        self.l2 = np.r_[0, strength * (1 - ratio) * self.unit**2]
        self.positive = settings.get("positive", False)

    def theta(self, model):
        coef = np.atleast_2d(model.coef_)
        return np.c_[model.intercept_ + coef @ self.center, coef / self.unit]

    def objective(self, parts):
        """Take theta as its positive part and its negative part, which makes the L1 term smooth."""
        up, down = parts.reshape(2, -1, len(self.l1))
        theta = up - down
        losses, derivatives = self.loss(self.Z @ theta.T, self.y)
        value = losses.mean() + ((up + down) * self.l1 + theta**2 * self.l2 / 2).sum()
        gradient = derivatives.T @ self.Z / len(self.y) + theta * self.l2
        return value, np.ravel([self.l1 + gradient, self.l1 - gradient])

    def split(self, theta):
        return np.ravel([np.maximum(theta, 0), np.maximum(-theta, 0)])

    def lowest_from(self, theta):
        highest = np.full((2, *theta.shape), np.inf)
        highest[1, :, 1:] = 0 if self.positive else np.inf
        bounds, options = (
            optimize.Bounds(0, highest.ravel()),
            {"maxfun": 60, "ftol": 1e-15, "gtol": 0},
        )
        found = optimize.minimize(
            self.objective, self.split(theta), jac=True, bounds=bounds, options=options
        )
        return np.nan_to_num(self.objective(found.x)[0], nan=np.inf)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("loss", KINDS, ids=lambda loss: loss.__name__)
def test_the_fit_is_the_optimum(nasty_columns, loss, penalty, nasty_seed):
    rng = np.random.default_rng(
        [nasty_seed, list(KINDS).index(loss), list(PENALTIES).index(penalty)]
    )
    (n, p), (estimator, draw) = SHAPES[rng.integers(len(SHAPES))], KINDS[loss]
    X, tame = nasty_columns(rng, n, p)
    y = draw(rng, tame @ rng.normal(size=p) / p**0.5)
    if rng.random() < 0.6:
        column = rng.integers(p)
        X[-1, column] += rng.choice([-1, 1]) * rng.choice([1e4, 1e7, 1e10]) * X[:, column].std()
    settings = PENALTIES[penalty]
    strength = 2 / n if "l1_ratio" in settings else 0.0
    if estimator is fitline.LogisticRegression:
        model = estimator(C=1 / (strength * n) if strength else np.inf, **settings)
    else:
        model = estimator(alpha=strength, **settings)
    storage = sparse.csr_array if rng.random() < 0.2 else np.asarray

    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", fitline.SeparationWarning)
        judge = Judge(loss, X, y, strength, settings)
        without_outlier = judge.theta(model.fit(X[:-1], y[:-1]))
        ours = judge.theta(model.fit(storage(X), y))
        reached = judge.objective(judge.split(ours))[0]
        lowest = min(judge.lowest_from(ours), judge.lowest_from(without_outlier))

    assert model.converged_
    if (separation := model.fitted_.separation) is None:
        assert reached - lowest < 1e-8 * (1 + lowest)
    elif not separation.complete:  # the hold costs a hundredth in the log-likelihood at most
        assert (reached - lowest) * n < 0.01
