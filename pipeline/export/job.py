"""What every step of one export works with, and what the steps give."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.catalog.reading import OpenPartition, OpenVersion
from pipeline.export.alterations import Alterations
from pipeline.export.destinations import Destination
from pipeline.export.namesakes import Namesakes
from pipeline.export.record import Split
from pipeline.export.request import Request

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Job:
    dataset: Dataset
    request: Request
    opened: OpenVersion
    """The partitions to export."""
    whole: OpenVersion
    destination: Destination
    split_names: dict[str, str]
    """By partition."""
    namesakes: Namesakes
    alterations: Alterations
    progress: Progress

    @property
    def version(self) -> Version:
        return self.opened.version

    def split_of(self, partition: OpenPartition, left_out: Counter[str]) -> Split:
        """With no files yet."""
        return Split(
            self.request.format,
            self.split_names[partition.name],
            files=(),
            partition=partition.name,
            version=self.version.number,
            rows=partition.partition.counts.rows - left_out.total(),
            left_out=dict(left_out),
            conversion=self.request.conversion_options,
        )


class Staged(NamedTuple):
    splits: list[Split]
    """Those that have rows."""
    left_out: Counter[str]
    warnings: list[str]
