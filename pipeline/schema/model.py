"""What a schema may say. The descriptions here become the JSON Schema for editors."""

import re
from collections import Counter
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from pipeline.schema.formats import FORMATS, format_of_suffix
from pipeline.schema.ids import DATASET_ID
from pipeline.schema.parts import MODEL_CONFIG, Column, Join
from pipeline.schema.sets import DatasetReferences, PartitionReference, Reference, Shares
from pipeline.schema.speech_columns import KALDI_FOLDER
from pipeline.schema.strategies import INDEX_FILES, JSON_SIDECARS, MATCHED_FILES, STRATEGIES, Strategy
from pipeline.schema.values import (
    Encoding,
    Extension,
    FieldName,
    FormatName,
    InnerPath,
    Name,
    Role,
    Separator,
    StrategyName,
    inside,
)
from pipeline.support.filenames import suffix_of
from pipeline.support.fingerprints import digest
from pipeline.support.text import listed, quoted

PLACEHOLDER = re.compile(r"\$\{\s*([^}]+?)\s*\}")
GLOB_SOURCE = re.compile(r"path|name|stem|parent|content|parents\[([0-9]{1,3})\]")
PATH_SOURCE = re.compile(r"stem|parent|parents\[[0-9]{1,3}\]")
"""The source columns that an index file's path gives to its rows."""
_DESCRIBING_KEYS = {"name", "description", "language", "license", "url"}
_SET_KEYS = {"datasets", "query", "hold_out", "hold_out_by"}
_CORPUS_KEYS = {"columns", "join", "splits", "sections", "index_file", "file_pattern"}
UNNAMED_FILE = "schema"
"""Stands for the file in messages about a schema that was given as a mapping."""
TASK_CONTRACTS = {"ASR": ("audio_path", "transcription"), "TTS": ("audio_path", "transcription"), "LLM": ("text",)}


def _format_name(name: str | None, pattern: str) -> str | None:
    return name.lower() if name else format_of_suffix(suffix_of(pattern))


class Schema(BaseModel):
    """Describes how a dataset's files become one table."""

    model_config = MODEL_CONFIG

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
    index_files: InnerPath | list[InnerPath] | None = None
    """In place of `index_file`: one or more patterns, whose matches are all read."""
    join: list[Join] = []
    """Further files, whose columns are added to the rows."""
    sheet: Name | None = None
    """The sheet of a spreadsheet."""
    tiers: list[Name] | None = None
    """The tiers of an annotation that give rows."""
    separator: Separator | None = None
    """What stands between cells. Wins over `format`."""
    has_header: bool = True
    """Without a header, `source_column` is a position."""
    encoding: Encoding = "utf-8"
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
    datasets: DatasetReferences | None = None
    """All that a training set's query sees. `id@3` pins a version."""
    query: str | None = None
    """One SELECT, which gives a training set's rows."""
    hold_out: list[PartitionReference] = []
    """Datasets or partitions, as `id/test`. No row of the set shares anything with their rows."""
    hold_out_by: Annotated[list[Literal["audio", "speaker", "sentence"]], Field(min_length=1)] = [
        "audio",
        "speaker",
        "sentence",
    ]
    """What counts as sharing."""
    split: Shares | None = None
    """The share of each partition of a training set. Without it, rows keep their partition."""

    _file: str = PrivateAttr(UNNAMED_FILE)
    _warnings: list[str] = PrivateAttr(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _with_the_formats_columns(cls, keys: Any) -> Any:
        if not isinstance(keys, dict) or keys.get("columns"):
            return keys
        if keys.get("root_strategy") == "kaldi":
            return keys | {"columns": KALDI_FOLDER}
        files = keys.get("index_file") or keys.get("index_files") or keys.get("file_pattern") or ""
        first = str(files[0] if isinstance(files, list) else files)
        # A glob lists files of any kind, so only a declared format makes it read them.
        name = _format_name(str(keys.get("format") or ""), "" if keys.get("root_strategy") == "glob" else first)
        form = FORMATS.get(name or "")
        return keys | {"columns": form.columns} if form and form.columns else keys

    @field_validator("join", "tiers", "datasets", "hold_out", "hold_out_by", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return value if isinstance(value, list) or value is None else [value]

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

    @field_validator("splits", "sections")
    @classmethod
    def _distinct_folders(cls, names: list[str] | None) -> list[str] | None:
        if any(count > 1 for count in Counter(map(inside, names or ())).values()):
            raise ValueError("expected each name once")
        return names

    @model_validator(mode="after")
    def _fits_strategy(self) -> Self:
        if missing := [key for key in self.strategy.needs if not getattr(self, key)]:
            raise ValueError(f"root_strategy {self.root_strategy} needs {' and '.join(missing)}")
        if misplaced := sorted(self.model_fields_set & (_CORPUS_KEYS if self.is_set else _SET_KEYS)):
            raise ValueError(f"root_strategy {self.root_strategy} takes no {misplaced[0]}")
        if self.is_set and self.split_column != "split":
            raise ValueError("a set's partitions come from `split` or the query's column `partition`, not from a role")
        if self.index_files and (self.index_file or self.root_strategy != "index"):
            raise ValueError("index_files stands in place of index_file, with the root_strategy index")
        is_plain_glob = self.strategy is STRATEGIES["glob"] and not self.join
        if is_plain_glob and (unknown := [it for it in self.wanted if not GLOB_SOURCE.fullmatch(str(it))]):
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
        if self.root_strategy in ("glob", "paired_glob") and not FORMATS[self.file_format or "txt"].is_sidecar_text:
            return MATCHED_FILES
        return INDEX_FILES if self.index_files else STRATEGIES[self.root_strategy]

    @property
    def is_set(self) -> bool:
        return self.root_strategy == "query"

    @property
    def references(self) -> list[Reference]:
        """All that a training set is made from."""
        return list(dict.fromkeys(map(Reference.of, [*(self.datasets or ()), *self.hold_out])))

    @property
    def index_patterns(self) -> list[str]:
        patterns = self.index_files or self.file_pattern or []
        return [patterns] if isinstance(patterns, str) else patterns

    @property
    def has_many_indexes(self) -> bool:
        return self.root_strategy == "multi_sections" or bool(self.index_files)

    @property
    def file_format(self) -> str | None:
        """As declared, or as the suffix of the index tells."""
        if self.root_strategy == "glob":
            return self.format
        named = self.splits_file_pattern if self.root_strategy == "multi_split" else self.index_file
        return _format_name(self.format, named or next(iter(self.index_patterns), ""))

    @property
    def declared_partitions(self) -> list[str]:
        """In source order. Empty where the data decides."""
        key = self.strategy.partitions_key
        names = list((getattr(self, key) if key else None) or [])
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
            return "audio_path" if found or self.is_set else None
        paths = [
            name
            for name, it in self.columns.items()
            if it.dtype == "file_path" or (found and it.source_column == found)
        ]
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

    def for_joined_file(self, join: Join, path: str) -> "Schema":
        """How to read the file, with all its columns."""
        keys = join.model_dump(include={"format", "separator", "has_header", "quoting", "sheet", "record_path"})
        keys |= {"encoding": join.encoding or self.encoding, "strict": self.strict}
        return Schema.model_validate({"dataset_id": self.dataset_id, "index_file": path} | keys)

    def placeholders(self, column: Column) -> list[str]:
        templates = [column.path_template or "", *self.bases] if column.names_file else []
        return [name for template in templates for name in PLACEHOLDER.findall(template) if name != "value"]

    @cached_property
    def wanted(self) -> dict[FieldName, bool]:
        """Each source column in use, and whether it is required."""
        wanted: dict[FieldName, bool] = {}
        for column in self.columns.values():
            for field in (column.source_column, *self.placeholders(column)):
                if field is not None:
                    wanted[field] = wanted.get(field, False) or not column.optional
        if self.columns:
            wanted |= {join.key: True for join in self.join if join.key is not None}
        return wanted
