"""Chooses among the drafts, tries the winner on a sample, and writes it out with comments."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import yaml

from pipeline.audio.clip import notes_on
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Counts
from pipeline.draft.anchors import common_folder, deepest_anchor
from pipeline.draft.annotations import annotation_drafts
from pipeline.draft.choice import choose, name_the_unexplained
from pipeline.draft.documents import document_drafts
from pipeline.draft.joins import add_joins
from pipeline.draft.json_sidecars import json_sidecar_drafts
from pipeline.draft.kaldi import kaldi_drafts
from pipeline.draft.language import add_language
from pipeline.draft.lines import line_drafts
from pipeline.draft.parquet import parquet_drafts
from pipeline.draft.sidecars import text_sidecar_drafts
from pipeline.draft.speech_lists import speech_list_drafts
from pipeline.draft.survey import Draft, Sample, Survey, sample_rows_and_files
from pipeline.draft.tables import table_drafts
from pipeline.mapping.mapper import map_source
from pipeline.mapping.plan import plan_columns
from pipeline.readers.strategies import find_sources
from pipeline.schema import Schema, load_schema
from pipeline.schema.ids import id_from_name
from pipeline.storage.archives.roots import ARCHIVE_SUFFIXES, Roots
from pipeline.storage.tree import Tree
from pipeline.support.errors import CatalogError
from pipeline.support.places import Place
from pipeline.support.text import counted, visible

DRAFTERS: list[Callable[[Survey], list[Draft]]] = [
    kaldi_drafts,
    speech_list_drafts,
    table_drafts,
    parquet_drafts,
    text_sidecar_drafts,
    json_sidecar_drafts,
    line_drafts,
    annotation_drafts,
    document_drafts,
]
"""Each offers its readings of a folder. Of two that are equally good, the earlier wins."""

_TRIAL_BATCHES = 2
_COMMENTED = ("task", "root_strategy", "base_audio_path", "has_header", "record_path", "splits", "sections", "roles")


@dataclass(frozen=True)
class Result:
    dataset_id: str
    text: str
    trial: str
    doubts: list[str]


def draft(source: Place, out: Place, progress: Callable[[str], None], in_place: bool = False) -> Result:
    """An archive is unpacked or indexed where its ingest will look for it."""
    name = source.resolve().name if source.name == ".." else source.name
    name = next((name[: -len(suffix)] for suffix in ARCHIVE_SUFFIXES if name.lower().endswith(suffix)), name)
    dataset_id = id_from_name(name) or "dataset"
    roots = Roots(Dataset(out, dataset_id).unpacked, progress, in_place=in_place, out=out, take_notes=notes_on)
    progress("looking at the files")
    survey = Survey(roots.plain_tree(source, skip=out.resolve()))
    keys: dict[str, Any] = {"dataset_id": dataset_id}
    if survey.archives and not survey.clips:
        keys, survey = _with_inner_archives(keys, survey, lambda schema: roots.tree(schema, source, out.resolve()))
    drafts = [draft for drafter in DRAFTERS for draft in drafter(survey)]
    survey.tree.check_answers()
    chosen = choose(survey, drafts, source)
    add_language(survey, chosen)
    add_joins(survey, chosen)
    name_the_unexplained(survey, chosen, source)
    keys |= chosen.keys
    progress("trying the draft")
    trial = _try(load_schema(keys), survey.tree)
    survey.tree.check_answers()
    return Result(dataset_id, _render(keys, chosen.doubts), trial, chosen.doubts)


def _with_inner_archives(
    keys: dict[str, Any], survey: Survey, tree_for: Callable[[Schema], Tree]
) -> tuple[dict[str, Any], Survey]:
    """The keys that open the dataset's archives and what is then seen, if they hold its audio."""
    anchor = deepest_anchor(survey.tree, survey.archives, common_folder(survey.other_files()))
    opening = keys | {"extract_files": sorted(path.removeprefix(anchor) for path in survey.archives)}
    try:
        opened = Survey(tree_for(load_schema(opening | {"index_file": "sample"})), leave_out=set(survey.archives))
    except CatalogError as error:
        survey.notes.append(str(error))
        return keys, survey
    return (opening, opened) if opened.clips else (keys, survey)


def _try(schema: Schema, tree: Tree) -> str:
    counts, read, left_out = Counts(), 0, 0
    samples = []
    for source in find_sources(schema, tree):
        columns, files, rows, lost = sample_rows_and_files(source, _TRIAL_BATCHES)
        read, left_out = read + rows, left_out + lost
        sample = Sample(schema, tree, source.anchors, columns, files if source.has_anchors_by_row else None)
        sample.partition = source.partition
        sample.own_paths = tuple(str(name) for name in columns if source.gives_addresses(name))
        samples.append(sample)
    if schema.columns:
        plan = plan_columns(schema, samples)
        for sample in samples:
            for table, problems in map_source(sample, plan):
                counts += Counts.of(len(table), problems)
    lacks_files = schema.required_file_columns and counts.unresolved_paths > counts.rows / 2
    if not read or lacks_files or left_out > read:
        fault = (
            f"cannot explain this data: the best draft reads {read:,} rows, and {counts.unresolved_paths:,} paths fail"
        )
        raise CatalogError(tree.root.address, fault, "Write the schema by hand: see docs/schema.md.")
    said = f"{counted(read, 'row')} read, {left_out:,} left out"
    if not schema.audio_column:
        return said
    tried = counts.rows if schema.columns else read
    resolved = tried - counts.faults_by_column.get("audio_path", 0)
    return f"{said}; {resolved:,} of {counted(tried, 'sampled path')} resolve"


def _render(keys: dict[str, Any], doubts: list[str]) -> str:
    lines = ["# Drafted by `catalog init`. Check it before you rely on it."]
    lines += [f"# Unsure: {visible(doubt)}" for doubt in doubts]
    for key, value in keys.items():
        if key == "columns":
            lines += ["columns:", *(f"  {_flow({name: column})[1:-1]}" for name, column in value.items())]
        elif key == "join":
            lines += ["join:", *(f"  - {_flow(join)}" for join in value)]
        else:
            comment = f"  # {Schema.model_fields[key].description}" if key in _COMMENTED else ""
            lines.append(_flow({key: value})[1:-1] + comment)
    return "\n".join(lines) + "\n"


def _flow(value: dict[str, Any]) -> str:
    return yaml.safe_dump(value, default_flow_style=True, sort_keys=False, allow_unicode=True, width=10**6).strip()
