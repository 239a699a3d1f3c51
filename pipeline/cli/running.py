"""`catalog dev` and `catalog ingest`."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeline.cli import options
from pipeline.cli.options import PATH, PLACE, as_json, ready_schemas, with_settings
from pipeline.cli.output import complain, fold_idle, print_json, print_table, progress, say
from pipeline.support.errors import CatalogError
from pipeline.support.places import Place
from pipeline.support.settings import DEFAULT_MAX_UNRESOLVED, Settings
from pipeline.support.stopping import stop_if_interrupted
from pipeline.support.text import counted

if TYPE_CHECKING:
    from pipeline.ingestion.run import Report


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True, help="The port on 127.0.0.1.")
@with_settings
def dev(settings: Settings, port: int) -> None:
    """Start Dagster's UI and daemon on this machine, and the catalog's browser."""
    with progress("loading Dagster"):
        from pipeline.orchestration.server import serve

    serve(settings, port, say)
    os._exit(0)  # As in `browse`, whose pages this serves too.


@click.command()
@click.argument("ids", nargs=-1)
@click.option("--schema", "schema_file", type=PATH, help="One schema file, in place of the schemas folder.")
@click.option("--root", type=PLACE, help="One dataset's folder or archive, in place of the data folder.")
@click.option("--force", is_flag=True, help="Read what is unchanged again, accept lost rows, and end a rollback.")
@click.option(
    "--max-unresolved",
    type=click.FloatRange(0, 1),
    help=f"The share of a required file column that may be unresolved. [default: {DEFAULT_MAX_UNRESOLVED}]",
)
@options.in_place
@as_json
@with_settings
def ingest(
    settings: Settings,
    ids: tuple[str, ...],
    schema_file: Path | None,
    root: Place | None,
    force: bool,
    max_unresolved: float | None,
    in_place: bool,
    as_json: bool,
) -> None:
    """Publish the named datasets, or all that have data."""
    if schema_file and ids:
        raise click.UsageError("Give dataset ids or --schema, not both.")
    if root and not schema_file and len(ids) != 1:
        raise click.UsageError("--root needs --schema or one dataset id.")
    from pipeline.catalog.dataset import Dataset
    from pipeline.derive.dispatch import make_candidate
    from pipeline.ingestion import run
    from pipeline.ingestion.discovery import Request, find_source
    from pipeline.schema import registry
    from pipeline.support import git

    folder = schema_file.parent if schema_file else ready_schemas(settings)
    entries = registry.entries_of([schema_file]) if schema_file else registry.scan(settings)
    commits, by_name = git.commits(folder), bool(ids or schema_file)
    reports = []
    chosen = list(registry.in_dependency_order(registry.select(entries, ids, folder)))
    for number, entry in enumerate(chosen, 1):
        subject = f"{entry.id} ({number:,} of {len(chosen):,})" if len(chosen) > 1 else entry.id
        try:
            schema = entry.schema
            if source := root or find_source(schema, settings):
                with progress(subject) as report_progress:
                    dataset, commit = Dataset(settings.out, entry.id), commits.get(entry.file)
                    request = Request(schema, source, dataset, force, max_unresolved, (), commit, report_progress)
                    request = replace(request, in_place=in_place or settings.in_place)
                    reports.append(run.ingest(request, make_candidate))
            else:
                error = str(run.no_data(settings.data, schema)) if by_name else None
                reports.append(run.Report(entry.id, "no_data", error=error))
        except CatalogError as failure:
            stop_if_interrupted()
            reports.append(run.Report(entry.id, "failed", error=str(failure)))
    if as_json:
        print_json(reports)
    else:
        _print_reports(reports, settings)
    for report in reports:
        for warning in report.warnings:
            complain("warning", f"{report.dataset_id}: {warning}")
        if report.error:
            complain("error", f"{report.dataset_id}: {report.error}")
    sys.exit(any(report.error for report in reports))


def _print_reports(reports: list["Report"], settings: Settings) -> None:
    from pipeline.support.problems import INTENDED_KINDS

    shown, folded = fold_idle(reports, lambda report: report.status == "no_data")
    if shown:
        header = ["dataset", "status", "version", "rows", "partitions", "unresolved paths", "problems"]
        print_table(header, map(_report_row, shown))
    if folded:
        say(f"{counted(folded, 'dataset')} with no data in {settings.data}")
    if not reports:
        say("There are no schemas. `catalog init PATH --write` drafts one.")
    for report in reports:
        if report.made_from and report.status == "published":
            _print_set(report)
    if any(report.partitions for report in reports):
        say(f"The tables are in {settings.out}")
    if troubled := next((report for report in reports if report.problems.keys() - INTENDED_KINDS), None):
        say(f"To see what went wrong, and where: catalog problems {troubled.dataset_id}")


def _print_set(report: "Report") -> None:
    sources = ", ".join(f"{name}@{number}" for name, number in report.made_from.items())
    dropped = ", ".join(f"{count:,} {kind}" for kind, count in report.problems.items()) or "nothing"
    say(f"{report.dataset_id} is made from {sources}. Dropped: {dropped}.")
    for by, hours in report.hours.items():
        say(f"  hours by {by}: " + ", ".join(f"{name} {amount:,.2f}" for name, amount in hours.items()))


def _report_row(report: "Report") -> list[object]:
    if not report.partitions:
        return [report.dataset_id, report.status, None, None, None, None, None]
    counts = [report.rows, len(report.partitions), report.unresolved_paths, sum(report.problems.values())]
    return [report.dataset_id, report.status, report.version, *counts]
