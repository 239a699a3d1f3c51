"""Measures audio files. Worker processes import this, so it imports little."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from tinytag import TinyTag

# Containers that hold audio only by themselves. FFmpeg also knows playlists, which would open other files.
AUDIO_ONLY = {"format_whitelist": "wav,w64,flac,mp3,ogg,matroska,webm,mov,mp4,m4a,aac,aiff,au,nistsphere,amr,asf,caf"}


class Clip(NamedTuple):
    seconds: float | None = None
    sample_rate: int | None = None
    channels: int | None = None
    error: str | None = None


def probe_each(paths: list[str], decode: bool) -> Iterator[list[tuple[Any, ...]]]:
    for start in range(0, len(paths), 64):
        yield [tuple(_probe(path, decode)) for path in paths[start : start + 64]]


def _probe(path: str, decode: bool) -> Clip:
    header = _from_header(path) or _from_stream(path, decode=False)
    if not decode or not header.seconds:
        return header
    decoded = _from_stream(path, decode=True)
    # Encoders pad a stream by up to some tenths of a second.
    if decoded.seconds and decoded.seconds < header.seconds * 0.98 - 0.15:
        return Clip(error=f"truncated: {decoded.seconds:.2f} s decode, of the {header.seconds:.2f} s in its header")
    return decoded if decoded.error else header


def _from_header(path: str) -> Clip | None:
    """None where the quick reader cannot tell: WebM, a file under the wrong suffix, or damage."""
    with suppress(Exception), open(path, "rb") as file:  # tinytag raises whatever its parsers run into.
        magic = file.peek(4)[:4]
        if path[-4:].lower() == ".mp3" and magic[:3] != b"ID3" and magic[:1] != b"\xff":
            return None  # It would find MP3 frames in any noise.
        tag = TinyTag.get(path, file, tags=False)
        if tag.duration and tag.samplerate and tag.channels:
            lacking = tag.duration * (tag.bitrate or 0) * 125 - tag.filesize if magic == b"RIFF" else 0
            if lacking > 2**30 - 2**20 or (lacking > 0 and (tag.bitdepth or 0) < 8):
                return None  # Written to a pipe, with the greatest length there is; or compressed.
            if lacking > 0:
                return Clip(error=f"truncated: shorter than the {tag.duration:.2f} s in its header")
            return Clip(tag.duration, tag.samplerate, tag.channels)
    return None


def _from_stream(path: str, decode: bool) -> Clip:
    import av

    try:
        with av.open(path, options=AUDIO_ONLY, metadata_errors="ignore") as container:
            if not container.streams.audio or not (stream := container.streams.audio[0]).codec_context:
                return Clip(error="holds no audio")
            seconds = (container.duration or 0) / av.time_base
            if decode or not seconds:  # Browsers record WebM with no duration.
                seconds = sum(frame.samples / frame.sample_rate for frame in container.decode(stream))
            if not seconds or not stream.sample_rate:
                return Clip(error="holds no audio")
            return Clip(seconds, stream.sample_rate, stream.channels)
    except av.FFmpegError as error:
        return Clip(error=f"not readable as audio: {error.strerror}")
