"""Array code that serves NumPy and CuPy alike.

Rows may live on a GPU. Coefficients and merged results always live on the host.
"""

import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]
Method = TypeVar("Method", bound=Callable[..., Any])

EPS = float(np.finfo(float).eps)


def on_gpu(array: object) -> bool:
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(array, cupy.ndarray)


def namespace(array: object) -> Any:
    """Return the module that computes where the array lives."""
    return np if type(array) is np.ndarray or not on_gpu(array) else sys.modules["cupy"]


def device_of(array: object) -> AbstractContextManager[Any]:
    """Return the context in which CuPy computes on the GPU that holds an array, of several."""
    held: Any = array
    return held.device if on_gpu(array) else nullcontext()


def where_X_is(method: Method) -> Method:
    """Make a method of an estimator run on the GPU that holds its X, if one does."""

    @wraps(method)
    def on_its_device(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if "cupy" not in sys.modules:
            return method(self, *arguments, **keywords)
        with device_of(arguments[0] if arguments else keywords.get("X")):
            return method(self, *arguments, **keywords)

    return cast(Method, on_its_device)


def to_host(value: Any) -> Any:
    """Bring an array, or the arrays in a tuple or list, to the host."""
    if "cupy" not in sys.modules:
        return value
    if on_gpu(value):
        return value.get()
    if type(value) in (tuple, list):
        return type(value)(to_host(item) for item in value)
    return value


def largest(values: Array) -> float:
    """Return the maximum, or NaN if there is one. On few values this is five times as fast as `max`."""
    return float(values.item(values.argmax()))


def submatrix(A: Array, index: Array) -> Array:
    """Return the chosen rows and columns of a square matrix: A itself, if they are all in order."""
    if len(index) == len(A) and not np.count_nonzero(index[1:] < index[:-1]):
        return A
    if A.size <= SMALLEST_SCRATCH:
        return A.take(index, axis=0).take(index, axis=1)
    result, step = np.empty((len(index),) * 2), 1 + (1 << 15) // len(A)
    for low in range(0, len(index), step):  # a few rows at a time stay in cache
        rows = slice(low, low + step)
        A.take(index[rows], axis=0).take(index, axis=1, out=result[rows], mode="clip")
    return result


_scratch = threading.local()
SMALLEST_SCRATCH, LARGEST_SCRATCH = 1 << 16, 1 << 23  # bytes


def scratch(shape: tuple[int, int], dtype: Any, order: Any) -> Array:
    """Return an empty array that is good only until this thread asks for the next.

    Dask's workers return freed memory to the system at once. There, a new array for each block
    makes a Gram three times slower.
    """
    if not SMALLEST_SCRATCH < shape[0] * shape[1] * 8 <= LARGEST_SCRATCH:
        return np.empty(shape, dtype, order)
    if not hasattr(_scratch, "memory"):
        _scratch.memory = np.empty(LARGEST_SCRATCH, np.uint8)  # pages cost nothing until used
    return np.ndarray(shape, dtype, _scratch.memory, order=order)
