"""`catalog init` and `catalog fetch`: from a download to a schema."""

import shlex

import click

from pipeline.cli import options
from pipeline.cli.options import PLACE, with_settings
from pipeline.cli.output import complain, progress, say
from pipeline.support.errors import CatalogError
from pipeline.support.places import Place
from pipeline.support.settings import Settings


@click.command()
@click.argument("path", type=PLACE)
@click.option("--write", is_flag=True, help="Also save it in the schemas folder, never over a file.")
@options.in_place
@with_settings
def init(settings: Settings, path: Place, write: bool, in_place: bool) -> None:
    """Draft a schema for a folder or archive."""
    from pipeline.draft.run import draft
    from pipeline.schema.registry import scan
    from pipeline.storage.archives.roots import find_data

    with progress(path.name) as report_progress:
        result = draft(path, settings.out, report_progress, in_place or bool(settings.in_place))
    click.echo(result.text, nl=False)
    complain("tried", result.trial)
    for doubt in result.doubts:
        complain("unsure", doubt)
    if write:
        file = settings.schemas / f"{result.dataset_id}.yaml"
        existing = scan(settings).get(result.dataset_id)
        if existing or file.exists():
            fault = f"a schema for {result.dataset_id} exists already"
            raise CatalogError(existing.file if existing else file, fault, "Edit it, or delete it first.")
        file.parent.mkdir(parents=True, exist_ok=True)
        with open(file, "x", encoding="utf-8") as stream:
            stream.write(result.text)
        found = find_data(settings.data, result.dataset_id)
        root = "" if found and found.resolve() == path.resolve() else f" --root {shlex.quote(str(path))}"
        which = f"--schema {shlex.quote(str(file))}" if settings.schema_repo else result.dataset_id
        mode = " --in-place" if in_place else ""
        complain("saved", f"{file}. Next: catalog ingest {which}{root}{mode}")


@click.command()
@click.argument("dataset_id", metavar="ID")
@click.option("--force", is_flag=True, help="Download it even if there is data, and replace an earlier archive.")
@with_settings
def fetch(settings: Settings, dataset_id: str, force: bool) -> None:
    """Download a dataset from Mozilla Data Collective. Needs MDC_API_KEY."""
    from pipeline.fetch.download import download
    from pipeline.fetch.service import Service
    from pipeline.storage.archives.roots import find_data
    from pipeline.storage.sources import is_folder

    found = find_data(settings.data, dataset_id)
    if force or not found:
        service = Service()
        with progress(dataset_id):
            listing = service.listing(dataset_id)
        dataset_id = listing.dataset_id  # What was given may be its slug.
        found = find_data(settings.data, dataset_id)
    if found and not force:
        say(f"{found} is there already; --force downloads it again.")
        return
    with progress(dataset_id) as report_progress:
        result = download(service, listing, settings.data, report_progress)
    say(f"Saved {result.archive}. Next: catalog ingest {dataset_id}, after `catalog init` if it has no schema.")
    if not result.has_checksum:
        complain("warning", "the service gave no SHA-256 for this archive, so only its size was checked")
    if found and is_folder(found):
        complain("warning", f"the folder {found} is read in place of the archive, until you move it away")
