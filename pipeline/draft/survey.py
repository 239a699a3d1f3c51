"""What a folder holds, and samples of its rows that drafts are tried on."""

import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, BinaryIO, NamedTuple, TypeVar

from pipeline.readers.base import Batch, Batches, Source, text_array
from pipeline.schema import FieldName, Schema
from pipeline.storage.tree import Tree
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


class Survey:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.audio: dict[str, list[str]] = defaultdict(list)
        """Names by folder."""
        self.others: dict[str, list[str]] = defaultdict(list)
        """Paths by suffix, shallowest first."""
        self.audio_suffixes: Counter[str] = Counter()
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
                else:
                    self.others[suffix].append(path + name)

    @property
    def clips(self) -> int:
        return self.audio_suffixes.total()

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

    def __init__(self, schema: Schema, tree: Tree, anchors: Sequence[str], columns: Columns) -> None:
        super().__init__(schema, tree, "", None, anchors)
        self.columns = columns

    def fields(self) -> list[FieldName]:
        return list(self.columns)

    def batches(self) -> Batches:
        cells = {name: text_array(values) for name, values in self.columns.items()}
        yield Batch(cells, [""] * len(next(iter(self.columns.values()), [])))


def sample_rows(source: Source, max_batches: int = _MAX_BATCHES) -> tuple[Columns, int, int]:
    """Rows from all over the source, how many it has, and how many it leaves out."""
    columns: Columns = {name: [] for name in source.fields()}
    rows = left_out = 0
    for batch in islice(source.batches(), max_batches):
        if picks := spread(range(len(batch)), SAMPLE_ROWS):
            for name, cells in batch.cells.items():
                columns[name] += cells.take(picks).to_pylist()
        rows += len(batch)
        left_out += sum(problem.row is None for problem in batch.problems)
    return {name: spread(values, SAMPLE_ROWS) for name, values in columns.items()}, rows, left_out
