"""All that the definitions hold of each dataset. When it changes they are reloaded. The ops read the rest."""

import re
from dataclasses import dataclass

import dagster as dg

from pipeline.browse.paths import dataset_path
from pipeline.catalog.dataset import published_ids
from pipeline.catalog.descriptions import description_of
from pipeline.ingestion.discovery import find_source
from pipeline.orchestration import partitions
from pipeline.orchestration.keys import identifier
from pipeline.orchestration.links import link_to
from pipeline.schema.descriptions import Description, describe
from pipeline.schema.registry import Entry, scan
from pipeline.storage.archives.roots import find_data
from pipeline.storage.buckets.connection import BucketError
from pipeline.storage.buckets.listing import listing_once
from pipeline.support.errors import CatalogError
from pipeline.support.markdown import code, prose
from pipeline.support.settings import Settings

_TAG_LENGTH = 63


@dataclass(frozen=True)
class Shape:
    """What a run depends on. It can start before the labels are reloaded, but not before this is."""

    partitions: dg.PartitionsDefinition | None
    """None for an invalid schema."""
    has_audio: bool
    needs: tuple[str, ...] = ()
    """The datasets that a training set is made from."""


@dataclass(frozen=True)
class Labels:
    name: str | None
    description: str
    group: str
    tags: dict[str, str]
    metadata: dict[str, dg.MetadataValue[str]]


@dataclass(frozen=True)
class Listing:
    shapes: dict[str, Shape]
    labels: dict[str, Labels]
    orphans: list[str]
    """The datasets that are published and have no schema."""


@listing_once()
def list_datasets(settings: Settings) -> Listing:
    entries = scan(settings)
    return Listing(
        shapes={entry.id: shape_of(entry) for entry in entries.values()},
        labels={entry.id: _labels_of(entry, settings) for entry in entries.values()},
        orphans=[dataset_id for dataset_id in published_ids(settings.out) if dataset_id not in entries],
    )


def shape_of(entry: Entry) -> Shape:
    if entry.error:
        return Shape(None, has_audio=False)
    return Shape(partitions.definition(entry.schema), bool(entry.schema.audio_column), tuple(entry.needs))


def has_data(entry: Entry, settings: Settings) -> bool:
    if entry.error:
        return find_data(settings.data, entry.id) is not None
    try:
        return find_source(entry.schema, settings) is not None
    except BucketError:
        raise
    except CatalogError:  # A damaged dataset must not stop the definitions from loading. The set's run says why.
        return True


def _labels_of(entry: Entry, settings: Settings) -> Labels:
    is_present = bool(entry.needs) or has_data(entry, settings)
    data_tag = {"data": "present" if is_present else "absent"}
    metadata = link_to(dataset_path(entry.id), settings)
    metadata["schema_file"] = dg.MetadataValue.path(entry.file)
    if entry.error:
        return Labels(None, f"This schema is invalid: {code(entry.error, 2000)}", "invalid", data_tag, metadata)
    schema = entry.schema
    about = description_of(schema, settings.data) if is_present else describe(schema, None)
    facts = {
        "task": schema.task,
        "strategy": schema.root_strategy,
        "language": about.language,
        "license": about.license,
    }
    tags = {name: _tag_value(value) for name, value in facts.items() if value}
    for name, text in {"name": about.name, "language": about.language, "license": about.license}.items():
        if text:
            metadata[name] = dg.MetadataValue.text(text)
    if about.url and about.url.startswith(("https://", "http://")):
        metadata["url"] = dg.MetadataValue.url(about.url)
    group = "training_sets" if schema.is_set else identifier((schema.task or "other").lower())
    return Labels(about.name, _description(entry, about, is_present), group, tags | data_tag, metadata)


def _description(entry: Entry, about: Description, is_present: bool) -> str:
    """The list of assets shows its beginning, with any Markdown spelled out."""
    schema = entry.schema
    sentences = []
    if about.name:
        sentences.append(f"{prose(about.name)}.")
    if not is_present:
        sentences.append("No data yet.")
    if about.description:
        sentences.append(f"\n\nAbout: {prose(about.description, 2000)}\n\n")
    named = getattr(schema, schema.strategy.needs[0])
    row = schema.strategy.row.format(code(", ".join(named) if isinstance(named, list) else named))
    sentences.append(f"One row is {row}.")
    if not schema.is_set:
        sentences.append(f"It is read from the folder or archive {code(entry.id)} in the data folder.")
    return " ".join(sentences)


def _tag_value(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", text)[:_TAG_LENGTH]
