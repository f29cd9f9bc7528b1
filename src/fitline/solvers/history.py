"""The record of a solver's run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class History:
    """`loss` is the objective per row, at the start and after each iteration.

    `stop_reason` is "tol", "loss_threshold", "exact" (a closed form), or one of the two that
    mean an unconverged fit: "max_iter" and "stalled".
    """

    loss: tuple[float, ...]
    stop_reason: str

    @property
    def n_iter(self) -> int:
        return max(1, len(self.loss) - 1)

    @property
    def converged(self) -> bool:
        return self.stop_reason not in ("max_iter", "stalled")
