"""From a folder or archive to the tree that is read. Source folders are never written to."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.schema import Schema
from pipeline.storage.archives.in_place import archive_state
from pipeline.storage.archives.indexes import cached_indexes, indexes_in
from pipeline.storage.archives.layers import Layer, Layered
from pipeline.storage.archives.member import Extras, TakeNotes
from pipeline.storage.archives.overlay import hidden_file_error, lay_over
from pipeline.storage.archives.releases import checksum_of, in_use, indexed
from pipeline.storage.archives.store import NotUnpackedError as NotUnpackedError
from pipeline.storage.archives.store import Store, identity
from pipeline.storage.archives.volume import ArchiveVolume
from pipeline.storage.disk import Disk
from pipeline.storage.patterns import locate
from pipeline.storage.sources import find_source, is_file, is_folder
from pipeline.storage.tree import Tree, volume_at
from pipeline.storage.volume import Volume
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.fingerprints import digest
from pipeline.support.places import BucketPath, Place, require_utf8
from pipeline.support.text import quoted

ARCHIVE_SUFFIXES = (".tar.gz", ".tgz", ".tar", ".zip", ".tar.bz2", ".tar.xz", ".tar.zst")


def find_data(data: Place, dataset_id: str) -> Place | None:
    """The dataset's folder, if there is anything in it, or else its archive."""
    return find_source(data, dataset_id, ARCHIVE_SUFFIXES)


def real_source(source: Place) -> Place:
    if not (is_folder(source) or is_file(source)):
        raise CatalogError(source, "expected a folder or an archive, found nothing", "Check the dataset's root.")
    require_utf8(source.resolve())
    return source.resolve()


@dataclass
class Roots:
    """Opens one dataset's folder or archive as a tree, unpacking or indexing what it must."""

    home: Path
    """Where archives are unpacked."""
    progress: Callable[[str], None]
    look_only: bool = False
    """Raise `NotUnpackedError` in place of unpacking or indexing."""
    in_place: bool = False
    out: Place | None = None
    """Where the indexes of archives are kept, if not in the cache folder."""
    take_notes: TakeNotes | None = None
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._store = Store(self.home, self.look_only)
        if isinstance(self.out, BucketPath):  # Its tables must not name files in one machine's cache.
            self.in_place = True

    def tree(self, schema: Schema, source: Place, skip: Place | None = None) -> Tree:
        if self.in_place or isinstance(source, BucketPath):
            return self._tree_in_place(schema, source, skip)
        root = self.folder(source)
        readable = [root]
        if source.is_file():
            self._compare_checksum(schema, source, self._store.checksum_of(root))
        top, tree = root, Tree(Disk(root, skip=skip), self._store)
        for name in schema.extract_files or ():
            path = _inner_archive(tree, name, schema)
            content = self.folder((top / path).resolve())
            with disk_errors(source):
                top = self._view(source, top, path, content)
            readable += [content, top]
            tree = Tree(Disk(top, readable, skip), self._store)
        return tree

    def plain_tree(self, source: Place, skip: Place | None = None) -> Tree:
        """For a dataset whose schema is not known, so that no inner archive is opened."""
        if self.in_place or isinstance(source, BucketPath):
            return Tree(self._volume_in_place(source, skip), self._store)
        return Tree(Disk(self.folder(source), skip=skip), self._store)

    def folder(self, source: Path) -> Path:
        """The folder itself, or the archive's content."""
        real_source(source)
        if source.is_dir():
            return source.resolve()
        return self._store.content_of(source, self.progress)

    def _tree_in_place(self, schema: Schema, source: Place, skip: Place | None) -> Tree:
        volume = self._volume_in_place(source, skip, wants_sha256=bool(schema.checksum))
        if schema.checksum and isinstance(volume, ArchiveVolume) and not self.look_only:
            self._compare_checksum(schema, source, checksum_of(volume.pin))
        layers = [Layer(volume)]
        tree = own = Tree(volume, self._store)
        for name in schema.extract_files or ():
            # Listing all the layers for each of hundreds of archives would take long.
            holder = own if locate(own, name, schema.strict) else tree
            path = _inner_archive(holder, name, schema)
            layers.append(Layer(self._mount(holder.root.address_of(path)), path))
            tree = Tree(Layered(layers), self._store)
        return tree

    def _volume_in_place(self, source: Place, skip: Place | None, wants_sha256: bool = False) -> Volume:
        if is_folder(real := real_source(source)):
            return volume_at(real, skip)
        # A link keeps its own name, since fsspec tells the compression by the suffix.
        return self._mount(str(source.parent.resolve() / source.name), wants_sha256)

    def _mount(self, address: str, wants_sha256: bool = False) -> ArchiveVolume:
        indexes = indexes_in(self.out) if self.out else cached_indexes()
        with disk_errors(address):
            state = archive_state(address)
            if self.look_only and not indexes.find(address, state):
                raise NotUnpackedError
            in_use[address] = indexed(address, state, indexes, Extras(self.progress, self.take_notes, wants_sha256))
        volume = ArchiveVolume(in_use[address], self.home.name)
        if obstacle := volume.obstacle_to_fsspec():
            self.warnings.append(f"fsspec cannot open {obstacle}; pipeline.open and exports can")
        return volume

    def _compare_checksum(self, schema: Schema, archive: Place, found: str) -> None:
        if schema.checksum and schema.checksum.lower().removeprefix("sha256:") != found:
            self.warnings.append(
                f"{schema.file} was written for another version of the data: "
                f"its checksum is {quoted(schema.checksum)}, and the SHA-256 of {archive.name} is {found}"
            )

    def _view(self, source: Path, dataset: Path, inner_archive: str, content: Path) -> Path:
        """The dataset with the inner archive's content beside that archive. It may cover only copies of its files."""
        overlay = lay_over(dataset, inner_archive.split("/")[:-1], content)
        if overlay.covered:
            stamps = digest(str(content), sorted(identity(hidden) for hidden in overlay.covered.values()))
            if not self._store.recall(stamps):
                if conflict := overlay.first_conflict():
                    raise hidden_file_error(source, inner_archive, conflict)
                self._store.remember(stamps, "copies")
        return self._store.view_of(overlay.links)


def _inner_archive(tree: Tree, name: str, schema: Schema) -> str:
    path = locate(tree, name, schema.strict) or locate(tree, name.rpartition("/")[2], schema.strict)
    if not path or not tree.may_read(path):
        raise CatalogError(tree.root.address, f"found no {quoted(name)} inside the dataset", "Mend extract_files.")
    return path
