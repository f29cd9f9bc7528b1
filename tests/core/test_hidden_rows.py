"""Rows that a sample or a fold would miss still count, and are still named truly."""

import numpy as np
import pytest
from scipy.special import expit

import fitline


def rows(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 3))
    return X, (rng.random(n) < expit(X[:, 0])).astype(int)


def test_a_level_whose_rows_mostly_weigh_nothing_gets_its_coefficient():
    X, y = rows(30_000)
    X[:, 2] = np.arange(len(y)) % 4 == 0
    weights = 1.0 - X[:, 2]
    weights[[4, 8, 12]], y[[4, 8, 12]] = 1, 1

    model = fitline.LogisticRegression(C=1).fit(X, y, weights)

    gradient = (weights * (model.predict_proba(X)[:, 1] - y)) @ X + model.coef_[0]
    assert model.coef_[0, 2] > 0
    assert gradient[2] == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("estimator", [fitline.LogisticRegressionCV(), fitline.LassoCV()])
def test_cross_validation_names_a_bad_value_by_its_own_row(estimator):
    X, y = rows(30_000)
    X[20_001, 1] = np.nan
    with pytest.raises(fitline.InputError, match="Column 1, row 20001"):
        estimator.fit(X, y)
