"""The `paired_glob` strategy with text sidecars: a row for each transcript that has audio beside it.

root/<split>/clip.txt
root/<split>/clip.wav
"""

from functools import cached_property
from itertools import compress
from operator import not_

import numpy as np

from pipeline.readers.base import Batch, Batches, text_array
from pipeline.readers.globbed import Globbed
from pipeline.schema import FieldName
from pipeline.storage.names import hashes_of
from pipeline.storage.tree import Folder
from pipeline.support.filenames import fold, stem_of
from pipeline.support.problems import Kind, Problem
from pipeline.support.text import quoted

_FIELDS = ("audio_path", "transcription", "split")


class TextSidecars(Globbed):
    own_paths = ("audio_path",)

    @cached_property
    def _positions(self) -> dict[FieldName, int]:
        return self.bind(_FIELDS) | {"split": _FIELDS.index("split")}

    def fields(self) -> list[FieldName]:
        return list(self._positions)

    def batches(self) -> Batches:
        paths: list[str] = []
        audio: list[str] = []
        splits: list[str] = []
        unpaired = list(self.matches.problems)
        extension = self.schema.audio_extension or ""
        for path, names in self.matches.runs:
            expected, split = [stem_of(name) + extension for name in names], self.ancestor(path, 0)
            partners = find_partners(self.tree.folder(path), expected, self.schema.strict)
            paths += map(path.__add__, compress(names, partners))
            audio += map((self.tree.prefix + path).__add__, filter(None, partners))
            splits += [split] * (len(paths) - len(splits))
            for name, wanted in compress(zip(names, expected, strict=True), map(not_, partners)):
                message = f"found no {quoted(wanted)} beside it"
                unpaired.append(Problem(Kind.UNPAIRED_SIDECAR, None, None, path + name, 1, name, message, split))
        for kept, texts, problems in self.texts(paths):
            columns = [[audio[at] for at in kept], texts, [splits[at] for at in kept]]
            cells = {name: text_array(columns[at]) for name, at in self._positions.items()}
            yield Batch(cells, [paths[at] for at in kept], [1] * len(kept), problems)
        yield Batch({}, [], None, unpaired)


def find_partners(folder: Folder, names: list[str], strict: bool) -> list[str | None]:
    """Each name if the folder has it, or else, unless strict, the one file that differs only in case or form."""
    partners: list[str | None] = list(names)
    for at in np.flatnonzero(~folder.files.holds(hashes_of(names))).tolist():
        alike = [] if strict else folder.files.alike(fold(names[at]))
        partners[at] = alike[0] if len(alike) == 1 else None
    return partners
