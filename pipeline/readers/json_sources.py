"""JSON records as rows, and JSON Lines."""

import json
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import count
from typing import Any, NamedTuple

import pyarrow.compute as pc

from pipeline.readers.base import BATCH_BYTES, BATCH_ROWS, Batch, Batches, Source, find_field, text_array
from pipeline.readers.blocks import TextFile
from pipeline.readers.json_records import Record, as_json, as_texts, flatten, parse_json
from pipeline.readers.records import CR, NO_BYTE, Dialect
from pipeline.schema import FieldName
from pipeline.support.errors import CatalogError
from pipeline.support.problems import REMEDIES, Fault, Kind, Problem
from pipeline.support.text import listed, quoted

MAX_KEYS = 2_000
DATA_ROOT = r"^\{\w+\}/+"
"""SpeechBrain's placeholder for the corpus's folder, as in `{data_root}/a.wav`."""


class Row(NamedTuple):
    record: Record
    file: str
    line: int | None
    size: int
    own: Record
    """The record as written, without the file's fields."""
    number: int
    clashes: tuple[str, ...]
    """Keys that have two values, by being repeated or by a dotted key that spells a nested one."""


class _Held(NamedTuple):
    """The next batch. Holding its records instead would keep the garbage collector busy."""

    values: list[Any]
    """Of all its rows, end to end."""
    files: list[str]
    lines: list[int | None]
    problems: list[Problem]


class JsonSource(Source):
    version = 2

    @abstractmethod
    def _rows(self) -> Iterator[Row | Problem]: ...

    @cached_property
    def _keys(self) -> dict[FieldName, str]:
        """The JSON key of each field. Reads on only until every source column has been seen."""
        seen: Record = {}
        first_problem, limit = None, MAX_KEYS
        for row in self._rows():
            if isinstance(row, Problem):
                first_problem = first_problem or row
                continue
            seen |= row.record
            if len(seen) > limit:
                seen = self._within_limit(seen, row)
                limit = len(seen) + MAX_KEYS
            if self.schema.columns and seen.keys() >= self.schema.wanted.keys():
                break
        if not seen and first_problem:
            where, remedy = self.tree.root.address_of(first_problem.file or ""), REMEDIES[first_problem.kind]
            raise CatalogError(where, f"no rows could be read: {first_problem.message}", remedy, first_problem.line)
        names = list(seen)
        return {field: names[at] for field, at in self.bind(names).items()} if names else {}

    def _within_limit(self, seen: Record, row: Row) -> Record:
        """Where keys are data, such as ids or words, a column for each would grow as the square of the file."""
        if not self.schema.columns:
            fault = f"its records have over {MAX_KEYS:,} different keys, such as {listed(list(seen)[-3:])}"
            remedy = "Declare the `columns` that you need. One that names an object keeps it whole, as JSON text."
            raise CatalogError(self.tree.root.address_of(row.file), fault, remedy, row.line)
        names = list(seen)
        used = {at for name in self.schema.wanted for at in find_field(names, name, self.schema.strict)}
        return {name: None for at, name in enumerate(names) if at < MAX_KEYS or at in used}

    def fields(self) -> list[FieldName]:
        return list(self._keys)

    def batches(self) -> Batches:
        required = {key for name, key in self._keys.items() if name in self.required}
        keys, held, size = list(self._keys.values()), _Held([], [], [], []), 0
        for row in self._rows():
            if isinstance(row, Problem):
                held.problems.append(row)
            elif row.clashes and (clashes := self._in_use(row.clashes)):
                message = f"record {row.number} has two values for {listed(clashes)}"
                held.problems.append(_malformed(row.file, row.line, as_json(row.own), message))
            elif self._respelled(row.record).keys() >= required:
                held.values.extend(map(row.record.get, keys))
                held.files.append(row.file)
                held.lines.append(row.line)
                size += row.size
            else:
                lacking = f"record {row.number} lacks {listed(sorted(required - row.record.keys()))}"
                held.problems.append(_malformed(row.file, row.line, as_json(row.own), lacking))
            if size > BATCH_BYTES or len(held.files) + len(held.problems) >= BATCH_ROWS:
                yield self._batch(held)
                held, size = _Held([], [], [], []), 0
        yield self._batch(held)

    def _in_use(self, keys: tuple[str, ...]) -> list[str]:
        used = list(self._keys.values())
        return [key for key in dict.fromkeys(keys) if find_field(used, key, self.schema.strict)]

    def _respelled(self, record: Record) -> Record:
        """Gives a record the keys that it has only in another case or spacing."""
        if not record.keys() >= self._used and not self.schema.strict:
            record |= {key: record[own] for key, own in _other_spellings(tuple(record), self._used)}
        return record

    @cached_property
    def _used(self) -> frozenset[str]:
        return frozenset(self._keys.values() if self.schema.columns else ())

    @cached_property
    def _file_fields(self) -> set[FieldName]:
        if not self.schema.columns:
            return {audio} if (audio := self.schema.audio_column) else set()
        files = [column for column in self.schema.columns.values() if column.names_file]
        return {column.source_column for column in files if column.source_column is not None}

    def _batch(self, held: _Held) -> Batch:
        width = len(self._keys)
        cells = {name: text_array(as_texts(held.values[at::width])) for at, name in enumerate(self._keys)}
        for name in self._file_fields & cells.keys():
            cells[name] = pc.replace_substring_regex(cells[name], DATA_ROOT, "")
        return Batch(cells, held.files, held.lines, held.problems)

    def _file_rows(self, file: str, text: str | Fault, fallback: Record) -> Iterator[Row | Problem]:
        if isinstance(text, Fault):
            yield Problem(text.kind, None, None, file, None, None, text.message)
            return
        try:
            document = parse_json(text)
        except ValueError as error:
            line = error.lineno if isinstance(error, json.JSONDecodeError) else None
            yield Problem(Kind.UNREADABLE_FILE, None, None, file, line, None, _not_json(error))
            return
        items = document if isinstance(document, list) else [document]
        numbers = count(1)
        for item in items:
            yield from self._item_rows(item, file, None, len(text) // len(items), fallback, numbers)

    def _item_rows(
        self, item: Any, file: str, line: int | None, size: int, fallback: Record, numbers: Iterator[int]
    ) -> Iterator[Row | Problem]:
        records, shared, wanted = [item], fallback, self.schema.wanted
        shared_clashes: tuple[str, ...] = ()
        if (key := self.schema.record_path) and isinstance(item, dict):
            flat, shared_clashes = flatten(item, wanted)
            shared = fallback | flat
            records = shared.pop(key, None)
            if key in shared_clashes or not isinstance(records, list):
                yield Problem(Kind.UNREADABLE_FILE, None, None, file, line, None, self._no_list(item, shared_clashes))
                return
        for record, number in zip(records, numbers, strict=False):
            yield self._row(record, file, line, size // len(records), shared, shared_clashes, number)

    def _no_list(self, item: Record, clashes: tuple[str, ...]) -> str:
        key = self.schema.record_path
        if key in clashes:
            return f"found two values for record_path {quoted(key)}"
        return f"expected a list under record_path {quoted(key)}, found the keys {listed(item)}"

    def _row(
        self,
        record: Any,
        file: str,
        line: int | None,
        size: int,
        shared: Record,
        shared_clashes: tuple[str, ...],
        number: int,
    ) -> Row | Problem:
        if not isinstance(record, dict):
            return _malformed(file, line, as_json(record), f"record {number} is not a JSON object")
        flat, clashes = flatten(record, self.schema.wanted)
        if shared_clashes:
            clashes += tuple(key for key in shared_clashes if key not in flat)
        return Row(shared | flat, file, line, size, record, number, clashes)


class JsonLines(JsonSource):
    def _rows(self) -> Iterator[Row | Problem]:
        file = TextFile(self.tree, self.origin, self.schema.encoding)
        for block in file.records(Dialect(bytes([NO_BYTE]), file.newline()), BATCH_BYTES // 8):
            content = block.data.tobytes().decode()
            lines = (content.replace("\r", "\n") if block.dialect.newline == CR else content).split("\n")
            for line, text in enumerate(lines, block.first_line):
                if not text or text.isspace():
                    continue
                try:
                    item = parse_json(text.removeprefix("\ufeff"))
                except ValueError as error:
                    yield _malformed(self.origin, line, text, _not_json(error))
                else:
                    yield from self._item_rows(item, self.origin, line, len(text), {}, count(1))


@lru_cache(maxsize=256)
def _other_spellings(keys: tuple[str, ...], used: frozenset[str]) -> list[tuple[str, str]]:
    found = {key: [keys[at] for at in find_field(keys, key, strict=False)] for key in used.difference(keys)}
    return [(key, own[0]) for key, own in found.items() if len(own) == 1 and own[0] not in used]


def _malformed(file: str, line: int | None, text: str, message: str) -> Problem:
    return Problem(Kind.MALFORMED_ROW, None, None, file, line, text, message)


def _not_json(error: ValueError) -> str:
    return f"not valid JSON: {error.msg}" if isinstance(error, json.JSONDecodeError) else str(error)
