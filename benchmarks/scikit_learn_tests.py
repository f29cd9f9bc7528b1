"""Run the installed scikit-learn's own linear-model tests with fitline's classes in their place.

Usage: python -m benchmarks.scikit_learn_tests [--failures] [pytest's options, such as -k ridge]

Only the names change: `from sklearn.linear_model import Ridge` gives `fitline.Ridge`. A test counts
if it, or a fixture of it, uses one of fitline's estimators. Skipped tests and expected failures do
not. The exit status is 1 if too few pass, or if one fails for a reason that is not listed here.
"""

import argparse
import os
import re
import sys
from collections import defaultdict
from pathlib import Path

import pytest
import sklearn
from sklearn import linear_model

import fitline
from fitline.estimators.base import Estimator

OURS = {name: getattr(fitline, name) for name in fitline.__all__ if name in linear_model.__all__}
HOMES = {name: sys.modules[getattr(linear_model, name).__module__] for name in OURS}
TARGET = 0.8
UNEXPLAINED = "unexplained"

# Why a test fails: a pattern in "file::test[case]: error". The first kind that matches counts.
# Tests that compare numbers are listed by name, so that a new wrong number is unexplained.
KINDS = {
    "private names and callbacks": (
        r"has no attribute '(_\w+|set_callbacks)'|_log_reg_scoring_path\(\)|callback_support"
        r"|lassoCV_does_not_set_precompute"
    ),
    "deprecation warnings": r"DID NOT WARN.*<class 'FutureWarning'>",
    "the wording of an error or warning": r"Regex pattern did not match|does not request sample_weight",
    "float32 coefficients": r"assert dtype\('float64'\) == (<class 'numpy.float32'>|dtype\('float32)",
    "a refusal or warning that fitline does not need": (
        r"DID NOT RAISE (Value|Type|ZeroDivision)Error|DID NOT WARN"
    ),
    "a warning of separation or collinearity": r"fitline\.errors\.(Separation|Collinearity)Warning",
    "the steps of scikit-learn's own solvers": (
        r"::test_(warm_start_convergence\w*|n_iter|newton_cholesky_fallback_to_lbfgs"
        r"|liblinear_dual_random_state|lasso_dual_gap|1d_multioutput_\w+_cv"
        r"|sag_\w+_computed_correctly|binary_classifier_class_weight)\b"
    ),
    "the side to which rounding puts the rows on a quantile fit": r"::test_quantile_estimates_calib",
    "X overwritten in place": r"::test_(inplace_data_preprocessing|enet_copy_X_False\w+)\b",
    "no penalty by default": (
        r"test_logistic\.py::test_(warm_start|logistic_regression_solvers_multiclass)\["
    ),
}


def kind_of(failure: str) -> str:
    return next((kind for kind, cause in KINDS.items() if re.search(cause, failure)), UNEXPLAINED)


class Substitution:
    """A pytest plugin that swaps the classes, and records how the tests that use them end."""

    def __init__(self) -> None:
        self.used = False
        self.passed = 0
        self.failures: dict[str, list[str]] = defaultdict(list)

    def pytest_sessionstart(self) -> None:
        for name, ours in OURS.items():
            setattr(linear_model, name, ours)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self):
        """Some tests import a class from its private module, which afterwards has its own again."""
        with pytest.MonkeyPatch.context() as patch:
            for name, module in HOMES.items():
                patch.setattr(module, name, OURS[name])
            report = yield
        if report.failed:
            self.failures[UNEXPLAINED].append(f"{report.nodeid}: the file cannot be imported")
        return report

    @pytest.fixture(autouse=True)
    def notice_use(self, monkeypatch):
        def noticing(method):
            def call(*arguments):
                self.used = True
                return method(*arguments)

            return call

        self.used = False
        for name in ("__getattribute__", "__setattr__"):
            monkeypatch.setattr(Estimator, name, noticing(getattr(object, name)))

    def pytest_runtest_logreport(self, report) -> None:
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            error = " ".join(str(crash.message if crash else report.longrepr).split())
            # Where pytest.warns saw no warning, the cause may be an error inside it.
            if "DID NOT WARN" in error and len(chain := report.longrepr.chain) > 1:
                error = " ".join(chain[0][1].message.split())
            # A constructor that lacks a parameter fails before there is an estimator to notice.
            if self.used or any(f"{name}.__init__()" in error for name in OURS):
                failure = f"{report.nodeid.rpartition('/')[2]}: {error}"
                self.failures[kind_of(failure)].append(failure)
        elif report.passed and report.when == "call":
            self.passed += self.used


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--failures", action="store_true", help="list every test that fails")
    args, for_pytest = parser.parse_known_args()
    run, folder = Substitution(), str(Path(linear_model.__file__).parent)
    options = ["-c", os.devnull, "--rootdir", folder, "--continue-on-collection-errors"]
    quiet = ["-q", "--tb=line", "--no-summary", "-p", "no:cacheprovider"]
    pytest.main([folder, *options, *quiet, *for_pytest], [run])
    total = run.passed + sum(map(len, run.failures.values()))
    share = run.passed / max(total, 1)
    print(
        f"\nscikit-learn {sklearn.__version__}: {run.passed:,} of the {total:,} tests that use "
        f"fitline's classes pass ({share:.1%}; the target is {TARGET:.0%}). The others fail on:"
    )
    for kind, failures in sorted(run.failures.items(), key=lambda item: -len(item[1])):
        print(f"{len(failures):6,} {kind}")
        for failure in failures if args.failures or kind == UNEXPLAINED else ():
            print(f"         {failure[:300]}")
    return int(share < TARGET or UNEXPLAINED in run.failures)


if __name__ == "__main__":
    sys.exit(main())
