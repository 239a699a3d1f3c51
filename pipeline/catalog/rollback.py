"""Makes an earlier version current."""

from collections.abc import Callable

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.footer import is_foreign
from pipeline.catalog.manifest import Version
from pipeline.catalog.names import table_name
from pipeline.support.errors import CatalogError


def roll_back(dataset: Dataset, number: int, waiting: Callable[[str], None]) -> Version:
    dataset.version(number)  # A wrong call should leave no folder behind.
    with dataset.writing(waiting):
        version = dataset.version(number)
        if not all(dataset.holds(partition) for partition in version.partitions):
            raise CatalogError(dataset.folder, f"a file of version {number} is damaged or gone", "Choose another.")
        for name in (table_name(partition.key) for partition in version.partitions):
            if is_foreign(dataset.files, name):
                raise CatalogError(dataset.folder / name, "this file was not published by the catalog", "Move it.")
        dataset.make_current(number, dataset.numbers()[-1])
    return version
