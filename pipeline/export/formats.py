"""What each format needs of its audio."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Needs:
    embeds_audio: bool = False
    """Its reader decodes the bytes with FFmpeg. Otherwise it opens a path with libsndfile."""
    cuts_segments: bool = False
    """Its reader takes every file whole."""
    numbers_speakers: bool = False
    misread_paths: str | None = None
    """A pattern for the paths that its reader does not hand to libsndfile as they are."""


def needs_of(form: str, task: str | None) -> Needs:
    if form == "hf":
        return Needs(embeds_audio=True, cuts_segments=True)
    if form == "lhotse":
        return Needs(misread_paths=r"\.(mp4|m4a|m4b|sph)$|\.tar/")
    # NeMo's TTSDataset ignores `offset`, and makes a tensor of `speaker`.
    return Needs(cuts_segments=task == "TTS", numbers_speakers=task == "TTS")
