"""`catalog export`."""

from pathlib import Path

import click

from pipeline.cli.options import PATH, as_json, with_settings
from pipeline.cli.output import complain, print_json, print_table, progress, say
from pipeline.support.settings import Settings
from pipeline.support.text import counted


@click.command()
@click.argument("dataset_id", metavar="ID")
@click.option("--format", "form", type=click.Choice(["hf", "nemo", "lhotse"]), required=True)
@click.option("--to", type=PATH, required=True, help="A new folder, or one that an earlier export wrote.")
@click.option("--partition", help="Only this partition.")
@as_json
@with_settings
def export(settings: Settings, dataset_id: str, form: str, to: Path, partition: str | None, as_json: bool) -> None:
    """Write a dataset for Hugging Face datasets, NeMo or Lhotse."""
    from pipeline.catalog.dataset import Dataset
    from pipeline.export import run
    from pipeline.status.overview import overview

    if any(line.status == "stale" for line in overview(settings, [dataset_id])):
        complain("warning", f"{dataset_id} has changed since it was published; `catalog ingest` brings it up to date")
    with progress(dataset_id) as report_progress:
        result = run.export(Dataset(settings.out, dataset_id), form, to.absolute(), partition, report_progress)
    if as_json:
        print_json(result)
        return
    print_table(["split", "rows"], list(result.splits.items()))
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in result.left_out.items())
    say(f"{counted(result.left_out.total(), 'row')} left out" + f": {reasons}" * bool(reasons))
    say(f"The export is in {result.folder}")
