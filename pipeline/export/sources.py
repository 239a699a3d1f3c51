"""The corpora behind a version, and the terms under which its rows come."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.catalog.reading import open_known
from pipeline.schema.descriptions import Description
from pipeline.support.errors import CatalogError

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Source:
    dataset_id: str
    number: int
    description: Description
    through: str | None
    """The set that was made from it, unless that is the exported one."""
    is_held_out: bool
    gives_rows: bool
    version: Version | None
    """None if it has been deleted since."""

    @property
    def is_corpus(self) -> bool:
        return self.version is None or not self.version.made_from


def sources_of(dataset: Dataset, version: Version, through: str | None = None) -> Iterator[Source]:
    """What a training set was made from, with each set followed by what lies beneath it."""
    for made_from in version.made_from:
        source = Dataset(dataset.out, made_from.dataset_id)
        was_selected = not version.hours_by or source.id in version.hours_by["dataset"]
        gives_rows = made_from.gives_rows and was_selected
        kept = _if_kept(source, made_from.version)
        is_held_out = not made_from.gives_rows
        yield Source(source.id, made_from.version, made_from.description, through, is_held_out, gives_rows, kept)
        if kept and gives_rows:
            yield from sources_of(source, kept, source.id)


def terms_of(field: str, dataset: Dataset, version: Version, own: Description, sources: list[Source]) -> list[str]:
    """Each `license` or `language` that is stated for the rows, and `UNKNOWN` if some have none."""
    stated = getattr(own, field)
    if not version.made_from:
        return [stated] if stated else _values_in(field, dataset, version)
    terms = set(version.hours_by.get(field, ()))
    if not terms or UNKNOWN in terms:
        for source in sources:
            if source.gives_rows and (term := getattr(source.description, field)):
                terms.add(term)
            elif source.gives_rows and source.is_corpus:
                terms.add(UNKNOWN)
    if stated:
        terms.add(stated)
    return sorted(terms)


def _values_in(column: str, dataset: Dataset, version: Version) -> list[str]:
    if column not in version.dtypes:
        return [UNKNOWN]
    values = set()
    with open_known(dataset, version) as opened:
        for partition in opened.partitions:
            for table in partition.tables(columns=[column]):
                values.update(pc.unique(table[column].cast(pa.string())).to_pylist())
    return sorted({value or UNKNOWN for value in values})


def _if_kept(dataset: Dataset, number: int) -> Version | None:
    try:
        return dataset.version(number)
    except CatalogError:
        return None
