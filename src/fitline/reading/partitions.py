"""A Dask frame as chunks. The rows stay on the workers, and only what tasks return travels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, TypeVar

from dask.base import persist
from dask.delayed import delayed

from fitline.language import Message
from fitline.linalg.arrays import Array
from fitline.reading import ReadOptions, open_table
from fitline.reading.cells.evidence import Evidence
from fitline.reading.chunks import Chunk, Chunks, Task, as_chunk, empty_chunk
from fitline.reading.formats.part import TYPED
from fitline.reading.names import Names
from fitline.reading.reader import Reader
from fitline.reading.wanted import Wanted
from fitline.sources.cluster import tree_merge
from fitline.sources.source import add

T = TypeVar("T")


class PartitionChunks(Chunks):
    """Each part is a delayed list of the chunks of one partition, which is never empty."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts = parts

    def fold(self, task: Task[T], merge: Callable[[T, T], T] = add) -> T:
        return tree_merge(self.apply(partial(_fold_part, task, merge)), merge)

    def where(self, choose: Task[Array]) -> "PartitionChunks":
        return self.map(partial(_chosen, choose))

    def map(self, change: Task[Chunk]) -> "PartitionChunks":
        return PartitionChunks(self.apply(partial(_changed, change)))

    def apply(self, function: Callable[[list[Chunk]], Any]) -> list[Any]:
        run = delayed(function, pure=False)
        return [run(part) for part in self.parts]


def _fold_part(task: Task[T], merge: Callable[[T, T], T], chunks: list[Chunk]) -> T:
    return reduce(merge, map(task, chunks))


def _chosen(choose: Task[Array], chunk: Chunk) -> Chunk:
    return chunk.take(choose(chunk))


def _changed(change: Task[Chunk], chunks: list[Chunk]) -> list[Chunk]:
    return list(map(change, chunks))


def lazy_parts(frame: Any, wanted: Wanted, options: ReadOptions) -> PartitionChunks:
    """Convert each partition for a fitted model. Only numbers in text make one wait for the others."""
    used = _columns_in_use(frame, wanted)
    in_doubt = {
        ours: theirs
        for ours, theirs in wanted.names.items()
        if wanted.kinds[theirs] == "numbers" and used.dtypes[theirs].kind not in "biufmM"
    }
    partitions = used.to_delayed()
    evidence = _survey(partitions, replace(wanted, names=in_doubt), options) if in_doubt else {}
    return PartitionChunks(_converted(partitions, wanted, options, evidence))


def read_partitions(frame: Any, wanted: Wanted, reader: Reader) -> PartitionChunks:
    """Convert each partition once, and keep the result on its worker. `reader` learns how."""
    partitions, options = _columns_in_use(frame, wanted).to_delayed(), reader.table.options
    evidence = _survey(partitions, wanted, options)
    converted = _converted(partitions, wanted, options, evidence)
    evidence, *parts = persist(evidence, *converted)  # type: ignore[no-untyped-call]
    reader.adopt(evidence.compute())
    reader.accept(reader.decide(0, TYPED))
    reader.add_notes()
    return PartitionChunks(parts)


def _columns_in_use(frame: Any, wanted: Wanted) -> Any:
    """Select columns before anything is computed, so that Dask reads no others from its files."""
    names = Names([str(name) for name in frame.columns])
    labels = {frame.columns[names.position(name)]: name for name in wanted.names.values()}
    used = frame[list(labels)]
    return used if list(labels) == list(labels.values()) else used.rename(columns=labels)


def _survey(partitions: Sequence[Any], wanted: Wanted, options: ReadOptions) -> Any:
    """Return the delayed evidence of all the partitions."""
    found = [
        delayed(partial(_survey_partition, wanted, options, number), pure=False)(partition)
        for number, partition in enumerate(partitions)
    ]
    return delayed(_add_evidence, pure=False)(*found)


def _survey_partition(
    wanted: Wanted, options: ReadOptions, number: int, frame: Any
) -> dict[str, Evidence]:
    with open_table(frame, options) as table:
        table.whole = Message("partition {number}", number=number)
        return wanted.reader(table).survey()


def _add_evidence(*found: Mapping[str, Evidence]) -> dict[str, Evidence]:
    return {name: sum((each[name] for each in found), Evidence()) for name in found[0]}


def _converted(
    partitions: Sequence[Any], wanted: Wanted, options: ReadOptions, evidence: Any
) -> list[Any]:
    return [
        delayed(partial(_read_partition, wanted, options, number), pure=False)(partition, evidence)
        for number, partition in enumerate(partitions)
    ]


def _read_partition(
    wanted: Wanted, options: ReadOptions, number: int, frame: Any, evidence: Mapping[str, Evidence]
) -> list[Chunk]:
    with open_table(frame, options) as table:
        table.whole = Message("partition {number}", number=number)
        reader = wanted.reader(table)
        reader.adopt(
            evidence
            if evidence.keys() == reader.columns.keys()
            else {**reader.survey(), **evidence}
        )
        chunks = [as_chunk(batch, number, wanted.names) for batch in reader.batches()]
    return chunks or [empty_chunk(wanted.names, number)]
