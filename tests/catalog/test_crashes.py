"""Real processes: racing each other, and under caps on disk, memory and time."""

import random
import subprocess
import sys
import threading

import pytest

import pipeline
from tests.support import CATALOG, columns, write


def version(project, word, splits):
    body = "".join(f"{word},{split}\n" for split in splits)
    project.add({"m.csv": f"{word},split\n{body}"}, columns=columns(word, "split"))
    return [[word, split] for split in splits]


def published(project):
    return pipeline.read("set", project.out).values.tolist()


@pytest.mark.slow
def test_two_writers_race_while_a_reader_sees_only_whole_versions(project):
    write(project.root, {"m.csv": "a,b,split\n" + "".join(f"a,b,s{n % 8}\n" for n in range(4_000))})
    script = "import sys, pipeline\nfor _ in range(15): pipeline.ingest(*sys.argv[1:], force=True)"
    writers = []
    for name in "ab":
        project.add(index_file="m.csv", columns=columns(name, "split")).ingest()
        schema = project.schema.rename(project.home / f"{name}.yaml")
        writers.append(subprocess.Popen([sys.executable, "-c", script, schema, project.root, project.out]))
    while any(writer.poll() is None for writer in writers):
        frame = pipeline.read("set", project.out)
        assert frame.iloc[:, 0].tolist() == [frame.columns[0]] * 4_000
    assert [writer.returncode for writer in writers] == [0, 0]


@pytest.mark.slow
def test_a_source_that_changes_during_a_run_is_not_up_to_date(project):
    project.add({"m.csv": "text\n" + "some words\n" * 2_000_000}, columns=columns("text"))

    def append_once_staging_has_begun():
        while not list(project.out.glob(".work/set/staging/*")) and not project.versions():
            pass
        with open(project.root / "m.csv", "a") as index:
            index.write("late\n")

    (editor := threading.Thread(target=append_once_staging_has_begun)).start()
    try:
        project.ingest()
    except pipeline.CatalogError as error:
        assert "changed during the run" in str(error)
    editor.join()
    assert project.ingest().rows == 2_000_001


def capped(project, limit):
    """Runs `catalog ingest` under a `ulimit`, with 30 s to do it in."""
    env = project.env | {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_ARENA_MAX": "1"}
    done = subprocess.run(
        ["bash", "-c", f'ulimit {limit} && exec "$@"', "-", *CATALOG, "ingest"],
        env=env,
        capture_output=True,
        text=True,
        timeout=30,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert "Exception" not in done.stderr, done.stderr
    return done


def test_a_full_disk_keeps_what_was_published(project):
    old = version(project, "old", "a")
    project.ingest()
    rng = random.Random(0)
    write(project.root, {"m.csv": "old,split\n" + "".join(f"{rng.randbytes(50).hex()},a\n" for _ in range(20_000))})
    assert "Free some disk space" in capped(project, "-f 200").stderr
    assert published(project) == old
    assert not list(project.out.rglob("*.tmp"))


def test_the_source_is_only_read(project):
    project.add_examples()
    paths = [project.data, *project.data.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    before = [path.stat().st_ctime_ns for path in paths]
    project.run("ingest")
    project.run("audit")
    assert [path.stat().st_ctime_ns for path in paths] == before


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
LIMITS = {
    "large schema": ("../../schemas/set.yaml", lambda: "#" * 2**21, "limit of 1 MB"),
    "aliases": ("../../schemas/set.yaml", lambda: ALIASES, "runaway aliases"),
    "deep schema": ("../../schemas/set.yaml", lambda: "- " * 400_000, "nested deeper"),
    "long row": ("m.csv", lambda: "a\nx\n" + "x" * 17 * 2**20 + "\ny\n", "line 3: a row is over the limit of 16 MB"),
    "open quote": ("m.csv", lambda: 'a\n"' + "words words\n" * 2**22, "line 2: a quote opens"),
    "wide row": ("m.csv", lambda: "a," * 2**20, "limit of 20,000 cells"),
    "large record": ("m.json", lambda: '[{"a": [' + f'"{"x" * 1020}", ' * 130 * 2**10 + "1]}]", "limit of 64 MB"),
    "deep JSON": ("m.json", lambda: "[" + '{"a":' * 65 + "1" + "}" * 65 + "]", "limit of 64"),
    "very deep JSON": ("m.jsonl", lambda: "[" * 500_000, "limit of 64"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
@pytest.mark.parametrize("case", LIMITS)
@pytest.mark.slow
def test_each_limit_is_refused_by_name_within_700_mb(project, case):
    name, content, words = LIMITS[case]
    project.add({"m.csv": ""}, index_file=name.rpartition("/")[2])
    write(project.root, {name: content()})
    done = capped(project, "-d 700000")
    assert done.returncode == 1
    assert words in done.stderr
