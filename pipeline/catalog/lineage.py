"""The versions that a training set is made from."""

from pipeline.catalog.dataset import Dataset, published_ids
from pipeline.catalog.descriptions import stored_description
from pipeline.catalog.manifest import Input, Version
from pipeline.schema import Schema
from pipeline.schema.sets import Reference
from pipeline.support.errors import CatalogError
from pipeline.support.fingerprints import digest
from pipeline.support.text import quoted

SET_VERSION = 2
"""Raise it when the same inputs come to give another set."""


def resolve_all(schema: Schema, dataset: Dataset) -> list[tuple[Dataset, Version]]:
    """One for each of the schema's references."""
    return [_resolve(schema, dataset, reference) for reference in schema.references]


def _resolve(schema: Schema, dataset: Dataset, reference: Reference) -> tuple[Dataset, Version]:
    """A held-out partition of a dataset that the set pins is taken from the pinned version."""
    pins = {it.dataset_id: it.version for it in map(Reference.of, schema.datasets or ())}
    source = Dataset(dataset.out, reference.dataset_id)
    if source.id == dataset.id:
        raise CatalogError(schema.file, f"{quoted(source.id)} is made from itself", "Mend `datasets` or `hold_out`.")
    source.settle_if_allowed()
    return source, source.version(reference.version or pins.get(reference.dataset_id))


def set_fingerprint(schema: Schema, versions: list[tuple[Dataset, Version]]) -> str:
    """Covers the inputs' descriptions too, since the rows carry their language and licence."""
    made_from = [(version.number, sorted(version.file_sizes), stored_description(it)) for it, version in versions]
    return digest(SET_VERSION, schema.digest, made_from)


def current_set_fingerprint(schema: Schema, dataset: Dataset) -> str:
    return set_fingerprint(schema, resolve_all(schema, dataset))


def describe_input(dataset: Dataset, version: Version, gives_rows: bool) -> Input:
    return Input(dataset.id, version.number, gives_rows, stored_description(dataset))


def versions_in_sets(dataset: Dataset) -> set[int]:
    """The dataset's versions that a kept version of any set was made from."""
    return {
        made_from.version
        for set_id in published_ids(dataset.out)
        for version in Dataset(dataset.out, set_id).history()
        for made_from in version.made_from
        if made_from.dataset_id == dataset.id
    }
