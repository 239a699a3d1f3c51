"""`pipeline.load`, `pipeline.ingest` and `pipeline.read`."""

import os
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.footer import Counts
from pipeline.catalog.reading import open_partitions
from pipeline.ingestion import contracts, stages
from pipeline.mapping.mapper import map_source
from pipeline.mapping.plan import plan_columns
from pipeline.readers.strategies import find_sources
from pipeline.schema import Schema, load_schema
from pipeline.storage.archives.roots import Roots, real_source
from pipeline.support.errors import DataLoadWarning, SchemaValidationWarning, TaskValidationWarning, disk_errors
from pipeline.support.problems import Problem, place, problem_table, problems_in
from pipeline.support.settings import DEFAULT_MAX_UNRESOLVED, Settings, cache_folder
from pipeline.support.stamps import digest
from pipeline.support.text import listed, visible

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]


def load(
    schema: PathLike | Mapping[str, Any], root: PathLike, *, max_unresolved: float = DEFAULT_MAX_UNRESOLVED
) -> "pd.DataFrame":
    """The dataset as one table in source order, under the same checks as `ingest`. Writes no catalog."""
    parsed, source = _schema(schema), _path(root)
    roots = Roots(cache_folder() / digest(real_source(source))[:16] / parsed.dataset_id, lambda message: None)
    tables, found, counts = [], [problem_table()], Counts()
    with disk_errors(source):
        sources = find_sources(parsed, roots.tree(parsed, source))
        plan = plan_columns(parsed, sources)
        for table, problems in (mapped for part in sources for mapped in map_source(part, plan)):
            tables.append(table)
            counts.add(len(table), problems)
            found.append(problems)
    reported = pa.concat_tables(found)

    def each_problem() -> Iterator[Problem]:
        return (problem for batch in reported.to_batches(1024) for problem in problems_in(batch))

    contracts.check_rows(sources, counts, each_problem)
    contracts.check_paths(sources[0], counts, each_problem, max_unresolved)
    if broken := contracts.broken_contract(parsed.task, plan.columns):
        warnings.warn(broken, TaskValidationWarning, stacklevel=2)
    first = {kind: problems_in(reported.slice(reported["kind"].index(kind).as_py(), 1))[0] for kind in counts.problems}
    summary = [f"{count:,} {kind} (first at {place(first[kind])})" for kind, count in counts.problems.items()]
    if summary or roots.warnings:
        warnings.warn(visible(f"{parsed.dataset_id}: {'; '.join(summary + roots.warnings)}"), DataLoadWarning, 2)
    return _frame(tables)


def ingest(
    schema: PathLike | Mapping[str, Any],
    root: PathLike,
    out: PathLike | None = None,
    force: bool = False,
    *,
    max_unresolved: float = DEFAULT_MAX_UNRESOLVED,
) -> stages.Report:
    """Publishes the dataset at `root`, a folder or an archive, as Parquet under `out`."""
    return stages.ingest(_schema(schema), _path(root), _out(out), stages.Options(force, max_unresolved))


def read(dataset_id: str, out: PathLike | None = None, partition: str | None = None) -> "pd.DataFrame":
    """What is published: every partition, or one."""
    with open_partitions(Dataset(_out(out), dataset_id), partition) as parts:
        absent = set(parts[0].footer.partitions) - {part.footer.partition for part in parts}
        if absent and partition is None:
            warnings.warn(f"{dataset_id}: partition {listed(sorted(absent))} is not published", DataLoadWarning, 2)
        return _frame([part.read() for part in parts])


def _frame(tables: list[pa.Table]) -> "pd.DataFrame":
    frame: pd.DataFrame = pa.concat_tables(tables).to_pandas()
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].cat.reorder_categories(frame[name].cat.categories.sort_values())
    return frame


def _schema(source: PathLike | Mapping[str, Any]) -> Schema:
    schema = load_schema(source)
    for message in schema.warnings:
        warnings.warn(message, SchemaValidationWarning, stacklevel=3)
    return schema


def _path(path: PathLike) -> Path:
    return Path(path).expanduser().absolute()


def _out(out: PathLike | None) -> Path:
    return Settings.from_env().out if out is None else _path(out)
