"""Ingest's problems and the audit's findings in one shape, looked up by kind or by row."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from pipeline.audit.checks import CHECKS
from pipeline.audit.summary import AUDIT_KEY, FINDINGS, rows_digest
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.catalog.scanning import Row, first_positions
from pipeline.support.arrays import Flags
from pipeline.support.problems import REMEDIES, Problem, place


class Remark(NamedTuple):
    kind: str
    detail: str
    partition: str | None
    row: int | None
    """None where the row was left out."""
    place: str | None = None
    """The source's file and line."""
    column: str | None = None
    value: str | None = None

    @property
    def remedy(self) -> str:
        return CHECKS[self.kind].remedy if self.kind in CHECKS else REMEDIES.get(self.kind, "")

    @classmethod
    def of(cls, problem: Problem, partition: str | None) -> "Remark":
        return cls(problem.kind, problem.message, partition, problem.row, place(problem), problem.column, problem.value)


def remarks_of_kind(dataset: Dataset, version: Version, kind: str, skipped: int, count: int) -> list[Remark]:
    remarks: list[Remark] = []
    for partition, batch in _batches_of_kind(dataset, version, kind, None):
        lines = batch.slice(min(skipped, len(batch)), count - len(remarks)).to_pylist()
        remarks += [_remark(line, partition) for line in lines]
        skipped = max(skipped - len(batch), 0)
        if len(remarks) == count:
            break
    return remarks


def has_remark(dataset: Dataset, version: Version, kind: str) -> Flags:
    """For each position."""
    firsts, flags = first_positions(version), np.zeros(version.counts.rows, bool)
    names, first_of_name = pa.array(list(firsts), pa.string()), np.array(list(firsts.values()))
    columns = ["partition", "row"] if kind in CHECKS else ["row"]
    for partition, batch in _batches_of_kind(dataset, version, kind, columns):
        first = first_of_name[pc.index_in(batch["partition"], names)] if partition is None else firsts[partition]
        flags[batch["row"].drop_null().to_numpy() + first] = True
    return flags


def remarks_on(dataset: Dataset, version: Version, rows: Sequence[Row]) -> dict[int, list[Remark]]:
    """By position."""
    firsts, remarks = first_positions(version), defaultdict(list)
    for partition in version.partitions:
        if not (numbers := [row.number for row in rows if row.partition == partition.name]):
            continue
        # The bounds let whole row groups be passed over.
        is_own = (pc.field("row") >= min(numbers)) & (pc.field("row") <= max(numbers)) & pc.field("row").isin(numbers)
        batches = list(_findings(dataset, version, is_own & (pc.field("partition") == partition.name), None))
        if partition.counts.problems:
            batches = [*_problems(dataset, partition.problems.name, is_own, None), *batches]
        for batch in batches:
            for line in batch.to_pylist():
                remarks[firsts[partition.name] + line["row"]].append(_remark(line, partition.name))
    return remarks


def _remark(line: dict[str, Any], partition: str | None) -> Remark:
    if "check" in line:
        return Remark(line["check"], line["detail"], line["partition"], line["row"])
    return Remark.of(Problem(**line), partition)


def _batches_of_kind(
    dataset: Dataset, version: Version, kind: str, columns: list[str] | None
) -> Iterator[tuple[str | None, pa.RecordBatch]]:
    """Problems come with their partition. Findings have a column for it."""
    if kind in CHECKS:
        for batch in _findings(dataset, version, pc.field("check") == kind, columns):
            yield None, batch
    for partition in version.partitions:
        if kind in partition.counts.problems:
            for batch in _problems(dataset, partition.problems.name, pc.field("kind") == kind, columns):
                yield partition.name, batch


def _problems(
    dataset: Dataset, name: str, condition: pc.Expression, columns: list[str] | None
) -> Iterator[pa.RecordBatch]:
    with dataset.files.open(name) as file:
        yield from _matching(file, condition, columns)


def _findings(
    dataset: Dataset, version: Version, condition: pc.Expression, columns: list[str] | None
) -> Iterator[pa.RecordBatch]:
    """None unless the last audit was of this version's rows."""
    if dataset.files.state(FINDINGS) is None:
        return
    with dataset.files.open(FINDINGS) as file:
        try:
            audited = json.loads(pq.read_metadata(file).metadata[AUDIT_KEY])["rows_digest"]
        except (KeyError, TypeError, ValueError, pa.ArrowException):
            return
        if audited == rows_digest(version):
            yield from _matching(file, condition, columns)


def _matching(file: pa.NativeFile, condition: pc.Expression, columns: list[str] | None) -> Iterator[pa.RecordBatch]:
    for group in ds.ParquetFileFormat().make_fragment(file).split_by_row_group(condition):
        yield from group.to_table(columns=columns, filter=condition, use_threads=False).to_batches()
