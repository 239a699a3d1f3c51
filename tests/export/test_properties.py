import random

import pytest

from pipeline.export.request import FORMATS
from tests.audio.recordings import HERTZ_A_SECOND, KINDS, encode, pitch, sweep
from tests.export.reading import heard
from tests.support import columns, speech

SECONDS = 4
# Without a header to say so, an encoder's delay is part of what every decoder gives.
DELAY_SECONDS = {"aac": 0.14, "fragmented.m4a": 0.14, "bare.mp3": 0.15, "bare-vbr.mp3": 0.15}


def corpus(chance):
    """The files, and for each row's text its kind, its pitch at zero, its times, and whether its file is cut short."""
    files, truth = {}, {}
    rows = []
    for number, kind in enumerate(KINDS):
        rate, hertz = chance.choice([8000, 16000, 22050, 44100, 48000]), 300 + 130 * number
        # One name in many folders, and a suffix that may lie.
        name = f"{number}/take.{chance.choice([kind, kind, 'wav', 'm4a'])}"
        files[name] = encode(kind, sweep(SECONDS, rate, chance.choice([1, 2]), hertz), rate)
        is_damaged = chance.random() < 0.15
        if is_damaged:
            files[name] = files[name][: len(files[name]) * 2 // 3]
        for _ in range(4):
            start = round(chance.uniform(0.2, 3), 3)
            end = round(start + chance.uniform(0.4, 0.9), 3)
            if chance.random() < 0.1:
                end += SECONDS
            text = f"row {len(rows)}"
            rows.append(f"{name},{text},{start},{end}\n")
            truth[text] = (kind, hertz, start, end, is_damaged)
    chance.shuffle(rows)
    return {"m.csv": "file,text,start,end\n" + "".join(rows)} | files, truth


@pytest.mark.slow
@pytest.mark.parametrize(
    "seed, task, options", [(1, "ASR", []), (2, "TTS", []), (3, "ASR", ["--audio", "flac", "--sample-rate", 16000])]
)
def test_each_row_is_its_own_stretch_or_is_counted(project, seed, task, options):
    files, truth = corpus(random.Random(seed))
    project.add(files, task=task, columns=speech() | columns(start="float", end="float")).ingest()
    sound_rows = {text for text, (_, _, _, end, is_damaged) in truth.items() if end <= SECONDS and not is_damaged}
    for form in FORMATS:
        result = project.json("export", "set", "--format", form, "--to", project.home / form, *options)
        rows = heard(project.home / form, form)
        assert len(rows) + sum(result["left_out"].values()) == len(truth)
        assert sound_rows <= set(rows)
        for text, (samples, rate) in rows.items():
            kind, hertz, start, end, _ = truth[text]
            assert len(samples) == pytest.approx((end - start) * rate, abs=1), (form, kind)
            lateness = (start + end) / 2 - (pitch(samples, rate) - hertz) / HERTZ_A_SECOND
            assert -0.015 < lateness < 0.015 + DELAY_SECONDS.get(kind, 0), (form, kind)
