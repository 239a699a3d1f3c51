"""Parquet's columns as flat columns of text."""

import json
from collections.abc import Container, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.readers.base import text_array

Leaf = tuple[str, ...]
"""The names that lead to a column, from the top one down through structs."""


def is_binary(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind)


def is_file(kind: pa.DataType) -> bool:
    """Whether it is a struct of `bytes` and `path`, in which Hugging Face keeps audio."""
    return bool(pa.types.is_struct(kind)) and any(it.name == "bytes" and is_binary(it.type) for it in kind)


def leaves(
    fields: Iterable[pa.Field], whole: Container[object], above: Leaf = ()
) -> Iterator[tuple[Leaf, pa.DataType]]:
    """A struct gives its fields. One that holds a file, or is named in `whole`, is a column as well."""
    for field in fields:
        leaf = (*above, field.name)
        if not pa.types.is_struct(field.type) or is_file(field.type) or ".".join(leaf) in whole:
            yield leaf, field.type
        if is_file(field.type):
            yield from leaves([it for it in field.type if it.name != "bytes"], whole, leaf)
        elif pa.types.is_struct(field.type):
            yield from leaves(field.type, whole, leaf)


def values_at(batch: pa.RecordBatch, leaf: Leaf) -> pa.Array:
    values = batch.column(leaf[0])
    for name in leaf[1:]:
        values = pc.struct_field(values, [name])
    return values


def as_texts(values: pa.Array) -> tuple[pa.Array, list[int]]:
    """The text of each value, and the rows whose value has none, being bytes that are not UTF-8."""
    if isinstance(values, pa.ExtensionArray) and not isinstance(values, pa.UuidArray):
        return as_texts(values.storage)
    if pa.types.is_dictionary(values.type):
        return as_texts(values.dictionary_decode())
    if pa.types.is_floating(values.type):
        return _float_texts(values), []
    if pa.types.is_decimal(values.type):
        return text_array([None if it is None else format(it, "f") for it in values.to_pylist()]), []
    if pa.types.is_duration(values.type):  # In seconds, as a bare count would have lost its unit.
        per_second = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[values.type.unit]
        return _float_texts(pc.divide(values.cast(pa.int64()).cast(pa.float64(), safe=False), per_second)), []
    if pa.types.is_nested(values.type) or isinstance(values, pa.UuidArray):
        return _one_by_one(values)
    texts = values.cast(options=pc.CastOptions(pa.string(), allow_invalid_utf8=True))
    try:
        texts.validate(full=True)
    except pa.ArrowInvalid:
        return _one_by_one(texts)
    return texts, []


def _float_texts(values: pa.Array) -> pa.Array:
    """The fewest digits that give the value back at its own precision: a 32-bit 0.1 is not 0.10000000149."""
    texts = values.cast(pa.string())
    is_whole = pc.utf8_is_digit(pc.utf8_ltrim(texts, "-"))
    return pc.if_else(is_whole, pc.binary_join_element_wise(texts, ".0", ""), texts)


def _one_by_one(values: pa.Array) -> tuple[pa.Array, list[int]]:
    """A list or a struct becomes JSON."""
    texts: list[str | None] = []
    failed = []
    for row, scalar in enumerate(values):
        try:
            value = scalar.as_py()
            if isinstance(value, list | dict):
                value = json.dumps(value, ensure_ascii=False, default=_json_text)
            texts.append(None if value is None else str(value))
        except UnicodeError:
            texts.append(None)
            failed.append(row)
    return text_array(texts), failed


def _json_text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)
