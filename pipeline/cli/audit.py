"""`catalog audit`."""

import sys
from typing import TYPE_CHECKING

import click

from pipeline.cli.options import as_json, with_settings
from pipeline.cli.output import complain, print_json, print_table, progress, say
from pipeline.support.errors import CatalogError
from pipeline.support.settings import Settings
from pipeline.support.text import counted

if TYPE_CHECKING:
    from pipeline.audit.summary import Audit


@click.command()
@click.argument("ids", nargs=-1)
@click.option("--decode", is_flag=True, help="Also decode each clip, which finds truncated files. Much slower.")
@as_json
@with_settings
def audit(settings: Settings, ids: tuple[str, ...], decode: bool, as_json: bool) -> None:
    """Check the audio and the splits of the named datasets, or of all that have audio."""
    from pipeline.audit import run
    from pipeline.catalog.dataset import Dataset, published_ids

    results, failed = [], False
    for dataset_id in dict.fromkeys(ids) or published_ids(settings.out):
        try:
            dataset = Dataset(settings.out, dataset_id)
            if ids or any(footer.audio_column in footer.dtypes for footer in dataset.footers().values()):
                with progress(dataset_id) as report_progress:
                    results.append(run.audit(dataset, decode, report_progress))
                if not as_json:
                    _print_audit(results[-1])
        except CatalogError as error:
            complain("error", error)
            failed = True
    if as_json:
        print_json([result.model_dump(exclude={"fingerprints"}) for result in results])
    elif not results and not failed:
        say(f"No dataset with audio is published in {settings.out}. `catalog ingest` comes first.")
    sys.exit(failed)


def _print_audit(result: "Audit") -> None:
    from pipeline.audit.summary import CHECKS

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
    found = {check: finding for check, finding in result.findings.items() if finding.count}
    for check, finding in found.items():
        say(f"{check}: {finding.count:,}. {CHECKS[check]}, such as:")
        for example in finding.examples[:5]:
            say(f"  {example}")
    if not found:
        say("No findings.")
    say()
