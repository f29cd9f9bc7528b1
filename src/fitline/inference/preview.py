"""A sample of rows, for the pictures of a fit."""

from dataclasses import dataclass

from fitline.linalg.arrays import Array

PREVIEW_ROWS = 5_000


@dataclass(frozen=True)
class Preview:
    """A seeded sample of m rows, at most 5,000. It is never written to a model file."""

    target: str
    names: tuple[str, ...]  # of the encoded columns
    description: str  # the formula as fitted
    X: Array | None  # the encoded rows, where there are at most two columns
    y: Array  # (m,) values or class codes
    eta: Array  # (K, m) scores
    weights: Array | None
    counts: Array | None
    held_out: bool  # whether these rows were kept out of the fit
