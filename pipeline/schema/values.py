"""The kinds of value that a schema's keys take, each with its check."""

import posixpath
import re
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, Field

from pipeline.schema.formats import FORMATS
from pipeline.schema.strategies import STRATEGIES

FieldName = str | int
"""A source column: its name, or its position from 0."""

if TYPE_CHECKING:
    FormatName = str
    StrategyName = str
else:
    FormatName = Literal[*FORMATS]
    StrategyName = Literal[*STRATEGIES]


def inside(path: str) -> str:
    clean = posixpath.normpath(path.replace("\\", "/"))
    if clean.startswith("/") or clean.split("/")[0] == ".." or "\0" in clean:
        raise ValueError("expected a relative path that stays inside the dataset's folder")
    return clean


def _dotted(extension: str) -> str:
    if re.search(r"[/\\\0]", extension):
        raise ValueError("expected a file extension such as .wav")
    return extension if extension.startswith(".") or not extension else f".{extension}"


def _template(template: str) -> str:
    inside(template)
    return template


def _with_one_group(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groups
    except re.error as error:
        raise ValueError(f"expected a regular expression ({error.msg})") from None
    if groups != 1:
        raise ValueError("expected a regular expression with one group in round brackets")
    return pattern


def _unescaped(separator: str) -> str:
    return separator.replace("\\|", "|").replace("\\t", "\t")


def _text_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("expected an encoding such as utf-8, utf-16 or cp1252") from None
    return name


Position = Annotated[int, Field(ge=0, lt=100_000, strict=True)]
Separator = Annotated[str, Field(pattern=r'^[^"\r\n]{1,8}$'), AfterValidator(_unescaped)]
Encoding = Annotated[str, AfterValidator(_text_encoding)]
InnerPath = Annotated[str, AfterValidator(inside)]
Extension = Annotated[str, AfterValidator(_dotted)]
Name = Annotated[str, Field(min_length=1)]
Template = Annotated[str, AfterValidator(_template)]
OneGroup = Annotated[str, AfterValidator(_with_one_group)]
Role = Literal["audio", "text", "speaker", "start", "end", "duration", "split"]
