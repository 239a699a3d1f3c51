"""Which rows a file cannot belong to, though it has their name: `anna/1.wav` is not Bert's `1.wav`."""

import re
from collections import defaultdict

Hits = dict[int, list[str]]
"""For each sampled row, the files that it may name."""


def own_hits(hits: Hits, values: list[str], others: list[list[str]]) -> Hits:
    """`hits` less the files whose path names another row's speaker, split or folder in place of this row's.

    `values` are the cells that name the audio, and `others` the columns that may tell namesakes apart.
    """
    parts = [value.lower().split("/") for value in values]
    names = [path[-1] for path in parts]
    depth = max(map(len, parts), default=0)
    folders = [[path[-up] if up <= len(path) else "" for path in parts] for up in range(2, depth + 1)]
    columns = [*folders, *([cell.lower() for cell in cells] for cells in others)]
    telling = [(cells, set(cells) - {""}) for cells in columns if _tells_apart(names, cells)]
    if not telling:
        return hits
    own: Hits = defaultdict(list)
    for row, paths in hits.items():
        for path in paths:
            words = _words(path, names[row])
            if all(cells[row] in words or words.isdisjoint(known) for cells, known in telling):
                own[row].append(path)
    return dict(own)


def _tells_apart(names: list[str], cells: list[str]) -> bool:
    """Whether rows with one file name differ in this column."""
    return len(set(zip(names, cells, strict=True))) > len(set(names))


def _words(path: str, name: str) -> set[str]:
    """The path's folders, and the words in it other than the name that the row gives."""
    *folders, file = path.lower().split("/")
    return {*folders, *re.findall(r"[^\W_]+", " ".join([*folders, file.replace(name, " ", 1)]))}
