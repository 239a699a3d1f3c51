"""Numbers the speakers, for a reader that wants integers."""

import json
from pathlib import Path

import pyarrow.compute as pc
from pydantic import TypeAdapter, ValidationError

from pipeline.catalog.reading import OpenVersion
from pipeline.support.errors import CatalogError

SPEAKERS_FILE = "speakers.json"


def number_speakers(whole: OpenVersion, earlier_file: Path | None) -> dict[str, int]:
    """Counts from 0 through all partitions, exported or not. A speaker of an earlier export keeps its number."""
    numbers = _read(earlier_file) if earlier_file else {}
    for partition in whole.partitions:
        for rows in partition.rows(only_roles=True):
            for speaker in pc.unique(rows.utterances["speaker"]).to_pylist():
                if speaker:
                    numbers.setdefault(speaker, len(numbers))
    return numbers


def write_speakers(numbers: dict[str, int], folder: Path) -> None:
    (folder / SPEAKERS_FILE).write_text(json.dumps(numbers, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")


def _read(path: Path) -> dict[str, int]:
    try:
        return TypeAdapter(dict[str, int]).validate_json(path.read_bytes())
    except FileNotFoundError:
        return {}
    except ValidationError as error:
        raise CatalogError(path, "the file is damaged", "Delete it, and export every partition again.") from error
