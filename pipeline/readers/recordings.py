"""Finds the recording that a file of annotations belongs to, or says why there is none.

    anna/talk.TextGrid        anna/talk.wav         beside it
    talk.en.vtt               talk.mp4              less a subtitle's language
    grids/anna/1.TextGrid     sound/anna/1.wav      in a folder of its own
    grids/anna/2.TextGrid     sound/bert/2.wav      never

A folder name that is found above both recordings and annotations, as `anna` is, says whose they are. Files in
different folders pair only if they agree in all such names, and only if neither has a rival.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from pipeline.schema import Schema
from pipeline.storage.tree import Tree
from pipeline.support.filenames import AUDIO_SUFFIXES, fold, is_litter, is_text, stem_of, suffix_of
from pipeline.support.problems import Fault, Kind
from pipeline.support.text import listed, quoted

_LANGUAGE = re.compile(r"(.+?)\.([a-zA-Z]{2,3}(?:[-_][a-zA-Z0-9]{2,8})*(?:\.(?:forced|sdh|cc|auto))?)")
# These say what a folder holds, not whose it is.
_KINDS_OF_FILE = frozenset(
    {"audio", "sound", "video", "media", "clip", "recording", "wav", "flac", "mp3", "mp4", "file"}
    | {
        "annotation",
        "transcript",
        "transcription",
        "textgrid",
        "eaf",
        "elan",
        "subtitle",
        "sub",
        "caption",
        "srt",
        "vtt",
    }
)
# Of one recording in several formats, sound is taken before video, and lossless sound first.
_BEST_FIRST = (".wav", ".flac", ".aiff", ".aif", ".sph", ".opus", ".ogg", ".m4a", ".mp3")


class Media(NamedTuple):
    path: str
    origin_ms: int = 0
    """Where in the recording the annotations' time 0 lies."""


def split_language(path: str) -> tuple[str, str | None]:
    """The stem and the language of `talk.en.vtt`."""
    stem = stem_of(posixpath.basename(path))
    match = _LANGUAGE.fullmatch(stem)
    if not match or suffix_of(stem) in AUDIO_SUFFIXES:
        return stem, None
    return match[1], match[2]


class Recordings:
    def __init__(self, tree: Tree, schema: Schema, paths: Sequence[str], has_language_in_name: bool) -> None:
        """`paths` are the annotations to be read. Others of their kind count as rivals, unless there is a base."""
        self._schema, self._has_language = schema, has_language_in_name
        self._bases = [f"/{fold(base)}/" for base in schema.bases if base != "."]
        recordings, annotations = self._list(tree, set(map(suffix_of, paths)))
        if self._bases:
            annotations = list(paths)
        sides = [{_folder(path) for path in side} for side in (recordings, annotations)]
        labels = {folder: _labels(folder) for side in sides for folder in side}
        above = [{label for folder in side for label in labels[folder]} for side in sides]
        telling = above[0] & above[1]
        self._owner = {folder: tuple(it for it in own if it in telling) for folder, own in labels.items()}
        self._beside: dict[str, list[str]] = defaultdict(list)
        """Recordings by their folder and folded stem."""
        self._owned: dict[tuple[tuple[str, ...], str], list[str]] = defaultdict(list)
        """Recordings by their owner and folded stem."""
        for path in recordings:
            self._beside[_folder(path) + fold(_stem(path))].append(path)
            self._owned[self._owner[_folder(path)], fold(_stem(path))].append(path)
        self._claims: dict[tuple[tuple[str, ...], str], list[str]] = defaultdict(list)
        """Annotations, likewise."""
        for path in annotations:
            for name in self._own_names(path):
                self._claims[self._owner[_folder(path)], fold(_stem_of_name(name))].append(path)

    def find(self, path: str, named: Sequence[Media] = ()) -> Media | Fault:
        """The recording that the annotations name, or else the one that has their own name."""
        folder = _folder(path)
        named = sorted(named, key=lambda media: _rank(media.path))
        for media in named:
            target = posixpath.normpath(posixpath.join(folder, media.path))
            if target in self._beside.get(_folder(target) + fold(_stem(target)), ()):
                return Media(target, media.origin_ms)
        names = [*(posixpath.basename(media.path) for media in named), *self._own_names(path)]
        fault = None
        for name in dict.fromkeys(names):
            found = self._by_name(path, name)
            if isinstance(found, str):
                return _with_origin(found, named)
            fault = fault or found
        return fault or Fault(
            Kind.UNRESOLVED_PATH, f"found no recording of its own named {listed(dict.fromkeys(names))}"
        )

    def _list(self, tree: Tree, suffixes: Collection[str]) -> tuple[list[str], list[str]]:
        wanted = (self._schema.audio_extension or "").lower()
        recordings, annotations = [], []
        for folder, listing in tree.walk():
            is_searched = not self._bases or any(base in f"/{fold(folder)}" for base in self._bases)
            for name in listing.files:
                suffix = suffix_of(name)
                if is_litter(name) or not is_text(folder + name):
                    continue
                if suffix in suffixes:
                    annotations.append(folder + name)
                elif is_searched and (suffix == wanted if wanted else suffix in AUDIO_SUFFIXES):
                    recordings.append(folder + name)
        return recordings, annotations

    def _own_names(self, path: str) -> list[str]:
        """`talk.mp4.srt` names `talk.mp4`, and `talk.en.vtt` names `talk.en` and then `talk`."""
        if self._has_language:
            return list(dict.fromkeys([_stem(path), split_language(path)[0]]))
        return [_stem(path)]

    def _by_name(self, path: str, name: str) -> str | Fault | None:
        folder, stem = _folder(path), _stem_of_name(name)
        key = self._owner.get(folder, ()), fold(stem)
        claims = self._claims.get(key, [])
        candidates = self._beside.get(folder + fold(stem))
        if not candidates:
            candidates = self._owned.get(key)
            if not candidates:
                return None
            if len(candidates) > len(AUDIO_SUFFIXES) or len(set(map(_folder, candidates))) > 1:
                return _doubt(f"it may belong to any of {listed(candidates[:5])}")
            if rival := next((other for other in claims if _folder(other) != folder), None):
                return _doubt(f"{quoted(candidates[0])} may belong to {quoted(rival)}")
        exact = [it for it in candidates if _stem(it) == stem]
        if not exact:
            spellings = set(map(_stem, candidates))
            is_anothers = any(spellings.intersection(self._own_names(other)) for other in claims if other != path)
            if self._schema.strict or len(spellings) > 1 or is_anothers:
                return None
        return min(exact or candidates, key=lambda it: (posixpath.basename(it) != name, _rank(it), it))


def _with_origin(path: str, named: Sequence[Media]) -> Media | Fault:
    """A recording that was renamed or converted has the origin of the one that it was made from."""
    same_name = [media for media in named if fold(posixpath.basename(media.path)) == fold(posixpath.basename(path))]
    same_stem = [media for media in named if fold(_stem(media.path)) == fold(_stem(path))]
    origins = {media.origin_ms for media in same_name or same_stem or named}
    if len(origins) > 1:
        return _doubt(f"the recordings that it names start at different times, and {quoted(path)} may be either")
    return Media(path, origins.pop() if origins else 0)


def _doubt(message: str) -> Fault:
    return Fault(Kind.AMBIGUOUS_PATH, message)


def _labels(folder: str) -> list[str]:
    """The names in a folder's path, less their words for a kind of file: `anna_wav` and `Anna` are alike."""
    labels = []
    for name in fold(folder).split("/"):
        words = [word for word in re.split(r"[-_. ]+", name) if word.removesuffix("s") not in _KINDS_OF_FILE]
        if label := " ".join(words):
            labels.append(label)
    return labels


def _rank(path: str) -> int:
    suffix = suffix_of(path)
    return _BEST_FIRST.index(suffix) if suffix in _BEST_FIRST else len(_BEST_FIRST)


def _folder(path: str) -> str:
    return path[: path.rfind("/") + 1]


def _stem(path: str) -> str:
    return stem_of(path[path.rfind("/") + 1 :])


def _stem_of_name(name: str) -> str:
    """A name here may have a recording's suffix or none, and other dots are part of its stem."""
    return stem_of(name) if suffix_of(name) in AUDIO_SUFFIXES else name
