"""`load`: the stages of an ingest with memory as their sink."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from pipeline.catalog.manifest import Counts
from pipeline.ingestion.candidate import describe_origin
from pipeline.ingestion.contracts import check_paths, check_rows
from pipeline.ingestion.streaming import map_into
from pipeline.mapping.plan import plan_columns
from pipeline.readers.strategies import find_sources
from pipeline.schema import Schema
from pipeline.storage.archives.in_place import mark_published
from pipeline.storage.archives.roots import Roots, real_source
from pipeline.support.fingerprints import digest
from pipeline.support.places import Place
from pipeline.support.problems import Problem, place, problem_table, problems_in
from pipeline.support.settings import cache_folder


@dataclass(frozen=True)
class LoadedTable:
    table: pa.Table
    """In source order."""
    warnings: list[str]


def load_table(schema: Schema, source: Place, max_unresolved: float | None, in_place: bool) -> LoadedTable:
    home = cache_folder() / digest(real_source(source))[:16] / schema.dataset_id
    roots = Roots(home, lambda message: None, in_place=in_place)
    sources = tuple(find_sources(schema, roots.tree(schema, source)))
    plan = plan_columns(schema, sources)
    by_source = map_into(lambda source, stream: list(stream()), sources, plan, lambda message: None)
    batches = [mapped for batches in by_source for mapped in batches]
    table = pa.concat_tables([plan.arrow_schema.empty_table(), *(mapped.table for mapped in batches)])
    reported = pa.concat_tables([problem_table(), *(mapped.problems for mapped in batches)])
    counts = Counts.of(len(table), reported)

    def problems() -> Iterator[Problem]:
        for batch in reported.to_batches(1024):
            yield from problems_in(batch)

    check_rows(describe_origin(sources), counts, problems)
    check_paths(schema, sources[0].tree, counts, problems, max_unresolved)
    mark_published(sources[0].tree.volume.readable, cache_folder())
    warnings = []
    for kind, count in counts.problems.items():
        (first,) = problems_in(reported.slice(reported["kind"].index(kind).as_py(), 1))
        warnings.append(f"{count:,} {kind} (first at {place(first)})")
    return LoadedTable(table, [*warnings, *roots.warnings, *(text for it in sources for text in it.warnings)])
