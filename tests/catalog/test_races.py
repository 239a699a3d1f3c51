"""Real processes audit and export a dataset while others publish new releases of it and prune the old ones."""

import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

from tests.audit.support import noise
from tests.export.reading import heard
from tests.packing import tar
from tests.support import columns, speech

pytestmark = pytest.mark.slow
SPLITS = ("train", "dev", "test")
CLIPS_A_SPLIT = 8
RELEASES = 12

# Runs the command on each line, and answers with its status and output. One start keeps the commands close together.
RUNNER = """
import json, sys
from click.testing import CliRunner
from pipeline.cli import catalog
for line in sys.stdin:
    result = CliRunner().invoke(catalog, json.loads(line), catch_exceptions=False)
    print(json.dumps([int(result.exit_code), result.stdout, result.stderr]), flush=True)
"""


def clips_of(release):
    """By text. Each release has other audio of another length, under the same names."""
    names = [f"{split}-{number}" for split in SPLITS for number in range(CLIPS_A_SPLIT)]
    return {f"{name} {release}": noise(f"{name} {release}", release / 10) for name in names}


def deliver(project, release):
    files, index = {}, "file,text,split\n"
    for text, clip in clips_of(release).items():
        name = text.split()[0]
        files[f"{name}.wav"] = clip
        index += f"{name}.wav,{text},{name.split('-')[0]}\n"
    (draft := project.home / "draft.tar").write_bytes(tar(files | {"m.csv": index.encode()}))
    project.data.mkdir(exist_ok=True)
    draft.replace(project.data / "set.tar")


@pytest.fixture
def start_process(project):
    """Each call gives a function that runs commands in one more process."""
    processes = []

    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        processes.append(
            process := subprocess.Popen([sys.executable, "-c", RUNNER], text=True, env=project.env, **pipes)
        )

        def run(*arguments):
            print(json.dumps([*map(str, arguments), "--json"]), file=process.stdin, flush=True)
            status, output, errors = json.loads(process.stdout.readline())
            assert status == 0, errors
            return json.loads(output)

        return run

    yield start
    for process in processes:
        process.communicate()


def test_audits_and_exports_each_see_one_whole_version_during_publishes_and_prunes(project, start_process):
    project.add(index_file="m.csv", columns=speech() | columns("split"))
    publisher, pruner, auditor, exporter = (start_process() for _ in range(4))
    deliver(project, 1)
    publisher("ingest")

    def audit(turn):
        return auditor("audit", "set", "--decode")[0]

    def export(turn):
        return exporter("export", "set", "--format", "hf", "--to", project.home / f"export-{turn}")

    def prune(turn):
        return pruner("prune", "--keep", 1)

    def publish_all():
        for release in range(2, RELEASES + 1):
            deliver(project, release)
            assert publisher("ingest")[0]["version"] == release

    def while_publishing(job):
        results = []
        while not publishing.done():
            results.append(job(len(results)))
        return [*results, job(len(results))]

    for job in (audit, export, prune):  # Each process has its imports behind it when the race begins.
        job("first")
    with ThreadPoolExecutor(4) as pool:
        publishing = pool.submit(publish_all)
        audits, exports, _ = pool.map(while_publishing, (audit, export, prune))
        publishing.result()

    assert len({it["version"] for it in audits}) > 1
    for it in audits:
        assert it["bad_audio"] == 0
        assert it["seconds"] == pytest.approx(len(SPLITS) * CLIPS_A_SPLIT * it["version"] / 10)
    assert len({it["version"] for it in exports}) > 1
    for turn, it in enumerate(exports):
        rows = {}
        for split in SPLITS:
            rows |= heard(project.home / f"export-{turn}", "hf", split)
        clips = clips_of(it["version"])
        assert rows.keys() == clips.keys()
        for text, (samples, _) in rows.items():
            assert np.array_equal(samples, soundfile.read(io.BytesIO(clips[text]))[0])
    prune("last")
    assert [it["version"] for it in project.json("history", "set")] == [RELEASES]
    assert len(list(project.out.glob(".unpacked/set/*/set"))) == 1
