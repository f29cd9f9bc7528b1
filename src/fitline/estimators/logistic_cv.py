"""Logistic regression that chooses its own penalty."""

import copy
import inspect
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from fitline.errors import InputError
from fitline.estimators.base import Outcome, without_rows
from fitline.estimators.logistic import Logistic, is_left_out, ratio_of_penalty
from fitline.estimators.parameters import parameters
from fitline.estimators.training import Training
from fitline.estimators.tuning import (
    Folded,
    Metadata,
    Tuned,
    checked_ratios,
    scorer_of,
    scorer_options,
)
from fitline.families.family import Family
from fitline.fitting.cross_validation import Judge
from fitline.fitting.paths import PenaltyPath, check_grid, grid_of
from fitline.linalg.arrays import Array, where_X_is
from fitline.metrics import log_loss


@parameters
class LogisticRegressionCV(Tuned, Logistic):
    """Penalised LogisticRegression with the C, and the l1_ratio, of best held-out score.

    `alphas`, `alphas_` and `alpha_` are the inverses of `Cs`, `Cs_` and `C_`.

    >>> X, y = [[0], [1], [2], [3]] * 5, [0, 0, 1, 1] * 5
    >>> LogisticRegressionCV(Cs=[1e-6, 1]).fit(X, y).C_
    1.0
    """

    Cs: Any = 10
    alphas: Any = None
    l1_ratios: Any = None
    penalty: str = "auto"
    scoring: Any = "auto"
    refit: bool = True
    use_legacy_attributes: bool | str = "auto"

    _scores_by_scorer = True

    def _scoring(self) -> Any:
        return "neg_log_loss" if is_left_out(self.scoring) else self.scoring or "accuracy"

    def _Cs(self) -> Any:
        """Return the values of C, or their number. Ten is either name's default in scikit-learn."""
        given = [grid for grid in (self.Cs, self.alphas) if not _is_usual_grid(grid)]
        if len(given) == 2:
            raise InputError("Give alphas or Cs, not both: each alpha is 1 / C.")
        if not given or isinstance(given[0], Integral):
            return given[0] if given else 10
        if given[0] is self.Cs:
            return check_grid(self.Cs, "Cs", zero=False)
        with np.errstate(divide="ignore"):
            return 1 / check_grid(self.alphas, "alphas", zero=True)

    def _tune(self, training: Training, family: Family, metadata: Metadata) -> Outcome:
        listed = None if is_left_out(self.l1_ratios) else self.l1_ratios
        given = ratio_of_penalty(self.penalty, listed, "l1_ratios")
        if given is None and self.penalty == "elasticnet":
            raise InputError("penalty='elasticnet' needs l1_ratios, such as [0.5].")
        ratios = checked_ratios(0.0 if given is None else given, "l1_ratios")
        Cs = self._Cs()
        folded = self._fold(training, family, metadata, grid=Cs, l1_ratio=max(ratios))
        validation, judge = folded.validation, self._judge_for(training, folded, metadata)
        Cs = grid_of(validation.whole, None) if isinstance(Cs, Integral) else Cs
        paths: list[PenaltyPath] = []

        def recorded(path: PenaltyPath, fold: int) -> Array:
            paths.append(path)
            return judge.losses(path, fold)

        tunings = [validation.run(Cs, ratio, judge._replace(losses=recorded)) for ratio in ratios]
        # From here on, arrays start with the axes (folds, l1_ratios, Cs).
        scores = -np.array([tuning.losses for tuning in tunings]).transpose(2, 0, 1)
        w, n_iter = (
            np.reshape(part, (len(ratios), len(scores), *part[0].shape)).swapaxes(0, 1)
            for part in zip(*paths, strict=True)
        )
        if self.refit:
            at_ratio, at_C = _first_best(np.nanmean(scores, axis=0))
            fitted = validation.refit(replace(tunings[at_ratio], best=int(at_C)), ratios[at_ratio])
        else:  # the mean of each fold's best
            at_ratio, at_C = np.transpose([_first_best(of_fold) for of_fold in scores])
            mean = w[np.arange(len(w)), at_ratio, at_C].mean(axis=0)
            fitted = without_rows(family, mean[:, 1:], mean[:, 0], self.fit_intercept)
        attributes = {
            "Cs_": Cs,
            "alphas_": 1 / Cs,
            "alpha_": float((1 / Cs)[at_C].mean()),
            "l1_ratios_": np.array(ratios),
            "C_": float(Cs[at_C].mean()),
            "l1_ratio_": float(np.array(ratios)[at_ratio].mean()),
            "scores_": scores,
            "coefs_paths_": np.roll(w, -1, axis=-1) if self.fit_intercept else w[..., 1:],
            "n_iter_": n_iter,
        }
        if self.use_legacy_attributes and not is_left_out(self.use_legacy_attributes):
            assert training.classes is not None
            attributes |= _by_class(attributes, training.classes, has_ratios=listed is not None)
        return Outcome(fitted, attributes)

    def _judge_for(self, training: Training, folded: Folded, metadata: Metadata) -> Judge:
        """The two usual measures are taken where the rows are, for a whole path at once."""
        scoring = self._scoring()
        if scoring == "neg_log_loss":
            return folded.validation.by_loss()
        if scoring == "accuracy":
            return folded.validation.by_accuracy()
        scorer = _knowing_classes(scorer_of(scoring), training.classes)
        judge = self._judge(training, folded, scorer, metadata)
        return judge._replace(measure=f"minus {scoring}") if isinstance(scoring, str) else judge

    @where_X_is
    def score(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, **params: Any
    ) -> float:
        """Return the value of `scoring`, by which the penalty was chosen."""
        routed, scoring = self._route("score", sample_weight, params)[1], self._scoring()
        if routed is not None and sample_weight is not None and not routed:
            raise InputError("The scorer does not request sample_weight, so it would do nothing.")
        if scoring == "accuracy":
            return super().score(X, y, sample_weight, offset)
        if scoring == "neg_log_loss":  # scikit-learn's scorer takes no rows on a GPU or a cluster
            probabilities = self.predict_proba(X, offset)
            return -log_loss(y, probabilities, sample_weight=sample_weight, labels=self.classes_)
        if offset is not None:
            raise InputError("A scorer cannot pass an offset on. Score predict_proba instead.")
        scorer = scorer_of(scoring)
        return scorer(self, X, y, **scorer_options(scorer, sample_weight, routed))


def _is_usual_grid(grid: Any) -> bool:
    return grid is None or is_left_out(grid) or (isinstance(grid, Integral) and int(grid) == 10)


def _first_best(scores: Array) -> tuple[Any, Any]:
    """Return the place of the best of scores by (l1_ratios, Cs). Of equals, the first C wins."""
    at_C, at_ratio = divmod(np.nanargmax(scores.T), len(scores))
    return at_ratio, at_C


def _knowing_classes(scorer: Any, classes: Any) -> Any:
    """Tell a metric of labels which there are, since a fold may lack some, and which is positive."""
    taken = inspect.signature(getattr(scorer, "_score_func", lambda: None)).parameters
    if "labels" not in taken:
        return scorer
    known = {"labels": classes}
    if len(classes) == 2 and "pos_label" in taken:
        known["pos_label"] = classes[1]
    scorer = copy.copy(scorer)
    scorer._kwargs = known | scorer._kwargs
    return scorer


def _by_class(attributes: dict[str, Any], classes: Array, has_ratios: bool) -> dict[str, Any]:
    """Return the attributes as scikit-learn laid them out when each class had a fit of its own."""

    def old_axes(values: Array) -> Array:
        return values.swapaxes(1, 2) if has_ratios else values[:, 0]

    labels = (classes[1:] if len(classes) == 2 else classes).tolist()
    paths = old_axes(attributes["coefs_paths_"])
    return {
        "C_": np.full(len(labels), attributes["C_"]),
        "l1_ratio_": np.full(len(labels), attributes["l1_ratio_"]),
        "scores_": dict.fromkeys(labels, old_axes(attributes["scores_"])),
        "coefs_paths_": {label: paths[..., k, :] for k, label in enumerate(labels)},
        "n_iter_": old_axes(attributes["n_iter_"])[None],
    }
