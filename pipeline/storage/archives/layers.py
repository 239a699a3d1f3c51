"""A dataset with its inner archives in place, each showing its content beside itself."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import BufferedReader
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.storage.archives.overlay import hidden_file_error, may_hold_data
from pipeline.storage.archives.streams import same_bytes
from pipeline.storage.archives.urls import member_url
from pipeline.storage.contents import Content
from pipeline.storage.names import NameHashes, Names, hashes_of
from pipeline.storage.root import Root
from pipeline.storage.volume import Folder, Volume
from pipeline.support.stamps import Stamp


class Layer(NamedTuple):
    volume: Volume
    archive: str = ""
    """Its path in the dataset. The lowest layer is the dataset itself, and has none."""

    @property
    def folder(self) -> str:
        return posixpath.join(posixpath.dirname(self.archive), "")

    def own_path(self, path: str) -> str:
        return path.removeprefix(self.folder)


class _Owners(NamedTuple):
    """Which layer shows each file of a folder."""

    sorted_hashes: NameHashes
    layer_numbers: NameHashes


@dataclass(frozen=True)
class _LayeredRoot(Root):
    layers: tuple[Layer, ...]
    owner_of: Callable[[str], Layer]

    @property
    def name(self) -> str:
        return self.layers[0].volume.root.name

    def address_of(self, path: str) -> str:
        layer = self.owner_of(path)
        return layer.volume.root.address_of(layer.own_path(path))

    def addresses_of(self, paths: pa.Array) -> pa.Array:
        return self.addresses_one_by_one(paths)

    def path_of(self, address: str) -> str:
        if url := member_url(address):
            for layer in self.layers[1:]:
                if layer.volume.root.archive == url.archive:
                    return layer.folder + layer.volume.root.path_of(address)
        return self.layers[0].volume.root.path_of(address)


class Layered(Volume):
    def __init__(self, layers: Sequence[Layer]) -> None:
        self._layers, self._dataset = tuple(layers), layers[0].volume
        self._owners: dict[str, _Owners] = {}
        self.root = _LayeredRoot(self._dataset.root.address, self._layers, self._owner_of)
        self.readable = tuple(place for layer in layers for place in layer.volume.readable)

    def list(self, folder: str) -> Folder:
        own = self._dataset.list(folder)
        listings = {} if own.error else {0: own}
        for number, layer in enumerate(self._layers):
            if number and folder.startswith(layer.folder):
                listing = layer.volume.list(layer.own_path(folder))
                if not listing.error:
                    listings[number] = listing
        merged = Folder({}, error=None if listings else own.error)
        merged.files, covered = self._merge_files(folder, listings)
        merged.folders = Names(sorted({name for listing in listings.values() for name in listing.folders}))
        merged.links = frozenset(name for listing in listings.values() for name in listing.links)
        merged.stamps = {path: self.stamp(path) for path in (*own.stamps, *covered)}
        return merged

    def stamp(self, path: str) -> Stamp:
        size, *times = self._dataset.stamp(path)
        return size, hash((*times, self._inner_stamp)), 0

    @contextmanager
    def open(self, path: str) -> Iterator[tuple[BufferedReader, Stamp]]:
        layer, stamp = self._owner_of(path), self.stamp(path)
        with layer.volume.open(layer.own_path(path)) as (file, _):
            yield file, stamp

    def read_contents(self, paths: Sequence[str], encoding: str, tidy: bool) -> Generator[Content, None, None]:
        owners, stamps = [self._owner_of(path) for path in paths], [self.stamp(path) for path in paths]
        shares = defaultdict(list)
        for path, layer in zip(paths, owners, strict=True):
            shares[layer].append(layer.own_path(path))
        with ExitStack() as stack:
            streams = {
                layer: stack.enter_context(closing(layer.volume.read_contents(share, encoding, tidy)))
                for layer, share in shares.items()
            }
            for layer, stamp in zip(owners, stamps, strict=True):
                _, text, fault = next(streams[layer])
                yield hash(stamp), text, fault

    def real(self, path: str) -> str:
        layer = self._owner_of(path)
        return layer.volume.real(layer.own_path(path))

    def inner_folder(self, absolute: str) -> str | None:
        return self._dataset.inner_folder(absolute)

    @cached_property
    def _inner_stamp(self) -> int:
        """All the stamps of an archive change together, so one look at each is enough."""
        return hash(tuple(layer.volume.stamp("") for layer in self._layers[1:]))

    def _owner_of(self, path: str) -> Layer:
        """The dataset itself, unless an inner archive has that file."""
        folder, slash, name = path.rpartition("/")
        if folder + slash not in self._owners:
            self.list(folder + slash)
        hashes, numbers = self._owners[folder + slash]
        at = hashes.searchsorted(hash(name))
        return self._layers[int(numbers[at]) if at < len(hashes) and hashes[at] == hash(name) else 0]

    def _merge_files(self, folder: str, listings: dict[int, Folder]) -> tuple[Names, Sequence[str]]:
        """The names, and the paths at which one layer covers another. The last layer that has a file shows it."""
        numbers = sorted(listings, reverse=True)
        parts = [np.fromiter(map(hash, listings[number].files), np.int64) for number in numbers]
        all_hashes = np.concatenate([hashes_of([]), *parts])
        owners = np.repeat(np.array(numbers, np.int64), list(map(len, parts)))
        hashes, firsts = np.unique(all_hashes, return_index=True)
        self._owners[folder] = _Owners(hashes, owners[firsts])
        is_shown = np.zeros(len(all_hashes), bool)
        is_shown[firsts] = True
        covered = []

        def shown_names() -> Iterator[str]:
            files = ((number, name) for number in numbers for name in listings[number].files)
            for (number, name), shown in zip(files, is_shown.tolist(), strict=True):
                if shown:
                    yield name
                elif may_hold_data(folder + name):
                    self._check_copy(folder + name, self._layers[number])
                    covered.append(folder + name)

        return Names(shown_names()), covered

    def _check_copy(self, path: str, lower: Layer) -> None:
        upper = self._owner_of(path)
        with (
            upper.volume.open(upper.own_path(path)) as (shown, _),
            lower.volume.open(lower.own_path(path)) as (hidden, _),
        ):
            if not same_bytes(shown, hidden):
                raise hidden_file_error(self.root.address, upper.archive, path)
