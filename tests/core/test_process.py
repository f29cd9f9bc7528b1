"""Fits leave the process as they found it, and survive what they find there."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info

import fitline


def run(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_fits_in_threads_keep_their_bits_and_the_threads_of_blas(book):
    X = book.columns(30_000, 20)
    y = book.target(X, 2)
    alone = fitline.LogisticRegression().fit(X, y).coef_
    before = [library["num_threads"] for library in threadpool_info()]
    with ThreadPoolExecutor(4) as pool:
        for model in pool.map(lambda _: fitline.LogisticRegression().fit(X, y), range(12)):
            assert_array_equal(model.coef_, alone)
    assert [library["num_threads"] for library in threadpool_info()] == before


def test_a_fit_works_after_the_main_thread_has_ended():
    code = """
import threading, numpy as np, fitline
X = np.random.default_rng(0).normal(size=(200_000, 10))
model = fitline.LinearRegression(n_jobs=2).fit(X, X[:, 0])
def later():
    threading.main_thread().join()
    print(model.fit(X, 3 * X[:, 0]).coef_[0].round(6))
threading.Thread(target=later).start()
"""
    assert run(code) == "3.0\n"


def test_a_damaged_numba_cache_stops_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    code = """
import numpy as np
from fitline.linalg import compiling, kernels
compiling.compiled(kernels.sum_by_code)(np.array([[0, 1, 1]]), np.ones(3), sums := np.zeros(2))
print(sums)
"""
    run(code)
    files = list(tmp_path.rglob("*.nb*"))
    for path in files:
        path.write_bytes(b"")
    assert files
    assert np.array(run(code).strip("[]\n").split(), float).tolist() == [1, 2]
