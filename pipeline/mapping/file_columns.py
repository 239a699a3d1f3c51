"""Resolves a source's file columns, and weighs each loose match against every value in the dataset."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.mapping.claims import Ledger, Verdicts
from pipeline.mapping.extraction import extract
from pipeline.mapping.matches import Files, Matches
from pipeline.mapping.paths import Question, Resolver
from pipeline.mapping.plan import Plan
from pipeline.mapping.route import home_of
from pipeline.mapping.searches import Searches
from pipeline.readers.base import Batch, MissingSplit, Source, text_array
from pipeline.schema import Column, FieldName
from pipeline.schema.model import PLACEHOLDER
from pipeline.storage.path_columns import split_paths
from pipeline.storage.tree import Tree
from pipeline.support.threads import ahead

Cells = dict[FieldName, pa.Array]
Matched = tuple[Batch, dict[str, Files]]
_BATCHES_AHEAD = 5  # They keep a core busy while another lists a large folder.


class ClaimRefusedError(Exception):
    """A row that was passed on has a file that another value names better, so the source must be mapped again."""


def source_cells(source: Source, batch: Batch) -> Cells:
    """The batch's cells, and the name of its partition."""
    if not source.partition:
        return batch.cells
    return {source.schema.partition_column: pa.repeat(source.partition, len(batch))} | batch.cells


def written_text(source: Source, name: str, column: Column, batch: Batch) -> pa.Array:
    """A planned column's text, before `extract`."""
    if source.partition and name == source.schema.partition_column:
        return pa.repeat(source.partition, len(batch))
    if column.source_column is None:
        return pa.repeat(column.value, len(batch))
    if column.source_column in batch.cells:
        return batch.cells[column.source_column]
    return source_cells(source, batch).get(column.source_column, pa.nulls(len(batch), pa.string()))


def with_files(source: Source, plan: Plan, on_trust: bool) -> Generator[Matched, None, None]:
    """Each batch with its columns of files. Claims are weighed only once a value has not resolved directly.

    Weighing takes a pass over the dataset. `on_trust` lets this pass be that one, and may raise `ClaimRefusedError`.
    """
    sees_all_claims = len(plan.sources) == 1
    with closing(_match(source, plan)) as matched:
        for batch, columns in matched:
            if any(len(files.loose_rows) for files in columns.values()):
                weigh = _weighed_afterwards if on_trust and sees_all_claims else _weighed
                yield from weigh(source, plan, chain([(batch, columns)], matched))
                return
            if len(batch):
                sees_all_claims = False  # These rows' claims are gone once they are passed on.
            yield batch, columns


def _weighed(source: Source, plan: Plan, matched: Iterator[Matched]) -> Iterator[Matched]:
    verdicts = _dataset_verdicts(source, plan)
    for batch, columns in matched:
        for files in columns.values():
            files.stake(_homes(batch))
            files.settle(verdicts)
        yield batch, columns


def _weighed_afterwards(source: Source, plan: Plan, matched: Iterator[Matched]) -> Iterator[Matched]:
    with closing(Ledger()) as ledger:
        yield from _staked(matched, ledger)
        plan.shared.searches.clear()  # Weighing needs their memory.
        pa.default_memory_pool().release_unused()
        verdicts = Verdicts(ledger)
    if verdicts.refuses_any:
        plan.shared.verdicts, plan.shared.view = verdicts, source.tree.fork()
        raise ClaimRefusedError


def _staked(matched: Iterator[Matched], ledger: Ledger) -> Iterator[Matched]:
    for batch, columns in matched:
        for files in columns.values():
            ledger.add(files.stake(_homes(batch)))
        yield batch, columns


def _match(source: Source, plan: Plan) -> Generator[Matched, None, None]:
    source_homes = {home_of(it.anchors) for it in plan.sources if not isinstance(it, MissingSplit)}
    resolvers = {
        name: Resolver(
            source,
            column,
            plan.shared.index,
            _searches(source, plan, name),
            source_homes,
            partial(_all_questions, source, name, column),
        )
        for name, column in plan.columns.items()
        if column.names_file and (column.path_template or not source.gives_addresses(column.source_column))
    }
    with closing(ahead(_with_questions(source, resolvers), _BATCHES_AHEAD)) as batches:
        for batch, questions in batches:
            yield batch, {name: resolvers[name].resolve(question) for name, question in questions.items()}


def _searches(source: Source, plan: Plan, name: str) -> Searches:
    column, is_audio = plan.columns[name], name == plan.roles.audio
    wants_audio = is_audio if is_audio or column.dtype == "file_content" else None
    return plan.shared.searches.setdefault(name, Searches(source.schema.strict, column.file_extension, wants_audio))


def _with_questions(
    source: Source, resolvers: dict[str, Resolver]
) -> Generator[tuple[Batch, dict[str, Question]], None, None]:
    """All that can be done before the folders are listed."""
    with closing(source.batches()) as batches:
        for batch in batches:
            if not len(batch):
                yield batch, {}
                continue
            questions = {name: _question(source, name, it.column, batch) for name, it in resolvers.items()}
            for name, resolver in resolvers.items():
                resolver.prepare(questions[name].matches)
            yield batch, questions


def _question(source: Source, name: str, column: Column, batch: Batch) -> Question:
    text, _ = extract(written_text(source, name, column, batch), column)
    value = pc.utf8_trim_whitespace(text)
    bases = [_render(it, value, source, batch) if PLACEHOLDER.search(it) else it for it in source.schema.bases]
    homes = _homes(batch) if source.has_anchors_by_row else None
    return Question(Matches(_file_names(column, value, source, batch)), bases, homes)


def _all_questions(original: Source, name: str, column: Column) -> Iterator[Question]:
    source = original.unread_copy(original.tree.fork())
    for batch in filter(len, source.batches()):
        yield _question(source, name, column, batch)


def _dataset_verdicts(source: Source, plan: Plan) -> Verdicts:
    shared = plan.shared
    with shared.lock:
        if shared.verdicts is None or shared.view is None:
            shared.view = source.tree.fork()
            shared.verdicts = _weigh_all_sources(plan, shared.view)
    # A change to another source, or to its files, may change a verdict here.
    source.tree.depend_on(shared.view)
    return shared.verdicts


def _weigh_all_sources(plan: Plan, view: Tree) -> Verdicts:
    with closing(Ledger()) as ledger:
        for original in plan.sources:
            source = original.unread_copy(view)
            if not source.fields():
                list(view.walk())  # A missing split may turn up in any folder.
                continue
            with closing(_match(source, plan)) as matched:
                for _ in _staked(matched, ledger):
                    pass
        return Verdicts(ledger)


def _homes(batch: Batch) -> str | pa.Array:
    """The folder of the file that each row was read from, or the one folder of them all."""
    first = batch.files[0]
    if batch.files.count(first) == len(batch):
        return first[: first.rfind("/") + 1]
    return split_paths(text_array(batch.files))[0]


def _file_names(column: Column, value: pa.Array, source: Source, batch: Batch) -> pa.Array:
    if not column.path_template:
        return value
    is_filled = value.is_valid()
    if "value" in PLACEHOLDER.findall(column.path_template):
        is_filled = pc.not_equal(value, "")
    return pc.if_else(is_filled, _render(column.path_template, value, source, batch), None)


def _render(template: str, value: pa.Array, source: Source, batch: Batch) -> pa.Array:
    cells, missing = source_cells(source, batch), pa.nulls(len(value), pa.string())
    parts = []
    for at, part in enumerate(PLACEHOLDER.split(template)):
        if at % 2:
            parts.append(value if part == "value" else pc.utf8_trim_whitespace(cells.get(part, missing)))
        elif part:
            parts.append(part)
    return pc.binary_join_element_wise(*parts, "", null_handling="replace")
