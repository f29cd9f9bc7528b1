"""A residual for every row of a table: missing where the row has no prediction or no target."""

from functools import partial

import numpy as np

from fitline.design.blocks import Encoder
from fitline.design.encoding import Encoding
from fitline.design.new_rows import for_table
from fitline.design.training import read_as_fitted, usable
from fitline.design.where import holds
from fitline.errors import InputError
from fitline.fitting.fitted import Fitted
from fitline.inference.diagnostics import residuals
from fitline.linalg.arrays import Array
from fitline.model.posing import check_target
from fitline.model.predictions import spread
from fitline.reading.chunks import Chunk
from fitline.reading.staging import Opened
from fitline.text import listing

KINDS = ("response", "deviance", "pearson")


def table_residuals(data: Opened, encoding: Encoding, fitted: Fitted, kind: str | None) -> Array:
    family = fitted.family
    has_others = family.has_likelihood and fitted.n_classes <= 2
    if kind is None:
        kind = "deviance" if has_others and not family.identity_link else "response"
    if kind not in (kinds := KINDS if has_others else KINDS[:1]):
        raise InputError(
            f"A {family.title} fit has the residuals {listing(kinds)}, not {kind!r:.60}."
        )
    encoding = for_table(data, encoding)
    return np.concatenate(
        read_as_fitted(data, encoding).each(partial(_of_chunk, encoding, fitted, kind))
    )


def _of_chunk(encoding: Encoding, fitted: Fitted, kind: str, chunk: Chunk) -> Array:
    present = usable(encoding).mask(chunk)
    if encoding.where is not None:
        present &= holds(encoding.where, chunk)
    if encoding.skips_rows:
        present[present] = encoding.predictable(chunk.take(present))
    rows = chunk.take(present)
    check_target(encoding, fitted.family, rows)
    blocks = (Encoder(encoding).block(rows.take(piece)) for piece in encoding.pieces(rows.n_rows))
    with np.errstate(all="ignore"):
        return spread(np.concatenate([residuals(fitted, block, kind) for block in blocks]), present)
