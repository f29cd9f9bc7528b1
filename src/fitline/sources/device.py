"""Move rows to the GPU. There they are a MemorySource like any other."""

from typing import Any

from fitline.errors import InputError
from fitline.linalg.dense import Dense
from fitline.sources.block import Block
from fitline.sources.memory import MemorySource
from fitline.sources.source import Source


def _cupy() -> Any:
    try:
        import cupy

        cupy.cuda.runtime.getDeviceCount()
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f"device='cuda' needs an NVIDIA GPU and CuPy, which the extra [gpu] installs ({error}). "
            "Use device='cpu' on this machine."
        ) from None
    return cupy


def to_device(source: Source, device: str | None) -> Source:
    """Return the source on the GPU for "cuda". For "cpu" or None, the rows stay where they are."""
    if device in (None, "cpu") or getattr(source, "on_gpu", False):
        return source
    if device != "cuda":
        raise InputError(f"device must be 'cpu' or 'cuda', not {device!r}.")
    cupy = _cupy()
    if source.sparse:
        raise InputError("device='cuda' takes dense data only. Use device='cpu' for sparse data.")
    X, *arrays, _ = source.gather()
    try:
        y, weights, counts, offset, groups = [a if a is None else cupy.asarray(a) for a in arrays]
        assert y is not None
        block = Block(
            Dense(cupy.asarray(X.data if isinstance(X, Dense) else X.dense())),
            y,
            weights,
            counts,
            offset,
            groups,
        )
    except MemoryError:
        raise InputError("The data does not fit in the GPU's memory. Use device='cpu'.") from None
    return MemorySource(block, names=source.names)
