"""A data set as a folder of files, written once and read by every contestant."""

from pathlib import Path

import numpy as np
import scipy.sparse


def save(folder: Path, data: dict) -> None:
    """Write arrays under their names, and a data frame in the format that its name ends with."""
    for name, value in data.items():
        if name.endswith(".csv"):
            import polars

            polars.from_pandas(value).write_csv(folder / name)
        elif name.endswith(".parquet"):
            value.to_parquet(folder / name)
        elif scipy.sparse.issparse(value):
            scipy.sparse.save_npz(folder / name, value, compressed=False)
        else:
            np.save(folder / name, value)


class Data(dict):
    """Arrays load into memory on first use. A table is its path, and an absent name is None."""

    def __init__(self, folder: Path, mmap_mode: str | None = None) -> None:
        self.files = {path.stem: path for path in folder.iterdir()}
        self.mmap_mode = mmap_mode

    def __missing__(self, name: str):
        value = path = self.files.get(name)
        if path and path.suffix == ".npy":
            value = np.load(path, mmap_mode=self.mmap_mode)
        elif path and path.suffix == ".npz":
            value = scipy.sparse.load_npz(path)
        self[name] = value
        return value
