"""The first stage: which sources a dataset has, and which of them must be read."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from pipeline.audio.clip import notes_on
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.inputs import latest_fingerprints
from pipeline.catalog.manifest import Partition, Version
from pipeline.catalog.names import partition_keys
from pipeline.ingestion.freshness import partitions_from, up_to_date, was_read_in_place
from pipeline.mapping.plan import Plan, plan_columns
from pipeline.readers.base import Source
from pipeline.readers.strategies import find_sources
from pipeline.schema import Schema
from pipeline.storage.archives.roots import Roots, find_data, real_source
from pipeline.storage.archives.urls import releases_in
from pipeline.support.errors import CatalogError
from pipeline.support.places import BucketPath, Place, is_within
from pipeline.support.settings import Settings


@dataclass(frozen=True)
class Request:
    """One ingest, as the CLI, Python or Dagster asks for it."""

    schema: Schema
    source: Place
    """The dataset's folder or archive."""
    dataset: Dataset
    force: bool = False
    max_unresolved: float | None = None
    """None judges what has changed by the default share, and lets what was accepted before stand."""
    only: Collection[str] = ()
    """The keys of the declared partitions to bring up to date; all if empty."""
    schema_commit: str | None = None
    progress: Callable[[str], None] = lambda message: None
    in_place: bool | None = None
    """None reads an archive in place if the newest version did."""


@dataclass(frozen=True)
class Discovery:
    sources: tuple[Source, ...]
    """In source order."""
    to_read: tuple[Source, ...]
    plan: Plan | None
    """None if there is nothing to read."""
    kept: tuple[Partition, ...]
    """The partitions that the next version takes from the newest as they are."""
    newest: Version | None
    warnings: tuple[str, ...]


def find_source(schema: Schema, settings: Settings) -> Place | None:
    """A corpus's folder or archive. For a set it is the output folder, once all that the set needs is published."""
    if not schema.is_set:
        return find_data(settings.data, schema.dataset_id)
    is_ready = all(Dataset(settings.out, reference.dataset_id).newest() for reference in schema.references)
    return settings.out if is_ready else None


def discover(request: Request) -> Discovery:
    schema, dataset = request.schema, request.dataset
    newest = dataset.newest()  # First, so that data which is older than a version is never published after it.
    in_place = was_read_in_place(newest) if request.in_place is None else request.in_place
    roots = Roots(dataset.unpacked, request.progress, in_place=in_place, out=dataset.out, take_notes=notes_on)
    tree = roots.tree(schema, request.source, skip=dataset.out.resolve())
    if isinstance(dataset.out, BucketPath):
        tree.uploads = dataset.out / ".unpacked" / dataset.id
    sources = find_sources(schema, tree)
    chosen = _chosen(request, sources, newest)
    unchanged = [] if request.force else up_to_date(chosen, dataset, newest)
    to_read = [source for source in chosen if source not in unchanged]
    plan = plan_columns(schema, sources) if to_read else None
    if plan and newest and not _fits_beside(newest, schema, plan):
        to_read = [source for source in sources if source in chosen or partitions_from(source, newest)]
    fingerprints = latest_fingerprints(dataset, newest) if newest else {}
    kept = [
        replace(partition, fingerprint=fingerprints[partition.key])
        for source in sources
        if source not in to_read
        for partition in partitions_from(source, newest)
    ]
    return Discovery(tuple(sources), tuple(to_read), plan, tuple(kept), newest, tuple(roots.warnings))


def _chosen(request: Request, sources: list[Source], newest: Version | None) -> list[Source]:
    keys = partition_keys(request.schema.declared_partitions)
    # After a rollback the partitions that were not asked for would come back from the version that was turned down.
    if not keys or not request.only or request.dataset.current() != newest:
        return sources
    return [source for source in sources if keys[source.partition or ""] in request.only]


def _fits_beside(version: Version, schema: Schema, plan: Plan) -> bool:
    """Whether new partitions may stand beside the version's. All of one version have one schema and one root."""
    same_columns = list(version.dtypes.items()) == list(plan.dtypes.items())
    tree = plan.sources[0].tree
    same_data = version.root == tree.root.address and releases_in(version.readable) == releases_in(tree.volume.readable)
    return same_columns and version.schema_digest == schema.digest and same_data


def check_output_is_apart(request: Request) -> None:
    if request.schema.is_set:
        return
    out, given = request.dataset.out.resolve(), real_source(request.source)
    # An output folder inside the root is skipped, but the links that lay inner archives over it would hide it.
    is_around = is_within(out, given) and (out == given or request.schema.extract_files)
    if is_around or is_within(given, out / request.dataset.id):
        raise CatalogError(given, "the output would be written into the source", "Choose another output folder.")
