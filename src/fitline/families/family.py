"""What the rest of fitline may ask of a model. Nothing outside this package asks which it is.

Scores `eta` have shape (K, n): K is 1, but for a softmax and for several linear targets. A family
knows the scores and the target, and nothing of penalties or of how X is stored.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from fitline.errors import InputError
from fitline.families.responses import Response
from fitline.graph import Node, PredictionNodes
from fitline.language import Message
from fitline.linalg.arrays import Array, namespace
from fitline.sources.block import Block
from fitline.sources.source import Source


class Method(Enum):
    """The kind of problem that fitting a family poses."""

    LEAST_SQUARES = "least squares"
    LIKELIHOOD = "likelihood"
    ORDINAL = "ordinal"
    QUANTILE = "quantile"


class NullModel(NamedTuple):
    """The model that has only an intercept."""

    scores: Array  # (K,)
    curvature: Array  # (K, K): the mean second derivative of a row's loss by its scores


class FitSums(NamedTuple):
    """What a fit's statistics are made of. Sums run over the training rows, with their weights."""

    n: float  # observations: a row with a count is that many
    weight: float
    rank: float  # estimated coefficients; NaN under a penalty
    intercept: bool
    deviance: float  # twice the summed loss
    pearson: float
    own: Array  # the sums of `Family.row_statistics`
    squares: Array | None  # for a quadratic loss: the sums of squares of the target and of the fit
    null_deviance: Callable[[], float]
    absorbed: int = 0  # how many of the `rank` belong to absorbed effects


def weighted_sum(values: Array, weights: Array | None) -> Any:
    return values.sum(dtype=float) if weights is None else values.dot(weights)


@dataclass(frozen=True)
class Family(ABC):
    """A model of the target, given the linear predictor. Its fields are saved with a fit."""

    kind: ClassVar[str]  # as in fitline.fit(kind=...)
    method: ClassVar[Method] = Method.LIKELIHOOD
    strength_name: ClassVar[str] = "alpha"  # or "C": what users call the penalty's strength
    ridge_is_on_sum: ClassVar[bool] = False  # whether a plain alpha weighs against the summed loss
    coupled: ClassVar[bool] = False  # whether the derivative by one score involves the others
    shift_invariant: ClassVar[bool] = False  # whether adding one number to all scores does nothing
    constant_curvature: ClassVar[bool] = False  # whether the loss is a quadratic
    bounded_curvature: ClassVar[bool] = False  # whether it is at most 1, in any unit of y
    estimates_dispersion: ClassVar[bool] = False  # if so, tests are t and F
    identity_link: ClassVar[bool] = False  # whether the score is the prediction
    can_absorb: ClassVar[bool] = False  # whether small fixed effects leave the slopes unbiased
    weights_are_trials: ClassVar[bool] = False
    has_shape: ClassVar[bool] = False  # whether `reshaped` has a parameter to estimate
    has_likelihood: ClassVar[bool] = True  # whether deviances give likelihood-ratio or F tests
    # The functions of fitline.plot that show whether such a model suits its rows.
    pictures: ClassVar[tuple[str, ...]] = ("binned_predictions", "deviance_residuals")

    @property
    @abstractmethod
    def response(self) -> Response: ...

    @property
    def n_scores(self) -> int:
        return 1

    @property
    def well_formed(self) -> bool:
        """Whether the fields agree: a check for what comes out of a model file."""
        return True

    @property
    def n_targets(self) -> int:
        return 1 if self.response.n_classes else self.n_scores

    @property
    @abstractmethod
    def title(self) -> str:
        """What stands before "regression" in a heading."""

    @property
    def score_name(self) -> str | None:
        """What the linear predictor measures, such as "log odds"; None if it is the target."""
        return None

    @property
    def ratio_name(self) -> str | None:
        """What exp(coefficient) is, such as "odds ratio", where it has a meaning."""
        return None

    @property
    def log_link(self) -> bool:
        """Whether terms multiply the mean, so that an offset is the logarithm of an exposure."""
        return False

    @property
    def predicted_quantile(self) -> float | None:
        """Which quantile of the target is predicted; None for the mean."""
        return None

    @property
    def allows_firth(self) -> bool:
        return False

    @property
    def loss_name(self) -> str:
        """What cross-validation measures."""
        return "log loss" if self.response.n_classes else "mean deviance"

    def contrast(self, classes: Any) -> str:
        """Return what a higher score makes likelier, in words."""
        others = repr(classes[1])
        if len(classes) > 2:
            others = Message("{n:,} classes", n=len(classes) - 1)
        return Message("{others} against {reference!r}", others=others, reference=classes[0])

    def remarks(self) -> list[Message]:
        """Return what a reader of the fit must know of the family's fitted parameters."""
        return []

    # The loss: half a row's deviance, which is minus its log-likelihood but for a constant.

    @abstractmethod
    def losses(self, eta: Array, y: Array) -> tuple[Array, Array]:
        """Return each row's loss, of shape (n,), and its derivative by eta, of shape (K, n)."""

    def total(self, eta: Array, y: Array, weights: Array | None) -> tuple[Any, Array]:
        """Return the weighted sum of the rows' losses, and their unweighted derivatives."""
        losses, derivatives = self.losses(eta, y)
        return weighted_sum(losses, weights), derivatives

    @abstractmethod
    def curvature(self, eta: Array, y: Array) -> Array:
        """Return the second derivative by each score, of shape (K, n), or (1, n) if all agree."""

    def newton_terms(self, eta: Array, y: Array, weights: Array | None) -> tuple[Any, Array, Array]:
        """Return the summed loss, and each row's weighted derivative and curvature, for one score."""
        total, derivatives = self.total(eta, y, weights)
        first, second = derivatives[0], self.curvature(eta, y)[0]
        return (
            (total, first, second)
            if weights is None
            else (total, first * weights, second * weights)
        )

    def curvature_factors(self, eta: Array, y: Array) -> tuple[Array, Array | None]:
        """Return a and b, where a row's second derivative by its scores is diag(a) - b b'."""
        return self.curvature(eta, y), None

    def curvature_times(self, eta: Array, y: Array, change: Array) -> Array:
        """Return how far a small change of the scores moves the loss's derivatives."""
        a, b = self.curvature_factors(eta, y)
        return a * change if b is None else a * change - b * (b * change).sum(axis=0)

    def hessian(
        self, block: Block, eta: Array, shift: Array, single_precision: bool = False
    ) -> Array:
        """Return the sum of curvature ⊗ z z' over the rows, for z = [1, x - shift].

        Scores that are not coupled share one matrix, of side 1 + p.
        """
        curvature = block.weighted(self.curvature(eta, block.y)[0])
        return block.X.gram(curvature, shift, single_precision=single_precision)

    @abstractmethod
    def null_sums(self, block: Block) -> Array:
        """Return what `null_model` needs of a block. These add up over blocks."""

    @abstractmethod
    def null_model(self, sums: Array) -> NullModel: ...

    def curvature_scale(self, null: NullModel) -> float:
        """Return the size of a row's curvature, against which a solver measures its tolerances."""
        return 1.0 if self.bounded_curvature else float(null.curvature.max())

    @property
    def loss_at_zero(self) -> float:
        """Every row's loss at the score 0, for a family that has a `start_from_line`."""
        raise NotImplementedError

    def start_from_line(self, line: Array, mean: float, unexplained: float) -> Array | None:
        """Return a start for Newton's method from the least-squares fit of y, if that gives one."""
        return None

    def scores_of_means(self, means: Array) -> Array:
        """Return the score that gives each mean, for a family that has a link."""
        raise NotImplementedError

    def null_loss(self, source: Source, intercept: bool) -> float | None:
        """Return the null model's summed loss on rows without an offset; None if it takes a fit."""
        return None

    def reshaped(self, source: Source, scores: Callable[[Block], Array]) -> Self | None:
        """Return the family whose shape parameter is best for these scores, or None if this is."""
        return None

    # Separation: a likelihood has no maximum if some rows' losses can fall to 0 while none rises.

    @property
    def can_separate(self) -> bool:
        return False

    def on_bound(self, y: Array) -> Array:
        """Return the mask of the rows whose loss reaches its minimum only at an infinite score."""
        return namespace(y).ones(len(y), bool)

    def worst_margin(self, change: Array, y: Array) -> Array:
        """Return how far a change of the scores takes each row towards certainty of its outcome.

        Scores can move along it for ever, without a rise in the loss, if no margin is negative.
        """
        raise NotImplementedError

    def overlapping(self, eta: Array, y: Array, vanished: float) -> Array:
        """Return the mask of the rows whose outcome is not yet certain, by this size of residual."""
        return ~self.on_bound(y) | (abs(self.losses(eta, y)[1]).max(axis=0) > vanished)

    def overlap_gram(self, block: Block, eta: Array, vanished: float, shift: Array) -> Array:
        """Return a matrix whose null space holds the contrasts that overlapping rows leave free."""
        return block.X.gram(block.row_weights() * self.overlapping(eta, block.y, vanished), shift)

    # Prediction

    @abstractmethod
    def expected(self, eta: Array) -> Array:
        """Return the target's mean, of shape (K, n), or each class's probability, (classes, n)."""

    def probabilities(self, eta: Array) -> Array:
        """Return each outcome's probability, of shape (outcomes, n)."""
        if not self.response.n_classes:
            raise InputError(
                f"A {self.kind} model has no class probabilities. Use predict instead."
            )
        return self.expected(eta)

    def count_distribution(self, mean: Array, count: int) -> Array:
        """Return the probability of this count or a smaller one, in rows of these means."""
        raise InputError(f"A {self.title} model gives no probabilities of counts.")

    def predicted(self, eta: Array, expected: Array | None, threshold: float) -> Array:
        """Return each row's mean, or its likeliest class's code. The caller may know `expected`."""
        expected = self.expected(eta) if expected is None else expected
        return expected.argmax(axis=0) if self.response.n_classes else expected[0]

    @abstractmethod
    def prediction_nodes(self, eta: Sequence[Node], threshold: float) -> PredictionNodes:
        """Return `predicted` and `probabilities`, as a calculation that can be exported."""

    @abstractmethod
    def expected_slopes(self, eta: Array) -> Array:
        """Return the derivatives of `expected`, of shape (outcomes, contrasts + own parameters, n)."""

    @abstractmethod
    def expected_bends(self, eta: Array, change: Array) -> Array:
        """Return the derivative of `expected_slopes` along a change of the scores."""

    def reported(self, eta: Array) -> tuple[Array, Array]:
        """Return `expected` and `expected_slopes` of the outcomes whose averages are reported.

        Of two classes, that is only the second.
        """
        outcomes = slice(None) if self.response.n_classes > 2 else slice(-1, None)
        return self.expected(eta)[outcomes], self.expected_slopes(eta)[outcomes]

    def row_metrics(self, y: Array, predicted: Array, losses: Array) -> dict[str, Array]:
        """Return values for each row whose means measure this family, beside its response's."""
        return {}

    # Inference. The parameters are each contrast's coefficients, then any of the family's own.

    @property
    def n_contrasts(self) -> int:
        return self.n_scores - self.shift_invariant

    def contrasts(self, values: Array) -> Array:
        """Return the scores' coefficients, less those of the first where only differences count."""
        return values[1:] - values[0] if self.shift_invariant else values

    @property
    def own_parameters(self) -> tuple[float, ...]:
        """What is estimated jointly with the coefficients, such as an ordinal model's cut points."""
        return ()

    def with_own_parameters(self, values: Array) -> Self:
        return self

    def intercept_terms(self, classes: Any) -> dict[str, Array]:
        """Return the terms that a summary makes of the intercept and the own parameters.

        Each is a combination of those, in that order.
        """
        return {"Intercept": np.ones(1)}

    def own_derivatives(self, eta: Array, y: Array) -> Array:
        """Return the loss's derivative by each own parameter, of shape (parameters, n)."""
        return namespace(eta).empty((0, len(y)))

    def total_with_own(
        self, eta: Array, y: Array, weights: Array | None
    ) -> tuple[Any, Array, Array]:
        """Return `total`, and the summed loss's derivative by each own parameter."""
        return *self.total(eta, y, weights), namespace(eta).empty(0)

    def information_weights(self, eta: Array, y: Array) -> Array:
        """Return each row's weight in the information, of shape (n,), for a single score."""
        return self.curvature(eta, y)[0]

    def information(self, block: Block, eta: Array, shift: Array) -> Array:
        """Return the information about the parameters, at a dispersion of 1."""
        return block.X.gram(block.weighted(self.information_weights(eta, block.y)), shift)

    @property
    def has_leverage(self) -> bool:
        """Whether the information is a weighted Gram, so that each row has one leverage."""
        return not self.coupled and self.method in (Method.LEAST_SQUARES, Method.LIKELIHOOD)

    def model_meat(self, block: Block, shift: Array) -> Array | None:
        """Return the variance of the gradient under the model; None if that is the information."""
        return None

    def pearson_squares(self, eta: Array, y: Array, losses: Array) -> Array | None:
        """Return each row's squared residual over its variance, where the target is an amount."""
        return None

    def pearson_variance(self, eta: Array, weights: Array) -> Array | None:
        """Return the variance of each weighted Pearson square, if rows can be overdispersed."""
        return None

    def dispersion(self, sums: FitSums) -> float:
        """Return the factor on the inverse information: Pearson's estimate, or else 1."""
        if not self.estimates_dispersion:
            return 1.0
        return sums.pearson / (sums.n - sums.rank) if sums.n > sums.rank else math.nan

    def row_statistics(self, block: Block) -> list[Array]:
        """Return what each row adds to the sums that `statistics` needs besides the deviance.

        Here the first sum is the saturated model's log-likelihood, and an absent one is zero.
        """
        return []

    def statistics(self, sums: FitSums) -> dict[str, float]:
        """Return the measures of the whole fit, by their names in a summary."""
        null_deviance, df = sums.null_deviance(), sums.rank - self.n_null_parameters(sums)
        statistics = {"deviance": sums.deviance, "null_deviance": null_deviance}
        statistics["pseudo_r2"] = 1 - np.divide(sums.deviance, null_deviance)
        statistics |= self.likelihood_statistics(sums, null_deviance)
        if sums.absorbed:  # a test of them all would only show that the effects matter
            return statistics
        gain = max(null_deviance - sums.deviance, 0.0) if df > 0 else math.nan
        if self.estimates_dispersion:
            statistics["dispersion"] = self.dispersion(sums)
            return statistics | f_test(gain, df, statistics["dispersion"], sums.n - sums.rank)
        from scipy import special

        return statistics | {"lr_statistic": gain, "lr_p": special.chdtrc(df, gain)}

    def n_null_parameters(self, sums: FitSums) -> int:
        return sums.intercept * self.n_contrasts + len(self.own_parameters)

    def likelihood_statistics(self, sums: FitSums, null_deviance: float) -> dict[str, float]:
        saturated = sums.own[:1].sum()
        found = information_criteria(saturated - sums.deviance / 2, sums.rank, sums.n)
        return found | {"null_log_likelihood": saturated - null_deviance / 2}


def information_criteria(log_likelihood: float, parameters: float, n: float) -> dict[str, float]:
    return {
        "log_likelihood": log_likelihood,
        "aic": 2 * parameters - 2 * log_likelihood,
        "bic": np.log(n) * parameters - 2 * log_likelihood,
    }


def f_test(gain: float, df: float, dispersion: float, df_residual: float) -> dict[str, float]:
    """Return the test that `df` coefficients, which lower the deviance by `gain`, are all zero."""
    from scipy import special

    f = np.divide(gain, df * dispersion) if df > 0 else math.nan
    return {"f_statistic": f, "f_p": special.fdtrc(df, df_residual, f)}


def class_null_loss(class_weights: Array, intercept: bool) -> float | None:
    """Return the summed loss of giving every row the classes' shares as its probabilities."""
    if not intercept:
        return None
    present = class_weights[class_weights > 0]
    return -float(present @ np.log(present / present.sum()))
