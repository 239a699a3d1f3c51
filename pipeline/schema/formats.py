"""The registry of formats. A format is one module in `pipeline/readers/` and one line here.

The readers are named and not imported, so that a schema is checked without them, and each loads only when it is used.
"""

from collections.abc import Mapping
from typing import NamedTuple

from pipeline.schema import speech_columns


class Format(NamedTuple):
    reader: str
    """A module in `pipeline/readers/`, then the name of its `Source` class."""
    suffixes: tuple[str, ...] = ()
    """A file with one of these needs no `format` in its schema. In lower case."""
    may_have_header: bool = False
    columns: Mapping[str, Mapping[str, object]] | None = None
    """The `columns` of a schema that gives none. Without them, the file's own columns are published."""
    is_sidecar_text: bool = False
    """True if `glob` and `paired_glob` take such a file for one text, and do not hand it to the reader."""


TIMED_COLUMNS: dict[str, dict[str, object]] = {
    # Optional, so that annotations whose recordings are absent can be published. Each such row is reported.
    "audio_path": {"source_column": "audio_path", "dtype": "file_path", "optional": True},
    "transcription": {"source_column": "transcription"},
    "start_time": {"source_column": "start_time", "dtype": "float"},
    "end_time": {"source_column": "end_time", "dtype": "float"},
    "tier": {"source_column": "tier"},
    "speaker_id": {"source_column": "speaker_id"},
}
_DOCUMENT_COLUMNS = {"text": {"source_column": "text"}}

FORMATS = {
    "csv": Format("delimited.Delimited", (".csv",), may_have_header=True, is_sidecar_text=True),
    "tsv": Format("delimited.Delimited", (".tsv", ".tab"), may_have_header=True, is_sidecar_text=True),
    "pipe": Format("delimited.Delimited", (".psv",), may_have_header=True, is_sidecar_text=True),
    "txt": Format("delimited.Delimited", may_have_header=True, is_sidecar_text=True),
    "json": Format("json_index.JsonIndex", (".json",), is_sidecar_text=True),
    "jsonl": Format("json_sources.JsonLines", (".jsonl", ".ndjson"), is_sidecar_text=True),
    "parquet": Format("parquet.Parquet", (".parquet",)),
    "xlsx": Format("spreadsheets.Spreadsheet", (".xlsx", ".xlsm", ".xls", ".ods"), may_have_header=True),
    "lines": Format("lines.Lines"),
    "textgrid": Format("textgrid.TextGrid", (".textgrid",), columns=TIMED_COLUMNS),
    "eaf": Format("eaf.Eaf", (".eaf",), columns=TIMED_COLUMNS),
    "srt": Format("subtitles.Srt", (".srt",), columns=TIMED_COLUMNS),
    "vtt": Format("subtitles.Vtt", (".vtt",), columns=TIMED_COLUMNS),
    "docx": Format("docx.Docx", (".docx",), columns=_DOCUMENT_COLUMNS),
    "pdf": Format("pdf.Pdf", (".pdf",), columns=_DOCUMENT_COLUMNS),
    "tmx": Format("tmx.Tmx", (".tmx",)),
    "kaldi": Format("speech_lists.KaldiList", columns=speech_columns.LIST),
    "festival": Format("speech_lists.Festival", columns=speech_columns.LIST),
    "stm": Format("stm.Stm", (".stm",), columns=speech_columns.STM),
}


def format_of_suffix(suffix: str) -> str | None:
    return next((name for name, form in FORMATS.items() if suffix in form.suffixes), None)
