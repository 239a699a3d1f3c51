"""An ingest as its stages in order: discover, map, check, publish. The CLI, Python and Dagster all run these."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.fingerprint import encode_inputs, fingerprint, is_current, stems_of
from pipeline.catalog.footer import Footer, in_source_order, total
from pipeline.catalog.names import UNSPLIT, file_stems
from pipeline.catalog.reading import iter_problems
from pipeline.catalog.staging import SourceWriter, Staged, TooManySplitsError
from pipeline.ingestion import contracts
from pipeline.mapping.mapper import map_source
from pipeline.mapping.plan import Plan, plan_columns
from pipeline.mapping.roles import Roles
from pipeline.readers.base import Source
from pipeline.readers.strategies import find_sources
from pipeline.schema import Schema
from pipeline.storage.archives.roots import ARCHIVE_SUFFIXES, Roots, real_source
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.problems import Problem
from pipeline.support.settings import DEFAULT_MAX_UNRESOLVED
from pipeline.support.stamps import ABSENT
from pipeline.support.threads import ahead

_SOURCES_AT_ONCE = 3


@dataclass
class Report:
    dataset_id: str
    status: Literal["published", "unchanged", "no_data", "failed"]
    rows: int = 0
    unresolved_paths: int = 0
    partitions: dict[str, int] = field(default_factory=dict)
    """Rows by partition."""
    problems: dict[str, int] = field(default_factory=dict)
    """Counts by kind."""
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True)
class Options:
    force: bool = False
    max_unresolved: float = DEFAULT_MAX_UNRESOLVED
    only: Collection[str] = ()
    """The file stems of the declared partitions to bring up to date; all if empty."""
    schema_commit: str | None = None
    progress: Callable[[str], None] = lambda message: None


def ingest(schema: Schema, source: Path, out: Path, options: Options) -> Report:
    with disk_errors(out), Run(schema, source, out, options) as run:
        run.discover()
        run.map()
        run.check()
        return run.publish()


def no_data(data: Path, dataset_id: str) -> CatalogError:
    forms = f"the folder {dataset_id}/ or an archive {dataset_id}{', '.join(ARCHIVE_SUFFIXES)}"
    return CatalogError(data, f"no data: expected {forms}", "Put the data there, or set CATALOG_DATA.")


class Run:
    """One ingest of one dataset. It holds the dataset's lock from `discover` until it is closed."""

    def __init__(self, schema: Schema, source: Path, out: Path, options: Options) -> None:
        self.schema, self.source, self.options = schema, source, options
        self.dataset = Dataset(out, schema.dataset_id)
        self.roots = Roots(self.dataset.unpacked, options.progress)
        self.sources: list[Source] = []
        self.stale: list[Source] = []
        self.staged: dict[str, Staged] = {}
        self.footers: dict[str, Footer] = {}
        """What will be published when the run ends, by file stem."""
        self._before: dict[str, Footer] = {}
        self._plan = Plan({}, Roles(), [])
        self._rows_mapped = 0
        self._stopping = False
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()
        self.sources = self.stale = []  # They hold the folder listings.

    def discover(self) -> None:
        """Finds the sources, which of them changed, and the table's columns."""
        self.dataset.out.mkdir(parents=True, exist_ok=True)
        out, given = self.dataset.out.resolve(), real_source(self.source)
        # An output folder inside the root is skipped, but the links that lay inner archives over it would hide it.
        is_around = out.is_relative_to(given) and (out == given or self.schema.extract_files)
        if is_around or given.is_relative_to(out / self.dataset.id):
            raise CatalogError(given, "the output would be written into the source", "Choose another output folder.")
        self._stack.enter_context(self.dataset.writing(self.options.progress))
        self.sources = find_sources(self.schema, self.roots.tree(self.schema, self.source, skip=out))
        self._before = before = self.dataset.footers()
        stems = file_stems(self.schema.declared_partitions)
        only = self.options.only if stems else ()
        chosen = [source for source in self.sources if not only or stems[source.partition or ""] in only]
        self.stale = [source for source in chosen if self.options.force or not is_current(source, self.dataset, before)]
        if self.stale:
            self._plan = plan_columns(self.schema, self.sources)
            version = self.schema.meaning, list(self._plan.dtypes.items())
            if any((footer.schema_digest, list(footer.dtypes.items())) != version for footer in before.values()):
                # The partitions move to new columns together, or readers would see a mix.
                self.stale = [source for source in self.sources if source in chosen or stems_of(source, before)]
        kept = {stem for source in self.sources if source not in self.stale for stem in stems_of(source, before)}
        self.footers = {stem: footer for stem, footer in before.items() if stem in kept}

    def map(self) -> None:
        """Streams each changed source into staged files."""
        if not self.stale:
            return
        self.dataset.staging.mkdir(parents=True)
        largest_first = sorted(
            self.stale, key=lambda source: source.tree.stamps.get(source.origin, ABSENT), reverse=True
        )
        with ThreadPoolExecutor(_SOURCES_AT_ONCE) as pool:
            try:
                for staged in pool.map(self._stage, largest_first):
                    self.staged |= staged
            finally:
                self._stopping = True
        self.footers = in_source_order(self.footers | {stem: staged.footer for stem, staged in self.staged.items()})

    def check(self) -> None:
        if not self.staged:
            return
        counts = total(footer.counts for footer in self.footers.values())
        if counts.rows or counts.left_out or len(self.footers) >= len(self.sources):
            contracts.check_rows(self.sources, counts, self._problems)
        contracts.check_paths(self.sources[0], counts, self._problems, self.options.max_unresolved)
        if not self.options.force:
            contracts.check_shrinkage(self.schema, self._before, self.footers)
            self.dataset.check_ours(self.staged.keys() - self._before.keys())

    def publish(self) -> Report:
        if self.staged:
            self.dataset.publish(self.staged, self.footers, self._before)
        counts = total(footer.counts for footer in self.footers.values())
        return Report(
            self.dataset.id,
            "published" if self.staged else "unchanged",
            counts.rows,
            counts.unresolved_paths,
            {footer.partition: footer.counts.rows for footer in self.footers.values()},
            {str(kind): count for kind, count in counts.problems.items()},
            [
                *self.schema.warnings,
                *self.roots.warnings,
                *(text for source in self.sources for text in source.warnings),
                *filter(None, [self.broken_contract]),
            ],
        )

    @property
    def broken_contract(self) -> str | None:
        return contracts.broken_contract(self.schema.task, next(iter(self.footers.values())).dtypes)

    def _problems(self) -> Iterator[Problem]:
        for stem in self.footers:
            yield from iter_problems(
                self.staged[stem].problems if stem in self.staged else self.dataset.problems_path(stem)
            )

    def _stage(self, source: Source) -> dict[str, Staged]:
        try:
            return self._write(source, source.partition)
        except TooManySplitsError:
            return self._write(source, UNSPLIT)

    def _write(self, source: Source, partition: str | None) -> dict[str, Staged]:
        with (
            SourceWriter(self.dataset.staging, self._plan.arrow_schema, partition) as writer,
            closing(ahead(map_source(source, self._plan))) as stream,
        ):
            for table, problems in stream:
                if self._stopping:
                    return {}
                writer.write(table, problems)
                self._rows_mapped += len(table)
                self.options.progress(f"{self._rows_mapped:,} rows")
            parts = dict(writer.partitions())
            stems = file_stems(self.schema.declared_partitions or parts)
            version = fingerprint(source, source.tree.stamps)
            (self.dataset.staging / version).write_bytes(encode_inputs(source.tree.stamps))
            return {
                stems[name]: part.finish(
                    Footer(
                        dataset_id=self.dataset.id,
                        task=self.schema.task,
                        partition=name,
                        partitions=list(stems),
                        dtypes=self._plan.dtypes,
                        audio_column=self.schema.audio_column,
                        counts=part.counts,
                        source=str(self.source),
                        root=str(source.tree.root),
                        readable=list(source.tree.readable),
                        schema_digest=self.schema.meaning,
                        schema_commit=self.options.schema_commit,
                        fingerprint=version,
                        published_at=datetime.now(UTC).isoformat(timespec="seconds"),
                    )
                )
                for name, part in parts.items()
            }
