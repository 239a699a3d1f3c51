"""Inflates gzip, and can stop and resume between two deflate blocks, which is what a seek index is made of.

No Python binding says where a block ends, so this calls zlib-ng's C interface, as zlib's `zran.c` describes.
"""

import ctypes
from ctypes import c_char_p, c_int, c_size_t, c_uint32, c_ulong, c_void_p
from typing import NamedTuple

from zlib_ng import zlib_ng

_LIBRARY = ctypes.CDLL(zlib_ng.__file__)
_WINDOW_BYTES = 1 << 15
_RAW, _GZIP = -15, 31
_NO_FLUSH, _STOP_AT_BLOCK = 0, 5
_OK, _STREAM_END, _NEEDS_MORE = 0, 1, -5
_UNUSED_BITS, _IN_LAST_BLOCK, _BETWEEN_BLOCKS = 63, 64, 128


class _Stream(ctypes.Structure):
    _fields_ = (
        ("next_in", c_void_p),
        ("avail_in", c_uint32),
        ("total_in", c_size_t),
        ("next_out", c_void_p),
        ("avail_out", c_uint32),
        ("total_out", c_size_t),
        ("msg", c_char_p),
        ("state", c_void_p),
        ("zalloc", c_void_p),
        ("zfree", c_void_p),
        ("opaque", c_void_p),
        ("data_type", c_int),
        ("adler", c_uint32),
        ("reserved", c_ulong),
    )


class Boundary(NamedTuple):
    unread_bits: int
    """Of all the input that was given so far."""
    window: bytes
    """The last output, which the next block may refer to."""


class Inflater:
    """Is used as `bz2.BZ2Decompressor` is."""

    def __init__(self, window: bytes | None = None) -> None:
        """Starts at a gzip header, or with a `window` at a block."""
        self.eof, self.needs_input = False, True
        self.stops_at_block = False
        self._input, self._output = b"", ctypes.create_string_buffer(0)
        self._stream = _Stream()
        self._handle = ctypes.byref(self._stream)
        self._end = _LIBRARY.zng_inflateEnd
        if _LIBRARY.zng_inflateInit2(self._handle, _GZIP if window is None else _RAW) != _OK:
            raise MemoryError
        if window:
            _LIBRARY.zng_inflateSetDictionary(self._handle, window, len(window))

    def __del__(self) -> None:
        self._end(self._handle)

    def start_within(self, byte: int, used_bits: int) -> None:
        """Gives it the first byte of a block, whose lowest bits belong to the block before."""
        _LIBRARY.zng_inflatePrime(self._handle, 8 - used_bits, byte >> used_bits)

    @property
    def unused_data(self) -> bytes:
        return self._input[len(self._input) - self._stream.avail_in :]

    def decompress(self, data: bytes, max_length: int) -> bytes:
        stream = self._stream
        if data:
            self._input = self.unused_data + data
            stream.next_in, stream.avail_in = ctypes.cast(self._input, c_void_p), len(self._input)  # type: ignore[arg-type]
        if len(self._output) < max_length:
            self._output = ctypes.create_string_buffer(max_length)
        stream.next_out, stream.avail_out = ctypes.addressof(self._output), max_length
        status = _LIBRARY.zng_inflate(self._handle, _STOP_AT_BLOCK if self.stops_at_block else _NO_FLUSH)
        if status not in (_OK, _STREAM_END, _NEEDS_MORE):
            raise ValueError((stream.msg or b"it cannot be inflated").decode())
        self.eof = status == _STREAM_END
        has_stopped = self.stops_at_block and status == _OK and stream.data_type & _BETWEEN_BLOCKS
        self.needs_input = not stream.avail_in and stream.avail_out > 0 and not has_stopped
        return ctypes.string_at(self._output, max_length - stream.avail_out)

    def boundary(self) -> Boundary | None:
        """None unless it has just stopped before a block."""
        state = self._stream.data_type
        if self.eof or not self.stops_at_block or state & _IN_LAST_BLOCK or not state & _BETWEEN_BLOCKS:
            return None
        window, size = ctypes.create_string_buffer(_WINDOW_BYTES), c_uint32()
        _LIBRARY.zng_inflateGetDictionary(self._handle, window, ctypes.byref(size))
        return Boundary(8 * self._stream.avail_in + (state & _UNUSED_BITS), window.raw[: size.value])
