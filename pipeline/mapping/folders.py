"""Whether the folders written in a value allow a file that a search found by its name."""

from collections.abc import Sequence
from enum import IntEnum

from pipeline.storage.path_columns import folders_of, is_absolute
from pipeline.storage.spellings import folders_like
from pipeline.storage.tree import Tree
from pipeline.support.filenames import fold


class Fit(IntEnum):
    CONTRADICTS = 0
    IN_ANOTHER_CASE = 1
    AGREES = 2


def fit_of(tree: Tree, head: str, folder: str, tail: int, start: str, anchors: Sequence[str]) -> Fit:
    """How a value's folders, `head`, fit a file's `folder` below `start`. Their last `tail` names fold alike."""
    written, real = folders_of(head), folder.split("/")[:-1]
    fit = Fit.AGREES
    for back in range(1, tail + 1):
        if written[-back] != real[-back].strip():
            if written[-back] in tree.folder(_joined(real[:-back])).folders:
                return Fit.CONTRADICTS
            fit = Fit.IN_ANOTHER_CASE

    remaining = map(fold, real)
    only_leaves_out = all(fold(name) in remaining for name in written)
    if only_leaves_out or tail == len(written):
        return fit

    # The value's next folder up is not the file's. It may be another of the dataset's, or a home that the data left.
    above = real[: len(real) - tail]
    if folders_like(tree, _joined(above + written[-tail - 1 :]), strict=False):
        return Fit.CONTRADICTS
    if not above:
        return fit
    if tree.folder(_joined(above[:-1])).folders.alike(fold(written[-tail - 1])):
        return Fit.CONTRADICTS
    if any(anchor.startswith(_joined(above)) for anchor in anchors):
        return fit
    if tail and (is_absolute(head) or start.startswith(_joined(above))):
        return fit
    return Fit.CONTRADICTS


def _joined(names: list[str]) -> str:
    return "".join(f"{name}/" for name in names)
