"""Print the correct digits of each library on NIST's certified least-squares problems.

Usage: python -m benchmarks.nist FOLDER, where the folder holds NIST's StRD .dat files.
"""

import sys
import warnings
from fractions import Fraction
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

import fitline

FIRST_DATA_LINE = 60


def load(path):
    """Return X, y, whether there is an intercept, and the certified coefficients and errors."""
    fields = [line.split() for line in path.read_text().splitlines()]
    certified = {f[0]: f[1:] for f in fields[:FIRST_DATA_LINE] if len(f) == 3 and f[0][0] == "B"}
    data = np.array([[Fraction(value) for value in f] for f in fields[FIRST_DATA_LINE:] if f])
    intercept, X = "B0" in certified, data[:, 1:]
    if X.shape[1] == 1:  # a polynomial, whose powers are exact until they are rounded once
        X = X ** np.arange(1, len(certified) - intercept + 1, dtype=object)
    return (
        X.astype(float),
        data[:, 0].astype(float),
        intercept,
        np.array([*certified.values()], float).T,
    )


def digits(found, certified):
    error = np.abs(found - certified) / np.where(certified == 0, 1, np.abs(certified))
    return f"{abs(np.log10(np.clip(error.max(), 1e-15, 1))):.1f}"


def main(folder):
    warnings.simplefilter("ignore")
    print(
        "| data | fitline | statsmodels | scikit-learn | fitline's errors | statsmodels' errors |"
    )
    print("| --- " * 6 + "|")
    for path in sorted(Path(folder).glob("*.dat")):
        X, y, intercept, (coef, se) = load(path)
        ours = fitline.LinearRegression(fit_intercept=intercept).fit(X, y).summary(X, y).to_frame()
        ols = sm.OLS(y, sm.add_constant(X) if intercept else X).fit()
        other = LinearRegression(fit_intercept=intercept).fit(X, y)
        theirs = np.r_[other.intercept_, other.coef_][1 - intercept :]
        cells = [digits(found, coef) for found in (ours["coef"].to_numpy(), ols.params, theirs)]
        cells += [digits(found, se) for found in (ours["se"].to_numpy(), ols.bse)]
        print(f"| {path.stem} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(sys.argv[1])
