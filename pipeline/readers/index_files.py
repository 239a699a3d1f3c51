"""Many files of one format as one source, with the columns that their paths give: `parent`, `parents[N]`, `stem`."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import groupby

import pyarrow as pa

from pipeline.readers.base import BATCH_BYTES, Batch, Batches, Decimals, Source, coalesce, text_array
from pipeline.readers.globbed import ancestor_name
from pipeline.readers.registry import reader_for
from pipeline.schema import FieldName
from pipeline.schema.model import PATH_SOURCE
from pipeline.storage.archives.store import StoreError
from pipeline.storage.patterns import Matches, Pattern, match_files
from pipeline.storage.tree import ChangedFileError
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import stem_of
from pipeline.support.problems import Kind, Problem
from pipeline.support.text import listed, quoted


class IndexFiles(Source):
    """The files that match the schema's patterns in the folder `origin`. A file that cannot be read is reported."""

    has_anchors_by_row = True

    @cached_property
    def _matches(self) -> list[Matches]:
        patterns = self.schema.index_patterns
        found = [match_files(self.tree, Pattern(pattern, self.schema.strict), self.origin) for pattern in patterns]
        if not self.partition and not any(matches.runs or matches.problems for matches in found):
            fault = f"no rows: no file matches {listed(patterns)}"
            raise CatalogError(self.tree.root.address, fault, "Mend the pattern, or the dataset's root.")
        return found

    @cached_property
    def _files(self) -> list[str]:
        return list(dict.fromkeys(path for matches in self._matches for path in matches.paths()))

    def inner_versions(self) -> list[int]:
        return [reader_for(self.schema, pattern).version for pattern in self.schema.index_patterns]

    def row_files(self) -> list[str]:
        return self._files

    @cached_property
    def _from_path(self) -> list[FieldName]:
        return [name for name in self.schema.wanted if PATH_SOURCE.fullmatch(str(name))]

    def _readers(self) -> Iterator[Source]:
        for reader, run in groupby(self._files, lambda path: reader_for(self.schema, path)):
            files = list(run)
            groups = [files] if reader.reads_many else ([path] for path in self.tree.volume.in_turn(files))
            for paths in groups:
                source = reader(self.schema, self.tree, paths[0], self.partition)
                source.paths, source.tree, source.warnings = paths, self.tree, self.warnings
                source.supplied = self.supplied | set(self._from_path)
                yield source

    @cached_property
    def _first_reader(self) -> Source | None:
        return next(self._readers(), None)

    @property
    def decimal(self) -> Decimals:
        return self._first_reader.decimal if self._first_reader else "machine"

    @cached_property
    def is_all_text(self) -> bool:  # type: ignore[override]
        return all(reader_for(self.schema, path).is_all_text for path in self._files)

    def gives_addresses(self, name: FieldName | None) -> bool:
        return name in self._address_fields

    @cached_property
    def _address_fields(self) -> set[FieldName]:
        """By the first file that can be read."""
        fields = self._fields
        for reader in self._readers():
            with suppress(CatalogError):
                return set(filter(reader.gives_addresses, fields))
        return set()

    @cached_property
    def _fields(self) -> list[FieldName]:
        """Reads on only until every source column has been seen."""
        seen: dict[FieldName, None] = {}
        sought = self.schema.wanted.keys() - self.supplied - set(self._from_path)
        errors = []
        for reader in self._readers():
            try:
                seen |= dict.fromkeys(reader.fields())
            except CatalogError as error:
                errors.append(error)
            if self.schema.columns and seen and seen.keys() >= sought:
                break
        if errors and not seen:
            raise errors[0]
        return list(seen | dict.fromkeys(self._from_path)) if self._files else []

    def fields(self) -> list[FieldName]:
        return self._fields

    def batches(self) -> Batches:
        yield Batch({}, [], None, list(dict.fromkeys(it for matches in self._matches for it in matches.problems)))
        yield from coalesce(self._file_batches(), BATCH_BYTES // 4)

    def _file_batches(self) -> Batches:
        for reader in self._readers():
            try:
                self._check_addresses(reader)
                for batch in reader.batches():
                    yield self._completed(batch)
            except CatalogError as error:
                if reader.reads_many or isinstance(error, ChangedFileError | StoreError):
                    raise
                message = f"{error.fault.rstrip('.')}. {error.remedy}".rstrip()
                problem = Problem(Kind.UNREADABLE_FILE, None, None, reader.origin, error.line, None, message)
                yield Batch({}, [], None, [problem])

    def _check_addresses(self, reader: Source) -> None:
        """An address is published unchecked, so a file's mere text must never pass for one."""
        for name in self._fields:
            if self.gives_addresses(name) != reader.gives_addresses(name) and name in reader.fields():
                fault = f"the column {quoted(name)} holds embedded files in only some of the files"
                raise CatalogError(reader.where, fault, "Give those a schema of their own.")

    def _completed(self, batch: Batch) -> Batch:
        """With a cell for every field. A file's own column wins over its path."""
        if not len(batch):
            return batch
        cells = dict(batch.cells)
        if from_path := [name for name in self._from_path if name not in cells]:
            files = text_array(batch.files).dictionary_encode()
            for name in from_path:
                parts = [_part_of(path, str(name)) for path in files.dictionary.to_pylist()]
                cells[name] = text_array(parts).take(files.indices)
        nulls = pa.nulls(len(batch), pa.string())
        return Batch({name: cells.get(name, nulls) for name in self._fields}, batch.files, batch.lines, batch.problems)


def _part_of(path: str, source: str) -> str | None:
    folder, _, name = path.rpartition("/")
    return stem_of(name) if source == "stem" else ancestor_name(folder, source)
