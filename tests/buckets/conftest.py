import subprocess

import pytest
import yaml

import pipeline
from pipeline.support.places import parse_place
from pipeline.support.settings import Settings
from tests.support import CATALOG, columns, speech, tone

CLIPS = {"a": tone(0.5), "b": tone(0.25), "c": tone(0.75)}


class Cloud:
    """A project whose data and output are in a bucket."""

    def __init__(self, project, bucket):
        self.project, self.bucket = project, bucket
        self.root, self.out = f"{bucket.url}/data/set", f"{bucket.url}/out"
        project.settings = Settings(project.schemas, parse_place(f"{bucket.url}/data"), parse_place(self.out))
        self.run, self.json = project.run, project.json
        keys = {"dataset_id": "set", "index_file": "index.csv", "columns": speech() | columns("split")}
        project.schema.write_text(yaml.safe_dump(keys))
        for name, content in CLIPS.items():
            bucket.put(f"data/set/clips/{name}.wav", content)
        self.release("first")

    def release(self, text):
        rows = f"clips/a.wav,{text} a,train\nclips/b.wav,{text} b,train\nclips/c.wav,{text} c,test\n"
        self.bucket.put("data/set/index.csv", f"file,text,split\n{rows}")

    def ingest(self, **options):
        return pipeline.ingest(self.project.schema, self.root, self.out, **options)

    def texts(self, **options):
        return list(pipeline.read("set", self.out, **options)["transcription"])

    def elsewhere(self, *arguments, **variables):
        """Starts a command as on another machine, which shares no lock and goes through no proxy."""
        own = {"XDG_CACHE_HOME": str(self.project.home / "elsewhere")} | self.bucket.variables
        return subprocess.Popen([*CATALOG, *arguments], env=self.project.env | own | variables)


@pytest.fixture
def cloud(project, bucket):
    return Cloud(project, bucket)
