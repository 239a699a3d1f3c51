"""`catalog validate`, `catalog status` and `catalog problems`: they look, and change nothing."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeline.cli.options import PATH, as_json, ready_schemas, with_settings
from pipeline.cli.output import complain, fold_idle, print_json, print_table, progress, say
from pipeline.support.settings import Settings
from pipeline.support.text import counted, short_time, sized, visible

if TYPE_CHECKING:
    from pipeline.status.overview import Line


@click.command()
@click.argument("paths", nargs=-1, type=PATH)
@click.option("--json-schema", is_flag=True, help="Print the schema language as a JSON Schema, for editors.")
@as_json
@with_settings
def validate(settings: Settings, paths: tuple[Path, ...], json_schema: bool, as_json: bool) -> None:
    """Check schema files or folders. Needs no data."""
    from pipeline.schema import Schema
    from pipeline.schema.registry import entries_of, schema_files, schemas_folder, with_set_errors

    if json_schema:
        print_json({"$schema": "https://json-schema.org/draft/2020-12/schema"} | Schema.model_json_schema())
        return
    places = paths or [ready_schemas(settings)]
    files = {file.resolve(): file for path in places for file in (schema_files(path) if path.is_dir() else [path])}
    given = entries_of(files.values())
    # A set that is checked by itself may name any dataset of the schemas folder.
    others = entries_of(schema_files(schemas_folder(settings)) if paths else [])
    entries = list(with_set_errors(given, others | given).values())
    warnings = {entry.id: [] if entry.error else entry.schema.warnings for entry in entries}
    invalid = sum(bool(entry.error) for entry in entries)
    if as_json:
        print_json(
            [
                {
                    "dataset_id": it.id,
                    "file": str(it.file),
                    "valid": not it.error,
                    "error": it.error,
                    "warnings": warnings[it.id],
                }
                for it in entries
            ]
        )
    else:
        for entry in entries:
            for warning in warnings[entry.id]:
                complain("warning", warning)
            if entry.error:
                complain("error", entry.error)
        valid = counted(len(entries) - invalid, "valid schema")
        say(f"{valid}, {invalid:,} invalid" if invalid else valid)
    sys.exit(bool(invalid))


@click.command()
@as_json
@with_settings
def status(settings: Settings, as_json: bool) -> None:
    """Show what is published, stale, failed or without data."""
    from pipeline.status.overview import overview

    if settings.schema_repo:
        ready_schemas(settings)
    with progress("looking for changes"):
        lines = overview(settings)
    if as_json:
        print_json(lines)
        return
    shown, folded = fold_idle(lines, lambda line: line.status == "no_data" and line.rows is None)
    if shown:
        header = ["dataset", "partition", "status", "version", "task", "rows", "problems", "hours", "published (UTC)"]
        print_table([*header, "commit", "name"], map(_status_row, shown))
    if folded:
        say(f"{counted(folded, 'dataset')} with no data in {settings.data}; --json lists them")
    datasets = {line.dataset_id: line for line in lines if line.version}.values()
    if corpora := [line for line in datasets if not line.is_set]:
        say(_totals(corpora, sum(line.rows or 0 for line in lines if not line.is_set)))
    for line in datasets:
        if line.version != line.newest_version:
            say(f"{line.dataset_id} is rolled back to version {line.version} from {line.newest_version}.")
    if prunable := sum(line.prunable_bytes or 0 for line in datasets):
        say(f"Older versions take {sized(prunable)}, which `catalog prune --keep 1` would free.")
    if not lines:
        say(f"There are no schemas in {settings.schemas}, and nothing is published in {settings.out}.")
    for error in dict.fromkeys(line.error for line in lines if line.error):
        complain("error", error)


def _totals(corpora: list["Line"], rows: int) -> str:
    """Training sets are left out, as their rows are counted where they came from."""
    totals = f"In all: {counted(len(corpora), 'dataset')}, {counted(rows, 'row')}"
    hours = [line.dataset_hours for line in corpora if line.dataset_hours is not None]
    if not hours:
        return f"{totals}. `catalog audit` measures the hours."
    audited = "" if len(hours) == len(corpora) else f" in the {len(hours):,} that the audit has measured"
    return f"{totals}, {sum(hours):,.2f} hours{audited}, with each clip counted once."


def _status_row(line: "Line") -> list[object]:
    figures = [line.rows, line.problems, line.hours]
    origin = [short_time(line.published_at), (line.schema_commit or "")[:7]]
    return [line.dataset_id, line.partition, line.status, line.version, line.task, *figures, *origin, line.name]


@click.command()
@click.argument("dataset_id", metavar="ID")
@click.option(
    "--limit", type=click.IntRange(0), default=10, show_default=True, help="Examples of each kind; 0 for all."
)
@click.option("--version", "number", type=click.IntRange(1), help="Show this version instead of the last run.")
@as_json
@with_settings
def problems(settings: Settings, dataset_id: str, limit: int, number: int | None, as_json: bool) -> None:
    """Show what went wrong in a dataset, where, and what would mend it."""
    from pipeline.catalog.dataset import Dataset
    from pipeline.status.diagnosis import FAILED, diagnose
    from pipeline.support.problems import PROBLEM_SCHEMA, place

    groups = diagnose(Dataset(settings.out, dataset_id), limit or None, number)
    if as_json:
        fields = PROBLEM_SCHEMA.names
        print_json(
            [vars(it) | {"examples": [dict(zip(fields, p, strict=False)) for p in it.examples]} for it in groups]
        )
        return
    for group in groups:
        if group.kind == FAILED:
            say(f"The last run failed: {group.examples[0].message}")
            say()
            continue
        say(f"{group.kind}: {group.count:,}")
        print_table(
            ["where", "column", "value", "message"],
            [[place(it), it.column, visible(it.value or "", 70), it.message] for it in group.examples],
        )
        if group.count > len(group.examples):
            say(f"and {group.count - len(group.examples):,} more; --limit 0 shows all")
        say(group.remedy)
        say()
    if not groups:
        say(f"{dataset_id} has no problems.")
