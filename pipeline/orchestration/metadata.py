"""What the UI shows of a partition. It stays small, and users' text is never read as Markdown."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import dagster as dg
import pyarrow.parquet as pq

from pipeline.catalog.footer import total
from pipeline.catalog.reading import first_problems
from pipeline.ingestion.contracts import BreachError
from pipeline.ingestion.stages import Run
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


def materialization(run: Run, stem: str) -> dg.AssetMaterialization:
    footer, path = run.footers[stem], run.dataset.table_path(stem)
    counts = footer.counts
    shown: dict[str, Any] = {"dagster/row_count": counts.rows, "unresolved_paths": counts.unresolved_paths}
    if counts.unresolved_paths:
        shown["unresolved_examples"] = _examples(run, stem, PATH_KINDS)
    whole = total(footer.counts for footer in run.footers.values())
    shown["all_partitions"] = f"{counted(whole.rows, 'row')}, {counted(whole.unresolved_paths, 'unresolved path')}"
    shown["rows_left_out"] = counts.left_out
    shown["problems"] = counts.problems.total()
    if counts.problems:
        shown["problems_by_kind"] = table(
            [{"kind": kind, "count": count, "remedy": REMEDIES[kind]} for kind, count in counts.problems.most_common()]
        )
    with pq.ParquetFile(path, pre_buffer=False) as file:
        if first := next(file.iter_batches(_PREVIEW_ROWS, columns=list(footer.dtypes)[:_PREVIEW_COLUMNS]), None):
            shown["preview"] = table([_short_paths(row, footer.root) for row in first.to_pylist()])
    columns = [dg.TableColumn(visible(name, 80), dtype) for name, dtype in footer.dtypes.items()]
    shown |= {
        "dagster/column_schema": dg.TableSchema(columns),
        "path": dg.MetadataValue.path(path),
        "status": "published" if stem in run.staged else "unchanged",
    }
    if footer.schema_commit:
        shown["schema_commit"] = footer.schema_commit
    if warnings := [*run.schema.warnings[:_EXAMPLES], *run.roots.warnings]:
        shown["warnings"] = dg.MetadataValue.md("\n\n".join(code(warning, 1000) for warning in warnings))
    version = {"dagster/data_version": footer.fingerprint, "dagster/data_version_is_user_provided": "true"}
    return dg.AssetMaterialization(dataset_key(run.dataset.id), metadata=shown, partition=stem, tags=version)


def evaluations(run: Run, stems: Sequence[str]) -> list[dg.AssetCheckEvaluation]:
    """The failures come last, because the UI shows a check's latest result as its state."""
    return sorted(
        (result for stem in stems for result in _evaluations(run, stem)), key=lambda result: not result.passed
    )


def _evaluations(run: Run, stem: str) -> Iterator[dg.AssetCheckEvaluation]:
    problems = run.footers[stem].counts.problems
    key, warn = dataset_key(run.dataset.id), dg.AssetCheckSeverity.WARN
    broken = run.broken_contract
    text = code(broken, 1000) if broken else None
    yield dg.AssetCheckEvaluation(key, "task_contract", not broken, severity=warn, description=text, partition=stem)
    for check, kinds in (("paths", PATH_KINDS), ("rows", [kind for kind in Kind if kind not in PATH_KINDS])):
        count = sum(problems[kind] for kind in kinds)
        shown = {"problems": count} | ({"examples": _examples(run, stem, kinds)} if count else {})
        text = (
            f"{counted(count, 'problem')}; {code(f'catalog problems {run.dataset.id}')} says more." if count else None
        )
        yield dg.AssetCheckEvaluation(key, check, not count, shown, severity=warn, description=text, partition=stem)


def breach_evaluations(
    key: dg.AssetKey, breach: BreachError, stems: Sequence[str | None]
) -> Iterator[dg.AssetCheckEvaluation]:
    for stem in stems or [None]:
        yield dg.AssetCheckEvaluation(key, breach.check, False, description=code(breach, 2000), partition=stem)


def _examples(run: Run, stem: str, kinds: Sequence[str]) -> dg.TableMetadataValue:
    problems = first_problems(run.dataset.problems_path(stem), list(kinds), _EXAMPLES)
    return table([{"value": it.value, "where": place(it), "kind": it.kind, "message": it.message} for it in problems])


def _short_paths(row: dict[str, Any], root: str) -> dict[str, Any]:
    return {
        name: value.replace(root, "…", 1) if str(value).startswith(f"{root}/") else value for name, value in row.items()
    }
