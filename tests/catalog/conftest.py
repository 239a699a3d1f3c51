import pytest

from tests.packing import tar
from tests.support import columns, speech, tone, write


@pytest.fixture
def publish(project):
    """Publishes rows of (text, split) as the next version."""

    def run(*rows, **options):
        index = "text,split\n" + "".join(f"{text},{split}\n" for text, split in rows)
        return project.add({"m.csv": index}, columns=columns("text", "split")).ingest(**options)

    return run


@pytest.fixture
def release(project):
    """Publishes an archive with one clip and its text, and returns the clip's path."""

    def run(text):
        files = {"m.csv": f"file,text\nclips/a.wav,{text}\n".encode(), "clips/a.wav": tone()}
        write(project.data, {"set.tar": tar(files)})
        project.root = project.data / "set.tar"
        return project.add(index_file="m.csv", columns=speech()).rows()[0][0]

    return run
