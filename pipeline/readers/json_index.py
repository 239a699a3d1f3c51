"""The format `json`: a list of records or an object of them by their ids, at the top or under `record_path`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from typing import Any

from pipeline.readers.base import find_field
from pipeline.readers.json_records import Pairs, Record, as_object, flatten
from pipeline.readers.json_sources import JsonSource, Row
from pipeline.readers.json_stream import JsonStream, open_json
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import AUDIO_SUFFIXES, suffix_of
from pipeline.support.problems import Problem

_SAMPLED_ENTRIES = 100


@dataclass(eq=False)
class _Place:
    """Stands for the collection under `record_path`, which is too large to hold."""

    keys: tuple[str, ...]


class JsonIndex(JsonSource):
    def _open(self) -> AbstractContextManager[JsonStream]:
        return open_json(self.tree, self.origin, self.schema.encoding)

    def _rows(self) -> Iterator[Row | Problem]:
        with self._open() as stream:
            if stream.peek() == "[":
                numbers = count(1)
                for _ in stream.items():
                    line, item = stream.line, stream.value()
                    yield from self._item_rows(item, self.origin, line, stream.size, {}, numbers)
            elif stream.peek() == "{" and self.schema.record_path:
                yield from self._rows_under_path(stream)
                return
            elif stream.peek() == "{" and self._is_keyed:
                yield from self._keyed_rows(stream, {}, ())
            else:
                line, item = stream.line, stream.value()
                yield from self._item_rows(item, self.origin, line, stream.size, {}, count(1))
            stream.check_end()

    @cached_property
    def _is_keyed(self) -> bool:
        """Whether the document's keys are ids. Otherwise they are the columns of its one record."""
        with self._open() as stream:
            entries = {key: stream.value() for key in islice(stream.members(), _SAMPLED_ENTRIES)}
        records = sum(isinstance(value, dict) for value in entries.values())
        if not self.schema.columns:
            ids = sum(suffix_of(key) in AUDIO_SUFFIXES or any(map(str.isdigit, key)) for key in entries)
            return max(records, ids) > 0.8 * len(entries) or len(entries) == _SAMPLED_ENTRIES
        own = list(flatten(entries, self.schema.wanted)[0])
        found = [name for name in self.schema.wanted if find_field(own, name, self.schema.strict)]
        return not found and (records > 0 or "value" in self.schema.wanted)

    def _keyed_rows(self, stream: JsonStream, shared: Record, clashes: tuple[str, ...]) -> Iterator[Row | Problem]:
        """The key is the column `id`, or `key` where the records have an `id`. What is no record is a `value`."""
        key_column = None
        for number, key in enumerate(stream.members(), 1):
            line, value = stream.line, stream.value()
            record = value if isinstance(value, dict) else {"value": value}
            key_column = key_column or ("key" if "id" in record else "id")
            keyed = as_object([(key_column, key)], record)
            yield self._row(keyed, self.origin, line, stream.size, shared, clashes, number)

    def _rows_under_path(self, stream: JsonStream) -> Iterator[Row | Problem]:
        shared, clashes = flatten(self._outline, self.schema.wanted)
        place = shared.get(self.schema.record_path or "")
        if not isinstance(place, _Place) or self.schema.record_path in clashes:
            raise CatalogError(self.where, self._no_list(self._outline, clashes), "Mend record_path.")
        shared = {key: value for key, value in shared.items() if value is not place}
        for wanted in place.keys:
            for key in stream.members():
                if key == wanted and stream.peek() in "[{":
                    break
                stream.value()
        if stream.peek() == "{":
            yield from self._keyed_rows(stream, shared, clashes)
            return
        for number, _ in enumerate(stream.items(), 1):
            line, record = stream.line, stream.value()
            yield self._row(record, self.origin, line, stream.size, shared, clashes, number)

    @cached_property
    def _outline(self) -> Record:
        """The document less its records. The file's own fields may follow them, so this takes a pass of its own."""
        with self._open() as stream:
            outline = self._outline_of(stream, ())
            stream.check_end()
        return outline

    def _outline_of(self, stream: JsonStream, above: tuple[str, ...]) -> Record:
        pairs: Pairs = []
        record_path = self.schema.record_path or ""
        for key in stream.members():
            keys, opening = (*above, key), stream.peek()
            value: Any
            if ".".join(keys) == record_path and opening in ("[", "{"):
                entries = stream.items() if opening == "[" else stream.members()
                for _ in entries:
                    stream.value()
                value = _Place(keys)
            elif record_path.startswith(".".join(keys) + ".") and opening == "{":
                value = self._outline_of(stream, keys)
            else:
                value = stream.value()
            pairs.append((key, value))
        return as_object(pairs)
