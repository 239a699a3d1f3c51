"""Makes the audio files of some recordings. Worker processes load this."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import soundfile

from pipeline.audio.cutting import Cut, convert_if_seeks_miss, cut
from pipeline.audio.sound import BadAudio, Sound
from pipeline.storage.addresses import open_address

CUT, CONVERTED, NOT_NEEDED, BAD_AUDIO, NOT_WRITTEN = range(5)


def cut_each(recordings: list[Any], folder: str) -> Iterator[list[tuple[int, str]]]:
    """Yields an outcome and a reason for each recording.

    A recording is its path, the first four fields of its `Sound`, and its cuts as start, stop and file name. Where the
    stops are None, the starts are seeks to try.
    """
    for path, sound, cuts in recordings:
        reason = ""
        try:
            outcome = _cut_one(path, Sound(*sound), cuts, Path(folder))
        except BadAudio as error:
            outcome, reason = BAD_AUDIO, str(error)
        except (OSError, soundfile.SoundFileError) as error:
            outcome, reason = NOT_WRITTEN, str(error)
        yield [(outcome, reason)]


def _cut_one(path: str, sound: Sound, cuts: list[Any], folder: Path) -> int:
    _, first_stop, first_name = cuts[0]
    with open_address(path) as file:
        if first_stop is not None:
            cut(file, sound, [Cut(start, stop, folder / name) for start, stop, name in cuts])
            return CUT
        starts = [start for start, _, _ in cuts]
        return CONVERTED if convert_if_seeks_miss(file, sound, starts, folder / first_name) else NOT_NEEDED
