"""Cross-validation with scikit-learn's splitters, scorers and metadata routing."""

import copy
import inspect
from typing import Any, NamedTuple, Self

import numpy as np
import sklearn
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from fitline.errors import InputError
from fitline.estimators import inputs
from fitline.estimators.base import Estimator, Outcome, without_rows
from fitline.estimators.parameters import Device, PenaltyFactor, parameters
from fitline.estimators.training import Training
from fitline.families.family import Family
from fitline.fitting.cross_validation import Judge, Validation, listed_folds
from fitline.fitting.paths import PenaltyPath, check_grid
from fitline.linalg.arrays import Array, on_gpu, to_host, where_X_is
from fitline.sources.block import Block

# Stratified folds cannot outnumber the rows of the largest class, so a tiny table gets fewer.
USUAL_FOLDS = 5


class Metadata(NamedTuple):
    """What the splitter and the scorer are given."""

    X: Any  # as the user passed it
    for_splitter: dict[str, Any]
    for_scorer: dict[str, Any] | None  # None without routing: it then gets the rows' weights


class Folded(NamedTuple):
    validation: Validation
    test_rows: list[Array]  # of each fold, in rising order


@parameters
class Tuned(Estimator, Device, PenaltyFactor):
    """An estimator that chooses its own penalty."""

    cv: Any = None

    _scores_by_scorer = False  # whether `score` uses `scoring` too

    @where_X_is
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, **params: Any
    ) -> Self:
        """Choose the penalty, fit all rows with it, and return the estimator.

        `groups=` goes to the splitter. With metadata routing, so does whatever else it or the
        scorer requests.
        """
        for name in ("refit", "store_cv_results", "alpha_per_target"):
            if not isinstance(value := vars(self).get(name, False), (bool, np.bool_)):
                raise InputError(f"{name} must be True or False, not {value!r}.")
        metadata = Metadata(X, *self._route("fit", sample_weight, params))
        training = self._read(X, y, sample_weight, offset)
        return self._conclude(self._tune(training, self._family_for(training), metadata), training)

    def _tune(self, training: Training, family: Family, metadata: Metadata) -> Outcome:
        raise NotImplementedError

    def get_metadata_routing(self) -> Any:
        """Return the routes from this estimator's methods to its splitter and its scorer."""
        to_split = MethodMapping().add(caller="fit", callee="split")
        router = MetadataRouter(owner=self).add_self_request(self)
        router.add(splitter=self.cv, method_mapping=to_split)
        if callable(scorer := vars(self).get("scoring")):
            to_score = MethodMapping().add(caller="fit", callee="score")
            if self._scores_by_scorer:
                to_score.add(caller="score", callee="score")
            router.add(scorer=scorer, method_mapping=to_score)
        return router

    def _route(
        self, method: str, weights: Any, params: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any] | None]:
        """Return the keywords for the splitter and for the scorer."""
        if not sklearn.get_config()["enable_metadata_routing"]:
            if unknown := params.keys() - ({"groups"} if method == "fit" else set()):
                raise InputError(
                    f"Passing {min(unknown)} to {type(self).__name__}.{method} is only supported if "
                    "enable_metadata_routing=True, which you can set with sklearn.set_config."
                )
            return params, None
        if weights is not None:
            params = params | {"sample_weight": weights}
        routed = process_routing(self, method, **params)
        has_scorer = callable(vars(self).get("scoring"))
        for_splitter = dict(routed["splitter"]["split"]) if method == "fit" else {}
        return for_splitter, dict(routed["scorer"]["score"]) if has_scorer else None

    def _truth(self, training: Training, y: Array) -> Array:
        """Return a block's y as the user would have written it."""
        if training.classes is not None:
            return training.classes[y]
        return y[:, 0] if y.shape[1] == 1 else y

    def _fold(
        self, training: Training, family: Family, metadata: Metadata, **changes: Any
    ) -> Folded:
        """Split the rows, and pose their problems under the settings with these `changes`."""
        source, X = training.source, metadata.X
        y = self._truth(training, np.concatenate(source.fold(_target)))
        if inputs.is_dask(X) or on_gpu(X):
            X = np.empty((source.n_rows, 0))
        cv = self.cv
        if cv is None and training.classes is not None and training.flat:
            cv = np.unique(y, return_counts=True)[1].max().clip(2, USUAL_FOLDS)
        try:
            splitter = check_cv(cv, y, classifier=training.classes is not None)
            splits = list(splitter.split(X, y, **metadata.for_splitter))
        except ValueError as error:
            raise InputError(f"cv: {error}") from None
        rows = np.arange(source.n_rows)  # turns masks and negative positions into row numbers
        splits = [(rows[train], np.sort(rows[test])) for train, test in splits]
        settings = self._settings(training, family, cv=max(2, len(splits)), **changes)
        validation = Validation(source, family, settings, listed_folds(splits, source.n_rows))
        return Folded(validation, [test for _, test in splits])

    def _judge(self, training: Training, folded: Folded, scoring: Any, metadata: Metadata) -> Judge:
        """Return the judge whose loss is minus a scorer's value."""
        scorer, model, validation = scorer_of(scoring), copy.copy(self), folded.validation

        def losses(path: PenaltyPath, fold: int) -> Array:
            rows = training.source.select(validation.folds.test[fold]).gather()
            if rows.offset is not None:
                raise InputError(
                    "A scorer cannot pass an offset on. Leave out scoring, or the offset."
                )
            options = scorer_options(scorer, rows.weights, metadata.for_scorer)
            for name in metadata.for_scorer or ():
                if np.shape(options[name])[:1] == (training.source.n_rows,):
                    options[name] = np.asarray(options[name])[folded.test_rows[fold]]
            y, scores = self._truth(training, rows.y), []
            for w in path.w:
                fitted = without_rows(validation.family, w[:, 1:], w[:, 0], True)
                model._adopt(Outcome(fitted), None, training.classes, training.flat)
                scores.append(float(scorer(model, rows.X.data, y, **options)))
            return -np.array(scores)

        return Judge(measure_name(scoring), losses)


def _target(block: Block) -> list[Array]:
    return [to_host(block.y)]


def scorer_of(scoring: Any) -> Any:
    try:
        return get_scorer(scoring)
    except ValueError as error:
        raise InputError(f"scoring: {error}") from None


def scorer_options(scorer: Any, weights: Any, routed: dict[str, Any] | None) -> dict[str, Any]:
    """Return what was routed to a scorer, or else the weights, if it takes any."""
    if routed is not None:
        return dict(routed)
    if weights is None:
        return {}
    taken = inspect.signature(getattr(scorer, "_score_func", scorer)).parameters
    open_ended = any(one.kind is one.VAR_KEYWORD for one in taken.values())
    return {"sample_weight": weights} if "sample_weight" in taken or open_ended else {}


def measure_name(scoring: Any) -> str:
    return f"minus {scoring if isinstance(scoring, str) else 'the score'}"


def checked_ratios(given: Any, name: str) -> list[float]:
    ratios = check_grid(given, name, zero=True)
    if ratios.max() > 1:
        raise InputError(f"{name} must lie between 0 and 1, not {given!r}.")
    return ratios.tolist()
