"""Where its assumptions hold, each kind of 95% interval covers the truth 93 to 97% of the time."""

import numpy as np
import pytest
from scipy import signal

import fitline

# The standard error of a coverage is then 0.7 points.
REPEATS, SLOPE = 1000, 0.4


def equal_variance(rng, x):
    return {"y": SLOPE * x + rng.normal(size=len(x))}


def unequal_variance(rng, x):
    return {"y": SLOPE * x + rng.normal(size=len(x)) * (0.5 + abs(x))}


def clustered(rng, x, ways=1):
    codes = np.divmod(np.arange(len(x)), 40)[:ways]
    x, y = (
        own + sum(rng.normal(size=len(x))[code] for code in codes)
        for own in (x, rng.normal(size=len(x)))
    )
    return {"x": x, "y": SLOPE * x + y, **dict(zip(("firm", "year"), codes, strict=False))}


def two_way(rng, x):
    return clustered(rng, x, ways=2)


def drifting(rng, x):
    x, e = signal.lfilter([1], [1, -0.5], [x, rng.normal(size=len(x))])
    return {"x": x, "y": SLOPE * x + e, "day": np.arange(len(x))}


def events(rng, x):
    return {"y": 1.0 * (SLOPE * x + rng.logistic(size=len(x)) > 0)}


def sampled_events(rng, x):
    y = events(rng, x)["y"]
    kept = rng.random(len(x)) < np.where(y, 0.7, 0.3)
    return {"x": x[kept], "y": y[kept], "w": 1 / np.where(y, 0.7, 0.3)[kept]}


def overdispersed(rng, x):
    return {"y": rng.poisson(rng.gamma(5 * np.exp(SLOPE * x) / 2, 2))}


CASES = {
    "classical": (equal_variance, 20, {}),
    "HC0": (unequal_variance, 800, {"cov": "HC0"}),
    "HC1": (unequal_variance, 1500, {"cov": "HC1"}),
    "HC2": (unequal_variance, 200, {"cov": "HC2"}),
    "HC3": (unequal_variance, 100, {"cov": "HC3"}),
    "cluster": (clustered, 3200, {"cluster": "firm"}),
    "two-way": (two_way, 1600, {"cluster": ["firm", "year"]}),
    "HAC": (drifting, 5000, {"time": "day"}),
    "quasi": (overdispersed, 150, {"kind": "poisson"}),
    "sampling weights": (sampled_events, 600, {"weights": "w"}),
    "profile": (events, 50, {"intervals": "profile"}),
    "quantile": (equal_variance, 1500, {"quantile": 0.5}),
    "absorbed": (clustered, 1600, {"cluster": "firm", "formula": "y ~ x | firm"}),
}


@pytest.mark.parametrize("case", CASES)
def test_coverage(case):
    (draw, n, options), rng = CASES[case], np.random.default_rng(0)
    covered = 0
    for x in rng.normal(size=(REPEATS, n)):
        model = fitline.fit({"x": x, **draw(rng, x)}, **{"formula": "y ~ x", **options})
        covered += model.summary.terms[-1].ci_low < SLOPE < model.summary.terms[-1].ci_high
    assert 0.93 <= covered / REPEATS <= 0.97
