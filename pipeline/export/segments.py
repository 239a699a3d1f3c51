"""Cuts a time-aligned utterance out of its recording."""

import io
import wave

import av

from pipeline.export.rows import Utterance
from pipeline.support.errors import CatalogError

AUDIO_ONLY = {"format_whitelist": "wav,w64,flac,mp3,ogg,matroska,webm,mov,mp4,m4a,aac,aiff,au,nistsphere,amr,asf,caf"}
_LEAD_SECONDS = 1.0  # Lossy decoders need a run-up after a seek.


def cut_segment(row: Utterance) -> bytes:
    """As 16-bit WAV, at the recording's own rate."""
    start, samples = row.start or 0.0, bytearray()
    try:
        with av.open(row.path, options=AUDIO_ONLY, metadata_errors="ignore") as container:
            stream = container.streams.audio[0]
            rate, channels = stream.sample_rate, stream.channels
            zero = (container.start_time or 0) / av.time_base
            if start > _LEAD_SECONDS:
                container.seek(int((zero + start - _LEAD_SECONDS) * av.time_base))
            convert = av.AudioResampler("s16")
            skip, size = None, round(row.duration * rate) * 2 * channels
            for frame in container.decode(stream):
                if skip is None:
                    skip = max(0, round((zero + start - (frame.time or 0)) * rate)) * 2 * channels
                samples += b"".join(part.to_ndarray().tobytes() for part in convert.resample(frame))
                if len(samples) >= skip + size:
                    break
    except av.FFmpegError as error:
        remedy = "Run `catalog audit --decode`; the export then leaves such recordings out."
        raise CatalogError(row.path, f"the audio does not decode: {error.strerror}", remedy) from error
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(samples[skip:][:size])
    return content.getvalue()
