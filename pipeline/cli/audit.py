"""`catalog audit`."""

import sys
from typing import TYPE_CHECKING

import click

from pipeline.cli.options import as_json, with_settings
from pipeline.cli.output import complain, print_json, print_table, progress, say
from pipeline.support.errors import CatalogError
from pipeline.support.settings import Settings
from pipeline.support.stopping import stop_if_interrupted
from pipeline.support.text import counted

if TYPE_CHECKING:
    from pipeline.audit.summary import Audit

_STALE = {
    "stale": "the table is stale: its schema or data has changed since it was published; `catalog ingest` updates it",
    "failed": "the table may be stale: the last ingest failed, and `catalog problems` says why",
    "invalid": "the table may be stale: `catalog status` shows an error for this dataset",
}


@click.command()
@click.argument("ids", nargs=-1)
@click.option("--decode", is_flag=True, help="Also decode each clip, which finds damage and silence. Much slower.")
@click.option(
    "--limit", type=click.IntRange(min=0), default=10, show_default=True, help="Findings of each check; 0 for all."
)
@as_json
@with_settings
def audit(settings: Settings, ids: tuple[str, ...], decode: bool, limit: int, as_json: bool) -> None:
    """Check the audio and the splits of the named datasets, or of all that have audio."""
    from pipeline.catalog.dataset import published_ids

    results, failed = [], False
    for dataset_id in dict.fromkeys(ids) or published_ids(settings.out):
        try:
            if ids or _has_audio(settings, dataset_id):
                results.append(_audit(settings, dataset_id, decode, limit))
                if not as_json:
                    _print_audit(results[-1])
        except CatalogError as error:
            stop_if_interrupted()
            complain("error", error)
            failed = True
    if as_json:
        print_json(results)
    elif not results and not failed:
        say(f"No dataset with audio is published in {settings.out}. `catalog ingest` comes first.")
    sys.exit(failed)


def _has_audio(settings: Settings, dataset_id: str) -> bool:
    from pipeline.catalog.dataset import Dataset
    from pipeline.catalog.reading import open_version

    with open_version(Dataset(settings.out, dataset_id)) as opened:
        return opened.version.roles.audio is not None


def _audit(settings: Settings, dataset_id: str, decode: bool, limit: int) -> "Audit":
    from pipeline.audit import run
    from pipeline.catalog.dataset import Dataset
    from pipeline.status.overview import overview

    with progress(dataset_id) as report_progress:
        result = run.audit(Dataset(settings.out, dataset_id), decode, report_progress, limit)
        report_progress("looking for changes")
        statuses = {line.status for line in overview(settings, [dataset_id])}
    result.warnings.extend(warning for status, warning in _STALE.items() if status in statuses)
    for warning in result.warnings:
        complain("warning", f"{dataset_id}: {warning}")
    return result


def _print_audit(result: "Audit") -> None:
    length = f"{result.seconds / 3600:,.2f} hours ({result.seconds:,.0f} s)"
    say(f"{result.dataset_id}: {counted(result.clips, 'distinct clip')}, {length}")
    print_table(
        ["partition", "rows", "clips", "hours", "superset of"],
        [
            [name, it.rows, it.clips, it.seconds / 3600, ", ".join(it.contains)]
            for name, it in result.partitions.items()
        ],
    )
    for line in result.histogram_lines():
        say(line)
    _print_findings(result)
    for reason in dict.fromkeys(result.not_checked.values()):
        checks = [check for check, why in result.not_checked.items() if why == reason]
        say(f"Not checked: {', '.join(checks)}: {reason}.")
    say()


def _print_findings(result: "Audit") -> None:
    from pipeline.audit.checks import CHECKS

    found = {check: finding for check, finding in result.findings.items() if finding.count}
    for check, finding in found.items():
        say(f"{check}: {finding.count:,}. {CHECKS[check].finds}. {CHECKS[check].remedy}")
        for example in finding.examples:
            say(f"  {example}")
        if hidden := finding.count - len(finding.examples):
            say(f"  and {hidden:,} more, which --limit 0 shows")
    if not found:
        say("No findings in the checks that could be made." if result.not_checked else "No findings.")
