"""A dataset as a query sees it: its own rows, and the same rows as utterances."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.catalog.reading import OpenPartition, open_known
from pipeline.mapping.numbers import NUMBER_TYPES
from pipeline.mapping.times import TO_THE_END
from pipeline.schema.descriptions import Description

UTTERANCE = pa.schema(
    {
        "dataset_id": pa.string(),
        "partition": pa.string(),
        "audio_path": pa.string(),
        "start_time": pa.float64(),
        "end_time": pa.float64(),
        "seconds": pa.float64(),
        "transcription": pa.string(),
        "speaker_id": pa.string(),
        "language": pa.string(),
        "license": pa.string(),
    }
)
_BATCH_ROWS = 1 << 15
_TIMES = {"start_time", "end_time"}


@dataclass(frozen=True)
class Member:
    dataset: Dataset
    version: Version
    description: Description
    seconds: Callable[[], pa.ChunkedArray | None]
    """Reads each row's length, if that has been measured."""

    @property
    def own_schema(self) -> pa.Schema:
        return pa.schema({name: NUMBER_TYPES.get(dtype, pa.string()) for name, dtype in self.version.dtypes.items()})

    @property
    def other_columns(self) -> dict[str, str]:
        """The columns that have no fixed place in an utterance, by the name that they go by there."""
        roles, dtypes = self.version.roles, self.version.dtypes
        placed = {roles.audio, roles.text, roles.speaker, roles.start, roles.end, "language", "license"}
        if self.version.made_from:
            placed |= {"seconds"}
        others: dict[str, str] = {}
        for name in (name for name in dtypes if name not in placed):
            is_taken = name.lower() in UTTERANCE.names
            others.setdefault(f"source_{name}" if is_taken else name, name)
        return others

    def own_rows(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        with open_known(self.dataset, self.version) as opened:
            for partition in opened.partitions:
                for table in partition.tables(_BATCH_ROWS, schema.names):
                    yield from table.select(schema.names).cast(schema).to_batches()

    def utterances(self, schema: pa.Schema, partitions: Collection[str] = ()) -> Iterator[pa.RecordBatch]:
        """With the columns of `schema`, reading no others. A column that the dataset lacks is null."""
        seconds = self.seconds() if {"seconds", "end_time"} & set(schema.names) else None
        sources = {field.name: self._source_of(field.name) for field in schema}
        first = 0
        with open_known(self.dataset, self.version) as opened:
            for partition in opened.partitions:
                if not partitions or partition.name in partitions:
                    own_seconds = None if seconds is None else seconds[first:]
                    yield from self._partition_utterances(partition, schema, sources, own_seconds)
                first += partition.partition.counts.rows

    def _source_of(self, name: str) -> str | None:
        """The column that is read for one of an utterance's."""
        roles = self.version.roles
        by_role = {"audio_path": roles.audio, "transcription": roles.text, "speaker_id": roles.speaker}
        if name in by_role:
            return by_role[name]
        if name in ("language", "license"):
            # A set's rows keep the language and licence that they came with.
            if getattr(self.description, name) and not self.version.made_from:
                return None
            usual = ("language", "locale") if name == "language" else ("license",)
            return next((column for column in usual if column in self.version.dtypes), None)
        others = {other.lower(): column for other, column in self.other_columns.items()}
        return others.get(name.lower())

    def _partition_utterances(
        self,
        partition: OpenPartition,
        schema: pa.Schema,
        sources: dict[str, str | None],
        seconds: pa.ChunkedArray | None,
    ) -> Iterator[pa.RecordBatch]:
        constants = {
            "dataset_id": self.dataset.id,
            "partition": partition.name,
            "language": self.description.language,
            "license": self.description.license,
        }
        first = 0
        for count, table in _read(partition, list(filter(None, sources.values())), bool(_TIMES & set(schema.names))):
            lengths = pa.nulls(count, pa.float64()) if seconds is None else seconds[first : first + count]
            known = {name: table[source] for name, source in sources.items() if source} | {"seconds": lengths}
            if _TIMES & set(schema.names):
                known |= _times(partition, table, first, lengths)
            columns = [_column(field, known.get(field.name), constants.get(field.name), count) for field in schema]
            yield from pa.table(columns, schema=schema).to_batches()
            first += count


def _read(partition: OpenPartition, columns: list[str], with_times: bool) -> Iterator[tuple[int, pa.Table]]:
    """Each batch with its length. Where no column is needed, the file is not opened."""
    if with_times:
        columns = [*columns, *partition.version.roles.units_per_second]
    if columns:
        for table in partition.tables(_BATCH_ROWS, list(dict.fromkeys(columns))):
            yield len(table), table
        return
    rows = partition.partition.counts.rows
    for first in range(0, rows, _BATCH_ROWS):
        yield min(_BATCH_ROWS, rows - first), pa.table({})


def _times(partition: OpenPartition, table: pa.Table, first: int, seconds: pa.Array) -> dict[str, pa.Array]:
    """Two nulls mean the whole clip, so a time that cannot be read is NaN."""
    if not partition.version.roles.units_per_second:
        return {}
    start, end, is_unreadable = partition.segments(table, np.arange(first, first + len(table)))
    recordings_end = pc.if_else(start.is_valid(), pc.add(start, seconds).fill_null(float(TO_THE_END)), None)
    times = {"start_time": start, "end_time": pc.coalesce(end, recordings_end)}
    return {name: pc.if_else(is_unreadable, float("nan"), values) for name, values in times.items()}


def _column(field: pa.Field, values: pa.Array | None, constant: str | None, count: int) -> pa.Array:
    if values is None:
        return pa.nulls(count, field.type) if constant is None else pa.repeat(constant, count)
    values = values.cast(field.type, safe=False)
    return values if constant is None else values.fill_null(constant)


def utterance_schema(members: Sequence[Member]) -> pa.Schema:
    """The fixed columns, then every other. One whose type differs between datasets is a float or else text."""
    others: dict[str, pa.Field] = {}  # In lower case, since SQL's names ignore case.
    for member in members:
        own = member.own_schema
        for name, column in member.other_columns.items():
            kind = own.field(column).type
            earlier = others.setdefault(name.lower(), pa.field(name, kind))
            if earlier.type != kind:
                is_text = pa.string() in (kind, earlier.type)
                others[name.lower()] = earlier.with_type(pa.string() if is_text else pa.float64())
    return pa.schema([*UTTERANCE, *others.values()])
