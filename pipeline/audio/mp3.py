"""Measures an MP3 without decoding it: by the encoder's length header if that fits the file, or by counting frames."""

from functools import lru_cache
from typing import BinaryIO, NamedTuple

from pipeline.audio.sound import BadAudio, Sound, Truncated

_MPEG_1 = 3
_RATES_BY_VERSION = {_MPEG_1: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}
_MPEG_1_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG_2_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_LAYER_3 = 1
_MONO = 3
_DECODER_DELAY_SAMPLES = 529
_BLOCK_BYTES = 1 << 20


class _Frame(NamedTuple):
    size: int
    samples: int
    sample_rate: int
    channels: int
    side_info_end: int


def measure_mp3(file: BinaryIO, size: int) -> Sound | None:
    """None for anything but an unbroken run of Layer III frames between tags."""
    file.seek(0)
    start = leading_tag_bytes(file.read(10))
    file.seek(start)
    head = file.read(200)
    first = _frame(head[:4]) if head.startswith(b"\xff") else None
    if first is None or head.startswith(b"VBRI", 36):
        return None
    if head.startswith((b"Xing", b"Info"), first.side_info_end):
        return _by_length_header(file, start, size, first, head[first.side_info_end :])
    count, end = _count_frames(file, start, first)
    if end > size and count > 1:  # One frame may be chance.
        raise BadAudio("truncated: it ends in the middle of a frame")
    if not _is_end_of_audio(file, end, size):
        return None
    samples = count * first.samples
    is_plain = end - start == count * first.size or _libsndfile_guesses_right(file, samples, first)
    return Sound(samples, first.sample_rate, first.channels, is_plain)


def leading_tag_bytes(head: bytes) -> int:
    """The size of the ID3 tag that a file's first ten bytes announce, with seven bits in each of the last four."""
    if len(head) < 10 or not head.startswith(b"ID3"):
        return 0
    return 10 + (head[6] << 21 | head[7] << 14 | head[8] << 7 | head[9])


def _is_end_of_audio(file: BinaryIO, end: int, size: int) -> bool:
    if end >= size:
        return end == size
    file.seek(end)
    rest = file.read(129)
    return rest.startswith(b"APETAGEX") or (rest.startswith(b"TAG") and len(rest) == 128)


def _by_length_header(file: BinaryIO, start: int, size: int, first: _Frame, header: bytes) -> Sound | None:
    """`header` is a name, flags, the counts of frames and bytes, a seek table, a quality, and then LAME's fields."""
    if len(header) < 144 or header[7] != 0b1111:
        return None
    frames = int.from_bytes(header[8:12], "big")
    stated_end = start + int.from_bytes(header[12:16], "big")
    if stated_end > size:
        found, _ = _count_frames(file, start, first)
        if found < frames:
            frame_seconds = first.samples / first.sample_rate
            raise Truncated(found * frame_seconds, frames * frame_seconds)
    if not frames or not header[120] or not _is_end_of_audio(file, stated_end, size):
        return None
    delay, padding = divmod(int.from_bytes(header[141:144], "big"), 1 << 12)
    samples = frames * first.samples - delay - max(padding, _DECODER_DELAY_SAMPLES)
    return Sound(max(samples, 0), first.sample_rate, first.channels, True)


def _count_frames(file: BinaryIO, start: int, first: _Frame) -> tuple[int, int]:
    """How many frames follow each other from `start`, and where the last would end."""
    count = 0
    while True:
        file.seek(start)
        block = file.read(_BLOCK_BYTES)
        frames = _frames_alike(block, first)
        at = frames * first.size
        while block.startswith(b"\xff", at):
            frame = _frame(block[at : at + 4])
            if frame is None or frame.sample_rate != first.sample_rate or frame.channels != first.channels:
                break
            frames += 1
            at += frame.size
        count += frames
        start += at
        if not frames or len(block) < _BLOCK_BYTES:
            return count, start


def _frames_alike(block: bytes, first: _Frame) -> int:
    """The count of whole frames if all have one header, as in Common Voice, and otherwise 0."""
    count = len(block) // first.size
    if not block.startswith(b"\xff") or _frame(block[:4]) != first:
        return 0
    for place in range(3):
        if block[place : count * first.size : first.size].count(block[place]) != count:
            return 0
    return count


def _libsndfile_guesses_right(file: BinaryIO, samples: int, first: _Frame) -> bool:
    """With no length header it takes every frame to be the size of the first, and reads no further than that."""
    import soundfile

    file.seek(0)
    try:
        with soundfile.SoundFile(file, "r") as sound:
            return bool(samples <= sound.frames <= samples * 1.01 + first.samples)
    except soundfile.SoundFileError:
        return False


@lru_cache(maxsize=4096)
def _frame(header: bytes) -> _Frame | None:
    """After 11 bits of sync: version (2 bits), layer (2), 1 more, bit rate (4), rate (2), padding (1), 1, mode (2)."""
    if len(header) < 4 or header[1] >> 5 != 0b111 or header[1] >> 1 & 3 != _LAYER_3:
        return None
    version = header[1] >> 3 & 3
    rate_index = header[2] >> 2 & 3
    channels = 1 if header[3] >> 6 == _MONO else 2
    if version == _MPEG_1:
        kilobits, samples = _MPEG_1_KILOBITS[header[2] >> 4], 1152
        side_info_bytes = 17 if channels == 1 else 32
    else:
        kilobits, samples = _MPEG_2_KILOBITS[header[2] >> 4], 576
        side_info_bytes = 9 if channels == 1 else 17
    if version not in _RATES_BY_VERSION or rate_index == 3 or not kilobits:
        return None
    rate = _RATES_BY_VERSION[version][rate_index]
    padding_bytes = header[2] >> 1 & 1
    return _Frame(samples * kilobits * 125 // rate + padding_bytes, samples, rate, channels, 4 + side_info_bytes)
