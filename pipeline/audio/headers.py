"""Measures WAV, FLAC and Ogg without decoding. Each function gives None where the header is not exact."""

import struct
from typing import BinaryIO

from pipeline.audio.sound import BadAudio, Sound, Truncated

_EXTENSIBLE = 0xFFFE
# By format tag: integers, floats, A-law and mu-law.
_BITS_OF_UNCOMPRESSED = {1: (8, 16, 24, 32), 3: (32, 64), 6: (8,), 7: (8,)}
_WAV_FORMAT = struct.Struct("<HHIIHH")
_MAX_FLAC_FRAME_NUMBER = 0x10FFFF
_MAX_OGG_PAGE_BYTES = 65_307
_OGG_HEADER_BYTES = 27
_END_OF_STREAM = 4


def measure_wav(file: BinaryIO, size: int) -> Sound | None:
    file.seek(12)
    description = b""
    while len(chunk := file.read(8)) == 8:
        length = int.from_bytes(chunk[4:], "little")
        start = file.tell()
        if chunk[:4] == b"data":
            return _measure_wav_data(description, length, size - start, size)
        if chunk[:4] == b"fmt ":
            description = file.read(min(length, 40))
        file.seek(start + length + length % 2)
    return None


def _measure_wav_data(description: bytes, stated_bytes: int, found_bytes: int, size: int) -> Sound | None:
    if len(description) < _WAV_FORMAT.size:
        return None
    tag, channels, rate, bytes_a_second, block_bytes, bits = _WAV_FORMAT.unpack_from(description)
    if not (channels and rate and bytes_a_second and stated_bytes):
        return None
    if stated_bytes > size:  # Not `found_bytes`: some programs state the size of the whole file.
        if _is_placeholder(stated_bytes):
            return None
        raise Truncated(found_bytes / bytes_a_second, stated_bytes / bytes_a_second)
    if tag == _EXTENSIBLE:
        tag = int.from_bytes(description[24:26], "little")
    if bits not in _BITS_OF_UNCOMPRESSED.get(tag, ()) or block_bytes != channels * bits // 8:
        return None
    return Sound(min(stated_bytes, found_bytes) // block_bytes, rate, channels, True)


def _is_placeholder(stated_bytes: int) -> bool:
    """A program that writes to a pipe cannot go back, so it states about 1, 2 or 4 GiB."""
    return any(abs(stated_bytes - limit) <= 2**20 for limit in (2**30, 2**31, 2**32))


def measure_flac(file: BinaryIO, size: int) -> Sound | None:
    file.seek(8)
    info = file.read(18)
    block_samples = int.from_bytes(info[2:4], "big")
    # 20 bits of rate, 3 of channels less one, 5 of depth less one, and 36 of samples.
    packed = int.from_bytes(info[10:], "big")
    rate = packed >> 44
    channels = (packed >> 41 & 7) + 1
    bits = (packed >> 36 & 31) + 1
    samples = packed & (2**36 - 1)
    if not (samples and rate and block_samples) or bits not in (8, 16, 24):
        return None
    largest_frame_bytes = block_samples * channels * bits // 8 + 256
    file.seek(max(0, size - largest_frame_bytes))
    if not _ends_with_flac_frame(file.read(), (samples - 1) // block_samples):
        return None
    return Sound(samples, rate, channels, True)


def _ends_with_flac_frame(tail: bytes, number: int) -> bool:
    """FLAC states no size, but each frame has its number, coded as in UTF-8, four bytes after its sync code."""
    if number > _MAX_FLAC_FRAME_NUMBER:
        return False
    coded = chr(number).encode("utf-8", "surrogatepass")
    at = len(tail)
    while (at := tail.rfind(b"\xff\xf8", 0, at)) >= 0:
        if tail.startswith(coded, at + 4) and _has_right_checksum(tail[at:]):
            return True
    return False


def _has_right_checksum(frame: bytes) -> bool:
    """A whole FLAC frame ends in its CRC-16, so as a polynomial of bits it is a multiple of x^15 + x + 1.

    A loop over the bytes would take a hundred times as long as the rest of the measuring. Instead, as x^15 leaves the
    remainder x + 1, x^30 leaves x^2 + 1, and so on for each power of two, the upper bits are folded onto the lower.
    """
    bits = int.from_bytes(frame, "big")
    while bits.bit_length() > 15:
        power = 1 << (((bits.bit_length() - 1) // 15).bit_length() - 1)
        upper = bits >> (15 * power)
        lower = bits ^ (upper << (15 * power))
        bits = lower ^ upper ^ (upper << power)
    return bits == 0


def measure_ogg(file: BinaryIO, size: int) -> Sound | None:
    """The last page gives the length, if it is whole and closes the stream that the first page opened."""
    import soundfile

    file.seek(14)
    serial = file.read(4)
    file.seek(max(0, size - _MAX_OGG_PAGE_BYTES))
    tail = file.read()
    page = tail[tail.rfind(b"OggS") :]
    if len(page) < _OGG_HEADER_BYTES:
        return None
    body_start = _OGG_HEADER_BYTES + page[26]
    if len(page) < body_start + sum(page[_OGG_HEADER_BYTES:body_start]):
        raise BadAudio("truncated: it ends in the middle of a page")
    if page[14:18] != serial or not page[5] & _END_OF_STREAM:
        return None
    file.seek(0)
    try:
        with soundfile.SoundFile(file, "r") as sound:
            if sound.frames > size * 2**16:  # Its way to say that it cannot tell.
                return None
            return Sound(sound.frames, sound.samplerate, sound.channels, True)
    except soundfile.SoundFileError:
        return None
