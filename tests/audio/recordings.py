"""Recordings in many containers. Each is a rising tone, so any stretch shows where it came from."""

import io

import av
import numpy as np
import soundfile

# Container, codec and the muxer's options.
THROUGH_FFMPEG = {
    "mp3": ("mp3", "libmp3lame", {}),
    "bare.mp3": ("mp3", "libmp3lame", {"write_xing": "0"}),
    "m4a": ("mp4", "aac", {}),
    "fragmented.m4a": ("mp4", "aac", {"movflags": "empty_moov", "frag_duration": "500000"}),
    "alac.m4a": ("mp4", "alac", {}),
    "aac": ("adts", "aac", {}),
    "webm": ("webm", "libopus", {}),
    "live.webm": ("webm", "libopus", {"live": "1"}),
    "opus": ("ogg", "libopus", {}),
}
THROUGH_LIBSNDFILE = {
    "wav": ("WAV", "PCM_16"),
    "8.wav": ("WAV", "PCM_U8"),
    "24.wav": ("WAVEX", "PCM_24"),
    "float.wav": ("WAV", "FLOAT"),
    "ulaw.wav": ("WAV", "ULAW"),
    "ima.wav": ("WAV", "IMA_ADPCM"),
    "ms.wav": ("WAV", "MS_ADPCM"),
    "flac": ("FLAC", "PCM_16"),
    "24.flac": ("FLAC", "PCM_24"),
    "ogg": ("OGG", "VORBIS"),
    "aiff": ("AIFF", "PCM_16"),
    "sph": ("NIST", "PCM_16"),
    "vbr.mp3": ("MP3", "MPEG_LAYER_III"),
}
KINDS = [*THROUGH_FFMPEG, *THROUGH_LIBSNDFILE, "bare-vbr.mp3"]
HERTZ_A_SECOND = 100


def sweep(seconds, rate=16000, channels=1, hertz=300):
    """At t seconds its pitch is `hertz` + 100 t."""
    times = np.arange(round(seconds * rate)) / rate
    wave = 0.4 * np.sin(2 * np.pi * (hertz * times + HERTZ_A_SECOND * times**2 / 2))
    return np.tile(wave[:, None], channels).astype(np.float32)


def pitch(samples, rate):
    """The mean pitch, which for a sweep is the pitch at the middle."""
    first_channel = samples.reshape(len(samples), -1)[:, 0]
    power = np.abs(np.fft.rfft(first_channel * np.hanning(len(samples)), 8 * len(samples))) ** 4
    return np.average(np.fft.rfftfreq(8 * len(samples), 1 / rate), weights=power)


def encode(kind, samples, rate=16000):
    file = io.BytesIO()
    if kind == "bare-vbr.mp3":
        whole = encode("vbr.mp3", samples, rate)
        return whole[whole.index(whole[:2], whole.index(b"LAME") + 36) :]
    if kind == "gsm.wav":  # Not among the kinds, since it has no stereo.
        soundfile.write(file, samples, rate, "GSM610", format="WAV")
        return file.getvalue()
    if kind in THROUGH_LIBSNDFILE:
        container, subtype = THROUGH_LIBSNDFILE[kind]
        soundfile.write(file, samples, rate, subtype, format=container)
        return file.getvalue()
    container, codec, options = THROUGH_FFMPEG[kind]
    with av.open(file, "w", container, options) as output:
        stream_rate = 48000 if codec == "libopus" and rate not in (8000, 16000) else rate
        add_sound(output, output.add_stream(codec, stream_rate, layout=_layout(samples)), samples, rate)
    return file.getvalue()


def add_sound(output, stream, samples, rate, start=0):
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples.T), "fltp", _layout(samples))
    frame.sample_rate = rate
    frame.pts = round(start * rate)
    output.mux(stream.encode(frame))
    output.mux(stream.encode(None))


def video(samples, rate=16000, sound_starts=0):
    with av.open(file := io.BytesIO(), "w", "matroska") as output:
        picture = output.add_stream("mpeg4", 2, width=16, height=16)
        sound = output.add_stream("flac", rate, layout=_layout(samples))
        for number in range(round(2 * (sound_starts + len(samples) / rate)) + 4):
            frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            frame.pts = number
            output.mux(picture.encode(frame))
        output.mux(picture.encode(None))
        add_sound(output, sound, samples, rate, sound_starts)
    return file.getvalue()


def _layout(samples):
    return "mono" if samples.shape[1] == 1 else "stereo"
