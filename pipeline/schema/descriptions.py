"""What a dataset is called, and under which terms it comes. None of this changes its rows."""

import json
from dataclasses import asdict, dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

from pipeline.schema.model import Schema
from pipeline.support.stamps import Stamp, stamp

_INDEX_LEVELS = 3  # A registry keeps its schemas at registry/<id>/schema.yaml.


@dataclass(frozen=True)
class Description:
    name: str | None = None
    description: str | None = None
    language: str | None = None
    license: str | None = None
    url: str | None = None

    @classmethod
    def of(cls, values: dict[str, Any]) -> "Description":
        """Takes the texts, and ignores anything else."""
        texts = {name: value for name, value in values.items() if value and isinstance(value, str)}
        return cls(*(texts.get(field.name) for field in fields(cls)))

    def filled_from(self, other: "Description") -> "Description":
        return Description.of(asdict(other) | {name: value for name, value in asdict(self).items() if value})


def describe(schema: Schema, fetched: bytes | None) -> Description:
    """The schema's own words come first, then a registry's `index.json`, then what `fetch` was told."""
    own = Description.of(vars(schema))
    return own.filled_from(_from_registry(schema)).filled_from(Description.of(_json_object(fetched or b"")))


def fetched_description_name(dataset_id: str) -> str:
    """In the data folder."""
    return f".{dataset_id}.description.json"


def _from_registry(schema: Schema) -> Description:
    if schema.is_from_file:
        for folder in Path(schema.file).absolute().parents[:_INDEX_LEVELS]:
            index = folder / "index.json"
            if found := _registry_index(index, stamp(index)).get(schema.dataset_id):
                return found
    return Description()


@lru_cache(maxsize=2048)
def _registry_index(file: Path, _: Stamp) -> dict[str, Description]:
    try:
        entries = _json_object(file.read_bytes()).get("datasets")
    except OSError:
        return {}
    if not isinstance(entries, list):
        return {}
    return {
        str(entry.get("id")): Description.of({"name": entry.get("name"), "url": entry.get("dataset_url")})
        for entry in entries
        if isinstance(entry, dict)
    }


def _json_object(content: bytes) -> dict[str, Any]:
    """Empty for anything else: a name is not worth failing a run for."""
    try:
        document = json.loads(content)
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}
