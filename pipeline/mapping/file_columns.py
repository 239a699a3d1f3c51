"""Resolves a source's file columns, and weighs each loose match against every value in the dataset."""

import copy
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.mapping.claims import Claims, Verdicts
from pipeline.mapping.matches import Matches
from pipeline.mapping.paths import Resolver
from pipeline.mapping.plan import Plan
from pipeline.readers.base import Batch, Batches, Source, coalesce, text_array
from pipeline.schema import Column, FieldName
from pipeline.schema.model import PLACEHOLDER
from pipeline.storage.path_columns import split_paths
from pipeline.storage.tree import Tree

Cells = dict[FieldName, pa.Array]
# `contains` reads every file name once for each batch, so its batches are few. A dataset that fits one batch is not
# read a second time for its claims.
_SEARCH_BATCH_BYTES = {"contains": 128 << 20, "exact": 16 << 20}


def batches_to_map(source: Source, plan: Plan) -> Batches:
    sizes = [_SEARCH_BATCH_BYTES.get(it.path_match_strategy, 0) for it in plan.columns.values() if it.names_file]
    return coalesce(source.batches(), max(sizes)) if any(sizes) else source.batches()


def column_texts(source: Source, plan: Plan, batch: Batch) -> tuple[dict[str, pa.Array], Cells]:
    """The text of each planned column, and the cells that a template may use."""
    label: Cells = {}
    if source.partition:
        label[source.schema.partition_column] = pa.repeat(source.partition, len(batch))
    cells = label | batch.cells
    texts = {}
    for name, column in plan.columns.items():
        text = label[name] if name in label else cells.get(column.source_column)
        texts[name] = pa.nulls(len(batch), pa.string()) if text is None else text
    return texts, cells


class FileColumns:
    def __init__(self, source: Source, plan: Plan) -> None:
        self.source, self.plan = source, plan
        self._resolvers = {
            name: Resolver(source, column, name == plan.roles.audio, plan.shared.searches.setdefault(name, {}))
            for name, column in plan.columns.items()
            if column.names_file and (column.path_template or column.source_column not in source.own_paths)
        }
        self._has_stamped_rivals = False

    def resolve(self, batch: Batch, is_only_batch: Callable[[], bool]) -> dict[str, Matches]:
        """Each column's files. The rest of the dataset is read only if some value did not resolve directly."""
        columns = self._match(batch)
        if not any(len(matches.loose_rows) for matches in columns.values()):
            return columns
        homes = _homes(batch)
        claims = {name: matches.stake(homes) for name, matches in columns.items()}
        if len(self.plan.sources) == 1 and is_only_batch():
            verdicts = Verdicts(claims.values())
        else:
            verdicts = self._dataset_verdicts()
        for name, matches in columns.items():
            matches.settle(claims[name], verdicts)
        return columns

    def _match(self, batch: Batch) -> dict[str, Matches]:
        if not self._resolvers:
            return {}
        texts, cells = column_texts(self.source, self.plan, batch)
        columns = {}
        for name, resolver in self._resolvers.items():
            value = pc.utf8_trim_whitespace(texts[name])
            bases = [
                _render(base, value, cells) if PLACEHOLDER.search(base) else base for base in self.source.schema.bases
            ]
            columns[name] = resolver.resolve(_file_names(resolver.column, value, cells), bases)
        return columns

    def _dataset_verdicts(self) -> Verdicts:
        shared = self.plan.shared
        with shared.lock:
            if shared.verdicts is None:
                view = self.source.tree.fork()
                shared.verdicts = Verdicts(self._all_claims(view))
                shared.stamps = view.stamps
        if not self._has_stamped_rivals:
            # A change to another source, or to its files, may change a verdict here.
            self.source.tree.stamps.update(shared.stamps)
            self._has_stamped_rivals = True
        return shared.verdicts

    def _all_claims(self, view: Tree) -> Iterator[Claims]:
        for original in self.plan.sources:
            source = _unread_copy(original, view)
            if not source.fields():
                list(view.walk())  # A missing split may turn up in any folder.
                continue
            files = FileColumns(source, self.plan)
            with closing(batches_to_map(source, self.plan)) as batches:
                for batch in filter(len, batches):
                    homes = _homes(batch)
                    for matches in files._match(batch).values():
                        yield matches.stake(homes)


def _unread_copy(source: Source, view: Tree) -> Source:
    """The source as it was made, stamping `view`. Another thread may be reading the original."""
    fresh = copy.copy(source)
    for name in list(vars(fresh)):
        if isinstance(getattr(type(fresh), name, None), cached_property):
            delattr(fresh, name)
    fresh.tree, fresh.warnings = view, []
    return fresh


def _homes(batch: Batch) -> str | pa.Array:
    """The folder of the file that each row was read from, or the one folder of them all."""
    first = batch.files[0]
    if batch.files.count(first) == len(batch):
        return first[: first.rfind("/") + 1]
    return split_paths(text_array(batch.files))[0]


def _file_names(column: Column, value: pa.Array, cells: Cells) -> pa.Array:
    if not column.path_template:
        return value
    is_filled = value.is_valid()
    if "value" in PLACEHOLDER.findall(column.path_template):
        is_filled = pc.not_equal(value, "")
    return pc.if_else(is_filled, _render(column.path_template, value, cells), None)


def _render(template: str, value: pa.Array, cells: Cells) -> pa.Array:
    parts = PLACEHOLDER.split(template)
    parts[1::2] = [value if name == "value" else pc.utf8_trim_whitespace(cells.get(name, "")) for name in parts[1::2]]
    return pc.binary_join_element_wise(pa.nulls(len(value), pa.string()), *parts, "", null_handling="replace")
