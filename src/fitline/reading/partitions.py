"""A Dask frame as chunks. The rows stay on the workers, and only what tasks return travels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, TypeVar

from dask.base import persist
from dask.delayed import delayed

from fitline.linalg.arrays import Array
from fitline.reading import ReadOptions, open_table
from fitline.reading.chunks import Chunk, Chunks, Task, as_chunk, empty_chunk
from fitline.reading.staging import Wanted
from fitline.sources.cluster import tree_merge
from fitline.sources.source import add

T = TypeVar("T")
# A chunk's index is its partition's number times this, plus its position within the partition.
_CHUNKS_PER_PARTITION = 1 << 20


class PartitionChunks(Chunks):
    """Each part is a delayed list of the chunks of one partition, which is never empty."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts = parts

    def fold(self, task: Task[T], merge: Callable[[T, T], T] = add) -> T:
        return tree_merge(self.apply(partial(_fold_part, task, merge)), merge)

    def where(self, choose: Task[Array]) -> "PartitionChunks":
        return PartitionChunks(self.apply(partial(_chosen, choose)))

    def apply(self, function: Callable[[list[Chunk]], Any]) -> list[Any]:
        run = delayed(function, pure=False)
        return [run(part) for part in self.parts]


def _fold_part(task: Task[T], merge: Callable[[T, T], T], chunks: list[Chunk]) -> T:
    return reduce(merge, map(task, chunks))


def _chosen(choose: Task[Array], chunks: list[Chunk]) -> list[Chunk]:
    return [chunk.take(choose(chunk)) for chunk in chunks]


def lazy_parts(frame: Any, wanted: Wanted, options: ReadOptions) -> PartitionChunks:
    return PartitionChunks(
        [
            delayed(partial(_read_partition, wanted, options, number), pure=False)(partition)
            for number, partition in enumerate(frame.to_delayed())
        ]
    )


def read_partitions(frame: Any, wanted: Wanted, options: ReadOptions) -> PartitionChunks:
    """Convert each partition once, and keep the result on its worker."""
    parts = lazy_parts(frame, wanted, options).parts
    return PartitionChunks(persist(*parts))  # type: ignore[no-untyped-call]


def _read_partition(wanted: Wanted, options: ReadOptions, number: int, frame: Any) -> list[Chunk]:
    first = number * _CHUNKS_PER_PARTITION
    if len(frame) == 0:
        return [empty_chunk(wanted.names, first)]
    with open_table(frame, options, None) as table:
        return [
            as_chunk(
                replace(batch, place=partial(_place, batch.place, number)), index, wanted.names
            )
            for index, batch in enumerate(wanted.batches(table), first)
        ]


def _place(place: Callable[[int], str], partition: int, row: int) -> str:
    return f"{place(row)} of partition {partition}"
