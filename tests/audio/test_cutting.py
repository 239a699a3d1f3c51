import io
import tracemalloc

import numpy as np
import pytest
import soundfile

from pipeline.audio import spool
from pipeline.audio.cutting import Cut, cut
from pipeline.audio.measure import measure
from pipeline.audio.sound import BadAudio
from tests.audio.recordings import encode, pitch, sweep, video


@pytest.fixture
def cut_out(tmp_path):
    def run(content, *spans):
        file = io.BytesIO(content)
        cuts = [Cut(start, stop, tmp_path / f"{start}-{stop}.wav") for start, stop in spans]
        cut(file, measure(file, decode=False), cuts)
        return [soundfile.read(it.target)[0] for it in cuts]

    return run


@pytest.mark.parametrize("kind", ["wav", "8.wav", "24.wav", "float.wav", "ulaw.wav", "ima.wav", "ms.wav", "24.flac"])
def test_cuts_in_any_order_keep_every_sample(cut_out, kind):
    content = encode(kind, sweep(6, channels=2) * [1, -0.5])
    whole, _ = soundfile.read(io.BytesIO(content))
    spans = [(65_000, 90_001), (7, 8), (3, 70_000), (90_000, len(whole))]
    for (start, stop), samples in zip(spans, cut_out(content, *spans), strict=True):
        assert np.array_equal(samples, whole[start:stop])


def test_a_long_mp3_has_no_clicks_between_blocks(cut_out):
    content = encode("mp3", sweep(10))
    [samples] = cut_out(content, (0, 160_000))
    assert np.abs(samples - soundfile.read(io.BytesIO(content))[0]).max() < 1e-4


@pytest.mark.parametrize("kind", ["mp3", "m4a"])
def test_overshoot_is_not_clipped(cut_out, kind):
    [samples] = cut_out(encode(kind, np.sign(sweep(1))), (0, 16_000))
    assert samples.max() > 1.01


def test_sound_that_starts_after_the_picture_is_cut_by_the_players_clock(cut_out):
    [samples] = cut_out(video(sweep(3), sound_starts=2), (48_000, 64_000))
    assert pitch(samples, 16000) == pytest.approx(450, abs=2)


def test_nothing_is_cut_from_a_recording_that_lost_frames(cut_out, tmp_path):
    content = bytearray(encode("mp3", sweep(4)))
    content[3000:3600] = bytes(600)
    with pytest.raises(BadAudio):
        cut_out(content, (32_000, 48_000))
    assert not list(tmp_path.iterdir())


def test_a_cut_beyond_the_end_is_refused(cut_out):
    with pytest.raises(BadAudio, match="outside"):
        cut_out(encode("wav", sweep(1)), (8_000, 16_001))


def test_a_long_recording_is_not_held_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_MEMORY_BYTES", 1_000_000)
    soundfile.write(tmp_path / "long.wav", np.ones(10_000_000, np.int16), 16000)
    with open(tmp_path / "long.wav", "rb") as file:
        tracemalloc.start()
        cut(file, measure(file, decode=False), [Cut(1, 10_000_000, tmp_path / "cut.wav")])
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < 5_000_000
    assert soundfile.info(tmp_path / "cut.wav").frames == 9_999_999
