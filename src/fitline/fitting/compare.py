"""Run the solvers side by side on the same rows."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fitline.errors import InputError
from fitline.families.family import Family
from fitline.fitting.fit import fit_source
from fitline.fitting.settings import SOLVERS, Settings, check_combination, check_values
from fitline.solvers.history import History
from fitline.sources.source import Source


@dataclass(frozen=True)
class Trial:
    solver: str
    history: History
    seconds: float


def compare_solvers(
    source: Source, family: Family, settings: Settings, solvers: Sequence[str] | None = None
) -> list[Trial]:
    """Fit with each named solver, or with every one that can make this fit."""
    trials = []
    for solver in solvers or SOLVERS:
        try:
            chosen = replace(
                settings,
                solver=solver,
                learning_rate=settings.learning_rate if solver in ("gd", "sgd") else None,
                batch_size=settings.batch_size if solver == "sgd" else None,
            )
            check_values({"solver": solver})
            check_combination(family, chosen)
        except InputError:
            if solvers:
                raise
            continue
        began = time.perf_counter()
        history = fit_source(source, family, chosen).history
        trials.append(Trial(solver, history, time.perf_counter() - began))
    return trials
