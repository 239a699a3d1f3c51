"""Which column names the audio, and how: found by testing its values against the files that exist."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pipeline.draft.anchors import common_folder
from pipeline.draft.claims import Hits, Namesakes, own_hits
from pipeline.draft.roles import are_segments
from pipeline.draft.survey import Columns, Sample, Survey
from pipeline.mapping.containing import ContainsSearch
from pipeline.mapping.mapper import map_source
from pipeline.mapping.plan import plan_columns
from pipeline.mapping.searched_files import SearchedFiles
from pipeline.schema import FieldName, load_schema
from pipeline.support.filenames import AUDIO_SUFFIXES, fold, stem_of, suffix_of

_MAX_BASES = 8
_ENOUGH = 0.5


@dataclass
class Naming:
    column: dict[str, Any]
    bases: list[str]
    share: float = 0.0
    """Of the sample's rows that resolve."""
    clips: list[str | None] = field(default_factory=list)
    """The file that each of them resolves to."""


class AudioFinder:
    def __init__(self, survey: Survey, columns: Columns, anchor: str, files: list[str] | None = None) -> None:
        """With `files`, namings are tried out from the folder of each row's own file."""
        self.survey, self.anchor, self.files = survey, anchor, files
        self.columns = columns
        self.values = {
            name: [(cell or "").strip().replace("\\", "/") for cell in cells] for name, cells in columns.items()
        }
        self.rows = len(next(iter(columns.values()), []))

    def find(self) -> Naming | None:
        """The plainest way to resolve most of the sample."""
        best = None
        for hits_of, options in ((self._named_hits, self._named), (self._partial_hits, self._composed)):
            hits = hits_of()
            # Where two columns fit, the longer values are the less likely to fit by chance.
            ranked = sorted(hits, key=lambda name: (-len(hits[name]), -sum(map(len, self.values[name]))))
            for name in ranked[:2]:
                others = self._other_columns(name)
                if not (own := own_hits(hits[name], self.values[name], others)):
                    continue
                all_rows = len(own) if options == self._named else self.rows
                for naming in options(name, own):
                    self.try_out(naming)
                    taken = {row: [clip] for row, clip in enumerate(naming.clips) if clip}
                    takes_no_stranger = own_hits(taken, self.values[name], others) == taken
                    if takes_no_stranger and (not best or naming.share > best.share):
                        best = naming
                    if best and round(best.share * self.rows) >= all_rows:
                        break
                if best and best.share >= _ENOUGH:
                    return best
        return None

    def try_out(self, naming: Naming) -> Naming:
        """Fills in what the naming resolves."""
        keys = {"dataset_id": "draft", "index_file": "sample", "base_audio_path": naming.bases}
        schema = load_schema(keys | {"columns": {"file": naming.column}})
        sample = Sample(schema, self.survey.tree, [self.anchor], self.columns, self.files)
        table, problems = next(map_source(sample, plan_columns(schema, [sample])))
        faulty = set(problems["row"].to_pylist())
        naming.clips = [
            self.survey.tree.root.path_of(path) if path and row not in faulty else None
            for row, path in enumerate(table["file"].to_pylist())
        ]
        naming.share = sum(map(bool, naming.clips)) / self.rows
        return naming

    def _other_columns(self, name: FieldName) -> list[list[str]]:
        """Those that may tell namesakes apart. Segments share their recording, whoever speaks in each."""
        if are_segments(self.columns, name):
            return []
        return [cells for other, cells in self.values.items() if other != name]

    def _named_hits(self) -> dict[FieldName, Hits]:
        """For each column, the audio files that have a value as their name or stem."""
        wanted: dict[str, list[tuple[FieldName, int]]] = defaultdict(list)
        for name, values in self.values.items():
            is_constant = len(set(values)) == 1 and self.rows > 2
            if is_constant and not suffix_of(values[0]) and not are_segments(self.columns, name):
                continue
            for row, value in enumerate(values):
                wanted[fold(value.rpartition("/")[2])].append((name, row))
        files_by_key: dict[str, list[str]] = defaultdict(list)
        for folder, files in self.survey.audio.items():
            for file in files:
                if (key := fold(file)) in wanted or (key := stem_of(key)) in wanted:
                    files_by_key[key].append(folder + file)
        hits: dict[FieldName, Hits] = defaultdict(dict)
        for key, paths in files_by_key.items():
            namesakes = Namesakes(paths)
            for name, row in wanted[key]:
                hits[name][row] = namesakes.likeliest([values[row] for values in self.values.values()])
        return hits

    def _partial_hits(self) -> dict[FieldName, Hits]:
        """For each column of keys, the one audio file whose path holds a value."""
        keys = [name for name, values in self.values.items() if len(set(values)) > self.rows / 2 and all(values)]
        keys = [name for name in keys if max(map(len, self.values[name])) < 200]
        if not keys or not self.survey.clips:
            return {}
        extension = self.survey.audio_suffixes.most_common(1)[0][0]
        files = SearchedFiles(self.survey.tree, {0: [self.anchor]}, extension)
        values = [value for name in keys for value in self.values[name]]
        hits = {}
        files_found = ContainsSearch(files).find(values, np.zeros(len(values), np.intp)).files
        for name, found in zip(keys, files_found.reshape(len(keys), -1), strict=True):
            rows = np.flatnonzero(found >= 0)
            hits[name] = {row: [path] for row, path in zip(rows.tolist(), files.paths(found[rows]), strict=True)}
        return {name: rows for name, rows in hits.items() if rows}

    def _named(self, name: FieldName, hits: Hits) -> Iterator[Naming]:
        values = self.values[name]
        pairs = [(row, path) for row, paths in hits.items() for path in paths]
        column: dict[str, Any] = {"source_column": name, "dtype": "file_path"}
        bare = Counter(path[path.rfind(".") :] for row, path in pairs if suffix_of(values[row]) not in AUDIO_SUFFIXES)
        if bare:
            column["file_extension"] = bare.most_common(1)[0][0]
        folders = Counter(_base(path, values[row]) for row, path in pairs)
        is_unique = len({stem_of(path) for _, path in pairs}) <= len({values[row] for row in hits})
        common = common_folder(path for _, path in pairs)
        # A sample may miss a small folder, so several are listed only if they are all there are.
        are_all = folders.keys() >= {folder for folder in self.survey.audio if folder.startswith(common)}
        if len(folders) == 1 or (is_unique and are_all and len(folders) <= _MAX_BASES):
            yield Naming(column, [base for folder in sorted(folders) for base in self._bases(folder)])
        yield from self._templates(name, hits)
        yield Naming(column | {"path_match_strategy": "exact"}, self._bases(common))
        if bare:
            yield Naming(
                {"source_column": name, "dtype": "file_path", "path_match_strategy": "exact"}, self._bases(common)
            )

    def _composed(self, name: FieldName, hits: Hits) -> Iterator[Naming]:
        yield from self._templates(name, hits)
        paths = [paths[0] for paths in hits.values()]
        values = [re.escape(self.values[name][row]) for row in hits]
        # 1 is found in 010 too, and would be paired with it.
        if not all(
            re.search(rf"(?:(?<!\d)|(?=\D)){value}(?:(?!\d)|(?<=\D))", path, re.IGNORECASE)
            for value, path in zip(values, paths, strict=True)
        ):
            return
        column = {"source_column": name, "dtype": "file_path", "file_extension": suffix_of(paths[0])}
        yield Naming(column | {"path_match_strategy": "contains"}, self._bases(common_folder(paths)))

    def _templates(self, name: FieldName, hits: Hits) -> Iterator[Naming]:
        """Writes each path with its row's cells as placeholders, and offers the spelling that most rows share."""
        spellings: Counter[str] = Counter()
        for row, paths in hits.items():
            cells = {values[row]: str(other) for other, values in self.values.items() if len(set(values)) > 1}
            cells = {cell: other for cell, other in cells.items() if cell and "}" not in other}
            cells[self.values[name][row]] = "value"
            tokens = "|".join(re.escape(cell) for cell in sorted(cells, key=len, reverse=True))
            for path in paths:
                if path.startswith(self.anchor):
                    parts = re.split(rf"(?<![^\W_])({tokens})(?![^\W_])", path[len(self.anchor) :])
                    parts[1::2] = [f"${{{cells[cell]}}}" for cell in parts[1::2]]
                    spellings["".join(parts)] += 1
        for spelling, count in spellings.most_common(1):
            folder, slash, file = spelling.rpartition("/")
            if count >= 0.9 * len(hits) and "${value}" in spelling:
                column: dict[str, Any] = {"source_column": name, "dtype": "file_path"}
                if file != "${value}":
                    column["path_template"] = file
                yield Naming(column, [folder + slash] if slash else [])

    def _bases(self, folder: str) -> list[str]:
        return [folder[len(self.anchor) :]] if folder.startswith(self.anchor) and folder != self.anchor else []


def find_audio(survey: Survey, columns: Columns, anchors: list[str]) -> tuple[str, Naming | None]:
    """Of these folders, deepest first, the first from which most of the audio is found, and how."""
    best_anchor, best, clips_seen = anchors[0], None, 0
    if not any(columns.values()):
        return best_anchor, None
    for anchor in anchors:
        if (clips := survey.clips_under(anchor)) == clips_seen:
            continue
        clips_seen = clips
        audio = AudioFinder(survey, columns, anchor).find()
        if audio and (not best or audio.share > best.share):
            best_anchor, best = anchor, audio
        if best and best.share == 1:
            break
    return best_anchor, best


def _base(path: str, value: str) -> str:
    """The folder that `value` is relative to."""
    folder, head = path[: path.rfind("/") + 1], value[: value.rfind("/") + 1].removeprefix("./")
    return folder[: len(folder) - len(head)] if f"/{folder}".lower().endswith(f"/{head}".lower()) else folder
