"""Logistic and softmax regression."""

import math
from dataclasses import field
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.metaestimators import available_if

from fitline.errors import FitlineWarning, InputError, warn
from fitline.estimators import inputs
from fitline.estimators.applying import Coefficients
from fitline.estimators.base import Outcome, uses_sgd, without_rows
from fitline.estimators.classifier import LikelihoodClassifier
from fitline.estimators.parameters import (
    Bounded,
    Descent,
    Intercept,
    LiblinearHints,
    PenaltyFactor,
    Solver,
    Start,
    parameters,
)
from fitline.estimators.training import Training
from fitline.families import Family, family_of
from fitline.families.binomial import Binary
from fitline.families.softmax import Softmax
from fitline.fitting.posing import pose
from fitline.fitting.settings import Settings, check_values
from fitline.linalg.arrays import where_X_is
from fitline.text import listing

# What scikit-learn's `get_params` gives where a parameter was left out.
LEFT_OUT = ("auto", "deprecated", "warn")
_L1_RATIOS = {"l2": 0.0, "l1": 1.0}


def is_left_out(value: Any) -> bool:
    return isinstance(value, str) and value in LEFT_OUT


def ratio_of_penalty(penalty: Any, given: Any, name: str) -> Any:
    """Return the l1_ratio that `penalty` names, or else the `given` one."""
    if is_left_out(penalty) or penalty == "elasticnet":
        return given
    if not (isinstance(penalty, str) and penalty in _L1_RATIOS):
        raise InputError(f"penalty must be 'l1', 'l2' or 'elasticnet', not {penalty!r}.")
    # Zero is scikit-learn's default, and so says nothing of what the user meant.
    if given is not None and not np.isin(given, [0, _L1_RATIOS[penalty]]).all():
        text = (
            f"{name} parameter is only used when penalty is 'elasticnet'. Got (penalty={penalty})"
        )
        warn(text, FitlineWarning)
    return _L1_RATIOS[penalty]


@parameters
class Logistic(LikelihoodClassifier, Intercept, PenaltyFactor, Solver, LiblinearHints):
    """What logistic regression shares with its cross-validated form."""

    threshold: float = 0.5

    def _family(self, n_outputs: int) -> Family:
        link = vars(self).get("link", "logit")
        if link == "logit":  # the usual case, without the checks that others need
            return Binary() if n_outputs == 2 else Softmax(n_outputs)
        return family_of("logistic", n_outputs, link=link)

    def _predictor(self) -> Coefficients:
        """The threshold takes no part in a fit, so a new one applies at once."""
        predictor = super()._predictor()
        if self.threshold == predictor.threshold:
            return predictor
        check_values({"threshold": self.threshold})
        return predictor._replace(threshold=float(self.threshold))

    @where_X_is
    def decision_function(self, X: Any, offset: Any = None) -> Any:
        """Return the log odds of the second of two classes, or else each class's score."""
        return self.linear_predictor(X, offset)

    def sparsify(self) -> Self:
        """Turn `coef_` into a sparse matrix, and return the estimator."""
        self.coef_ = sparse.csr_matrix(self._predictor().coef)
        return self

    def densify(self) -> Self:
        """Turn `coef_` back into an array, and return the estimator."""
        self.coef_ = self._predictor().coef
        return self


@parameters
class LogisticRegression(Logistic, Bounded, Start, Descent):
    """Maximum likelihood for two classes (the sigmoid) or more (the softmax).

    A finite C minimises C sum(loss) + l1_ratio |coef|₁ + (1 - l1_ratio) |coef|² / 2 instead. Without
    `C`, a fit that has no maximum, or is too wide to check, warns and takes a ridge penalty. `alpha`
    is 1 / C, as in scikit-learn from 1.10.

    >>> model = LogisticRegression().fit([[0], [0], [1], [1]], [0, 1, 0, 1], [3, 1, 1, 3])
    >>> model.predict_proba([[1]]).round(6)
    array([[0.25, 0.75]])
    """

    penalty: str | None = field(default="auto", kw_only=False)
    C: float | None = None
    alpha: float | None = None
    l1_ratio: float | None = None
    link: str = "logit"
    firth: bool = False

    def _settings(self, training: Training, family: Family, **changes: Any) -> Settings:
        C = self.C
        if self.alpha is not None or isinstance(C, str):
            C = self._C_of_either()
            changes |= {"alpha": None, "C": C}
        if self.penalty is None and C not in (None, 1, math.inf):
            warn("Setting penalty=None will ignore the C and l1_ratio parameters", FitlineWarning)
        if self.penalty is None or C == math.inf:
            changes |= {"C": math.inf, "l1_ratio": None}
        elif not is_left_out(self.penalty):
            changes["l1_ratio"] = ratio_of_penalty(self.penalty, self.l1_ratio, "l1_ratio") or 0.0
        return super()._settings(training, family, **changes)

    def _C_of_either(self) -> float | None:
        """An alpha of 1 is scikit-learn's default, and so gives way to C."""
        check_values({"alpha": self.alpha})
        C = None if is_left_out(self.C) else self.C
        if C is not None and self.alpha not in (None, 1):
            raise InputError("Give alpha or C, not both: alpha is 1 / C.")
        if C is not None or self.alpha is None:
            return C
        return 1 / self.alpha if self.alpha else math.inf

    def _fit(self, training: Training, family: Family) -> Outcome:
        if not (isinstance(self.max_iter, Integral) and self.max_iter == 0):
            return super()._fit(training, family)
        # No step at all: programs use this to make the attributes that they then set.
        settings = self._settings(training, family, max_iter=None)
        start = pose(training.source, family, settings).given_start()
        w = np.zeros((family.n_scores, 1 + training.source.n_columns)) if start is None else start
        fitted = without_rows(family, w[:, 1:], w[:, 0], self.fit_intercept)
        return Outcome(fitted, {"n_iter_": np.zeros(1, int), "converged_": False})

    @available_if(uses_sgd)
    @where_X_is
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one more chunk of rows. The first call needs the list of all `classes`."""
        known = getattr(self, "classes_", None)
        if classes is not None:
            given = inputs.as_classes(np.ravel(classes).tolist(), np.asarray(classes).dtype)
            if known is not None and not np.array_equal(given, known):
                raise InputError(f"classes must stay {listing(known.tolist())} from call to call.")
            known = given
        if known is None:
            raise InputError("classes must be passed on the first call to partial_fit.")
        if isinstance(self.class_weight, str):
            raise InputError("class_weight='balanced' needs all rows. Give partial_fit a dict.")
        return self._learn(X, y, sample_weight, known)
