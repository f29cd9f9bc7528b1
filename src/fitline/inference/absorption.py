"""What inference needs to know of absorbed effects, when its rows are the columns less those."""

from typing import NamedTuple

from fitline.linalg.arrays import Array
from fitline.sources.source import Source


class Absorption(NamedTuple):
    rank: int  # the parameters that they have between them
    rank_beside_clusters: int  # without those of the effects that are nested in the clusters
    original: Source
    centre: Array  # the mean of the original X, weighted as the information is
    information: float  # the sum of those weights
