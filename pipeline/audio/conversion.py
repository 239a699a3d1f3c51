"""What the files that are made of a recording should be like. This imports no decoder."""

from enum import StrEnum
from typing import NamedTuple


class Conversion(NamedTuple):
    """By default a file is WAV, with the rate, channels and depth of its source."""

    container: str = "wav"
    sample_rate: int | None = None
    mono: bool = False
    only_16_bits: bool = False


class Change(StrEnum):
    """What had to be done to a sound beyond what was asked for."""

    TURNED_DOWN = "turned_down"
    ONE_CHANNEL_KEPT = "one_channel_kept"
    FEWER_BITS = "fewer_bits"


def resampled_length(samples: int, rate: int, new_rate: int) -> int:
    """The nearest whole number, and never none."""
    return max(1, (2 * samples * new_rate + rate) // (2 * rate))
