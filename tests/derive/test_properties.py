import random

import pytest

import pipeline

pytestmark = pytest.mark.slow
SHARES = {"train": 0.5, "dev": 0.25, "test": 0.25}
SPELLINGS = [str.upper, str.title, "{}!".format, "{}".format]


def random_rows(rng, count, splits):
    """Each has its audio, sentence and speaker as numbers, and then as it is written."""
    rows = []
    for position in range(count):
        audio, sentence, speaker = rng.randrange(150), rng.randrange(150), rng.randrange(40)
        text, name = rng.choice(SPELLINGS)(f"sentence é {sentence}"), "" if speaker < 5 else f"voice{speaker}"
        rows.append(((audio, sentence, name), (f"{audio}-{position}.wav", text, name, rng.choice(splits))))
    return rows


def read_set(project, meanings):
    frame = pipeline.read("set", project.out)
    clips = [path.removeprefix(f"{project.data}/") for path in frame["audio_path"]]
    return [(*meanings[clip], split) for clip, split in zip(clips, frame["split"], strict=True)]


@pytest.mark.parametrize("seed", range(3))
def test_a_set_cannot_leak_and_accounts_for_every_row(project, corpus, add_set, seed):
    rng = random.Random(seed)
    corpora = {"a": random_rows(rng, 120, ["train", "validated"]), "b": random_rows(rng, 120, ["x"])}
    held = random_rows(rng, 8, ["test"])
    meanings = {f"{name}/{row[0]}": meaning for name, rows in corpora.items() for meaning, row in rows}
    for name, rows in (corpora | {"held": held}).items():
        corpus(name, *(row for _, row in rows))
    held_audio, held_sentences, held_speakers = map(set, zip(*(meaning for meaning, _ in held), strict=True))
    allowed = [
        (audio, sentence, speaker)
        for audio, sentence, speaker in meanings.values()
        if audio not in held_audio and sentence not in held_sentences and speaker not in held_speakers - {""}
    ]

    add_set(["a"], hold_out=["held/test"], split=SHARES).run("ingest")
    before = read_set(project, meanings)
    add_set(["b", "a"], hold_out=["held/test"], split=SHARES)
    (report,) = project.json("ingest", "set")
    after = read_set(project, meanings)

    assert {row[:3] for row in after} <= set(allowed)
    assert sorted(row[0] for row in after) == sorted({audio for audio, _, _ in allowed})
    assert report["rows"] + sum(report["problems"].values()) == 240
    assert report["problems"]["held_out"] == 240 - len(allowed)
    sides = {(speaker or audio, split) for audio, _, speaker, split in [*before, *after]}
    assert len(sides) == len({who for who, _ in sides})
    assert {split for _, split in sides} == set(SHARES)


def test_the_same_inputs_give_the_same_rows_in_the_same_order(project, corpus, add_set):
    corpus("a", *(row for _, row in random_rows(random.Random(0), 200, ["train"])))
    query = "SELECT u.* FROM utterances u JOIN (SELECT DISTINCT speaker_id FROM utterances) USING (speaker_id) LIMIT 90"
    add_set(["a"], query).run("ingest")
    first = pipeline.read("set", project.out)
    project.run("ingest", "--force")
    assert pipeline.read("set", project.out).equals(first)
    assert len(project.json("history", "set")) == 1
