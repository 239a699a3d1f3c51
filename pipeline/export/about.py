"""What the dataset card and the Croissant file say."""

from dataclasses import dataclass

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.descriptions import stored_description
from pipeline.catalog.manifest import Version
from pipeline.export.record import Split
from pipeline.export.sources import UNKNOWN, Source, sources_of, terms_of
from pipeline.schema.descriptions import Description


@dataclass(frozen=True)
class About:
    version: Version
    description: Description
    splits: list[Split]
    """All that the folder holds in this format, also of other versions."""
    sources: list[Source]
    licenses: list[str]
    """Empty where none is stated. Otherwise `UNKNOWN` is among them if some rows have none."""
    languages: list[str]

    @property
    def name(self) -> str:
        return self.description.name or self.version.dataset_id


def about(dataset: Dataset, version: Version, splits: list[Split]) -> About:
    description = stored_description(dataset)
    sources: list[Source] = []
    licenses, languages = set(), set()
    for number in sorted({split.version or version.number for split in splits}, reverse=True):
        if number != version.number and number not in dataset.numbers():
            licenses.add(UNKNOWN)  # It was pruned, and its sources may have been others.
            continue
        held = dataset.version(number)
        own_sources = list(sources_of(dataset, held))
        sources += [source for source in own_sources if source not in sources]
        licenses.update(terms_of("license", dataset, held, description, own_sources))
        languages.update(terms_of("language", dataset, held, description, own_sources))
    if licenses == {UNKNOWN}:
        licenses.clear()
    return About(version, description, splits, sources, sorted(licenses), sorted(languages - {UNKNOWN}))
