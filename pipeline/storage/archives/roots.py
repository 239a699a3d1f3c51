"""From a folder or archive to the tree that is read. Source folders are never written to.

<home>/<key>/<id>/    an archive's content, or a view of links that lays inner archives over their dataset
<home>/<key>/.sha256
"""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from pipeline.schema import Schema
from pipeline.storage.patterns import locate
from pipeline.storage.tree import Tree
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.filenames import is_text
from pipeline.support.stamps import digest, stamp
from pipeline.support.text import quoted

ARCHIVE_SUFFIXES = (".tar.gz", ".tgz", ".tar", ".zip")


class NotUnpackedError(Exception):
    """Raised in place of unpacking, for callers that only look."""


def find_data(data: Path, dataset_id: str) -> Path | None:
    """The dataset's folder, if there is anything in it, or else its archive."""
    with suppress(OSError), os.scandir(data / dataset_id) as entries:
        if any(not entry.name.startswith(".") for entry in entries):
            return data / dataset_id
    archives = [path for suffix in ARCHIVE_SUFFIXES if os.path.isfile(path := data / f"{dataset_id}{suffix}")]
    return max(archives, key=os.path.getmtime, default=None)


def real_source(source: Path) -> Path:
    if not (source.is_dir() or source.is_file()):
        raise CatalogError(source, "expected a folder or an archive, found nothing", "Check the dataset's root.")
    if not is_text(str(source.resolve())):
        raise CatalogError(source, "the path is not UTF-8", "Rename it.")
    return source.resolve()


@dataclass
class Roots:
    home: Path
    progress: Callable[[str], None]
    look_only: bool = False
    warnings: list[str] = field(default_factory=list)
    _used: list[Path] = field(default_factory=list)

    def tree(self, schema: Schema, source: Path, skip: Path | None = None) -> Tree:
        root = self.folder(source)
        if source.is_file() and schema.checksum:
            found = (root.parent / ".sha256").read_text()
            if schema.checksum.lower().removeprefix("sha256:") != found:
                self.warnings.append(
                    f"{schema.file} was written for another version of the data: "
                    f"its checksum is {quoted(schema.checksum)}, and the SHA-256 of {source.name} is {found}"
                )
        tree = Tree(root, skip=skip)
        for name in schema.extract_files or ():
            path = locate(tree, name, schema.strict) or locate(tree, name.rpartition("/")[2], schema.strict)
            if not path or not tree.may_read(path):
                raise CatalogError(root, f"found no {quoted(name)} inside the dataset", "Mend extract_files.")
            content = self.folder((tree.root / path).resolve())
            view = self._view(_overlay(tree.root, path.split("/")[:-1], content))
            tree = Tree(view, [root, *self._used], skip)
        return tree

    def folder(self, source: Path) -> Path:
        """The folder itself, or the archive's content."""
        if (real := real_source(source)).is_dir():
            return real

        def fill(folder: Path) -> None:
            from pipeline.storage.archives.unpack import (
                unpack,  # Most runs have no archive, and need not load its libraries.
            )

            (folder.parent / ".sha256").write_text(unpack(source, folder, self.progress))

        return self._made(digest(stamp(source)), fill)

    def _view(self, links: dict[str, Path]) -> Path:
        def fill(folder: Path) -> None:
            folder.mkdir(parents=True)
            for name, target in links.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).symlink_to(target)

        return self._made(digest(sorted(links.items())), fill)

    def _made(self, key: str, fill: Callable[[Path], None]) -> Path:
        """Fills a folder under another name and renames it, so that an unfinished one is never taken for whole."""
        done = self.home.resolve() / key[:16]
        if not (done / self.home.name).is_dir():
            if self.look_only:
                raise NotUnpackedError
            with disk_errors(self.home), FileLock(self.home / ".lock"):
                for leftover in self.home.glob("*.part"):
                    shutil.rmtree(leftover)
                if not (done / self.home.name).is_dir():
                    shutil.rmtree(done, ignore_errors=True)
                    try:
                        fill(done.with_suffix(".part") / self.home.name)
                        done.with_suffix(".part").rename(done)
                    finally:
                        shutil.rmtree(done.with_suffix(".part"), ignore_errors=True)
        self._used.append(done / self.home.name)
        return done / self.home.name


def _overlay(lower: Path, at: list[str], upper: Path, below: str = "") -> dict[str, Path]:
    """The links that show `upper`'s entries inside the folder `at` of `lower`, beside what is there."""
    links = {below + entry.name: entry for entry in lower.iterdir()}
    for name, entry in [(at[0], upper)] if at else [(entry.name, entry) for entry in upper.iterdir()]:
        if entry.is_dir() and (lower / name).is_dir():
            del links[below + name]
            links |= _overlay(lower / name, at[1:], entry, f"{below}{name}/")
        else:
            links[below + name] = entry
    return links
