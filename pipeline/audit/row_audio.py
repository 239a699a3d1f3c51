"""The audio of one published row, to listen to: that row's own stretch, or an error that says why there is none."""

from contextlib import ExitStack

import pyarrow as pa

from pipeline.audio.playback import DecodedRecordings, Playable, measured, playable
from pipeline.audio.sound import BadAudio, Sound
from pipeline.audit.remarks import Remark
from pipeline.audit.utterances import with_verdicts
from pipeline.catalog.manifest import Version
from pipeline.catalog.scanning import Row
from pipeline.storage.addresses import UnreadableAddressError
from pipeline.storage.confinement import open_inside
from pipeline.support.errors import CatalogError
from pipeline.support.fingerprints import digest
from pipeline.support.problems import PATH_KINDS


class UnplayableError(CatalogError):
    """The row has no audio that can be played."""


def why_silent(version: Version, row: Row, remarks: list[Remark]) -> str | None:
    """What can be told without opening the clip."""
    if any(it.kind in PATH_KINDS and it.column == version.roles.audio for it in remarks):
        return "no clip was found"
    if not row.clip:
        return "no clip is named"
    if row.has_unreadable_time:
        return "a time cannot be read"
    if any(it.kind == "bad_segment" for it in remarks):
        return "the times do not fit the clip"
    return None


def audio_of(
    version: Version, row: Row, remarks: list[Remark], decoded: DecodedRecordings, stack: ExitStack
) -> Playable:
    """`stack` closes the files that it is read from."""
    if reason := why_silent(version, row, remarks):
        raise UnplayableError(version.dataset_id, reason, "Mend the row, and ingest again.")
    try:
        file, stamp = open_inside(row.clip or "", tuple(version.readable))
        stack.enter_context(file)
        sound, name = measured(file), digest(row.clip, stamp)
        first, stop = _samples_of(version, row, sound)
        return playable(file, sound, first, stop, lambda: stack.enter_context(decoded.open(name, file, sound)))
    except (UnreadableAddressError, BadAudio) as error:
        raise UnplayableError(row.clip, f"the clip cannot be played ({error})", "Restore the file.") from error


def _samples_of(version: Version, row: Row, sound: Sound) -> tuple[int, int]:
    samples, rate = sound.samples or 0, sound.sample_rate or 1
    times = {"start": row.start, "end": row.end, "seconds": samples / rate}
    columns = {name: pa.array([value], pa.float64()) for name, value in times.items()}
    (judged,) = with_verdicts(pa.table(columns | {"unreadable_time": [False], "text": [""]})).to_pylist()
    if judged["bad_segment"]:
        fault = f"the segment does not lie inside its recording of {samples / rate:.2f} s"
        raise UnplayableError(version.dataset_id, fault, "Mend the row's times, or the schema's `time_unit`.")
    first = round((row.start or 0) * rate)
    return first, min(first + round(judged["duration"] * rate), samples)
