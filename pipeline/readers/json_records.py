"""JSON as flat records of text. Numbers keep the digits that they were written with."""

import json
import re
from collections.abc import Container, Iterable
from typing import Any

MAX_DEPTH = 64
Record = dict[str, Any]
Pairs = list[tuple[str, Any]]


class _Number(str):
    __slots__ = ()


class _Repeating(dict[str, Any]):
    """An object that has a key more than once, of which a plain dict would keep only the last."""

    def __init__(self, pairs: Pairs) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _object(pairs: Pairs) -> Record:
    record = dict(pairs)
    return record if len(record) == len(pairs) else _Repeating(pairs)


def _pairs(record: Record) -> Iterable[tuple[str, Any]]:
    return record.pairs if isinstance(record, _Repeating) else record.items()


_OBJECT_TYPES = frozenset({dict, _Repeating})
_TEXT_TYPES = frozenset({str, _Number, type(None)})
_decoder = json.JSONDecoder(
    object_pairs_hook=_object, parse_int=_Number, parse_float=_Number, parse_constant=_Number, strict=False
)
_HALF_CHARACTER = re.compile(r"\\u[dD]")
_TOO_DEEP = f"JSON nested deeper than the limit of {MAX_DEPTH}"


def as_object(pairs: Pairs, rest: Record | None = None) -> Record:
    """As if parsed: these pairs, and then those of `rest`."""
    return _object([*pairs, *_pairs(rest or {})])


def parse_json(text: str) -> Any:
    """Raises `ValueError`, with the reason, for text that cannot be used."""
    try:
        document = _decoder.decode(text)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    _check(document, text)
    return document


def parse_json_at(text: str, start: int) -> tuple[Any, int]:
    """The value that starts there, and where it ends."""
    try:
        value, end = _decoder.raw_decode(text, start)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    _check(value, text[start:end])
    return value, end


def _check(document: Any, text: str) -> None:
    if text.count("{") + text.count("[") > MAX_DEPTH and _depth(document) > MAX_DEPTH:
        raise ValueError(_TOO_DEEP)
    if _HALF_CHARACTER.search(text):
        try:
            as_json(document).encode()
        except UnicodeError:
            raise ValueError("a \\u escape is half of a character") from None


def _depth(document: Any) -> int:
    depth, level = 0, [document]
    while containers := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = []
        for item in containers:
            level += item if isinstance(item, list) else [value for _, value in _pairs(item)]
    return depth


def flatten(record: Record, whole: Container[object] = ()) -> tuple[Record, tuple[str, ...]]:
    """Nested keys joined with dots, and those keys that were given different values.

    The objects named in `whole` are also kept as they are.
    """
    if type(record) is dict and _OBJECT_TYPES.isdisjoint(map(type, record.values())):
        return record, ()
    leaves: Pairs = []
    _add_leaves(record, whole, "", leaves)
    flat = dict(leaves)
    if len(flat) == len(leaves):
        return flat, ()
    return flat, tuple(key for key, value in leaves if value != flat[key])


def _add_leaves(record: Record, whole: Container[object], prefix: str, leaves: Pairs) -> None:
    for key, value in _pairs(record):
        if isinstance(value, dict):
            _add_leaves(value, whole, f"{prefix}{key}.", leaves)
            if prefix + key not in whole:
                continue
        leaves.append((prefix + key, value))


def as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else as_json(value)


def as_texts(values: list[Any]) -> list[str | None]:
    return values if _TEXT_TYPES.issuperset(map(type, values)) else list(map(as_text, values))


def as_json(value: Any) -> str:
    if isinstance(value, _Number):
        return str(value)
    if isinstance(value, list):
        return f"[{', '.join(map(as_json, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_json(key)}: {as_json(item)}" for key, item in _pairs(value)) + "}"
    return json.dumps(value, ensure_ascii=False)
