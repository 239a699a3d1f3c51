import io

import numpy as np
import pytest
import soundfile

from pipeline.audio.conversion import Change, Conversion, resampled_length
from pipeline.audio.cutting import Cut, cut
from pipeline.audio.measure import measure
from pipeline.audio.sound import BadAudio
from tests.audio.recordings import encode, sweep


@pytest.fixture
def target(tmp_path):
    return tmp_path / "made"


@pytest.fixture
def convert(target):
    def run(content, **keys):
        file = io.BytesIO(content)
        sound = measure(file, decode=False)
        changes = cut(file, sound, [Cut(0, sound.samples, target)], Conversion(**keys))
        return soundfile.read(target, always_2d=True)[0], changes

    return run


@pytest.mark.parametrize("kind", ["wav", "24.wav", "float.wav"])
@pytest.mark.parametrize("rate", [8000, 44100])
def test_resampled_sound_is_the_same_sound_at_the_same_times(convert, kind, rate):
    samples, _ = convert(encode(kind, sweep(7, rate, 2), rate), sample_rate=16000)
    assert np.abs(samples - sweep(7, 16000, 2))[200:-200].max() < 1e-3


@pytest.mark.parametrize("length", [1, 2, 3, 441, 1001, 262_145])
def test_the_length_is_known_beforehand(convert, length):
    samples, _ = convert(encode("wav", sweep(6, 48000)[:length], 48000), sample_rate=8000, container="flac")
    assert len(samples) == resampled_length(length, 48000, 8000)


@pytest.mark.parametrize("kind", ["wav", "24.wav"])
@pytest.mark.parametrize("container", ["wav", "flac"])
def test_equal_channels_mix_to_the_very_samples(convert, kind, container):
    content = encode(kind, sweep(1, channels=2) * 2.49)
    samples, changes = convert(content, mono=True, container=container)
    assert np.array_equal(samples[:, 0], soundfile.read(io.BytesIO(content))[0][:, 0])
    assert changes == []


def test_a_voice_on_each_channel_is_mixed(convert):
    voices = np.hstack([sweep(1), sweep(1, hertz=900)])
    samples, _ = convert(encode("wav", voices), mono=True)
    assert np.allclose(samples[:, 0], voices.mean(axis=1), atol=1e-4)


def test_channels_in_opposite_phase_do_not_cancel(convert):
    samples, changes = convert(encode("wav", sweep(1, channels=2) * [0.9, -1]), mono=True)
    assert np.allclose(samples, -sweep(1), atol=1e-4)
    assert changes == [Change.ONE_CHANNEL_KEPT]


def test_what_overshoots_after_resampling_is_not_clipped(convert):
    loud = encode("wav", np.sign(sweep(1, 48000)), 48000)
    as_wav, changes = convert(loud, sample_rate=16000)
    assert as_wav.max() > 1.05
    assert changes == []
    as_flac, changes = convert(loud, sample_rate=16000, container="flac")
    assert np.allclose(as_flac, as_wav / np.abs(as_wav).max(), atol=1e-4)
    assert changes == [Change.TURNED_DOWN]


@pytest.mark.parametrize(
    "kind, keys, subtype, changes",
    [
        ("24.wav", {"container": "flac", "sample_rate": 8000}, "PCM_24", []),
        ("mp3", {"container": "flac"}, "PCM_16", []),
        ("float.wav", {"container": "flac"}, "PCM_24", [Change.FEWER_BITS]),
        ("24.flac", {"only_16_bits": True}, "PCM_16", [Change.FEWER_BITS]),
    ],
)
def test_depth_is_kept_or_its_loss_is_told(convert, target, kind, keys, subtype, changes):
    samples, found = convert(encode(kind, sweep(1)), **keys)
    assert found == changes
    assert soundfile.info(target).subtype == subtype
    assert samples.max() == pytest.approx(0.4, abs=0.03)


def test_samples_that_are_not_numbers_are_refused(convert):
    samples = sweep(1)
    samples[99] = np.nan
    with pytest.raises(BadAudio, match="not numbers"):
        convert(encode("float.wav", samples), container="flac")
