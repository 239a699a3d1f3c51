"""Which rows a file cannot belong to, though it has their name: `anna/1.wav` is not Bert's `1.wav`."""

import re
from collections import defaultdict

Hits = dict[int, list[str]]
"""For each sampled row, the files that it may name."""

_MAX_NAMESAKES = 16


class Namesakes:
    """Files that have one name. There may be one in each of many folders, and no row is compared with them all."""

    def __init__(self, paths: list[str]) -> None:
        self._paths = paths
        self._by_folder: dict[str, list[str]] = defaultdict(list)
        if len(paths) > _MAX_NAMESAKES:
            for path in paths:
                for folder in set(path.lower().split("/")[:-1]):
                    self._by_folder[folder].append(path)

    def likeliest(self, cells: list[str]) -> list[str]:
        """A few: those in the rarest folder that a row's cells name, and of those the ones in most such folders."""
        named = {part for cell in cells for part in cell.lower().split("/") if part in self._by_folder}
        rarest = min((self._by_folder[folder] for folder in sorted(named)), key=len, default=[])
        if not rarest:
            return self._paths[:_MAX_NAMESAKES]
        some = rarest[: _MAX_NAMESAKES**2]
        return sorted(some, key=lambda path: -len(named.intersection(path.lower().split("/"))))[:_MAX_NAMESAKES]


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
