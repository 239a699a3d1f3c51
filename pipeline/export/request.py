"""What an export is asked to do. The command line loads this for its options, so it imports little."""

from collections.abc import Collection
from dataclasses import dataclass

from pipeline.support.errors import CatalogError
from pipeline.support.places import Place
from pipeline.support.text import listed, quoted

FORMATS = ("hf", "webdataset", "kaldi", "nemo", "lhotse")
CONTAINERS = ("flac", "wav")
LOWEST_RATE, HIGHEST_RATE = 1_000, 384_000


@dataclass(frozen=True)
class Request:
    format: str
    to: Place
    partitions: Collection[str] = ()
    version: int | None = None
    force: bool = False
    audio: str | None = None
    sample_rate: int | None = None
    mono: bool = False

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise CatalogError("format", f"expected one of {listed(FORMATS)}, found {quoted(self.format)}")
        if self.audio not in (None, *CONTAINERS):
            raise CatalogError("audio", f"expected one of {listed(CONTAINERS)}, found {quoted(self.audio)}")
        rate = self.sample_rate
        if rate is not None and not (isinstance(rate, int) and LOWEST_RATE <= rate <= HIGHEST_RATE):
            fault = f"expected a whole number of hertz from {LOWEST_RATE:,} to {HIGHEST_RATE:,}, found {quoted(rate)}"
            raise CatalogError("sample rate", fault)

    @property
    def conversion_options(self) -> str | None:
        """As they are typed, or None if there are none."""
        options = []
        if self.audio:
            options.append(f"--audio {self.audio}")
        if self.sample_rate:
            options.append(f"--sample-rate {self.sample_rate}")
        if self.mono:
            options.append("--mono")
        return " ".join(options) or None
