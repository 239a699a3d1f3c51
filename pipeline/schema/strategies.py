"""What is known of each `root_strategy` without looking at any data. `readers/strategies.py` finds its sources."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Strategy:
    needs: tuple[str, ...]
    """The keys that the schema must have."""
    row: str
    """What one row is. `{}` stands for the value of the first needed key."""
    partitions_key: Literal["splits", "sections", "split"] | None = None
    """The key that declares the partitions."""
    partition_column: str = "split"
    audio_source: str | None = None
    """The source column that holds audio which the strategy finds by itself."""
    supplies_split: bool = False
    """Whether every table gets a `split` column from its folders."""


STRATEGIES = {
    "index": Strategy(("index_file",), "a record of {}"),
    "multi_split": Strategy(("splits",), "a record of a split's file", "splits"),
    "multi_sections": Strategy(("index_file", "sections", "section_root"), "a record of {}", "sections", "section"),
    "paired_glob": Strategy(
        ("file_pattern", "audio_extension"), "a file that matches {}", audio_source="audio_path", supplies_split=True
    ),
    "glob": Strategy(("file_pattern",), "a file that matches {}", "splits", audio_source="path"),
    "kaldi": Strategy(("columns",), "an utterance of a Kaldi data folder", "splits"),
    "query": Strategy(("datasets", "query"), "a row that a query selects from {}", "split", supplies_split=True),
}
JSON_SIDECARS = Strategy(("file_pattern", "columns"), "a record in a file that matches {}")
"""`paired_glob` with `format: json`."""
INDEX_FILES = Strategy(("index_files",), "a record of a file that matches {}")
"""`index` with `index_files`."""
MATCHED_FILES = Strategy(("file_pattern",), "a record of a file that matches {}", "splits")
"""`glob` or `paired_glob` with a format that has rows of its own, such as subtitles."""
