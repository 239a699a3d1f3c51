"""Numbers the speakers, for a reader that wants integers."""

import json
from pathlib import Path

import pyarrow.compute as pc
from pydantic import TypeAdapter, ValidationError

from pipeline.catalog.reading import OpenVersion
from pipeline.export.namesakes import Namesakes
from pipeline.storage.directory import Directory
from pipeline.support.errors import CatalogError

SPEAKERS_FILE = "speakers.json"


def number_speakers(whole: OpenVersion, namesakes: Namesakes, earlier: Directory | None) -> dict[str, int]:
    """Counts from 0 through all partitions, exported or not. A speaker of an earlier export keeps its number."""
    numbers = _read(earlier) if earlier else {}
    for partition in whole.partitions:
        for rows in namesakes.rows(partition, only_roles=True):
            for speaker in pc.unique(rows.utterances["speaker"]).to_pylist():
                if speaker:
                    numbers.setdefault(speaker, len(numbers))
    return numbers


def write_speakers(numbers: dict[str, int], folder: Path) -> None:
    (folder / SPEAKERS_FILE).write_text(json.dumps(numbers, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")


def _read(folder: Directory) -> dict[str, int]:
    try:
        return TypeAdapter(dict[str, int]).validate_json(folder.read(SPEAKERS_FILE) or b"{}")
    except ValidationError as error:
        remedy = "Delete it, and export every partition again."
        raise CatalogError(folder.path / SPEAKERS_FILE, "the file is damaged", remedy) from error
