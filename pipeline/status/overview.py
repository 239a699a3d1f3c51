"""One table of all datasets and partitions: what `catalog status` shows and the `catalog` asset writes."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.audit.summary import stored_audit
from pipeline.catalog.dataset import Dataset, published_ids
from pipeline.catalog.files import replacing
from pipeline.catalog.fingerprint import is_current, stems_of
from pipeline.catalog.footer import Footer
from pipeline.catalog.reading import open_version
from pipeline.readers.strategies import find_sources
from pipeline.schema.registry import Entry, scan, schemas_folder
from pipeline.storage.archives.roots import NotUnpackedError, Roots, find_data
from pipeline.support import git
from pipeline.support.errors import CatalogError
from pipeline.support.settings import Settings

Status = Literal["published", "stale", "pending", "no_data", "invalid", "orphaned"]


@dataclass
class Line:
    dataset_id: str
    partition: str | None
    status: Status
    task: str | None
    rows: int | None = None
    problems: int | None = None
    unresolved_paths: int | None = None
    hours: float | None = None
    published_at: str | None = None
    schema_commit: str | None = None
    error: str | None = None


_TYPES = {"rows": pa.int64(), "problems": pa.int64(), "unresolved_paths": pa.int64(), "hours": pa.float64()}


def table_path(out: Path) -> Path:
    return out / "_catalog.parquet"


def write_overview(out: Path, lines: list[Line]) -> None:
    schema = pa.schema([(name, _TYPES.get(name, pa.string())) for name in Line.__annotations__])
    with replacing(table_path(out)) as draft:
        pq.write_table(pa.Table.from_pylist(list(map(asdict, lines)), schema), draft)


def overview(settings: Settings, ids: Collection[str] = ()) -> list[Line]:
    entries, commits = scan(settings), git.commits(schemas_folder(settings))
    lines = []
    for dataset_id in sorted(ids or {*entries, *published_ids(settings.out)}):
        entry = entries.get(dataset_id)
        try:
            lines += _lines(settings, dataset_id, entry, commits.get(entry.file) if entry else None)
        except CatalogError as error:
            lines.append(Line(dataset_id, None, "invalid", None, error=str(error)))
    return lines


def _lines(settings: Settings, dataset_id: str, entry: Entry | None, commit: str | None) -> list[Line]:
    dataset = Dataset(settings.out, dataset_id)
    footers, data = dataset.footers(), find_data(settings.data, dataset_id)
    error = entry.error if entry else None
    status: Status = "orphaned" if not entry else "invalid" if error else "stale" if data else "no_data"
    if not footers:
        task = entry.schema.task if entry and not error else None
        return [Line(dataset_id, None, "pending" if status == "stale" else status, task, error=error)] if entry else []
    # Data that was ingested with --root is still where the footer says.
    data = data or Path(next(iter(footers.values())).source)
    current = _current_stems(entry, data, dataset, footers) if entry and not error and data.exists() else None
    audit = None
    with suppress(CatalogError), open_version(dataset) as opened:
        audit = stored_audit(dataset, opened.version)
    lines = [
        Line(
            dataset_id,
            footer.partition,
            status if current is None else "published" if stem in current else "stale",
            footer.task,
            footer.counts.rows,
            footer.counts.problems.total(),
            footer.counts.unresolved_paths,
            audit.partitions[footer.partition].seconds / 3600 if audit else None,
            footer.published_at,
            footer.schema_commit or (commit if entry and entry.version == footer.schema_digest else None),
            error,
        )
        for stem, footer in footers.items()
    ]
    published = {line.partition for line in lines}
    absent = [name for name in next(iter(footers.values())).partitions if name not in published]
    return lines + [Line(dataset_id, name, "pending", lines[0].task) for name in absent if current is not None]


def _current_stems(entry: Entry, data: Path, dataset: Dataset, footers: dict[str, Footer]) -> set[str]:
    try:
        roots = Roots(dataset.unpacked, lambda message: None, look_only=True)
        sources = find_sources(entry.schema, roots.tree(entry.schema, data, dataset.out.resolve()))
    except (CatalogError, NotUnpackedError):
        return set()
    return {stem for source in sources if is_current(source, dataset, footers) for stem in stems_of(source, footers)}
