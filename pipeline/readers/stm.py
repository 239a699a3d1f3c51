"""The format `stm`: a segment of one channel of a recording on each line. The label may be left out.

;; a comment
call_7 A anna 1.25 3.5 <o,f0,female> the tide is out
"""

from collections import defaultdict
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.readers.base import text_array
from pipeline.readers.line_source import (
    LineSource,
    NumberedLines,
    Parsed,
    are_times,
    null_if_empty,
    split_words,
)
from pipeline.support import ffmpeg
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import AUDIO_SUFFIXES, fold, stem_of, suffix_of

# A text may start with a token such as <unk> or <laugh>. A label has a comma, or is NIST's <O> or TED-LIUM's <NA>.
_LABELLED = r"^(?:(?P<label><(?:[^\s<>]*,[^\s<>]*|[Oo]|NA|)>)(?:\s+|$))?(?P<text>.*)$"
_NO_TRANSCRIPT = "ignore_time_segment_in_scoring"
_SEVERAL_CHANNELS = (
    "some recordings have several channels, and each row means one of them. "
    "Such a row takes only a file of its channel alone, named as in <recording>.channel-A.wav"
)


class Stm(LineSource):
    """Exports hold all the channels of a file, so a row that means one of several must not be given that file.

    Its `recording` becomes `call_7.channel-A`, which finds only a file that was split off under that name.
    """

    names = ("recording", "channel", "speaker", "start", "end", "label", "text", "recording_id")

    def parse(self, lines: NumberedLines) -> Parsed:
        lines = lines.without_comments()
        words = split_words(lines.texts, 5)
        is_segment = are_times(words[3]) & are_times(words[4])
        problems = lines.filter(~is_segment).malformed("expected a recording, a channel, a speaker, a start and an end")
        recordings, channels, speakers, starts, ends, rest = (column.filter(is_segment) for column in words)
        labels, texts = map(null_if_empty, pc.extract_regex(rest, _LABELLED).flatten())

        # The marker says that nothing was transcribed, so no trainer may take it for the words.
        is_marker = pc.equal(pc.ascii_lower(texts), _NO_TRANSCRIPT).fill_null(False)
        labels = pc.if_else(is_marker, rest, labels)
        texts = pc.if_else(is_marker, None, texts)
        columns = [self._audio_names(recordings, channels), channels, speakers, starts, ends, labels, texts, recordings]
        return Parsed(lines.filter(is_segment), columns, problems)

    def _audio_names(self, recordings: pa.Array, channels: pa.Array) -> pa.Array:
        several = [name for name in pc.unique(recordings).to_pylist() if self._has_several_channels(name)]
        if not several:
            return recordings
        if _SEVERAL_CHANNELS not in self.warnings:
            self.warnings.append(_SEVERAL_CHANNELS)
        return pc.if_else(pc.is_in(recordings, text_array(several)), one_channel(recordings, channels), recordings)

    def _has_several_channels(self, recording: str) -> bool:
        if recording in self._named_with_several_channels:
            return True
        name = fold(recording.replace("\\", "/").rpartition("/")[2])
        return any(self._channels_in(path) > 1 for path in self._audio_by_name.get(name, []))

    @cached_property
    def _named_with_several_channels(self) -> set[str]:
        """In one file. Two files may well use a name for two recordings."""
        channels: dict[tuple[str, str], set[str]] = defaultdict(set)
        for lines in self.read_lines():
            if isinstance(lines, NumberedLines):
                lines = lines.without_comments()
                words = split_words(lines.texts, 5)
                table = pa.table({"file": lines.files, "recording": words[0], "channel": words[1]})
                segments = table.filter(are_times(words[3]) & are_times(words[4]))
                for row in segments.group_by(table.column_names).aggregate([]).to_pylist():
                    channels[lines.paths[row["file"]], row["recording"]].add(row["channel"].upper())
        return {recording for (_, recording), named in channels.items() if len(named) > 1}

    @cached_property
    def _audio_by_name(self) -> dict[str, list[str]]:
        """With and without the suffix."""
        paths = defaultdict(list)
        for folder, listing in self.tree.walk():
            for name in listing.files:
                if suffix_of(name) in AUDIO_SUFFIXES:
                    paths[fold(name)].append(folder + name)
                    paths[fold(stem_of(name))].append(folder + name)
        return paths

    def _channels_in(self, path: str) -> int:
        """0 for a file that cannot be read, which the audit reports."""
        import av

        options = {"format_whitelist": ffmpeg.CONTAINERS}
        try:
            with (
                self.tree.open(path) as file,
                av.open(file, "r", options=options, metadata_errors="ignore") as container,
            ):
                return sum(stream.channels for stream in container.streams.audio[:1])
        except (av.FFmpegError, OSError, CatalogError):
            return 0


def one_channel(recordings: pa.Array, channels: pa.Array) -> pa.Array:
    """The name of a file that holds that channel alone."""
    return pc.binary_join_element_wise(recordings, channels, ".channel-")
