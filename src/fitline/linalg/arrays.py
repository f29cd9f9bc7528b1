"""Array code that serves NumPy and CuPy alike.

Rows may live on a GPU. Coefficients and merged results always live on the host.
"""

import sys
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]

EPS = float(np.finfo(float).eps)


def on_gpu(array: object) -> bool:
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(array, cupy.ndarray)


def namespace(array: object) -> Any:
    """Return the module that computes where the array lives."""
    return np if type(array) is np.ndarray or not on_gpu(array) else sys.modules["cupy"]


def to_host(value: Any) -> Any:
    """Bring an array, or the arrays in a tuple or list, to the host."""
    if on_gpu(value):
        return value.get()
    if type(value) in (tuple, list):
        return type(value)(to_host(item) for item in value)
    return value
