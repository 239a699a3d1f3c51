"""What a folder holds, and samples of its rows that drafts are tried on."""

import io
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple, TypeVar

from pipeline.readers.base import Batch, Batches, Source, text_array
from pipeline.readers.recognising import HEAD_BYTES
from pipeline.schema import FieldName, Schema
from pipeline.storage.archives.roots import ARCHIVE_SUFFIXES
from pipeline.storage.tree import Tree
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import AUDIO_SUFFIXES, is_text, suffix_of

SAMPLE_ROWS = 400
SPLIT_NAMES = frozenset({"train", "training", "dev", "val", "valid", "validation", "eval", "test"})
_MAX_BATCHES = 40

Columns = dict[FieldName, list[str | None]]
Item = TypeVar("Item")


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """About `count` of them, evenly from first to last. They come in pairs, as neighbours show what rows share."""
    step = 2 * max(1, len(items) // count)
    return [item for at in range(0, len(items), step) for item in items[at : at + 2]]


class Richness(NamedTuple):
    """What a draft's rows hold. As a tuple it sorts by what counts most."""

    text: bool = False
    utterances: bool = True
    """False where a row is one word or phone."""
    times: bool = False
    speakers: bool = False


@dataclass
class Draft:
    keys: dict[str, Any]
    """The schema, less its id."""
    doubts: list[str] = field(default_factory=list)
    clips: int = 0
    """Roughly how many of the audio files it explains."""
    files: list[str] = field(default_factory=list)
    """All the other files that it explains. `init` names the rest."""
    richness: Richness = field(default_factory=Richness)
    rows: int = 0
    """Roughly how many it gives. Where there is no audio, this ranks drafts that are equally rich."""
    misses: int = 0
    """Roughly how many of its rows find no audio."""


@dataclass
class Table:
    """A file that reads as rows, with a sample of them."""

    path: str
    keys: dict[str, Any]
    """The schema's keys that say how to read it, less its encoding."""
    columns: Columns
    rows: int
    is_text: bool = True
    """False for a binary format, which has no encoding to guess."""

    @property
    def shape(self) -> tuple[object, ...]:
        """Equal for tables that one schema reads."""
        return suffix_of(self.path), *self.columns, *self.keys.items()


def pooled(tables: list[Table]) -> tuple[Columns, list[str]]:
    """One sample of tables that have the same columns, and the file of each of its rows."""
    columns: Columns = defaultdict(list)
    files = []
    count = max(20, SAMPLE_ROWS // len(tables))
    for table in tables:
        rows = spread(range(len(next(iter(table.columns.values()), []))), count)
        files += [table.path] * len(rows)
        for name, cells in table.columns.items():
            columns[name] += [cells[row] for row in rows]
    return dict(columns), files


class Survey:
    def __init__(self, tree: Tree, leave_out: Collection[str] = ()) -> None:
        self.tree = tree
        self.audio: dict[str, list[str]] = defaultdict(list)
        """Names by folder."""
        self.others: dict[str, list[str]] = defaultdict(list)
        """Paths by suffix, shallowest first."""
        self.audio_suffixes: Counter[str] = Counter()
        self.tables: list[Table] = []
        self.unread: set[str] = set()
        """Files that may be tables, of a kind that was only sampled."""
        self.transcripts: list[str] = []
        """Files seen to hold text or name audio, so that the audio is not drafted alone. Drafters add to it."""
        self.notes: list[str] = []
        """Why files could not be read. Drafters add to it."""
        for path, folder in tree.walk():
            if path.startswith(".") or "/." in path:
                continue
            for name in sorted(folder.files):
                if name.startswith(".") or not is_text(path + name):
                    continue
                if (suffix := suffix_of(name)) in AUDIO_SUFFIXES:
                    self.audio[path].append(name)
                    self.audio_suffixes[suffix] += 1
                elif path + name not in leave_out:
                    self.others[suffix].append(path + name)

    @property
    def clips(self) -> int:
        return self.audio_suffixes.total()

    @property
    def archives(self) -> list[str]:
        return [path for path in self.other_files() if path.lower().endswith(ARCHIVE_SUFFIXES)]

    def other_files(self) -> Iterator[str]:
        return chain.from_iterable(list(self.others.values()))

    def head(self, path: str) -> bytes:
        """Empty for a file that cannot be read."""
        try:
            with self.open(path) as file:
                return file.read(HEAD_BYTES)
        except CatalogError:
            return b""

    def clips_under(self, folder: str) -> int:
        return sum(len(names) for path, names in self.audio.items() if path.startswith(folder))

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO]:
        """A file that a link puts outside the dataset is not read, and seems empty."""
        if not self.tree.may_read(path):
            yield io.BytesIO()
            return
        with self.tree.open(path) as file:
            yield file


class Sample(Source):
    """Rows in memory as a source, so that the real engine maps them."""

    def __init__(
        self, schema: Schema, tree: Tree, anchors: Sequence[str], columns: Columns, files: list[str] | None = None
    ) -> None:
        """With `files`, each row's paths start from the folder of its own."""
        super().__init__(schema, tree, "", None, anchors)
        self.columns, self.has_anchors_by_row = columns, files is not None
        self._files = files or [""] * len(next(iter(columns.values()), []))

    def fields(self) -> list[FieldName]:
        return list(self.columns)

    def batches(self) -> Batches:
        cells = {name: text_array(values) for name, values in self.columns.items()}
        yield Batch(cells, self._files)


def sample_rows(source: Source, max_batches: int = _MAX_BATCHES) -> tuple[Columns, int, int]:
    """Rows from all over the source, how many it has, and how many it leaves out."""
    columns, _, rows, left_out = sample_rows_and_files(source, max_batches)
    return columns, rows, left_out


def sample_rows_and_files(source: Source, max_batches: int) -> tuple[Columns, list[str], int, int]:
    """As `sample_rows`, with the file of each sampled row."""
    columns: Columns = {name: [] for name in source.fields()}
    files: list[str] = []
    rows = left_out = 0
    for batch in islice(source.batches(), max_batches):
        if picks := spread(range(len(batch)), SAMPLE_ROWS):
            files += [batch.files[row] for row in picks]
            for name, cells in batch.cells.items():
                columns[name] += cells.take(picks).to_pylist()
        rows += len(batch)
        left_out += sum(problem.row is None for problem in batch.problems)
    sample = {name: spread(values, SAMPLE_ROWS) for name, values in columns.items()}
    return sample, spread(files, SAMPLE_ROWS), rows, left_out
