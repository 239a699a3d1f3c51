"""What is known of a recording, and the error for one that cannot be used."""

from typing import NamedTuple


class Sound(NamedTuple):
    samples: int | None = None
    """For each channel, as many as decoding gives."""
    sample_rate: int | None = None
    channels: int | None = None
    is_plain: bool = False
    """Whether libsndfile, through which NeMo and Lhotse read, gives these samples at this rate."""
    error: str | None = None
    is_silent: bool | None = None
    is_finite: bool | None = None


class BadAudio(Exception):
    """The message says what is wrong with the recording, without naming it."""


class Truncated(BadAudio):
    def __init__(self, found_seconds: float, stated_seconds: float) -> None:
        super().__init__(f"truncated: it holds {found_seconds:.2f} s of the {stated_seconds:.2f} s in its header")
