"""What each format needs of its audio, given what the user asked for."""

from dataclasses import dataclass, field, replace

from pipeline.audio.conversion import Conversion
from pipeline.export.request import Request

KALDI_PATH = r"[\w./+@,=-]+"
"""In wav.scp, other marks can make a command or an offset of a path, and Kaldi's scripts split it at a space."""


@dataclass(frozen=True)
class Needs:
    embeds_audio: bool = False
    """Otherwise the export names each file by its path."""
    reads_any_audio: bool = False
    """Its reader decodes with FFmpeg. Otherwise it does with libsndfile."""
    cuts_segments: bool = False
    """Its reader takes every file whole."""
    numbers_speakers: bool = False
    misread_paths: str | None = None
    """A pattern for the paths that its reader does not hand to libsndfile as they are."""
    readable_paths: str | None = None
    """A pattern for the only paths that it can take."""
    conversion: Conversion = field(default_factory=Conversion)
    """For the files that are made."""
    converts_all: bool = False
    """Each row gets a file of its own."""


def needs_of(request: Request, task: str | None) -> Needs:
    needs = _of_format(request.format, task)
    if not request.conversion_options:
        return needs
    container = request.audio or "wav"
    only_16_bits = needs.conversion.only_16_bits and container == "wav"
    conversion = Conversion(container, request.sample_rate, request.mono or needs.conversion.mono, only_16_bits)
    return replace(needs, conversion=conversion, converts_all=True)


def _of_format(form: str, task: str | None) -> Needs:
    if form == "hf":
        return Needs(embeds_audio=True, reads_any_audio=True, cuts_segments=True)
    if form == "webdataset":  # Its reader chooses a decoder by the suffix.
        return Needs(embeds_audio=True, cuts_segments=True, readable_paths=r"(?i)\.(wav|flac|mp3|ogg)($|::)")
    if form == "kaldi":
        return Needs(readable_paths=rf"(?i)^{KALDI_PATH}\.wav$", conversion=Conversion(mono=True, only_16_bits=True))
    if form == "lhotse":
        return Needs(misread_paths=r"\.(mp4|m4a|m4b|sph)$|\.tar/")
    # NeMo's TTSDataset ignores `offset`, and makes a tensor of `speaker`.
    return Needs(cuts_segments=task == "TTS", numbers_speakers=task == "TTS")
