"""`catalog export`."""

import click

from pipeline.cli.options import PLACE, as_json, with_settings
from pipeline.cli.output import complain, print_json, print_table, progress, say
from pipeline.export.request import CONTAINERS, FORMATS, Request
from pipeline.support.places import Place
from pipeline.support.settings import Settings
from pipeline.support.text import counted


@click.command()
@click.argument("dataset_id", metavar="ID")
@click.option("--format", "form", type=click.Choice(FORMATS), required=True, help="The format that the trainer reads.")
@click.option("--to", type=PLACE, required=True, help="A new folder, or one that holds an export of this dataset.")
@click.option("--partition", "partitions", multiple=True, help="Only this partition. May be repeated.")
@click.option("--version", type=click.IntRange(min=1), metavar="N", help="This version, instead of the current one.")
@click.option("--audio", type=click.Choice(CONTAINERS), help="Convert each row's audio to a file of this kind.")
@click.option("--sample-rate", type=int, metavar="N", help="Resample to N hertz.")
@click.option("--mono", is_flag=True, help="Mix the channels into one.")
@click.option("--force", is_flag=True, help="Export even if over half of a partition is left out.")
@as_json
@with_settings
def export(
    settings: Settings,
    dataset_id: str,
    form: str,
    to: Place,
    partitions: tuple[str, ...],
    version: int | None,
    audio: str | None,
    sample_rate: int | None,
    mono: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Write a dataset for Hugging Face datasets, WebDataset, Kaldi, NeMo or Lhotse.

    With --audio, --sample-rate or --mono, the folder holds all its audio and can be moved.
    """
    from pipeline.catalog.dataset import Dataset
    from pipeline.export import run
    from pipeline.status.overview import overview

    with progress(f"{dataset_id}: looking for changes"):
        is_stale = version is None and any(line.status == "stale" for line in overview(settings, [dataset_id]))
    if is_stale:
        complain("warning", f"{dataset_id} has changed since it was published; `catalog ingest` brings it up to date")
    request = Request(form, to, partitions, version, force, audio, sample_rate, mono)
    with progress(dataset_id) as report_progress:
        result = run.export(Dataset(settings.out, dataset_id), request, report_progress)
    for warning in result.warnings:
        complain("warning", warning)
    if as_json:
        print_json(result)
        return
    print_table(["split", "rows"], list(result.splits.items()))
    summary = f"{counted(sum(result.left_out.values()), 'row')} left out"
    if result.left_out:
        summary += ": " + ", ".join(f"{count:,} {reason}" for reason, count in result.left_out.items())
    say(summary)
    say(f"Version {result.version} of {result.dataset_id} is in {result.folder}")
