"""What an export's folder holds: for each split, its version and the files that are the export's to replace."""

import json
import re
from dataclasses import asdict, dataclass, field

from pydantic import TypeAdapter, ValidationError

from pipeline.support.errors import CatalogError
from pipeline.support.places import Place

_SPLIT_IN_FILE_NAME = {
    "hf": r"data/(.+)-\d{5}-of-\d{5}\.parquet",
    "nemo": r"(.+)\.jsonl",
    "lhotse": r"(?:recordings|supervisions)_(.+)\.jsonl\.gz",
}


@dataclass(frozen=True)
class Split:
    format: str
    name: str
    files: tuple[str, ...]
    partition: str | None = None
    version: int | None = None
    """Neither is known for a split that was exported before there were versions."""
    audio: str | None = None
    """The folder of its converted audio, which the splits of one export share."""
    rows: int | None = None
    left_out: dict[str, int] = field(default_factory=dict)
    conversion: str | None = None
    """The audio options that it was exported with."""


@dataclass(frozen=True)
class Record:
    dataset_id: str | None = None
    splits: tuple[Split, ...] = ()
    documents: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of the card and of the Croissant file as they were written, by name."""
    staged_in: str | None = None
    """Where its new files wait, while it is pending."""

    @property
    def files(self) -> set[str]:
        return {name for split in self.splits for name in split.files} | set(self.documents)

    @property
    def audio_folders(self) -> set[str]:
        return {split.audio for split in self.splits if split.audio}

    def serialized(self) -> bytes:
        versions = {split.version for split in self.splits}
        version = versions.pop() if len(versions) == 1 else None
        content: dict[str, object] = {
            "dataset_id": self.dataset_id,
            "version": version,
            "splits": list(map(asdict, self.splits)),
        }
        if self.documents:
            content["documents"] = self.documents
        if self.staged_in:
            content["staged_in"] = self.staged_in
        return f"{json.dumps(content, indent=2)}\n".encode()


def read_record(content: bytes, where: Place) -> Record:
    try:
        return TypeAdapter(Record).validate_json(content)
    except ValidationError as error:
        raise CatalogError(where, "the export's record is damaged", "Choose a new folder.") from error


def read_listing(content: bytes, where: Place) -> Record:
    """Exports from before there were versions kept only a list of their files."""
    try:
        names = TypeAdapter(list[str]).validate_json(content)
    except ValidationError as error:
        raise CatalogError(where, "the export's record is damaged", "Choose a new folder.") from error
    files: dict[tuple[str, str], list[str]] = {}
    for name in names:
        for form, pattern in _SPLIT_IN_FILE_NAME.items():
            if match := re.fullmatch(pattern, name):
                files.setdefault((form, match[1]), []).append(name)
    return Record(None, tuple(Split(form, split, tuple(names)) for (form, split), names in files.items()))
