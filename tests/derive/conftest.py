import pytest

from tests.support import columns, speech, tone

ALL = "SELECT * FROM utterances"


@pytest.fixture
def corpus(project):
    """Writes a dataset of (clip, text, speaker, split). Clips sound alike where their names start with one number."""

    def add(name, *rows, **keys):
        index = "file,text,speaker_id,split\n" + "".join(",".join(row) + "\n" for row in rows)
        clips = {clip: tone(0.05 + int(clip.partition("-")[0].removesuffix(".wav")) / 1000, 8000) for clip, *_ in rows}
        project.add({"m.csv": index} | clips, name, columns=speech() | columns("speaker_id", "split"), **keys)

    return add


@pytest.fixture
def add_set(project):
    def add(datasets, query=ALL, name="set", **keys):
        return project.add(name=name, root_strategy="query", datasets=datasets, query=query, **keys)

    return add
