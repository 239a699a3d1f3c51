"""What the UI shows of a partition. It stays small, and users' text is never read as Markdown."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import dagster as dg

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.names import table_name
from pipeline.catalog.reading import OpenPartition
from pipeline.ingestion.contracts import BreachError, broken_contract
from pipeline.ingestion.run import Report
from pipeline.orchestration.keys import dataset_key
from pipeline.support.problems import PATH_KINDS, REMEDIES, Kind, place
from pipeline.support.text import counted, visible

CHECKS = {
    "task_contract": "The table has the columns that its task needs.",
    "paths": "Every path resolves to one file inside the dataset.",
    "rows": "Every source row is published whole.",
}
_EXAMPLES, _PREVIEW_ROWS, _PREVIEW_COLUMNS = 10, 5, 20


def code(value: object, limit: int = 200) -> str:
    """A Markdown code span, inside which nothing is markup."""
    text = visible(value, limit)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def table(rows: Sequence[Mapping[str, Any]]) -> dg.TableMetadataValue:
    def cell(value: Any) -> Any:
        return value if isinstance(value, int) else "" if value is None else visible(value, 160)

    records = [dg.TableRecord({visible(name, 80): cell(value) for name, value in row.items()}) for row in rows]
    columns = [dg.TableColumn(name) for name in records[0].data] if records else []
    return dg.MetadataValue.table(records, dg.TableSchema(columns))


def materialization(dataset: Dataset, opened: OpenPartition, report: Report) -> dg.AssetMaterialization:
    version, stem, counts = opened.version, opened.partition.key, opened.partition.counts
    path = dataset.folder / table_name(stem)
    shown: dict[str, Any] = {"dagster/row_count": counts.rows, "unresolved_paths": counts.unresolved_paths}
    if counts.unresolved_paths:
        shown["unresolved_examples"] = _examples(opened, PATH_KINDS)
    whole = version.counts
    shown["all_partitions"] = f"{counted(whole.rows, 'row')}, {counted(whole.unresolved_paths, 'unresolved path')}"
    shown["rows_left_out"] = counts.left_out
    shown["problems"] = counts.problem_count
    if counts.problems:
        shown["problems_by_kind"] = table(
            [
                {"kind": kind, "count": count, "remedy": REMEDIES[kind]}
                for kind, count in Counter(counts.problems).most_common()
            ]
        )
    if first := next(opened.tables(_PREVIEW_ROWS, list(version.dtypes)[:_PREVIEW_COLUMNS]), None):
        shown["preview"] = table([_short_paths(row, version.root) for row in first.to_pylist()])
    columns = [dg.TableColumn(visible(name, 80), dtype) for name, dtype in version.dtypes.items()]
    shown |= {
        "dagster/column_schema": dg.TableSchema(columns),
        "path": dg.MetadataValue.path(path),
        "status": report.status,
    }
    if version.schema_commit:
        shown["schema_commit"] = version.schema_commit
    if warnings := report.warnings[:_EXAMPLES]:
        shown["warnings"] = dg.MetadataValue.md("\n\n".join(code(warning, 1000) for warning in warnings))
    tags = {"dagster/data_version": opened.partition.fingerprint, "dagster/data_version_is_user_provided": "true"}
    return dg.AssetMaterialization(dataset_key(version.dataset_id), metadata=shown, partition=stem, tags=tags)


def evaluations(partitions: Sequence[OpenPartition]) -> list[dg.AssetCheckEvaluation]:
    """The failures come last, because the UI shows a check's latest result as its state."""
    return sorted(
        (result for opened in partitions for result in _evaluations(opened)), key=lambda result: not result.passed
    )


def _evaluations(opened: OpenPartition) -> Iterator[dg.AssetCheckEvaluation]:
    version, stem, problems = opened.version, opened.partition.key, opened.partition.counts.problems
    key, warn = dataset_key(version.dataset_id), dg.AssetCheckSeverity.WARN
    broken = broken_contract(version.task, version.dtypes)
    text = code(broken, 1000) if broken else None
    yield dg.AssetCheckEvaluation(key, "task_contract", not broken, severity=warn, description=text, partition=stem)
    for check, kinds in (("paths", PATH_KINDS), ("rows", [kind for kind in Kind if kind not in PATH_KINDS])):
        count = sum(problems.get(kind, 0) for kind in kinds)
        shown = {"problems": count} | ({"examples": _examples(opened, kinds)} if count else {})
        text = (
            f"{counted(count, 'problem')}; {code(f'catalog problems {version.dataset_id}')} says more."
            if count
            else None
        )
        yield dg.AssetCheckEvaluation(key, check, not count, shown, severity=warn, description=text, partition=stem)


def breach_evaluations(
    key: dg.AssetKey, breach: BreachError, stems: Sequence[str | None]
) -> Iterator[dg.AssetCheckEvaluation]:
    for stem in stems or [None]:
        yield dg.AssetCheckEvaluation(key, breach.check, False, description=code(breach, 2000), partition=stem)


def _examples(opened: OpenPartition, kinds: Sequence[str]) -> dg.TableMetadataValue:
    problems = islice(opened.problems(kinds), _EXAMPLES)
    return table([{"value": it.value, "where": place(it), "kind": it.kind, "message": it.message} for it in problems])


def _short_paths(row: dict[str, Any], root: str) -> dict[str, Any]:
    return {
        name: value.replace(root, "…", 1) if str(value).startswith(f"{root}/") else value for name, value in row.items()
    }
