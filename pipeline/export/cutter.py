"""Makes the audio files of some recordings. Worker processes load this."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import soundfile

from pipeline.audio.conversion import Change, Conversion
from pipeline.audio.cutting import Cut, convert_if_seeks_miss, cut, is_16_bit_wav
from pipeline.audio.sound import BadAudio, Sound
from pipeline.storage.addresses import open_address

CUT, CONVERTED, NOT_NEEDED, BAD_AUDIO, NOT_WRITTEN = range(5)


def cut_each(recordings: list[Any], folder: str, conversion: Any) -> Iterator[list[tuple[int, list[str]]]]:
    """Yields an outcome for each recording, with the changes that were made to it or the reason that it failed.

    A recording is its path, the first four fields of its `Sound`, and its cuts as start, stop and file name. Where the
    stops are None, it is converted only if the trainer could not read it from those starts.
    """
    _keep_freed_memory()
    for path, sound, cuts in recordings:
        try:
            outcome, changes = _cut_one(path, Sound(*sound), cuts, Path(folder), Conversion(*conversion))
            notes = list(map(str, changes))
        except BadAudio as error:
            outcome, notes = BAD_AUDIO, [str(error)]
        except (OSError, soundfile.SoundFileError) as error:
            outcome, notes = NOT_WRITTEN, [str(error)]
        yield [(outcome, notes)]


@cache
def _keep_freed_memory() -> None:
    """glibc keeps twice the largest block that was freed. Short of that, each clip faults its pages in anew."""
    bytes(16_000_000)


def _cut_one(
    path: str, sound: Sound, cuts: list[Any], folder: Path, conversion: Conversion
) -> tuple[int, list[Change]]:
    _, first_stop, first_name = cuts[0]
    with open_address(path) as file:
        if first_stop is not None:
            return CUT, cut(file, sound, [Cut(start, stop, folder / name) for start, stop, name in cuts], conversion)
        if conversion.only_16_bits and not is_16_bit_wav(file):
            return CONVERTED, cut(file, sound, [Cut(0, sound.samples or 0, folder / first_name)], conversion)
        starts = [start for start, _, _ in cuts]
        is_converted = not conversion.only_16_bits and convert_if_seeks_miss(file, sound, starts, folder / first_name)
        return (CONVERTED if is_converted else NOT_NEEDED), []
