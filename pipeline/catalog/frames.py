"""A version as one table in memory."""

from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.catalog.reading import OpenVersion
from pipeline.schema import Schema
from pipeline.storage.archives.releases import checksum_of
from pipeline.storage.archives.roots import ARCHIVE_SUFFIXES, Roots
from pipeline.storage.archives.store import KEY_LENGTH, Store
from pipeline.storage.archives.urls import pins_in
from pipeline.storage.root import Root
from pipeline.storage.sources import is_file
from pipeline.storage.tree import Tree
from pipeline.support.errors import CatalogError
from pipeline.support.places import Place

if TYPE_CHECKING:
    import pandas as pd


def read_table(dataset: Dataset, opened: OpenVersion, moved_to: Place | None = None) -> pa.Table:
    """`moved_to` is the folder or archive where the data is now."""
    table = pa.concat_tables([partition.read() for partition in opened.partitions])
    if moved_to is None:
        return table
    if opened.version.made_from:
        raise CatalogError(dataset.id, "a training set has no one root", "Ingest its datasets where they are now.")
    old_root, new_root = Root(opened.version.root), _root_at(dataset, opened.version, moved_to)
    for name in opened.version.path_columns:
        inner = old_root.paths_of(table[name])
        # Audio that was unpacked from a table lies in the output folder, and has not moved with the data.
        is_elsewhere = pc.match_substring_regex(inner, "^(/|s3://)")
        paths = pc.if_else(is_elsewhere, inner, new_root.addresses_of(inner)).cast(table[name].type)
        table = table.set_column(table.schema.get_field_index(name), table.schema.field(name), paths)
    return table


def without_paths_into(archives: list[str], table: pa.Table, version: Version) -> pa.Table:
    for name, archive in product(version.path_columns, archives):
        paths = table[name].cast(pa.string())
        paths = pc.if_else(pc.ends_with(paths, f"::{archive}"), None, paths).cast(table[name].type)
        table = table.set_column(table.schema.get_field_index(name), table.schema.field(name), paths)
    return table


def as_frame(table: pa.Table) -> "pd.DataFrame":
    frame: pd.DataFrame = table.to_pandas()
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].cat.reorder_categories(frame[name].cat.categories.sort_values())
    return frame


def _root_at(dataset: Dataset, version: Version, place: Place) -> Root:
    roots = Roots(dataset.unpacked, lambda message: None, in_place=bool(pins_in(version.readable)), out=dataset.out)
    if version.schema_keys is None:
        if len(set(version.readable)) > 1:
            fault = f"version {version.number} has inner archives, and is too old to say which"
            raise CatalogError(dataset.id, fault, "Ingest the data from its new place, and read that version.")
        tree = roots.plain_tree(place)
    else:
        tree = roots.tree(Schema.model_validate(version.schema_keys), place)
    _check_archives(dataset, version, tree, place)
    return tree.root


def _check_archives(dataset: Dataset, version: Version, tree: Tree, place: Place) -> None:
    """Another release may have other audio under the same names. Only an archive is known by its content."""
    keys = {Path(folder).parent.name for folder in version.readable}
    keys |= {pin.key for pin in pins_in(version.readable)}
    store = Store(dataset.unpacked, look_only=True)
    archives = [Path(folder).parent.name for folder in tree.volume.readable if store.checksum_of(Path(folder))]
    for pin in pins_in(tree.volume.readable):
        was_in_place = bool(pins_in(version.readable))
        archives.append(pin.key if was_in_place else checksum_of(pin)[:KEY_LENGTH])
    if is_file(place) and not version.source.endswith(ARCHIVE_SUFFIXES):
        archives = archives[1:]  # The folder has been packed since, so its bytes cannot be compared.
    if any(key not in keys for key in archives):
        fault = f"this is not the release that version {version.number} was made from"
        raise CatalogError(place, fault, "Give that release as root=, or leave root= out.")
