import io
import random
import struct

import av
import numpy as np
import pytest
import soundfile

from pipeline.audio.measure import measure
from tests.audio.recordings import KINDS, encode, sweep, video


def measured(content, decode=False):
    return measure(io.BytesIO(content), decode)


def decoded(content, is_plain):
    """Samples, rate and channels, as a library gives them."""
    if is_plain:
        samples, rate = soundfile.read(io.BytesIO(content), always_2d=True)
        return len(samples), rate, samples.shape[1]
    with av.open(io.BytesIO(content)) as container:
        frames = list(container.decode(audio=0))
    return sum(frame.samples for frame in frames), frames[0].sample_rate, frames[0].layout.nb_channels


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rate, channels", [(8000, 1), (22050, 2), (44100, 1), (48000, 2)])
def test_a_measurement_is_what_a_decoder_gives(kind, rate, channels):
    content = encode(kind, sweep(0.73, rate, channels), rate)
    sound = measured(content)
    assert sound[:3] == decoded(content, sound.is_plain)
    assert sound.channels == channels
    assert sound.samples / sound.sample_rate == pytest.approx(0.73, abs=0.3)
    assert measured(content, decode=True) == sound._replace(is_silent=False, is_finite=True)


@pytest.mark.parametrize("kind", ["wav", "24.wav", "ima.wav", "flac", "ogg", "opus", "mp3", "bare.mp3", "vbr.mp3"])
def test_what_libsndfile_reads_whole_is_plain(kind):
    assert measured(encode(kind, sweep(1))).is_plain


@pytest.mark.parametrize("kind", ["m4a", "aac", "webm", "bare-vbr.mp3", "gsm.wav"])
def test_what_libsndfile_misreads_is_not_plain(kind):
    assert not measured(encode(kind, sweep(3))).is_plain


@pytest.mark.parametrize(
    "kind", ["wav", "ima.wav", "flac", "mp3", "vbr.mp3", "bare.mp3", "webm", "m4a", "aiff", "opus"]
)
def test_half_a_file_is_an_error(kind):
    content = encode(kind, sweep(4))
    assert measured(content[: len(content) // 2 + 9]).error


@pytest.mark.parametrize("stated", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_a_wav_that_states_no_true_size_is_measured_by_its_samples(stated):
    content = bytearray(encode("wav", sweep(1)))
    struct.pack_into("<I", content, 40, stated)
    sound = measured(content)
    assert decoded(content, sound.is_plain) == sound[:3] == (16000, 16000, 1)


@pytest.mark.parametrize("kind", ["mp3", "bare.mp3", "opus"])
def test_files_joined_end_to_end_count_whole(kind):
    sound = measured(encode(kind, sweep(2)) + encode(kind, sweep(3)))
    assert sound.samples / sound.sample_rate == pytest.approx(5, abs=0.3)


@pytest.mark.parametrize("kind", ["mp3", "bare.mp3", "flac", "wav"])
@pytest.mark.parametrize("decode", [False, True])
def test_a_closing_tag_changes_nothing(kind, decode):
    content = encode(kind, sweep(1))
    assert measured(content + b"TAG" + bytes(125), decode) == measured(content, decode)


def test_a_flac_that_lacks_its_last_bytes_is_not_plain():
    assert not measured(encode("flac", sweep(1))[:-20]).is_plain


@pytest.mark.parametrize("kind", ["wav", "24.wav", "flac", "24.flac", "mp3", "bare.mp3", "vbr.mp3", "ogg"])
def test_an_exact_header_spares_the_decoding(kind, monkeypatch):
    monkeypatch.setattr("pipeline.audio.listening.decode", None)
    assert measured(encode(kind, sweep(1.1))).samples


def test_a_video_is_measured_by_its_sound():
    assert measured(video(sweep(2)))[:5] == (32000, 16000, 1, False, None)


def test_decoding_finds_silence_and_samples_that_are_not_numbers():
    samples = sweep(1)
    assert measured(encode("mp3", samples * 0), decode=True).is_silent
    assert not measured(encode("wav", samples / 1000), decode=True).is_silent
    samples[9000] = np.nan
    assert measured(encode("float.wav", samples), decode=True).is_finite is False


@pytest.mark.parametrize("content", [b"", b"ID3", b"\xff" * 999, b"RIFF1234WAVE", b"fLaC", b"OggS", b"<html>" * 99])
def test_what_is_not_audio_is_an_error(content):
    assert measured(content).error


@pytest.mark.parametrize("kind", KINDS)
def test_damage_never_raises(kind):
    chance = random.Random(kind)
    whole = encode(kind, sweep(0.5))
    for _ in range(12):
        content = bytearray(whole[: chance.choice([len(whole), chance.randrange(1, len(whole))])])
        content[chance.randrange(min(len(content), 80))] = chance.randrange(256)
        sound = measured(content, decode=chance.random() < 0.5)
        assert bool(sound.samples) != bool(sound.error)
