"""Keeps apart the speakers who have one name in two datasets of a training set, as `dataset/name`."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.reading import OpenPartition, OpenVersion, Rows
from pipeline.export.alterations import Alterations
from pipeline.export.sources import sources_of
from pipeline.storage.root import Root
from pipeline.support.hashes import Hashes, column_hashes

# In a set over a set, the first names the inner set and the second its dataset.
_DATASET_COLUMNS = ("dataset_id", "source_dataset_id")


class Namesakes:
    """Looks through all partitions, so that a speaker has one name whichever are exported."""

    def __init__(self, dataset: Dataset, whole: OpenVersion) -> None:
        version = whole.version
        corpora = [it for it in sources_of(dataset, version) if it.gives_rows and it.is_corpus]
        self._ids = pa.array(sorted({it.dataset_id for it in corpora}), pa.string())
        self._versions = [it.version for it in corpora if it.version]
        self._columns = [name for name in _DATASET_COLUMNS if name in version.dtypes]
        self._audio, self._speaker = version.roles.audio, version.roles.speaker
        self._shared = np.empty(0, np.uint64)
        if self._speaker and len(self._ids) > 1:
            self._shared = self._find_shared(whole)

    def rows(self, partition: OpenPartition, only_roles: bool = False) -> Iterator[Rows]:
        """As `partition.rows`, with the speakers kept apart."""
        return map(self.kept_apart, partition.rows(only_roles=only_roles and not len(self._shared)))

    def kept_apart(self, rows: Rows) -> Rows:
        """The utterances gain the column `is_prefixed`."""
        table, utterances = rows
        if not len(self._shared):
            return Rows(table, utterances.append_column("is_prefixed", pa.repeat(False, len(table))))
        speakers = utterances["speaker"]
        is_shared = pa.array(np.isin(column_hashes(speakers), self._shared))
        # A name that already looks like a prefixed one must not meet that.
        looks_prefixed = pc.is_in(pc.replace_substring_regex(speakers, "(?s)/.*", "/"), _with_slash(self._ids))
        prefixed = pc.binary_join_element_wise(self._corpus_of(table), speakers, "/")
        is_prefixed = pc.and_(pc.or_(is_shared, looks_prefixed), prefixed.is_valid())
        speakers = pc.if_else(is_prefixed, prefixed, speakers)
        utterances = _with_column(utterances, "speaker", speakers).append_column("is_prefixed", is_prefixed)
        return Rows(_with_column(table, self._speaker, speakers), utterances)

    def _find_shared(self, whole: OpenVersion) -> Hashes:
        """The hashes of the names that are in several corpora."""
        columns = list(dict.fromkeys(filter(None, [self._speaker, self._audio, *self._columns])))
        found = [np.empty((0, 2), np.uint64)]
        for partition in whole.partitions:
            for table in partition.tables(columns=columns):
                pairs = pa.table({"speaker": table[self._speaker].cast(pa.string()), "corpus": self._corpus_of(table)})
                pairs = pairs.filter(pc.field("speaker") != "").group_by(["speaker", "corpus"]).aggregate([])
                found.append(np.column_stack([column_hashes(pairs["speaker"]), column_hashes(pairs["corpus"])]))
        hashes = np.concatenate(found)
        speakers, corpora = hashes[np.argsort(hashes[:, 0])].T
        return np.unique(speakers[1:][(speakers[1:] == speakers[:-1]) & (corpora[1:] != corpora[:-1])])

    def _corpus_of(self, table: pa.Table) -> pa.ChunkedArray:
        """By a column that names it. A query may leave those out, and then it is told by where the clip is."""
        corpus = pa.chunked_array([pa.nulls(len(table), pa.string())])
        for column in self._columns:
            named = table[column].cast(pa.string())
            corpus = pc.coalesce(corpus, pc.if_else(pc.is_in(named, self._ids), named, None))
        for version in sorted(self._versions, key=lambda it: -len(it.root)):
            if self._audio and corpus.null_count:
                is_own = _is_below(table[self._audio].cast(pa.string()), version.root)
                corpus = pc.coalesce(corpus, pc.if_else(is_own, version.dataset_id, None))
        return corpus


def count_prefixed(utterances: pa.Table, alterations: Alterations) -> None:
    if len(prefixed := utterances["speaker"].filter(utterances["is_prefixed"])):
        alterations.add("speaker_prefixed", prefixed[0].as_py(), len(prefixed))


def _is_below(addresses: pa.ChunkedArray, root: str) -> pa.ChunkedArray:
    if archive := Root(root).archive:
        return pc.ends_with(addresses, f"::{archive}")
    return pc.starts_with(addresses, f"{root}/")


def _with_column(table: pa.Table, name: str | None, values: pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), name, values)


def _with_slash(ids: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(ids, "", "/")
