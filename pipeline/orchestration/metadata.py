"""What the UI shows of a version and of each of its partitions. It stays small, however large they are."""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import chain, islice
from typing import Any

import dagster as dg

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.catalog.names import table_name
from pipeline.catalog.reading import OpenPartition
from pipeline.ingestion.run import Report
from pipeline.orchestration.markup import table
from pipeline.storage.root import Root
from pipeline.support.markdown import code
from pipeline.support.problems import PATH_KINDS, REMEDIES, place
from pipeline.support.text import counted, visible

Metadata = dict[str, Any]
_EXAMPLES = 10
_PREVIEW_ROWS = 5
_PREVIEW_COLUMNS = 20
_TEXT_LENGTH = 160
_WORD_LENGTH = 20


def of_version(version: Version, report: Report) -> Metadata:
    """Every partition has it, since the asset's page shows whichever was reported last."""
    counts = version.counts
    shown: Metadata = {
        "status": report.status,
        "version": version.number,
        "dagster/row_count": counts.rows,
        "all_partitions": f"{counted(counts.rows, 'row')}, {counted(counts.unresolved_paths, 'unresolved path')}",
    }
    if version.made_from:
        shown["made_from"] = table([{"dataset": it.dataset_id, "version": it.version} for it in version.made_from])
    for by, hours in version.hours_by.items():
        shown[f"hours_by_{by}"] = table([{by: name, "hours": f"{amount:,.2f}"} for name, amount in hours.items()])
    if version.schema_commit:
        shown["schema_commit"] = version.schema_commit
    if warnings := report.warnings[:_EXAMPLES]:
        shown["warnings"] = dg.MetadataValue.md("\n\n".join(code(warning, 1000) for warning in warnings))
    return shown


def of_partition(dataset: Dataset, opened: OpenPartition) -> Metadata:
    counts = opened.partition.counts
    shown: Metadata = {
        "dagster/partition_row_count": counts.rows,
        "unresolved_paths": counts.unresolved_paths,
        "rows_left_out": counts.left_out,
        "problems": counts.problem_count,
    }
    if counts.unresolved_paths:
        shown["unresolved_examples"] = examples([opened], PATH_KINDS)
    if counts.problems:
        by_kind = Counter(counts.problems).most_common()
        shown["problems_by_kind"] = table([{"kind": kind, "count": n, "remedy": REMEDIES[kind]} for kind, n in by_kind])
    if counts.rows:
        shown |= _previews(opened)
    columns = [dg.TableColumn(visible(name, 80), dtype) for name, dtype in opened.version.dtypes.items()]
    shown["dagster/column_schema"] = dg.TableSchema(columns)
    shown["path"] = dg.MetadataValue.path(str(dataset.folder / table_name(opened.partition.key)))
    return shown


def of_absent_partition() -> Metadata:
    return {"dagster/partition_row_count": 0, "status": "not in this version"}


def examples(partitions: Iterable[OpenPartition], kinds: Collection[str]) -> dg.TableMetadataValue:
    problems = islice(chain.from_iterable(opened.problems(kinds) for opened in partitions), _EXAMPLES)
    return table([{"value": it.value, "where": place(it), "message": it.message} for it in problems])


def _previews(opened: OpenPartition) -> Metadata:
    """In a table that is wider than the page, the UI gives text the width of one word. So the text has its own."""
    roles, names = opened.version.roles, list(opened.version.dtypes)
    if not roles.text:
        return {"preview": _preview(opened, names[:_PREVIEW_COLUMNS])}
    main = [name for name in (roles.text, roles.audio) if name]
    shown = {"preview": _preview(opened, main)}
    if others := [name for name in names if name not in main]:
        shown["other_columns"] = _preview(opened, others[:_PREVIEW_COLUMNS])
    return shown


def _preview(opened: OpenPartition, columns: list[str]) -> dg.TableMetadataValue:
    rows = next(opened.tables(_PREVIEW_ROWS, columns)).to_pylist()
    return table([{name: _shortened(row[name], name, opened.version) for name in columns} for row in rows])


def _shortened(value: object, column: str, version: Version) -> object:
    """The UI cannot wrap a long path or hash."""
    if not isinstance(value, str):
        return value
    if column in version.path_columns:
        path = Root(version.root).path_of(value)
        return path if len(path) <= _WORD_LENGTH else f"...{path[-_WORD_LENGTH:]}"
    is_identifier = column != version.roles.text and value.isascii() and " " not in value
    return visible(value, _WORD_LENGTH if is_identifier else _TEXT_LENGTH)
