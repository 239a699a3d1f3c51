"""Finds folders and files that are written otherwise than they are stored."""

import os
import posixpath
from collections.abc import Sequence

import numpy as np

from pipeline.storage.tree import Tree
from pipeline.support.arrays import Flags
from pipeline.support.filenames import fold, is_text


def folder_within(tree: Tree, folder: str) -> str | None:
    """The folder's plain path below the root, or None if it is not there."""
    folder = folder.replace("\0", "\ufffd")  # No file has one, and the system refuses to look.
    if folder.startswith("/"):
        return tree.volume.inner_folder(folder)
    folder = posixpath.normpath(folder) + "/"
    return None if folder.startswith("../") else folder.removeprefix("./")


def is_on_this_machine(paths: Sequence[str], suffixes: Sequence[str]) -> Flags:
    """Which of some absolute paths outside the dataset exist. No file there is opened."""
    return np.array([any(os.path.exists(path + suffix) for suffix in suffixes) for path in paths], bool)


def folders_like(tree: Tree, folder: str, strict: bool) -> list[str]:
    """The folder if it exists; else, unless strict, those that differ in case, form or spaces around slashes."""
    if not tree.folder(folder).error:
        return [folder]
    if strict:
        return []
    paths = [""]
    for part in folder.split("/")[:-1]:
        paths = [f"{path}{name}/" for path in paths for name in tree.folder(path).folders.alike(fold(part.strip()))]
    return list(filter(is_text, paths))
