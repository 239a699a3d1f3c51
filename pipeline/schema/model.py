"""What a schema may say. The descriptions here become the JSON Schema for editors."""

import posixpath
import re
from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from pipeline.schema.formats import FORMATS
from pipeline.schema.strategies import JSON_SIDECARS, STRATEGIES, Strategy
from pipeline.support.stamps import digest
from pipeline.support.text import listed, quoted

FieldName = str | int
"""A source column: its name, or its position from 0."""

PLACEHOLDER = re.compile(r"\$\{\s*([^}]+?)\s*\}")
DATASET_ID = re.compile(r"[^\W_][\w.-]{0,127}")
GLOB_SOURCE = re.compile(r"path|name|stem|parent|content|parents\[([0-9]{1,3})\]")
_DESCRIBING_KEYS = {"name", "description", "language", "license", "url"}
UNNAMED_FILE = "schema"
"""Stands for the file in messages about a schema that was given as a mapping."""
TASK_CONTRACTS = {"ASR": ("audio_path", "transcription"), "TTS": ("audio_path", "transcription"), "LLM": ("text",)}

if TYPE_CHECKING:
    FormatName = str
    StrategyName = str
else:
    FormatName = Literal[*FORMATS]
    StrategyName = Literal[*STRATEGIES]


def id_from_name(name: str) -> str:
    """A valid dataset id made of a file's or folder's name; empty if nothing in it will do."""
    return "-".join(re.findall(r"[^\W_][\w.-]*", name))[:100]


def _inside(path: str) -> str:
    clean = posixpath.normpath(path.replace("\\", "/"))
    if clean.startswith("/") or clean.split("/")[0] == ".." or "\0" in clean:
        raise ValueError("expected a relative path that stays inside the dataset's folder")
    return clean


def _dotted(extension: str) -> str:
    if re.search(r"[/\\\0]", extension):
        raise ValueError("expected a file extension such as .wav")
    return extension if extension.startswith(".") or not extension else f".{extension}"


def _template(template: str) -> str:
    _inside(template)
    return template


InnerPath = Annotated[str, AfterValidator(_inside)]
Extension = Annotated[str, AfterValidator(_dotted)]
Name = Annotated[str, Field(min_length=1)]
Role = Literal["audio", "text", "speaker", "start", "end", "duration", "split"]


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, use_attribute_docstrings=True)


class Column(_Model):
    source_column: Annotated[int, Field(ge=0, lt=100_000, strict=True)] | str
    """The source column's name, or its position from 0."""
    dtype: Literal["string", "category", "int", "float", "file_path", "file_content"] = "string"
    """`file_path` finds the file that the cell names; `file_content` also reads it."""
    optional: bool = False
    """Leave the column out where the source lacks it."""
    path_match_strategy: Literal["direct", "exact", "contains"] = "direct"
    """How to search for a file that is not where the cell says."""
    file_extension: Extension | None = None
    """Added to a name that does not resolve as written."""
    path_template: Annotated[str, AfterValidator(_template)] | None = None
    """Composes the file's name from `${value}` and `${Other column}`."""

    @property
    def names_file(self) -> bool:
        return self.dtype in ("file_path", "file_content")


class Schema(_Model):
    """Describes how a dataset's files become one table."""

    dataset_id: str
    """Names the data folder, the output folder and the asset."""
    name: str | None = None
    """What people call the dataset."""
    description: str | None = None
    """A sentence or two about it."""
    language: str | None = None
    """The language of its rows, such as `tw`."""
    license: str | None = None
    """Its licence, such as `CC0-1.0`."""
    url: str | None = None
    """Its page."""
    task: Annotated[str, AfterValidator(str.upper)] | None = None
    """ASR and TTS need `audio_path` and `transcription`; LLM needs `text`."""
    root_strategy: StrategyName = "index"
    """Where the rows come from."""
    format: FormatName | None = None
    """The format of the index or the sidecars. By default an index's suffix tells."""
    index_file: InnerPath | None = None
    """The file that lists the rows."""
    separator: Annotated[str, Field(pattern=r'^[^"\r\n]{1,8}$')] | None = None
    """What stands between cells. Wins over `format`."""
    has_header: bool = True
    """Without a header, `source_column` is a position."""
    encoding: str = "utf-8"
    """The encoding of every text file."""
    quoting: Literal["minimal", "none"] | None = None
    """`minimal` reads quotes as CSV does; `none` keeps them as text."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark in delimited files. Settles what 1,234 means."""
    strict: bool = False
    """No searching for the index or header, and no loose matching of names."""
    base_audio_path: InnerPath | list[InnerPath] | None = None
    """The folder or folders that hold the files. May use `${Column}`."""
    columns: dict[Name, Column] = {}
    """The table's columns, by name. Without it the source is published as it is."""
    roles: dict[Role, Name | None] = {}
    """Which column holds the audio, the text and so on, where its name does not say. Null says that none does."""
    time_unit: Literal["s", "ms"] | None = None
    """The unit of the start, end and duration. By default seconds, unless the column's name ends in `_ms`."""
    file_pattern: InnerPath | None = None
    """Which files make rows, at any depth."""
    audio_extension: Extension | None = None
    """The extension of the audio beside each sidecar."""
    record_path: str | None = None
    """The JSON key that holds the list of rows."""
    splits: list[Name] | None = None
    """The split files' stems, or for `glob` the splits' folders."""
    splits_file_pattern: InnerPath = "**/*.tsv"
    """Where to look for split files."""
    sections: list[Name] | None = None
    """The folders under `section_root`, each with its own `index_file`."""
    section_root: InnerPath | None = None
    """The folder that holds the sections."""
    extract_files: list[InnerPath] | None = None
    """Archives inside the dataset to unpack first."""
    checksum: str | None = None
    """SHA-256 of the archive that this schema was written for."""

    _file: str = PrivateAttr(UNNAMED_FILE)
    _warnings: list[str] = PrivateAttr(default_factory=list)

    @field_validator("dataset_id")
    @classmethod
    def _plain_id(cls, value: str) -> str:
        if not DATASET_ID.fullmatch(value):
            raise ValueError("expected a folder name: a letter or digit, then letters, digits, '.', '_' or '-'")
        return value

    @field_validator("format", mode="before")
    @classmethod
    def _lower(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    @field_validator("separator")
    @classmethod
    def _unescaped(cls, value: str | None) -> str | None:
        return value and value.replace("\\|", "|").replace("\\t", "\t")

    @field_validator("encoding")
    @classmethod
    def _text_encoding(cls, value: str) -> str:
        try:
            "a".encode(value)
        except (LookupError, ValueError):
            raise ValueError("expected an encoding such as utf-8, utf-16 or cp1252") from None
        return value

    @field_validator("splits", "sections")
    @classmethod
    def _distinct_folders(cls, names: list[str] | None) -> list[str] | None:
        if any(count > 1 for count in Counter(map(_inside, names or ())).values()):
            raise ValueError("expected each name once")
        return names

    @model_validator(mode="after")
    def _fits_strategy(self) -> Self:
        if missing := [key for key in self.strategy.needs if not getattr(self, key)]:
            raise ValueError(f"root_strategy {self.root_strategy} needs {' and '.join(missing)}")
        if self.root_strategy == "glob" and (
            unknown := [it for it in self.wanted if not GLOB_SOURCE.fullmatch(str(it))]
        ):
            raise ValueError(f"a glob's sources are path, name, stem, parent, parents[N], content; found {unknown[0]}")
        return self

    @field_validator("roles")
    @classmethod
    def _roles_name_columns(cls, roles: dict[Role, str | None], info: ValidationInfo) -> dict[Role, str | None]:
        columns = info.data.get("columns")
        named = [name for name in roles.values() if name is not None]
        if len(set(named)) < len(named):
            raise ValueError("expected each column in one role")
        if columns and (unknown := [name for name in named if name not in (*columns, "split", "section")]):
            raise ValueError(f"{quoted(unknown[0])} is not under `columns`; expected one of {listed(columns)}")
        if columns and (audio := columns.get(roles.get("audio"))) and audio.dtype != "file_path":
            raise ValueError("expected the audio's column to have `dtype: file_path`")
        return roles

    @property
    def file(self) -> str:
        return self._file

    @property
    def is_from_file(self) -> bool:
        return self._file != UNNAMED_FILE

    @property
    def warnings(self) -> list[str]:
        return self._warnings

    @cached_property
    def digest(self) -> str:
        """Comments, layout, spelled-out defaults and the description do not change it."""
        return digest(self.model_dump_json(exclude_defaults=True, exclude=_DESCRIBING_KEYS))

    @property
    def bases(self) -> list[str]:
        return [self.base_audio_path] if isinstance(self.base_audio_path, str) else self.base_audio_path or []

    @property
    def strategy(self) -> Strategy:
        if self.root_strategy == "paired_glob" and self.format == "json":
            return JSON_SIDECARS
        return STRATEGIES[self.root_strategy]

    @property
    def declared_partitions(self) -> list[str]:
        """In source order. Empty where the data decides."""
        key = self.strategy.partitions_key
        names = (getattr(self, key) if key else None) or []
        return sorted(names) if self.root_strategy == "multi_split" else names

    @property
    def partitions_come_from_data(self) -> bool:
        """Whether the table may have a split column, and no splits are declared."""
        if self.declared_partitions or not self.split_column:
            return False
        has_unknown_columns = not self.columns and not self.strategy.audio_source
        return self.strategy.supplies_split or self.split_column in self.columns or has_unknown_columns

    @property
    def partition_column(self) -> str:
        return self.strategy.partition_column

    @property
    def audio_column(self) -> str | None:
        """The column of paths to audio files, if there is one."""
        if "audio" in self.roles:
            return self.roles["audio"]
        if self.task == "LLM":
            return None
        found = self.strategy.audio_source
        if not self.columns:
            return "audio_path" if found else None
        paths = [name for name, it in self.columns.items() if it.dtype == "file_path" or it.source_column == found]
        return "audio_path" if "audio_path" in paths else next(iter(paths), None)

    @property
    def split_column(self) -> str | None:
        """The column that says which split a row is in, should the table have it."""
        return self.roles.get("split", "split")

    @property
    def required_file_columns(self) -> list[str]:
        if not self.columns:
            return [audio] if (audio := self.roles.get("audio")) else []
        return [name for name, column in self.columns.items() if column.names_file and not column.optional]

    def placeholders(self, column: Column) -> list[str]:
        templates = [column.path_template or "", *self.bases] if column.names_file else []
        return [name for template in templates for name in PLACEHOLDER.findall(template) if name != "value"]

    @cached_property
    def wanted(self) -> dict[FieldName, bool]:
        """Each source column in use, and whether it is required."""
        wanted: dict[FieldName, bool] = {}
        for column in self.columns.values():
            for field in (column.source_column, *self.placeholders(column)):
                wanted[field] = wanted.get(field, False) or not column.optional
        return wanted
