"""The `paired_glob` strategy with text sidecars: a row for each transcript that has audio beside it.

root/<split>/clip.txt
root/<split>/clip.wav
"""

from functools import cached_property, lru_cache

import numpy as np

from pipeline.readers.base import Batch, Batches, text_array, utf8_array
from pipeline.readers.globbed import FILES_AT_ONCE, Globbed
from pipeline.schema import FieldName
from pipeline.storage.names import Names, hashes_of
from pipeline.storage.patterns import Piece
from pipeline.support.filenames import AUDIO_SUFFIXES, fold, stem_of, suffix_of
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
        unpaired = list(self.matches.problems)
        for piece in self.matches.pieces(FILES_AT_ONCE):
            paths, audio, splits = self._paired(piece, unpaired)
            for kept, texts, problems in self.texts(paths):
                addresses = self.tree.root.addresses_of(text_array([audio[at] for at in kept]))
                columns = [addresses, utf8_array(texts), text_array([splits[at] for at in kept])]
                cells = {name: columns[at] for name, at in self._positions.items()}
                yield Batch(cells, [paths[at] for at in kept], [1] * len(kept), problems)
        yield Batch({}, [], None, unpaired)

    def _paired(self, piece: Piece, unpaired: list[Problem]) -> tuple[list[str], list[str], list[str]]:
        """The paths of the sidecars that have audio, of that audio, and their splits. The others go in `unpaired`."""
        paths: list[str] = []
        audio: list[str] = []
        splits: list[str] = []
        extension = self.schema.audio_extension or ""
        for path, names in piece:
            expected, split = [stem_of(name) + extension for name in names], self.folder_name(path)
            partners = find_partners(self.files_in(path), expected, self.schema.strict, self._sidecars[path])
            for name, wanted, partner in zip(names, expected, partners, strict=True):
                if partner:
                    paths.append(path + name)
                    audio.append(path + partner)
                    splits.append(split)
                else:
                    message = f"found no {quoted(wanted)} beside it"
                    unpaired.append(Problem(Kind.UNPAIRED_SIDECAR, None, None, path + name, 1, name, message, split))
        return paths, audio, splits

    @cached_property
    def _sidecars(self) -> dict[str, Names]:
        return self.matches.by_folder()


def find_partners(files: Names, names: list[str], strict: bool, sidecars: Names | None = None) -> list[str | None]:
    """Each name if a folder's `files` have it, or else, unless strict, the one file that differs only in case or form.

    That file is not taken if a sidecar spells the stem another way, as it may be that sidecar's. By default any file
    that is not audio counts as a sidecar.
    """
    partners: list[str | None] = list(names)
    missing = np.flatnonzero(~files.holds(hashes_of(names))).tolist()
    for at in missing:
        partners[at] = None
    if strict or not missing:
        return partners
    folded = [fold(names[at]) for at in missing]
    for which in np.flatnonzero(files.folded.holds(hashes_of(folded))).tolist():
        at, alike = missing[which], files.alike(folded[which])
        is_contested = fold(stem_of(names[at])) in _stems_spelled_two_ways(sidecars or files)
        if len(alike) == 1 and not is_contested:
            partners[at] = alike[0]
    return partners


@lru_cache(maxsize=4)
def _stems_spelled_two_ways(sidecars: Names) -> set[str]:
    """Folded. The stems of a.merged.json are a.merged and a."""
    spellings: dict[str, str] = {}
    contested = set()
    for name in sidecars:
        if suffix_of(name) in AUDIO_SUFFIXES:
            continue
        stem = name
        while "." in stem:
            stem = stem.rpartition(".")[0]
            if spellings.setdefault(fold(stem), stem) != stem:
                contested.add(fold(stem))
    return contested
