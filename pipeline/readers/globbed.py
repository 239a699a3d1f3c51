"""The `glob` strategy: a row for each file that matches, with columns from its path.

root/<speaker>/<language>/clip.wav
"""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import groupby

import numpy as np

from pipeline.readers.base import BATCH_BYTES, BATCH_ROWS, Batch, Batches, Source, text_array, utf8_array
from pipeline.schema import FieldName
from pipeline.schema.model import GLOB_SOURCE
from pipeline.storage.names import Names
from pipeline.storage.patterns import Matches, Pattern, Piece, match_files, paths_in
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import stem_of
from pipeline.support.problems import Fault, Problem
from pipeline.support.text import quoted

FILES_AT_ONCE = 1 << 18
"""Few enough to hold their paths, and enough to pay for the workers that read them."""
FOLDERS_KEPT = 32
"""How many folders a reader remembers things about, as it goes through them in order."""
_DEFAULT_COLUMNS: dict[FieldName, str] = {"audio_path": "path", "language": "parent", "speaker_id": "parents[1]"}


class Globbed(Source):
    """A source of the files that match `file_pattern` in the folder `origin`."""

    is_all_text = True

    @cached_property
    def matches(self) -> Matches:
        pattern = self.schema.file_pattern or "*"
        matches = match_files(self.tree, Pattern(pattern, self.schema.strict), self.origin)
        if not (matches.runs or matches.problems or self.partition):
            fault = f"no rows: no file matches file_pattern {quoted(pattern)}"
            raise CatalogError(self.tree.root.address, fault, "Mend the pattern, or the dataset's root.")
        return matches

    @cached_property
    def files_in(self) -> Callable[[str], Names]:
        """A folder's files, as a copy that shares their names. So the hashes of every folder are not kept."""
        tree = self.tree
        return lru_cache(FOLDERS_KEPT)(lambda folder: Names.of_chunks(tree.folder(folder).files.chunks))

    def row_files(self) -> list[str]:
        return self.matches.paths()

    def texts(self, paths: list[str]) -> Iterator[tuple[list[int], list[bytes], list[Problem]]]:
        """A batch at a time: the positions of the readable files, their stripped text, and the others' problems."""
        kept: list[int] = []
        texts: list[bytes] = []
        problems: list[Problem] = []
        size = 0
        for at, text in enumerate(self.tree.read_as_utf8(paths, self.schema.encoding, tidy=True)):
            if isinstance(text, Fault):
                split = self.folder_name(paths[at].rpartition("/")[0])
                problems.append(Problem(text.kind, None, None, paths[at], None, None, text.message, split))
                continue
            kept.append(at)
            texts.append(text)
            size += len(text)
            if size > BATCH_BYTES or len(kept) == BATCH_ROWS:
                yield kept, texts, problems
                kept, texts, problems, size = [], [], [], 0
        yield kept, texts, problems

    def folder_name(self, folder: str) -> str:
        """At the top that is the root's name, as a sidecar's split needs."""
        return folder.rstrip("/").rpartition("/")[2] if folder else self.tree.root.name


class Files(Globbed):
    own_paths = ("audio_path", "path")

    def fields(self) -> list[FieldName]:
        if not self.schema.wanted:
            return list(_DEFAULT_COLUMNS)
        if unknown := [name for name in self.required if not GLOB_SOURCE.fullmatch(str(name))]:
            fault = f"neither a glob nor a joined file has the column {quoted(unknown[0])}"
            raise CatalogError(self.where, fault, "Mend source_column.")
        return [name for name in self.schema.wanted if GLOB_SOURCE.fullmatch(str(name))]

    def batches(self) -> Batches:
        yield Batch({}, [], None, self.matches.problems)
        if "content" not in self.schema.wanted:
            yield from map(self._batch, self.matches.pieces(2 * BATCH_ROWS))
            return
        for piece in self.matches.pieces(FILES_AT_ONCE):
            paths = paths_in(piece)
            for kept, texts, problems in self.texts(paths):
                batch = self._batch(_by_folder([paths[at] for at in kept]))
                yield Batch(batch.cells | {"content": utf8_array(texts)}, batch.files, None, problems)

    def _batch(self, piece: Piece) -> Batch:
        """With every field but `content`."""
        paths = paths_in(piece)
        folder_of_row = np.repeat(np.arange(len(piece)), [len(names) for _, names in piece])
        cells = {}
        for field in self.fields():
            source = _DEFAULT_COLUMNS.get(field, str(field))
            if source.startswith("parent"):
                cells[field] = text_array([ancestor_name(folder, source) for folder, _ in piece]).take(folder_of_row)
            elif source == "path":
                cells[field] = self.tree.root.addresses_of(text_array(paths))
            elif source == "name":
                cells[field] = text_array([name for _, names in piece for name in names])
            elif source == "stem":
                cells[field] = text_array([stem_of(name) for _, names in piece for name in names])
        return Batch(cells, paths)


def _by_folder(paths: list[str]) -> Piece:
    runs = groupby(paths, lambda path: path[: path.rfind("/") + 1])
    return [(folder, [path[len(folder) :] for path in own]) for folder, own in runs]


def ancestor_name(folder: str, source: str) -> str | None:
    """`parent` or `parents[N]`. None from the root upwards, whose names only say where the dataset is kept."""
    levels_up = 0 if source == "parent" else int(source.removeprefix("parents[").removesuffix("]"))
    names = [name for name in folder.split("/") if name]
    return names[-1 - levels_up] if levels_up < len(names) else None
