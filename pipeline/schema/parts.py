"""The nested parts of a schema: a column and a join."""

import posixpath
import re
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from pipeline.schema.values import (
    Encoding,
    Extension,
    FieldName,
    FormatName,
    InnerPath,
    Name,
    OneGroup,
    Position,
    Separator,
    Template,
)
from pipeline.support.filenames import stem_of

MODEL_CONFIG = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, use_attribute_docstrings=True)
_STEM = re.compile(r"\$\{stem(?:%([^}]*))?\}")


class Column(BaseModel):
    model_config = MODEL_CONFIG

    source_column: Position | str | None = None
    """The source column's name, or its position from 0."""
    dtype: Literal["string", "category", "int", "float", "file_path", "file_content"] = "string"
    """`file_path` finds the file that the cell names; `file_content` also reads it."""
    optional: bool = False
    """Leave the column out where the source lacks it."""
    path_match_strategy: Literal["direct", "exact", "contains"] = "direct"
    """How to search for a file that is not where the cell says."""
    file_extension: Extension | None = None
    """Added to a name that does not resolve as written."""
    path_template: Template | None = None
    """Composes the file's name from `${value}` and `${Other column}`."""

    value: str | None = None
    """A constant, in place of `source_column`."""
    extract: OneGroup | None = None
    """A regular expression with one group, which takes that part of the cell."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.source_column is None) == (self.value is None):
            raise ValueError("expected either source_column or value")
        return self

    @property
    def names_file(self) -> bool:
        return self.dtype in ("file_path", "file_content")


class Join(BaseModel):
    model_config = MODEL_CONFIG

    file: InnerPath
    """Sought beside the row's own file, and above. `${stem}` is that file's stem; `${stem%.en}` drops that end."""
    key: Position | str | None = None
    """The source column whose value is looked up. Without it, the files are joined line by line."""
    extract: OneGroup | None = None
    """A regular expression with one group, which takes the part of the `key` cell that is looked up."""
    file_key: Position | str | None = None
    """The joined file's column that holds the keys, if it is not called as `key` is."""
    distinct: tuple[Name, ...] = ()
    """Join only these columns. Rows that agree in them and in the key then count as one."""
    name: Name | None = None
    """Its columns also go by `<name>.<column>`. By default the file's stem."""
    format: FormatName | None = None
    """By default the file's suffix tells."""
    separator: Separator | None = None
    has_header: bool = True
    encoding: Encoding | None = None
    """By default the dataset's."""
    quoting: Literal["minimal", "none"] | None = None
    sheet: Name | None = None
    record_path: str | None = None

    @model_validator(mode="after")
    def _has_key(self) -> Self:
        if self.key is None and (self.extract or self.distinct):
            raise ValueError("expected a key, since extract and distinct apply to one")
        return self

    def file_for(self, row_file: str) -> str:
        stem = stem_of(posixpath.basename(row_file))
        return _STEM.sub(lambda placeholder: stem.removesuffix(placeholder[1] or ""), self.file)

    @property
    def label(self) -> str:
        return self.name or stem_of(posixpath.basename(self.file))

    @property
    def key_in_file(self) -> FieldName:
        if self.file_key is not None:
            return self.file_key
        return 0 if self.key is None else self.key
