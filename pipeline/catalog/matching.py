"""Pairs the rows of two versions, by 64-bit hashes, so that millions of rows fit in memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.inputs import input_paths
from pipeline.catalog.manifest import Version
from pipeline.catalog.reading import OpenPartition, Rows, open_version
from pipeline.storage.root import Root, without_prefix
from pipeline.support.hashes import Hashes, Positions, column_hashes, mixed

_SAMPLE_PATHS = 2_000


@dataclass(frozen=True)
class Comparison:
    """How the rows of one version are made comparable to those of the other."""

    wrappers: list[tuple[Root, str]]
    """What is cut from its paths: a root, and the folders below it that only wrap a release."""
    columns: list[str]
    """Those that both versions have, less the ones that name the partition."""
    as_text: list[str]
    """Those of them whose type differs between the versions."""
    by_clip: bool


@dataclass(frozen=True)
class HashedRows:
    partition: npt.NDArray[np.uint32]
    identity: Hashes
    content: Hashes


def comparisons(
    dataset: Dataset, old: Sequence[OpenPartition], new: Sequence[OpenPartition]
) -> tuple[Comparison, Comparison]:
    before, after = old[0].version, new[0].version
    by_clip = bool(before.roles.audio and after.roles.audio)
    left_out = {*_partition_columns(before), *_partition_columns(after)}
    if by_clip:
        left_out |= {before.roles.audio or "", after.roles.audio or ""}
    columns = [name for name in after.dtypes if name in before.dtypes and name not in left_out]
    as_text = [name for name in columns if before.dtypes[name] != after.dtypes[name]]
    old_wrappers, new_wrappers = _wrappers(dataset, old, new)
    return (
        Comparison(old_wrappers, columns, as_text, by_clip),
        Comparison(new_wrappers, columns, as_text, by_clip),
    )


def _wrappers(
    dataset: Dataset, old: Sequence[OpenPartition], new: Sequence[OpenPartition]
) -> tuple[list[tuple[Root, str]], list[tuple[Root, str]]]:
    before, after = old[0].version, new[0].version
    if not (before.made_from and after.made_from):
        old_prefix, new_prefix = _prefixes(dataset, old, new)
        return [(Root(before.root), old_prefix)], [(Root(after.root), new_prefix)]
    # A set's paths are those of its datasets, and move only where one of those has another version.
    old_wrappers, new_wrappers = [], []
    earlier = {it.dataset_id: it.version for it in before.made_from if it.gives_rows}
    for made_from in after.made_from:
        if made_from.gives_rows and earlier.get(made_from.dataset_id, made_from.version) != made_from.version:
            source = Dataset(dataset.out, made_from.dataset_id)
            with open_version(source, earlier[source.id]) as first, open_version(source, made_from.version) as second:
                ours, theirs = _wrappers(source, first.partitions, second.partitions)
            old_wrappers += ours
            new_wrappers += theirs
    return old_wrappers, new_wrappers


def _partition_columns(version: Version) -> list[str]:
    keys = version.schema_keys or {}
    is_sections = keys.get("root_strategy") == "multi_sections" or (not keys and "section" in version.dtypes)
    if is_sections:
        return ["section"]
    is_split = any(partition.name != "unsplit" for partition in version.partitions)
    return [version.roles.split] if version.roles.split and is_split else []


def _folders(partitions: Sequence[OpenPartition]) -> Counter[str]:
    """The folders, below the root, of each partition's first paths."""
    version = partitions[0].version
    folders: Counter[str] = Counter()
    for partition, column in product(partitions, version.path_columns):
        if first := next(partition.tables(_SAMPLE_PATHS, [column]), None):
            paths = Root(version.root).paths_of(first[column]).drop_null().to_pylist()
            folders.update(path[: path.rfind("/") + 1] for path in paths)
    return folders


def _prefixes(dataset: Dataset, old: Sequence[OpenPartition], new: Sequence[OpenPartition]) -> tuple[str, str]:
    """The shortest leading folders to cut from each side so that most of their folders agree."""
    old_folders, new_folders = _folders(old), _folders(new)

    def agreement(prefixes: tuple[str, str]) -> tuple[int, int]:
        ours = {folder.removeprefix(prefixes[0]) for folder in old_folders}
        theirs = {folder.removeprefix(prefixes[1]) for folder in new_folders}
        return len(ours & theirs), -len(prefixes[0] + prefixes[1])

    old_wrappers = _possible_wrappers(dataset, old[0].version, old_folders)
    new_wrappers = _possible_wrappers(dataset, new[0].version, new_folders)
    return max(product(old_wrappers, new_wrappers), key=agreement)


def _possible_wrappers(dataset: Dataset, version: Version, folders: Counter[str]) -> list[str]:
    """A folder that wraps a release holds its index or sidecars too. One with only clips is part of their names."""
    commonest = max(folders, key=folders.__getitem__, default="")
    prefixes = [commonest[: at + 1] for at, letter in enumerate(commonest) if letter == "/"]
    homes = {path[: path.rfind("/") + 1] for path in input_paths(dataset, version) if path and not path.endswith("/")}
    if homes:
        prefixes = [prefix for prefix in prefixes if any(home.startswith(prefix) for home in homes)]
    return ["", *prefixes]


def comparable(rows: Rows, version: Version, comparison: Comparison) -> pa.Table:
    """The compared columns, with paths as they are in either version."""
    columns = {}
    for name in comparison.columns:
        values = rows.table[name]
        if name in version.path_columns:
            values = clip_names(values, comparison)
        columns[name] = values.cast(pa.string()) if name in comparison.as_text else values
    return pa.table(columns)


def clip_names(paths: pa.ChunkedArray, comparison: Comparison) -> pa.ChunkedArray:
    names = paths.cast(pa.string())
    for root, folders in comparison.wrappers:
        names = without_prefix(root.paths_of(names), folders)
    return names


def hash_rows(partitions: Sequence[OpenPartition], comparison: Comparison) -> HashedRows:
    nothing = np.empty(0, np.uint64)
    homes, identities, contents = [np.empty(0, np.uint32)], [nothing], [nothing]
    for partition in partitions:
        version = partition.version
        for rows in partition.rows():
            count = len(rows.table)
            content = identity = _hash_columns(comparable(rows, version, comparison).columns, count)
            if comparison.by_clip:
                clips = clip_names(rows.utterances["path"], comparison)
                identity = _hash_columns([clips, rows.utterances["start"].fill_null(0.0)], count)
                # A row whose file was not found has no clip to be known by.
                identity = np.where(clips.is_null().to_numpy(), content, identity)
            homes.append(np.full(count, xxhash.xxh32_intdigest(partition.name.encode()), np.uint32))
            identities.append(identity)
            contents.append(content)
    return HashedRows(np.concatenate(homes), np.concatenate(identities), np.concatenate(contents))


def _hash_columns(columns: Sequence[pa.ChunkedArray], count: int) -> Hashes:
    texts = [column for column in columns if column.type == pa.string()]
    hashes = [np.zeros(count, np.uint64)]
    if texts:  # Joined first, as the cost goes by the number of Python objects. Neither mark occurs in UTF-8.
        binary = [column.cast(pa.binary()) for column in texts]
        hashes.append(column_hashes(pc.binary_join_element_wise(*(it.fill_null(b"\xfe") for it in binary), b"\xff")))
    for column in columns:
        if column.type != pa.string():
            encoded = column.combine_chunks().dictionary_encode()
            distinct = np.append(column_hashes(encoded.dictionary.cast(pa.string())), np.uint64(1))
            hashes.append(distinct[encoded.indices.fill_null(-1).to_numpy()])
    return mixed(*hashes)


def pair_up(old: Hashes, new: Hashes) -> tuple[Positions, Positions]:
    """The positions of equal keys. The second `x` of one side pairs with the second `x` of the other. Sorts both."""
    old_order, new_order = (keys.argsort(kind="stable").astype(np.int32) for keys in (old, new))
    old.sort()
    new.sort()
    partner = np.arange(len(old), dtype=np.int32)
    partner -= old.searchsorted(old)
    partner += new.searchsorted(old)
    is_paired = partner < new.searchsorted(old, side="right")
    return old_order[is_paired], new_order[partner[is_paired]]
