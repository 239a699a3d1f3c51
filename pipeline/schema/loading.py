"""Turns a schema file or mapping into a `Schema`, or into an error with its line."""

import os
from collections.abc import Mapping
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from pipeline.schema.document import MAX_BYTES, Keys, parse_document
from pipeline.schema.model import UNNAMED_FILE, Schema
from pipeline.schema.parts import Column, Join
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.text import did_you_mean, listed, quoted, visible

_NESTED: dict[str, type[BaseModel]] = {"columns": Column, "join": Join}


def load_schema(source: str | os.PathLike[str] | Mapping[str, Any]) -> Schema:
    if isinstance(source, Mapping):
        return _validate(source, UNNAMED_FILE)
    with disk_errors(source), open(os.path.expanduser(source), "rb") as stream:
        content = stream.read(MAX_BYTES + 1)
    return parse_schema(content, str(source))


def parse_schema(content: bytes, file: str) -> Schema:
    return _validate(parse_document(content, file), file)


def _validate(document: Any, file: str) -> Schema:
    if not isinstance(document, Mapping):
        found = "nothing" if document is None else _shown(document)
        raise CatalogError(file, f"expected keys such as dataset_id, found {found}", "`catalog init` drafts a schema.")
    # In a corpus's schema, `split` is a slip for `splits`.
    fields = [key for key in Schema.model_fields if key != "split" or document.get("root_strategy") == "query"]
    known = {key: value for key, value in document.items() if key in fields and value is not None}
    ignored = [
        CatalogError(file, f"unknown key {quoted(key)} is ignored", did_you_mean(key, fields), _line(document, key))
        for key in document
        if key not in fields
    ]
    try:
        schema = Schema.model_validate(known)
    except ValidationError as invalid:
        path, fault, remedy = _explain(invalid)
        # A misspelt key is the likeliest cause of a missing one.
        hints = [f"Also, {warning.fault}. {warning.remedy}" for warning in ignored if warning.remedy]
        raise CatalogError(file, fault, " ".join([remedy, *hints[:3]]), _line(document, *path)) from None
    schema._file, schema._warnings = file, list(map(str, ignored))
    return schema


def _explain(invalid: ValidationError) -> tuple[tuple[str | int, ...], str, str]:
    """The most telling of pydantic's errors, as a path of keys, a fault and a remedy."""
    error = min(invalid.errors(), key=lambda error: error["type"] not in ("extra_forbidden", "value_error"))
    model = _NESTED.get(str(error["loc"][0])) if error["loc"] else None
    path = error["loc"][: 3 if model else 1]
    name, said = ".".join(map(str, path)), error["msg"].removeprefix("Value error, ")
    if not path:
        return ("root_strategy",), said, "Mend the schema, or choose another root_strategy."
    if error["type"] == "missing":
        return path, f"{name} is missing", "Add it."
    if error["type"] == "extra_forbidden":
        keys = (model or Schema).model_fields
        return (
            path,
            f"unknown {(model or Schema).__name__.lower()} key {name}",
            f"{did_you_mean(path[-1], keys)} The keys: {listed(keys)}.".strip(),
        )
    if error["type"] == "model_type":
        said = f"expected keys such as {next(iter((model or Schema).model_fields))}"
    field = (model if model and len(path) == 3 else Schema).model_fields.get(str(path[-1]))
    choices = [choice for choice in get_args(field and field.annotation) if isinstance(choice, str)]
    remedy = did_you_mean(_shown(error["input"]), choices) or "Mend that value."
    fault = f"{name}: {said.replace('Input should be', 'expected')}"
    is_about_keys = error["type"] == "value_error" and isinstance(error["input"], Mapping)
    return path, fault if is_about_keys else f"{fault}, found {_shown(error['input'])}", remedy


def _shown(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return f"[{listed(value)}]"
    if isinstance(value, list | Mapping):
        return "a list" if isinstance(value, list) else "a mapping"
    return quoted(value) if isinstance(value, str) else visible(value, 80)


def _line(document: Any, *path: str | int) -> int | None:
    line = 1 if isinstance(document, Keys) else None
    for key in path:
        if isinstance(document, Keys) and key in document:
            line, document = document.lines[str(key)], document[str(key)]
    return line
