"""The records that suites are written in."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

TOLERANCES = tuple({"tol": float(f"1e-{digits}")} for digits in (1, 2, 3, 4, 5, 6, 7, 8, 10, 12))


@dataclass(frozen=True)
class Model:
    """What every contestant computes, under scikit-learn's names."""

    name: str
    params: dict = field(default_factory=dict)

    @property
    def logistic(self) -> bool:
        return self.name.startswith("Logistic")


@dataclass(frozen=True)
class Fit:
    """Coefficients, a row per class or target, and the penalty if cross-validation chose it."""

    coef: Any
    intercept: Any
    chosen: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Call:
    """`run()` is timed. `read` turns its result into the answer, and `note` remarks on it."""

    run: Callable[[], Any]
    read: Callable[[Any], Any] = lambda result: result
    note: Callable[[], str] = str
    whole_process: bool = False


@dataclass(frozen=True)
class Contestant:
    """`prepare(data, model, **settings, **rung)` gives the Call. The ladder starts loosest."""

    library: str
    prepare: Callable[..., Call]
    settings: dict = field(default_factory=dict)
    ladder: tuple[dict, ...] = ({},)
    # Seconds allowed beyond the cap for the first call, which may load or compile code.
    warm_up: float = 2.0


@dataclass(frozen=True)
class Case:
    """One row of the table. `target` is how many times faster than any peer fitline should be."""

    name: str
    work: str
    data: Callable[..., dict]
    model: Model
    objective: Callable[..., float]
    fitline: Contestant
    peers: tuple[Contestant, ...]
    target: float
    # How far above the best objective, relatively, still counts as the same answer.
    slack: float = 1e-6
    # Finds the optimum beforehand, where fitline too must climb a ladder to reach it.
    reference: Contestant | None = None
    needs_gpu: bool = False
