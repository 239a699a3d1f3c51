"""A training set's way to a candidate version. From there it is checked and published like any dataset."""

import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from pipeline.catalog.lineage import describe_input, resolve_all, set_fingerprint
from pipeline.derive.columns import check_no_clips, check_roles, check_without_audio, partition_column, syntax_of
from pipeline.derive.hold_out import HeldOut, read_held_out
from pipeline.derive.inputs import OpenInput, open_input
from pipeline.derive.origins import Origins
from pipeline.derive.selection import Selection, selecting, task_for
from pipeline.derive.verdicts import Judge
from pipeline.derive.writing import SPLIT, hours_by, kept_rows, plan_set
from pipeline.ingestion.candidate import Candidate, finish_partitions, outline_version, unchanged_candidate
from pipeline.ingestion.discovery import Request
from pipeline.ingestion.freshness import is_made_from
from pipeline.ingestion.staging import SourceWriter
from pipeline.schema.sets import Reference
from pipeline.support.threads import result_of


def map_set(request: Request, staging: Path) -> Candidate:
    schema, dataset = request.schema, request.dataset
    versions = dict(zip(schema.references, resolve_all(schema, dataset), strict=True))
    fingerprint = set_fingerprint(schema, list(versions.values()))
    newest = dataset.newest()
    if newest and not request.force and is_made_from(fingerprint, dataset, newest):
        return unchanged_candidate(newest, newest.partitions, schema.file, ())
    (scratch := staging / "query").mkdir(parents=True)
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        distinct = {(source.id, version.number): (source, version) for source, version in versions.values()}
        opened = {key: open_input(*pair, stack, request.progress) for key, pair in distinct.items()}
        inputs = {reference: opened[source.id, version.number] for reference, (source, version) in versions.items()}
        return _build(request, inputs, fingerprint, staging, scratch)


def _build(
    request: Request, inputs: dict[Reference, OpenInput], fingerprint: str, staging: Path, scratch: Path
) -> Candidate:
    schema = request.schema
    seen = [inputs[Reference.of(text)] for text in schema.datasets or ()]
    held = [(inputs[reference], reference.partition) for reference in map(Reference.of, schema.hold_out)]
    selection, origins, held_out = _select(request, seen, held, scratch)
    plan = plan_set(schema, selection.schema)
    syntax, columns = syntax_of(schema), selection.schema.names
    check_roles(schema, plan.roles, syntax, seen, columns)
    if not plan.roles.audio:
        check_without_audio(schema, plan.roles, seen, held_out)
        if held and origins.groups:
            check_no_clips(schema, selection, origins)
    request.progress("judging the rows")
    verdicts = Judge(schema, plan.roles, origins, held_out).judge(selection, partition_column(syntax, columns))
    groups = origins.groups
    del origins  # It is the larger part of the memory in use.

    made_from = [describe_input(it.member.dataset, it.member.version, True) for it in seen]
    made_from += [describe_input(it.member.dataset, it.member.version, False) for it, _ in held if it not in seen]
    readable = tuple(dict.fromkeys(folder for it in seen for folder in it.member.version.readable))
    outline = replace(
        outline_version(request, request.dataset.newest(), plan, str(request.dataset.out), readable),
        made_from=tuple(dict.fromkeys(made_from)),
        hours_by=hours_by(verdicts, groups) if plan.roles.audio else {},
    )
    request.progress("writing the rows")
    with SourceWriter(staging, plan.arrow_schema, None, SPLIT) as writer:
        writer.declare(schema.declared_partitions)
        writer.write(kept_rows(selection, verdicts, groups, plan))
        staged = finish_partitions(writer, outline, schema.declared_partitions, fingerprint, [], [])
    return Candidate(replace(outline, partitions=tuple(staged.partitions)), staged.files, schema.file, ())


def _select(
    request: Request, seen: list[OpenInput], held: list[tuple[OpenInput, str | None]], scratch: Path
) -> tuple[Selection, Origins, HeldOut]:
    """Runs the query, and meanwhile reads what its rows will be judged by."""
    schema = request.schema
    for source in seen:
        seconds = source.facts.select(["seconds"])
        with pa.ipc.new_file(str(scratch / f"{source.member.dataset.id}.seconds"), seconds.schema) as file:
            file.write_table(seconds)
    versions = {it.member.dataset.id: it.member.version.number for it in seen}
    rows = sum(it.member.version.counts.rows for it in seen)
    request.progress("running the query")
    task = task_for(schema.query or "", schema.file, str(request.dataset.out), versions, scratch, rows)
    with selecting(task) as selection:
        held_out = read_held_out(held, schema.hold_out_by, schema.file)
        origins = Origins(seen, held_out)
        return result_of(selection), origins, held_out
