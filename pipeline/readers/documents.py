"""JSON as flat records of text. Numbers keep the digits that they were written with."""

import json
from collections.abc import Container
from typing import Any

MAX_DEPTH = 64
Record = dict[str, Any]


class _Number(str):
    __slots__ = ()


_decode = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=_Number, strict=False).decode


def parse_json(text: str) -> Any:
    """Raises `ValueError`, with the reason, for text that cannot be used."""
    too_deep = f"JSON nested deeper than the limit of {MAX_DEPTH}"
    try:
        document = _decode(text)
    except RecursionError:
        raise ValueError(too_deep) from None
    if text.count("{") + text.count("[") > MAX_DEPTH and _depth(document) > MAX_DEPTH:
        raise ValueError(too_deep)
    if "\\ud" in text or "\\uD" in text:
        try:
            json.dumps(document, ensure_ascii=False).encode()
        except UnicodeError:
            raise ValueError("a \\u escape is half of a character") from None
    return document


def _depth(document: Any) -> int:
    depth, level = 0, [document]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    return depth


def flatten(record: Record, whole: Container[object] = (), prefix: str = "") -> Record:
    """Nested keys joined with dots. The objects named in `whole` are also kept as they are."""
    flat: Record = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update(flatten(value, whole, f"{prefix}{key}."))
        if not isinstance(value, dict) or prefix + key in whole:
            flat[prefix + key] = value
    return flat


def as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else as_json(value)


def as_json(value: Any) -> str:
    if isinstance(value, _Number):
        return str(value)
    if isinstance(value, list):
        return f"[{', '.join(map(as_json, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_json(key)}: {as_json(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
