"""Draws the seeded sample of rows that pictures show."""

from functools import partial

import numpy as np

from fitline.design.blocks import Encoder
from fitline.design.encoding import Encoding
from fitline.fitting.fitted import Fitted
from fitline.inference.preview import PREVIEW_ROWS, Preview
from fitline.linalg.arrays import Array
from fitline.linalg.dense import Dense
from fitline.reading.chunks import Chunk, Chunks
from fitline.sources.block import Block, stack

# Rows of more columns than this cannot be drawn, so only their scores are kept.
DRAWN_COLUMNS = 2


def preview_of(encoding: Encoding, fitted: Fitted, rows: Chunks, held_out: bool) -> Preview:
    starts, n_rows = rows.starts()
    chosen = np.arange(min(n_rows, PREVIEW_ROWS))
    if n_rows > PREVIEW_ROWS:
        chosen = np.sort(np.random.default_rng(0).choice(n_rows, PREVIEW_ROWS, replace=False))
    blocks, scores = zip(
        *rows.each(partial(_sample, encoding, fitted, starts, chosen)), strict=True
    )
    block, design = stack(blocks), encoding.design
    return Preview(
        target=design.target.name,
        names=encoding.names,
        description=str(design),
        X=block.X.dense() if len(encoding.names) <= DRAWN_COLUMNS else None,
        y=block.y.ravel(),
        eta=np.concatenate(scores, axis=1),
        weights=block.weights,
        counts=block.counts,
        held_out=held_out,
    )


def _sample(
    encoding: Encoding, fitted: Fitted, starts: dict[int, int], chosen: Array, chunk: Chunk
) -> tuple[Block, Array]:
    block = Encoder(encoding).block(chunk.at_positions(chosen - starts[chunk.index]))
    eta = fitted.scores(block.X, block.offset)
    if len(encoding.names) > DRAWN_COLUMNS:
        block = block._replace(X=Dense(np.empty((block.n_rows, 0))))
    return block, eta
