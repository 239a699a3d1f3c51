"""A scratch project with schemas, data and output, driven through the public interfaces."""

import io
import json
import os
import shutil
import subprocess
import sys
import threading
import time
import wave
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml
from click.testing import CliRunner

import pipeline
from benchmarks.harness import cells
from pipeline.cli import catalog
from pipeline.support.settings import Settings

REPO = Path(__file__).parents[1]
SHARED = REPO.parent / "shared"
CATALOG = [sys.executable, "-m", "pipeline"]
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
ONE_ROW = {"m.csv": "text\nx\n"}
needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the real corpora and the registry are not beside the checkout"
)
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def columns(*names, **specs):
    """Text columns under their own names, then columns given as a dtype or in full."""
    specs = {name: {"dtype": spec} if isinstance(spec, str) else spec for name, spec in specs.items()}
    return {name: {"source_column": name} | specs.get(name, {}) for name in (*names, *specs)}


def speech(**path_keys):
    audio = {"source_column": "file", "dtype": "file_path", **path_keys}
    return {"audio_path": audio, "transcription": {"source_column": "text"}}


def tone(seconds=1.0, rate=16000, channels=1):
    """A WAV whose pitch rises, so that each stretch of it differs."""
    times = np.arange(round(seconds * rate)) / rate
    samples = (8000 * np.sin(2 * np.pi * (200 + 40 * times) * times)).astype("<i2").repeat(channels)
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return content.getvalue()


def write(root, files):
    """Text, bytes, JSON for a list or dict, or a link for a path."""
    for name, content in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        else:
            content = json.dumps(content) if isinstance(content, list | dict) else content
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.2)
    return result


@contextmanager
def serving(handler):
    """An HTTP server on loopback. Yields its address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def disk_bytes(folder):
    """A file with several names counts once."""
    files = [path.stat() for path in folder.rglob("*") if path.is_file()]
    return sum({status.st_ino: status.st_size for status in files}.values())


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "init.defaultBranch=main"]
    done = subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True, text=True)
    return done.stdout.strip()


def commit(folder, *options):
    if not (folder / ".git").exists():
        git(folder, "init")
    git(folder, "add", "--all")
    git(folder, "commit", "-m", "Change schemas", *options)
    return git(folder, "rev-parse", "HEAD")


class Project:
    def __init__(self, home):
        self.home = home
        self.schemas, self.data, self.out = home / "schemas", home / "data", home / "catalog"
        self.schemas.mkdir(parents=True)
        self.settings = Settings(self.schemas, self.data, self.out)
        self.schema, self.root = self.schemas / "set.yaml", self.data / "set"

    @property
    def env(self):
        return os.environ | self.settings.to_env()

    def add(self, files=None, name="set", **keys):
        """Writes a dataset. Its index is its first file, unless the keys say otherwise."""
        write(self.data / name, files or {})
        if files and "root_strategy" not in keys:
            keys = {"index_file": next(iter(files))} | keys
        (self.schemas / f"{name}.yaml").write_text(yaml.safe_dump({"dataset_id": name} | keys, sort_keys=False))
        return self

    def add_examples(self, *names):
        for schema in (REPO / "schemas").glob("example-*.yaml"):
            if not names or schema.stem in names:
                shutil.copy(schema, self.schemas)
                shutil.copytree(REPO / "data" / schema.stem, self.data / schema.stem)
        return self

    def ingest(self, **options):
        return pipeline.ingest(self.schema, self.root, self.out, **options)

    def rows(self, **options):
        """Ingests, and returns the published rows with the root cut from their paths."""
        self.ingest(**options)
        rows = cells(pipeline.read("set", self.out))[1:]
        return [[cell.removeprefix(f"{self.root}/") if isinstance(cell, str) else cell for cell in row] for row in rows]

    def problems(self, *fields):
        found = [row for path in sorted(self.out.glob("set/_problems/*")) for row in pq.read_table(path).to_pylist()]
        return [tuple(row[field] for field in fields or ("kind", "file", "line")) for row in found]

    def refusal(self, **options):
        with pytest.raises(pipeline.CatalogError) as caught:
            self.ingest(**options)
        return str(caught.value)

    def versions(self, name="set"):
        """What tells whether each published file was rewritten."""
        return {path.stem: (path.stat().st_ino, path.stat().st_mtime_ns) for path in self.out.glob(f"{name}/*.parquet")}

    def run(self, *arguments, status=0, **env):
        result = CliRunner().invoke(
            catalog, list(map(str, arguments)), env=self.settings.to_env() | env, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result

    def json(self, *arguments, status=0):
        return json.loads(self.run(*arguments, "--json", status=status).stdout)
