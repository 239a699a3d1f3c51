"""Reads YAML as a schema needs it: bounded, with lines, and with `no`, `01` and `1e3` left as text."""

import re
from typing import Any

import yaml

from pipeline.support.errors import CatalogError
from pipeline.support.text import quoted

MAX_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_VALUES = 200_000
_NULLS = ("", "~", "null", "Null", "NULL")


class Keys(dict[str, Any]):
    """A mapping that knows the line of each key."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: dict[str, int] = {}


def parse_document(content: bytes, file: str) -> Any:
    if len(content) > MAX_BYTES:
        raise CatalogError(file, "the schema is over the limit of 1 MB", "Check that this file is a schema.")
    try:
        return _Builder(content, file).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        fault = f"not valid YAML: {error.problem} {error.context or ''}".strip()
        lines = content.decode(errors="replace").splitlines()[mark.line :] if mark else []
        if lines:
            fault += f", at {quoted(lines[0])}"
        remedy = "Use plain spaces, not tabs or no-break spaces, and put quotes around a value that holds * | : or #."
        raise CatalogError(file, fault, remedy, mark.line + 1 if mark else None) from error
    except yaml.YAMLError as error:
        raise CatalogError(file, "the schema is not UTF-8 text", "Save it with the UTF-8 encoding.") from error


class _Builder:
    """Works on the parser's events, because the library's own composer has no limits."""

    def __init__(self, content: bytes, file: str) -> None:
        self.events = yaml.parse(content, yaml.CSafeLoader)
        self.file = file
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                if (document := self._value(event, 0)) is not None and found is not None:
                    raise self._error(event, "expected one YAML document, found more", "Give each schema a file.")
                found = document if found is None else found
        return found

    def _value(self, event: Any, depth: int, key: str = "") -> Any:
        before = self.values
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self._error(event, f"the alias {quoted(event.anchor)} has no anchor", "Quote a leading *.")
            value, size = self.anchors[event.anchor]
            self._count(event, size, depth)
            return value
        self._count(event, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event, key)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self.events), yaml.SequenceEndEvent):
                value.append(self._value(item, depth + 1))
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - before
        return value

    def _mapping(self, depth: int) -> Keys:
        keys = Keys()
        own: set[str] = set()
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, "expected a name as the key", "Put quotes around a value that holds { or [.")
            key, value = event.value, self._value(next(self.events), depth, event.value)
            if key in own:
                raise self._error(event, f"duplicate key {quoted(key)}", "Keep one of the two.")
            own.add(key)
            merged = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(other, Keys) for other in merged):
                for other in merged:
                    keys.update({name: item for name, item in other.items() if name not in keys})
                    keys.lines = other.lines | keys.lines
            else:
                keys[key], keys.lines[key] = value, _line(event)
        return keys

    def _count(self, event: Any, values: int, depth: int) -> None:
        self.values += values
        if self.values > MAX_VALUES:
            raise self._error(event, f"runaway aliases: over the limit of {MAX_VALUES:,} values", "Write them out.")
        if depth > MAX_DEPTH:
            raise self._error(event, f"nested deeper than the limit of {MAX_DEPTH}", "Check that this is a schema.")

    def _error(self, event: Any, fault: str, remedy: str) -> CatalogError:
        return CatalogError(self.file, fault, remedy, _line(event))


def _scalar(event: yaml.ScalarEvent, key: str) -> str | int | None:
    if not event.style and event.value in _NULLS:
        return None
    is_position = (
        key in ("source_column", "key", "file_key")
        and not event.style
        and re.fullmatch(r"0|[1-9][0-9]{0,4}", event.value)
    )
    return int(event.value) if is_position else str(event.value)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
