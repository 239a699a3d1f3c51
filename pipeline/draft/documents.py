"""Drafts for text in DOCX, PDF and TMX files."""

from typing import Any

from pipeline.draft.survey import Draft, Richness, Survey, sample_rows, spread
from pipeline.readers.base import Source
from pipeline.readers.registry import reader_for
from pipeline.schema import load_schema
from pipeline.support.errors import CatalogError
from pipeline.support.text import quoted

_SAMPLE_FILES = 20


def matched_files_keys(name: str, paths: list[str]) -> dict[str, Any]:
    """The keys that read every file with the format's suffix, spelled as in the first."""
    return {"format": name, "file_pattern": f"**/*.{paths[0].rpartition('.')[2]}"}


def reader_of(survey: Survey, keys: dict[str, Any], paths: list[str]) -> Source:
    """A reader of just these files, which gives every source column."""
    schema = load_schema({"dataset_id": "draft"} | keys).model_copy(update={"columns": {}})
    source = reader_for(schema, paths[0])(schema, survey.tree, paths[0])
    source.paths = paths
    return source


def document_drafts(survey: Survey) -> list[Draft]:
    """Beside audio, or among many other files, a document is a licence or a paper and not the corpus."""
    if survey.clips:
        return []
    drafts = [_draft(survey, "tmx")]
    documents = len(survey.others[".docx"]) + len(survey.others[".pdf"])
    tables = [path for suffix in (".csv", ".tsv", ".jsonl", ".xlsx", ".parquet") for path in survey.others[suffix]]
    is_beside_a_table = tables and documents < 3
    if 3 * documents >= sum(map(len, survey.others.values())) and not is_beside_a_table:
        drafts.append(_together(_draft(survey, "docx"), _draft(survey, "pdf")))
    return [draft for draft in drafts if draft]


def _together(first: Draft | None, second: Draft | None) -> Draft | None:
    """With no `format`, each file is read as its suffix says."""
    if not (first and second):
        return first or second
    patterns = [first.keys["file_pattern"], second.keys["file_pattern"]]
    keys = {"task": "LLM", "index_files": patterns, "columns": first.keys["columns"]}
    return Draft(keys, files=first.files + second.files, richness=first.richness, rows=first.rows + second.rows)


def _draft(survey: Survey, name: str) -> Draft | None:
    if not (paths := survey.others[f".{name}"]):
        return None
    keys = {"task": "LLM", "root_strategy": "glob"} | matched_files_keys(name, paths)
    sample = spread(paths, _SAMPLE_FILES)
    source = reader_of(survey, keys, sample)
    try:
        columns, rows, _ = sample_rows(source, 2)
        if not rows:
            faults = [problem.message for batch in source.batches() for problem in batch.problems]
            survey.notes.append(f"In {quoted(sample[0])}, {next(iter(faults), 'there is no text')}.")
            return None
    except CatalogError as error:
        survey.notes.append(str(error))
        return None
    if name == "tmx":
        keys["task"] = "MT"
        # A sample may lack a language, so a larger corpus is left to show its own.
        if len(sample) == len(paths):
            used = [column for column, cells in columns.items() if column != "tuid" or any(cells)]
            keys["columns"] = {column: {"source_column": column} for column in used}
    else:
        keys["columns"] = {"text": {"source_column": "text"}, "id": {"source_column": "stem"}}
    draft = Draft(keys, files=paths, richness=Richness(text=True))
    draft.rows = round(rows * len(paths) / len(sample))
    return draft
