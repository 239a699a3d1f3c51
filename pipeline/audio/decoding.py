"""Decodes a recording from its start, a block at a time. Nothing seeks: in many formats a seek lands only nearby."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from pipeline.audio.sound import BadAudio, Truncated
from pipeline.support import ffmpeg

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream
    from av.container import InputContainer

_BLOCK_SAMPLES = 1 << 16
_CONTAINERS_WITH_GUESSED_LENGTH = ("mp3", "aac", "amr", "wav", "mpeg", "mpegts")
_TOLERANCE_SECONDS = 0.1
_MAX_GAP_SECONDS = 3600

# The WAV encoding that holds a source's samples exactly. A lossy source has no depth of its own.
LOSSY = "lossy"
_ENCODING_OF_SUBTYPE = {
    "PCM_24": "PCM_24",
    "ALAC_20": "PCM_24",
    "ALAC_24": "PCM_24",
    "PCM_32": "PCM_32",
    "ALAC_32": "PCM_32",
    "FLOAT": "FLOAT",
    "DOUBLE": "DOUBLE",
    "VORBIS": LOSSY,
    "OPUS": LOSSY,
    "MPEG_LAYER_I": LOSSY,
    "MPEG_LAYER_II": LOSSY,
    "MPEG_LAYER_III": LOSSY,
}
_ENCODING_OF_SAMPLE_FORMAT = {"u8": "PCM_16", "s16": "PCM_16", "s32": "PCM_32", "flt": "FLOAT", "dbl": "DOUBLE"}
_DTYPES = {
    "PCM_16": "int16",
    "PCM_24": "int32",
    "PCM_32": "int32",
    "FLOAT": "float32",
    "DOUBLE": "float64",
    LOSSY: "float32",
}


class Block(NamedTuple):
    samples: NDArray[Any]
    """A row for each instant, and a column for each channel."""
    sample_rate: int
    encoding: str


class _ForwardOnly(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after every read, which restarts an MP3 decoder and is heard as a click."""
        return False


def decode(file: BinaryIO, is_plain: bool) -> Generator[Block, None, None]:
    """Through libsndfile if the file is plain, and otherwise through FFmpeg. Raises `BadAudio`."""
    file.seek(0)
    if is_plain:
        return _through_libsndfile(file)
    return _through_ffmpeg(file)


def _through_libsndfile(file: BinaryIO) -> Generator[Block, None, None]:
    try:
        with _ForwardOnly(file, "r") as sound:
            encoding = _ENCODING_OF_SUBTYPE.get(sound.subtype, "PCM_16")
            for start in range(0, sound.frames, _BLOCK_SAMPLES):
                # Never past the stated end, where a FLAC decoder would trip over a tag.
                samples = sound.read(min(_BLOCK_SAMPLES, sound.frames - start), _DTYPES[encoding], always_2d=True)
                if not len(samples):
                    return
                yield Block(samples, sound.samplerate, encoding)
    except soundfile.LibsndfileError as error:
        raise BadAudio(f"not readable as audio: {error.error_string}") from error


def _through_ffmpeg(file: BinaryIO) -> Generator[Block, None, None]:
    import av

    options = {"format_whitelist": ffmpeg.CONTAINERS}
    try:
        with av.open(_Nameless(file), "r", options=options, metadata_errors="ignore") as container:
            if not container.streams.audio or not container.streams.audio[0].codec_context:
                raise BadAudio("holds no audio")
            stream = container.streams.audio[0]
            seconds = 0.0
            for block in _on_the_clock(container, stream):
                seconds += len(block.samples) / block.sample_rate
                yield block
            stated = _stated_seconds(container, stream)
            if seconds < stated * 0.99 - 0.25:  # Containers count an encoder's padding in different ways.
                raise Truncated(seconds, stated)
    except av.FFmpegError as error:
        raise BadAudio(f"not readable as audio: {error.strerror}") from error


class _Nameless:
    """Hides a file's name, so that FFmpeg goes by the content alone."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.tell, self._file = file.read, file.tell, file

    def seek(self, offset: int, whence: int) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):  # A damaged file may point anywhere.
            return -1


def _on_the_clock(container: "InputContainer", stream: "AudioStream") -> Iterator[Block]:
    """Where sound starts after the picture, or a recorder paused, silence keeps each time where a player has it."""
    zero = (container.start_time or 0) / 1_000_000
    position = 0
    shape = None
    for frame in _frames(container, stream):
        block = _block_of(frame, stream)
        rate, channels = block.sample_rate, block.samples.shape[1]
        if shape not in (None, (rate, channels)):
            raise BadAudio("its sample rate or its channels change midway")
        shape = (rate, channels)
        gap = round(((frame.time or 0) - zero) * rate) - position
        if gap > _MAX_GAP_SECONDS * rate:
            raise BadAudio("its clock jumps by over an hour")
        if gap > _TOLERANCE_SECONDS * rate:
            for start in range(0, gap, _BLOCK_SAMPLES):
                silence = np.zeros((min(_BLOCK_SAMPLES, gap - start), channels), block.samples.dtype)
                yield block._replace(samples=silence)
            position += gap
        position += len(block.samples)
        yield block


def _frames(container: "InputContainer", stream: "AudioStream") -> Iterator["AudioFrame"]:
    """Passes over a packet or two that do not decode, such as a stray tag or half a frame at the end of an MP3."""
    import av

    lost_seconds = 0.0
    for packet in container.demux(stream):
        try:
            yield from stream.decode(packet)
        except av.InvalidDataError:
            lost_seconds += float(packet.duration * packet.time_base) if packet.duration else _TOLERANCE_SECONDS
            if lost_seconds > _TOLERANCE_SECONDS:
                raise


def _block_of(frame: "AudioFrame", stream: "AudioStream") -> Block:
    channels = frame.layout.nb_channels
    sample_format = frame.format.packed.name
    if sample_format not in _ENCODING_OF_SAMPLE_FORMAT:
        raise BadAudio(f"not readable as audio: its samples are of the kind {sample_format}")
    encoding = _ENCODING_OF_SAMPLE_FORMAT[sample_format]
    if encoding == "FLOAT" and not stream.codec_context.codec.lossless:
        encoding = LOSSY
    samples = frame.to_ndarray()
    samples = samples.T if frame.format.is_planar else samples.reshape(-1, channels)
    if sample_format == "u8":
        samples = (samples.astype(np.int16) - 128) * 256
    return Block(samples, frame.sample_rate, encoding)


def _stated_seconds(container: "InputContainer", stream: "AudioStream") -> float:
    """0 where the container states no length for its sound."""
    if container.format.name in _CONTAINERS_WITH_GUESSED_LENGTH:
        return 0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if container.duration and len(container.streams) == 1:
        return (container.duration - max(container.start_time or 0, 0)) / 1_000_000
    return 0
