"""What the formats of timed annotation share: their columns, the choice of tiers, and the recording of each file."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

from pipeline.readers.record_source import Part, RecordSource, UnreadableFileError
from pipeline.readers.recordings import Media, Recordings
from pipeline.support.problems import Fault, Problem
from pipeline.support.text import listed


class TimedSource(RecordSource):
    """Times are in seconds. A file that names its recordings gives them as a `Heading`, in a list of `Media`."""

    names: tuple[str, ...] = ("transcription", "start_time", "end_time", "tier", "speaker_id")
    names_by_file = ("audio_path",)
    own_paths = ("audio_path",)
    has_language_in_name: ClassVar[bool] = False

    def is_chosen(self, tier: str) -> bool:
        return not self.schema.tiers or tier in self.schema.tiers

    def check_tiers(self, tiers: Sequence[str]) -> None:
        """A file may lack some of the chosen tiers, as one speaker's. One that has none would be lost in silence."""
        if self.schema.tiers and not any(map(self.is_chosen, tiers)):
            raise UnreadableFileError(f"expected one of the tiers {listed(self.schema.tiers)}, found {listed(tiers)}")

    @cached_property
    def _recordings(self) -> Recordings:
        return Recordings(self.tree, self.schema, self.paths, self.has_language_in_name)

    @cached_property
    def _audio_columns(self) -> list[str]:
        return [name for name, column in self.schema.columns.items() if column.source_column == "audio_path"]

    def recording_of(self, part: Part) -> Media | Fault:
        return self._recordings.find(part.path, part.heading or ())

    def complete(self, part: Part) -> None:
        if not part.lines or "audio_path" not in self._own_names.values():
            return
        found = self.recording_of(part)
        if isinstance(found, Fault):
            part.columns["audio_path"] = [None] * len(part.lines)
            for column in self._audio_columns:
                part.problems += [
                    Problem(found.kind, column, row, part.path, line, None, found.message)
                    for row, line in enumerate(part.lines)
                ]
            return
        part.columns["audio_path"] = [self.tree.root.address_of(found.path)] * len(part.lines)
        if found.origin_ms:
            for name in part.columns.keys() & {"start_time", "end_time"}:
                part.columns[name] = [_later(time, found.origin_ms) for time in part.columns[name]]


def _later(seconds: str | None, by_ms: int) -> str | None:
    return seconds and str(round(float(seconds) + by_ms / 1000, 9))
