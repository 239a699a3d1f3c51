"""`catalog history`, `diff`, `rollback` and `prune`."""

from typing import TYPE_CHECKING

import click

from pipeline.cli.options import as_json, with_settings
from pipeline.cli.output import complain, print_json, print_table, progress, say
from pipeline.support.settings import Settings
from pipeline.support.text import counted, listed, quoted, short_time, sized

if TYPE_CHECKING:
    from pipeline.catalog.diff import Diff, Example

VERSION = click.IntRange(1)


@click.command()
@click.argument("dataset_id", metavar="ID")
@as_json
@with_settings
def history(settings: Settings, dataset_id: str, as_json: bool) -> None:
    """List a dataset's versions, oldest first."""
    from pipeline.catalog.dataset import Dataset

    dataset = Dataset(settings.out, dataset_id)
    dataset.settle_if_allowed()
    current = dataset.version().number
    versions = dataset.history()
    if as_json:
        print_json(
            [
                {
                    "version": it.number,
                    "published_at": it.published_at,
                    "rows": it.counts.rows,
                    "schema_commit": it.schema_commit,
                    "current": it.number == current,
                }
                for it in versions
            ]
        )
        return
    print_table(
        ["version", "published (UTC)", "rows", "problems", "commit", ""],
        [
            [
                it.number,
                short_time(it.published_at),
                it.counts.rows,
                it.counts.problem_count,
                (it.schema_commit or "")[:7],
                "current" if it.number == current else "",
            ]
            for it in versions
        ],
    )


@click.command()
@click.argument("dataset_id", metavar="ID")
@click.argument("first", metavar="[FROM", type=VERSION, required=False)
@click.argument("second", metavar="[TO]]", type=VERSION, required=False)
@click.option(
    "--limit", type=click.IntRange(0), default=10, show_default=True, help="Examples of each kind; 0 for all."
)
@as_json
@with_settings
def diff(settings: Settings, dataset_id: str, first: int | None, second: int | None, limit: int, as_json: bool) -> None:
    """Show the rows that differ between two versions.

    By default it shows the last change. With FROM alone it compares that version to the current one.
    """
    from pipeline.catalog import diff as differences
    from pipeline.catalog.dataset import Dataset

    with progress(dataset_id):
        result = differences.diff(Dataset(settings.out, dataset_id), first, second, limit or None)
    if as_json:
        print_json(result)
    else:
        _print_diff(result)


def _print_diff(result: "Diff") -> None:
    counts = {"added": result.added, "removed": result.removed, "changed": result.changed, "moved": result.moved}
    start = f"version {result.from_version}" if result.from_version else "nothing"
    summary = ", ".join(f"{count:,} {change}" for change, count in counts.items())
    say(f"{result.dataset_id}, from {start} to version {result.to_version}: {summary}")
    if result.columns_added:
        say(f"New columns: {listed(result.columns_added)}")
    if result.columns_removed:
        say(f"Columns that are gone: {listed(result.columns_removed)}")
    if result.examples:
        print_table(["change", "partition", "clip", "text"], map(_example_row, result.examples))
    if (hidden := sum(counts.values()) - len(result.examples)) > 0:
        say(f"and {hidden:,} more; --limit 0 shows all")


def _example_row(example: "Example") -> list[object]:
    partition = f"{example.moved_from} -> {example.partition}" if example.moved_from else example.partition
    clip = example.clip if example.start is None else f"{example.clip} at {example.start:g} s"
    edits = [f"{name}: {_cell(old)} -> {_cell(new)}" for name, (old, new) in example.cells.items()]
    return [example.change, partition, clip, "; ".join(edits) if example.change == "changed" else example.text]


def _cell(value: object) -> str:
    return "null" if value is None else quoted(value)


@click.command()
@click.argument("dataset_id", metavar="ID")
@click.argument("number", metavar="VERSION", type=VERSION)
@as_json
@with_settings
def rollback(settings: Settings, dataset_id: str, number: int, as_json: bool) -> None:
    """Make a version current, until the schema or the data changes again."""
    from pipeline.catalog.dataset import Dataset
    from pipeline.catalog.rollback import roll_back

    with progress(dataset_id) as report_progress:
        version = roll_back(Dataset(settings.out, dataset_id), number, report_progress)
    if as_json:
        print_json({"dataset_id": dataset_id, "version": version.number, "rows": version.counts.rows})
    else:
        say(f"{dataset_id} is at version {version.number}, with {counted(version.counts.rows, 'row')}.")
        say("That holds until its schema or its data changes again.")


@click.command()
@click.argument("ids", nargs=-1)
@click.option("--keep", type=click.IntRange(0), required=True, help="How many of the newest versions stay.")
@click.option("--dry-run", is_flag=True, help="Say what would be deleted, and delete nothing.")
@as_json
@with_settings
def prune(settings: Settings, ids: tuple[str, ...], keep: int, dry_run: bool, as_json: bool) -> None:
    """Delete older versions, and the unpacked audio that only they use."""
    from pipeline.catalog import prune as pruning
    from pipeline.catalog.dataset import Dataset, published_ids

    datasets = [Dataset(settings.out, name) for name in dict.fromkeys(ids) or published_ids(settings.out)]
    for dataset in datasets:
        if ids and not dataset.newest():  # Before anything is deleted, as the call may be a mistake.
            raise dataset.not_published()
    prune_one = pruning.preview_prune if dry_run else pruning.prune
    results = []
    with progress("prune") as report_progress:
        for dataset in datasets:
            report_progress(dataset.id)
            results.append(prune_one(dataset, keep))
    for result in results:
        for number in result.in_use:
            complain("warning", f"{result.dataset_id}: version {number} is being read, so it stays")
    if as_json:
        print_json(results)
        return
    pruned = [result for result in results if result.versions or result.bytes]
    if not pruned:
        say("There is nothing to prune.")
        return
    rows = [[it.dataset_id, ", ".join(map(str, it.versions)), sized(it.bytes)] for it in pruned]
    print_table(["dataset", "versions", "space"], rows)
    freed = sized(sum(result.bytes for result in pruned))
    say(f"This would free {freed}. Nothing was deleted." if dry_run else f"Freed {freed}.")
