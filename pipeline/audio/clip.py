"""All that is measured of a clip's file, and the same as notes for the index of its archive."""

import io
import json
from typing import BinaryIO, NamedTuple

from pipeline.audio.digests import audio_digest, file_digest, lossless_container
from pipeline.audio.measure import stated_by_header
from pipeline.audio.sound import BadAudio, Sound

METHOD = 3
"""Raise it when a file would be measured differently. What was stored under another is then ignored."""


class Clip(NamedTuple):
    bytes: int | None = None
    stamp: int | None = None
    """Null where the file could not be read, so that it is tried again."""
    digest: int | None = None
    """Equal digests mean equal bytes. For a large file that was not read whole, it is of the path and the stamp."""
    audio_digest: int | None = None
    container: int | None = None
    """The first four bytes, where they name a container of lossless audio."""
    decoded: bool = False
    samples: int | None = None
    sample_rate: int | None = None
    channels: int | None = None
    is_plain: bool = False
    error: str | None = None
    is_silent: bool | None = None
    is_finite: bool | None = None


def clip_of(file: BinaryIO, sound: Sound, size: int, stamp: int | None, digest: int, decoded: bool) -> Clip:
    if not sound.sample_rate:
        return Clip(size, stamp, digest, decoded=decoded, error=sound.error)
    return Clip(
        size,
        stamp,
        digest,
        audio_digest(file, size, sound.sample_rate),
        lossless_container(file),
        decoded,
        sound.samples,
        sound.sample_rate,
        sound.channels,
        sound.is_plain,
        None,
        sound.is_silent,
        sound.is_finite,
    )


def notes_on(content: bytes) -> str | None:
    """None for a clip that would have to be decoded, which is left to the audit."""
    file = io.BytesIO(content)
    try:
        sound = stated_by_header(file)
    except BadAudio:
        return None
    if not sound:
        return None
    return json.dumps([METHOD, *clip_of(file, sound, len(content), None, file_digest(file), False)])


def noted_clip(stamp: int, notes: str) -> Clip | None:
    method, size, _, *measured = json.loads(notes)
    return Clip(size, stamp, *measured) if method == METHOD else None
