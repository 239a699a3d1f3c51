"""Deletes older versions, and the unpacked audio that only they use. Nothing else ever deletes either.

A version goes by renaming its manifest to `<number>.pruned`, which is deleted last. So a prune that is killed leaves
every version whole or gone, and the next one finishes the work. In a bucket an empty `<number>.gone`
stays, so that a slow machine cannot commit that number again.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pipeline.catalog.dataset import Dataset, published_ids
from pipeline.catalog.inputs import all_fingerprints, input_paths
from pipeline.catalog.lineage import versions_in_sets
from pipeline.catalog.manifest import Version
from pipeline.catalog.names import GONE, PRUNED, VERSIONS, inputs_name, numbers_in, version_name
from pipeline.storage.archives.indexes import index_name, indexes_in
from pipeline.storage.archives.store import delete_unpacked, unpacked_bytes, unpacked_key
from pipeline.storage.archives.urls import pins_in


@dataclass(frozen=True)
class Pruning:
    dataset_id: str
    versions: list[int]
    """Those that are deleted."""
    bytes: int
    in_use: list[int]
    """Those that stay only because they are being read."""


@dataclass(frozen=True)
class _Garbage:
    file_sizes: dict[str, int]
    unpacked: set[Path]
    index_sizes: dict[str, int]

    @property
    def bytes(self) -> int:
        return sum([*self.file_sizes.values(), *self.index_sizes.values(), *map(unpacked_bytes, self.unpacked)])


def preview_prune(dataset: Dataset, keep: int) -> Pruning:
    doomed = [*_older_versions(dataset, keep), *_half_pruned(dataset)]
    return Pruning(dataset.id, sorted(version.number for version in doomed), _garbage(dataset, doomed).bytes, [])


def prune(dataset: Dataset, keep: int) -> Pruning:
    """Keeps the `keep` newest versions, and always the newest, the current one, and those that sets were made from."""
    in_use = []
    with dataset.writing():
        for version in _older_versions(dataset, keep):
            with dataset.files.claim(version_name(version.number)) as is_free:
                if is_free:
                    dataset.files.rename(version_name(version.number), version_name(version.number, PRUNED))
                else:
                    in_use.append(version.number)
        _spare_chosen_version(dataset)
        doomed = _half_pruned(dataset)
        garbage = _garbage(dataset, doomed)
        freed = garbage.bytes
        for folder in garbage.unpacked:
            delete_unpacked(folder)
        for name in garbage.index_sizes:
            indexes_in(dataset.out).files.delete(name)
        for name in garbage.file_sizes:
            dataset.files.delete(name)
        for version in doomed:
            if dataset.files.is_shared:
                dataset.files.replace(version_name(version.number, GONE), b"")
            for suffix in (".json", ".seen", ".rollback", PRUNED):
                dataset.files.delete(version_name(version.number, suffix))
    return Pruning(dataset.id, [version.number for version in doomed], freed, in_use)


def _spare_chosen_version(dataset: Dataset) -> None:
    """Another machine may have rolled back to a version just before this one marked it."""
    if not (numbers := dataset.numbers()):
        return
    chosen = dataset.chosen_under(numbers[-1])
    names = dataset.files.names(VERSIONS)
    if chosen in numbers_in(names, PRUNED) - numbers_in(names, GONE):
        dataset.files.rename(version_name(chosen, PRUNED), version_name(chosen))


def _older_versions(dataset: Dataset, keep: int) -> list[Version]:
    if not (numbers := dataset.numbers()[: -max(keep, 1)]):
        return []
    needed = {dataset.version().number, *versions_in_sets(dataset)}
    return [version for number in numbers if number not in needed and (version := dataset.manifest(number))]


def _half_pruned(dataset: Dataset) -> list[Version]:
    numbers = sorted(numbers_in(dataset.files.names(VERSIONS), PRUNED))
    return [version for number in numbers if (version := dataset.manifest(number, PRUNED))]


def _garbage(dataset: Dataset, doomed: list[Version]) -> _Garbage:
    """What the doomed versions use and no other does."""
    if not doomed:
        return _Garbage({}, set(), {})
    numbers = {version.number for version in doomed}
    kept = [version for version in dataset.history() if version.number not in numbers]
    kept_files = _file_sizes(dataset, kept)
    files = {name: size for name, size in _file_sizes(dataset, doomed).items() if name not in kept_files}
    indexes = _index_sizes(dataset, doomed, kept)
    if not dataset.unpacked.is_dir():
        return _Garbage(files, set(), indexes)
    home = dataset.unpacked.resolve()
    unpacked = _unpacked_in_use(home, dataset, doomed) - _unpacked_in_use(home, dataset, kept)
    for other_id in published_ids(dataset.out):
        if unpacked and other_id != dataset.id:
            other = Dataset(dataset.out, other_id)
            unpacked -= _unpacked_in_use(home, other, other.history())
    return _Garbage(files, unpacked, indexes)


def _index_sizes(dataset: Dataset, doomed: list[Version], kept: list[Version]) -> dict[str, int]:
    """Of the indexes of archives that only the doomed versions read in place."""

    def indexes_of(versions: list[Version]) -> set[str]:
        return {index_name(pin.key) for version in versions for pin in pins_in(version.readable)}

    if not (names := indexes_of(doomed) - indexes_of(kept)):
        return {}
    for other_id in published_ids(dataset.out):
        if other_id != dataset.id:
            names -= indexes_of(Dataset(dataset.out, other_id).history())
    return {name: state.bytes for name in names if (state := indexes_in(dataset.out).files.state(name))}


def _file_sizes(dataset: Dataset, versions: Iterable[Version]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for version in versions:
        sizes |= version.file_sizes
        for name in map(inputs_name, all_fingerprints(dataset, version)):
            if state := dataset.files.state(name):
                sizes[name] = state.bytes
    return sizes


def _unpacked_in_use(home: Path, dataset: Dataset, versions: Iterable[Version]) -> set[Path]:
    """The folders in `home` that the versions read from, also through links that a user has made."""
    places: set[str] = set()
    for version in versions:
        places |= {version.root, *version.readable}
        # The output folder may have been moved or copied since the version recorded these.
        keys = (unpacked_key(folder, home.name) for folder in version.readable)
        places |= {str(home / key) for key in keys if key}
        for path in input_paths(dataset, version):
            place = os.path.join(version.root, path)
            if place.endswith("/") or os.path.islink(place):
                places.add(place)
    real = {Path(os.path.realpath(place)) for place in places}
    return {home / place.relative_to(home).parts[0] for place in real if home in place.parents}
