"""The `paired_glob` strategy with JSON sidecars: each file gives its records, and may stand for the audio beside it."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import compress, count, repeat

import numpy as np

from pipeline.readers.globbed import FILES_AT_ONCE, FOLDERS_KEPT, Globbed
from pipeline.readers.json_records import Record
from pipeline.readers.json_sources import JsonSource, Row
from pipeline.readers.sidecars import find_partners
from pipeline.storage.names import NameHashes, hashes_of
from pipeline.storage.patterns import Piece, paths_in
from pipeline.support.arrays import runs_in
from pipeline.support.filenames import fold
from pipeline.support.problems import Problem

_PAIRED_AT_ONCE = 2_000


class JsonSidecars(JsonSource, Globbed):
    def _rows(self) -> Iterator[Row | Problem]:
        yield from self.matches.problems
        for piece in self.matches.pieces(FILES_AT_ONCE):
            paths = paths_in(piece)
            texts = self.tree.read_texts(paths, self.schema.encoding)
            for path, text, fallback in zip(paths, texts, self._fallbacks(piece), strict=True):
                yield from self._file_rows(path, text, fallback)

    def _fallbacks(self, piece: Piece) -> Iterator[Record]:
        """For each file, the fields that its records have unless they give their own."""
        extension = self.schema.audio_extension
        for folder, names in piece:
            if not extension or "audio_path" not in self.schema.wanted:
                yield from repeat({}, len(names))
                continue
            for first in range(0, len(names), _PAIRED_AT_ONCE):
                for audio in self._audio_beside(folder, names[first : first + _PAIRED_AT_ONCE], extension):
                    yield {"audio_path": self.tree.root.address_of(folder + audio)}

    def _audio_beside(self, folder: str, sidecars: list[str], extension: str) -> list[str]:
        """The file with each sidecar's stem: for `a.merged.json`, `a.merged.wav` or else `a.wav`.

        It is not `a.wav` if that could be another sidecar's, as with `a.1.json` beside `a.2.json` or `a.json`.
        """
        stems = list(map(_stems, sidecars))
        audio = [(own[0] if own else name) + extension for name, own in zip(sidecars, stems, strict=True)]
        missing = list(range(len(sidecars)))
        for turn in count():
            trying = [at for at in missing if turn < len(stems[at])]
            if turn and trying:
                wanted = hashes_of([fold(stems[at][turn]) for at in trying])
                trying = list(compress(trying, runs_in(self._stems_in(fold(folder)), wanted)[1] <= 1))
            if not trying:
                break
            names = [stems[at][turn] + extension for at in trying]
            partners = find_partners(self.files_in(folder), names, self.schema.strict)
            missing = []
            for at, partner in zip(trying, partners, strict=True):
                if partner:
                    audio[at] = partner
                else:
                    missing.append(at)
        return audio

    @cached_property
    def _stems_in(self) -> Callable[[str], NameHashes]:
        """For a folded folder, the stems of all its sidecars, folded and sorted."""
        sidecars = self.matches.by_folder(fold)

        @lru_cache(FOLDERS_KEPT)
        def stems_in(folder: str) -> NameHashes:
            stems = (stem for name in sidecars[folder] for stem in _stems(name))
            hashes = np.fromiter(map(hash, map(fold, stems)), np.int64)
            hashes.sort()
            return hashes

        return stems_in


def _stems(name: str) -> list[str]:
    """The name up to each of its dots, longest first. A dot at its start does not count."""
    stems = []
    while name := name.rpartition(".")[0]:
        stems.append(name)
    return stems
