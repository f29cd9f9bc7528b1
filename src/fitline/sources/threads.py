"""One pool of threads for the whole process, with BLAS held to one thread while it works."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial, reduce
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from fitline.errors import InputError
from fitline.linalg.arrays import Array

T = TypeVar("T")
R = TypeVar("R")

# Below this many values, waking a thread costs more than it saves.
THREADED_CELLS = 1 << 18


class _Shared:
    """What concurrent fits share, so that together they use each core once."""

    def __init__(self) -> None:
        self.pools: dict[int, ThreadPoolExecutor] = {}
        self.lock = threading.Lock()
        self.holders = 0
        self.blas_limits: list[int] = []  # as they were before the first holder
        self.local = threading.local()


_shared = _Shared()
if hasattr(os, "register_at_fork"):  # a forked child inherits the pools, but not their threads
    os.register_at_fork(after_in_child=lambda: _Shared.__init__(_shared))


@cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (SciPy brings a second BLAS, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _limit_is_per_thread(library: Any) -> bool:
    """Whether each calling thread has its own limit, as under MKL and OpenMP, or all share one."""
    return library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"


def _set_limit(library: Any, threads: int) -> None:
    # From threadpoolctl 3.8, OpenBLAS obeys only the thread that set its limit last. Fits start
    # and end on any thread, so each takes control for its own call and gives it up again.
    release = getattr(library, "clear_controlling_thread", lambda force: None)
    release(force=True)
    library.set_num_threads(threads)
    release(force=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. The last of several holders restores the earlier setting."""
    if _is_holding():
        yield
        return
    libraries = _blas_libraries()
    with _shared.lock:
        if _shared.holders == 0:
            _shared.blas_limits = [library.num_threads for library in libraries]
        for library in libraries:
            if _shared.holders == 0 or _limit_is_per_thread(library):
                _set_limit(library, 1)
        _shared.holders += 1
    _shared.local.is_holding = True
    try:
        yield
    finally:
        _shared.local.is_holding = False
        with _shared.lock:
            _shared.holders -= 1
            for library, earlier in zip(libraries, _shared.blas_limits, strict=False):
                if _shared.holders == 0 or _limit_is_per_thread(library):
                    _set_limit(library, earlier)


def _is_holding() -> bool:
    return getattr(_shared.local, "is_holding", False)


def _while_holding(function: Callable[[T], R], item: T) -> R:
    with one_blas_thread():
        return function(item)


def check_n_jobs(n_jobs: object) -> None:
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs != 0):
        raise InputError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}.")


def thread_count(n_jobs: int | None = None) -> int:
    """Return the threads to use. Negative numbers count back from all cores, as in joblib.

    The default honours a limit on BLAS, which is how joblib and Dask tell a worker its share.
    """
    if n_jobs is None:
        with one_blas_thread():
            return min([_cores(), *_shared.blas_limits])
    return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


def _mark_worker() -> None:
    _shared.local.is_worker = True


def row_products(X: Array, n_jobs: int | None) -> Array:
    """Return X X' for long rows, with a share of the columns on each thread."""
    threads = thread_count(n_jobs) if X.size > THREADED_CELLS else 1
    parts = np.array_split(X, threads, axis=1)
    return reduce(np.add, ordered_map(lambda part: part @ part.T, parts, threads))


def ordered_map(function: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Yield function(item) in order, with a few items in flight, so that memory stays flat."""
    if threads == 1 or hasattr(_shared.local, "is_worker"):  # a worker must not wait for its pool
        yield from map(function, items)
        return
    with _shared.lock:
        if threads not in _shared.pools:
            _shared.pools[threads] = ThreadPoolExecutor(threads, "fitline", _mark_worker)
    if _is_holding() and any(map(_limit_is_per_thread, _blas_libraries())):
        function = partial(_while_holding, function)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(_submit(_shared.pools[threads], function, item))
            if len(pending) >= 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _submit(pool: ThreadPoolExecutor, function: Callable[[T], R], item: T) -> Future[R]:
    try:
        return pool.submit(function, item)
    except RuntimeError:  # once the main thread has ended, Python's pools take no more work
        done: Future[R] = Future()
        done.set_result(function(item))
        return done
