"""A version of a dataset: the manifest that names its immutable files and says what they were made from."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

import pyarrow as pa
from pydantic import TypeAdapter

from pipeline.mapping.roles import Roles
from pipeline.schema.descriptions import Description
from pipeline.support.errors import CatalogError
from pipeline.support.problems import PATH_KINDS, Kind

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Counts:
    rows: int = 0
    left_out: int = 0
    problems: dict[str, int] = field(default_factory=dict)
    """By kind."""
    faults_by_column: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: int, problems: pa.Table) -> "Counts":
        if not len(problems):
            return cls(rows)
        kinds = _tally(problems["kind"])
        left_out = problems["row"].null_count - kinds.get(Kind.MISSING_SPLIT, 0)
        return cls(rows, left_out, kinds, _tally(problems["column"].drop_null()))

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.rows + other.rows,
            self.left_out + other.left_out,
            dict(Counter(self.problems) + Counter(other.problems)),
            dict(Counter(self.faults_by_column) + Counter(other.faults_by_column)),
        )

    @property
    def problem_count(self) -> int:
        return sum(self.problems.values())

    @property
    def unresolved_paths(self) -> int:
        return sum(self.problems.get(kind, 0) for kind in PATH_KINDS)


def _tally(values: pa.ChunkedArray) -> dict[str, int]:
    return {entry["values"]: entry["counts"] for entry in values.value_counts().to_pylist()}


def total(counts: Iterable[Counts]) -> Counts:
    return sum(counts, Counts())


@dataclass(frozen=True)
class StoredFile:
    name: str
    """Its path below the dataset's folder."""
    bytes: int


@dataclass(frozen=True)
class Partition:
    name: str
    key: str
    """The name as it is safe for a file and for Dagster."""
    counts: Counts
    table: StoredFile
    problems: StoredFile
    fingerprint: str
    """Of all that its rows were made from. `_inputs/<fingerprint>` lists the paths."""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Input:
    """A version that a training set was made from."""

    dataset_id: str
    version: int
    gives_rows: bool
    """False if it was only held out."""
    description: Description


@dataclass(frozen=True)
class Version:
    dataset_id: str
    number: int
    published_at: str
    task: str | None
    dtypes: dict[str, str]
    roles: Roles
    partitions: tuple[Partition, ...]
    """In source order."""
    unpublished: tuple[str, ...]
    """The declared partitions that no run has asked for yet."""
    source: str
    """The folder or archive that was given."""
    root: str
    """The folder that was read. Published paths start with it."""
    readable: tuple[str, ...]
    """The folders that content may be read from: the root and, for archives, those that it links to."""
    schema_digest: str
    schema_commit: str | None
    schema_keys: dict[str, object] | None
    """The schema itself. Format 1 did not store it."""
    made_from: tuple[Input, ...] = ()
    hours_by: dict[str, dict[str, float]] = field(default_factory=dict)
    """A training set's hours by `dataset`, by `language` and by `license`."""
    format_version: int = FORMAT_VERSION

    @property
    def counts(self) -> Counts:
        return total(partition.counts for partition in self.partitions)

    @property
    def file_sizes(self) -> dict[str, int]:
        return {file.name: file.bytes for it in self.partitions for file in (it.table, it.problems)}

    @property
    def path_columns(self) -> list[str]:
        return [name for name, dtype in self.dtypes.items() if dtype == "file_path" or name == self.roles.audio]


def serialize_manifest(version: Version) -> bytes:
    return _adapter().dump_json(version, indent=1)


def parse_manifest(content: bytes, where: object) -> Version:
    try:
        fields = json.loads(content)
        check_format(fields["format_version"], where)
        return _adapter().validate_python(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise CatalogError(
            where, "the manifest is damaged", "Restore it, or delete it to drop that version."
        ) from error


def check_format(format_version: int, where: object) -> None:
    if format_version > FORMAT_VERSION:
        fault = f"expected format version {FORMAT_VERSION}, found {format_version}"
        raise CatalogError(where, fault, "Upgrade dataset-catalog.")


@cache
def _adapter() -> TypeAdapter[Version]:
    return TypeAdapter(Version)
