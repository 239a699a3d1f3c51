"""Keeps a release's own folder, such as `corpus-22.0/`, out of a draft, so that the draft fits the next release."""

import os
from collections.abc import Iterable

from pipeline.storage.patterns import locate
from pipeline.storage.tree import Tree, folders_above
from pipeline.support.errors import CatalogError


def common_folder(paths: Iterable[str]) -> str:
    """The deepest folder that holds them all. A folder's path ends in a slash, and the root's is empty."""
    common = os.path.commonprefix(list(paths))
    return common[: common.rfind("/") + 1]


def deepest_anchor(tree: Tree, paths: list[str], folder: str) -> str:
    """The deepest folder, from `folder` up, that may be left off these paths: a search for the rest finds each."""
    for anchor in folders_above(folder):
        try:
            if all(locate(tree, path.removeprefix(anchor), strict=False) == path for path in paths):
                return anchor
        except CatalogError:  # The rest fits two files.
            continue
    return ""
