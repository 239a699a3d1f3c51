"""A version as one table in memory."""

from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.catalog.reading import OpenVersion
from pipeline.schema import Schema
from pipeline.storage.archives.roots import Roots
from pipeline.storage.root import Root

if TYPE_CHECKING:
    import pandas as pd


def read_table(dataset: Dataset, opened: OpenVersion, moved_to: Path | None = None) -> pa.Table:
    """`moved_to` is the folder or archive where the data is now."""
    table = pa.concat_tables([partition.read() for partition in opened.partitions])
    if moved_to is None:
        return table
    old_root, new_root = Root(opened.version.root), _root_at(dataset, opened.version, moved_to)
    for name in opened.version.path_columns:
        paths = new_root.addresses_of(old_root.paths_of(table[name])).cast(table[name].type)
        table = table.set_column(table.schema.get_field_index(name), table.schema.field(name), paths)
    return table


def as_frame(table: pa.Table) -> "pd.DataFrame":
    frame: pd.DataFrame = table.to_pandas()
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].cat.reorder_categories(frame[name].cat.categories.sort_values())
    return frame


def _root_at(dataset: Dataset, version: Version, place: Path) -> Root:
    roots = Roots(dataset.unpacked, lambda message: None)
    if version.schema_keys is None:
        return roots.plain_tree(place).root
    return roots.tree(Schema.model_validate(version.schema_keys), place).root
