"""One contract, which every source of rows keeps."""

from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fitline.families import family_of
from fitline.fitting.fit import fit_source
from fitline.fitting.settings import Settings
from fitline.linalg.arrays import to_host
from fitline.linalg.wrapping import as_matrix
from fitline.sources.block import Block, stack
from fitline.sources.device import to_device
from fitline.sources.memory import MemorySource
from fitline.sources.stream import StreamSource

N = 33_000
LAYOUTS = {"F": np.asfortranarray, "float32": np.float32, "sparse": sparse.csr_array}


def source_of(kind, X, y, weights):
    block = Block(as_matrix(LAYOUTS.get(kind, np.asarray)(X)), y, weights)
    cuts = pairwise([0, 0, 1, 500, 500, *range(3000, N + 1, 10_000)])
    loaders = [partial(block.take, slice(*cut)) for cut in cuts]
    if kind == "stream":
        return StreamSource(loaders, *X.shape, n_jobs=2)
    if kind == "cluster":
        cluster = pytest.importorskip("fitline.sources.cluster")
        return cluster.ClusterSource([cluster.delayed(load)() for load in loaders], *X.shape)
    if kind == "mapped":
        doubled = MemorySource(block._replace(X=as_matrix(2 * X)))
        return doubled.map(lambda part: part._replace(X=as_matrix(part.X.dense() / 2)))
    return MemorySource(block, n_jobs=2)


def check_contract(book, make):
    X = book.columns(N, 3, raw=True).astype(np.float32).astype(float)
    y, labels, weights = book.target(X), book.target(X, 3), book.rng.integers(0, 3, N) * 1.0
    source = make(X, y[:, None], weights)

    for cells in (20_000, 1 << 24):
        spans = source.fold(lambda block: [(block.start, block.n_rows)], cells=cells)
        assert [row for start, n in spans for row in range(start, start + n)] == list(range(N))
        sums = source.fold(lambda block: block.X.sums(block.weights[None]), cells=cells)
        assert_allclose(sums[0], weights @ X, rtol=1e-12)
    for whole in (source.gather(), stack(list(source.blocks()))):
        assert_array_equal(whole.X.dense(), X)
        assert_array_equal(whole.weights, weights)
    shuffled = [to_host(block.y) for block in source.blocks(book.rng)]
    assert_array_equal(np.sort(np.concatenate(shuffled)[:, 0]), np.sort(y))
    assert 1 <= source.glimpse(10).n_rows <= 10
    assert np.isin(source.glimpse(10).y, y).all()
    chosen = source.select(lambda block: block.take(block.weights > 1))
    assert_array_equal(chosen.gather().y[:, 0], y[weights > 1])

    found = fit_source(source, family_of("linear"), Settings()).w
    assert_allclose(found, book.least_squares(X, y, weights), rtol=1e-10)
    found = fit_source(make(X, labels, weights), family_of("logistic", 3), Settings()).w
    assert_allclose(found[1:] - found[0], book.newton(X, labels, weights).w, rtol=1e-6)


@pytest.mark.parametrize("kind", ["C", *LAYOUTS, "stream", "mapped", "cluster"])
def test_sources_on_the_host(book, kind):
    check_contract(book, partial(source_of, kind))


def test_the_source_on_the_gpu(book, cupy):
    check_contract(book, lambda *rows: to_device(source_of("C", *rows), "cuda"))
