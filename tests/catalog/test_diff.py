import random
import shutil

import pytest
import yaml

from tests.support import SHARED, columns, needs_shared, speech, write

KINDS = ("added", "removed", "changed", "moved")


def counts(project, *arguments):
    result = project.json("diff", "set", *arguments)
    return [result[kind] for kind in KINDS]


def named(project, name="set"):
    examples = project.json("diff", name, "--limit", 0)["examples"]
    return sorted((it["change"], it["partition"], it["clip"].rpartition("/")[2]) for it in examples)


def publish_release(project, folder, rows):
    """`rows` are (clip, text, split)."""
    shutil.rmtree(project.root, ignore_errors=True)
    index = "file,text,split\n" + "".join(f"clips/{clip},{text},{split}\n" for clip, text, split in rows)
    files = {f"{folder}m.csv": index} | {f"{folder}clips/{clip}": "" for clip, _, _ in rows}
    project.add(files, index_file="m.csv", columns=speech() | columns(split="category")).ingest(force=True)


@pytest.mark.parametrize("seed", range(8))
def test_diff_names_exactly_the_planted_changes_whatever_wraps_a_release(project, seed):
    rng = random.Random(seed)
    old_folder, new_folder = rng.sample(["", "v1/", "v2/", "v2/é/"], 2)
    rows = [(f"{n}.wav", f"text {n % 7}", rng.choice(["train", "test"])) for n in range(40)]
    publish_release(project, old_folder, rows)
    later, expected = [("new.wav", "text 1", "dev")], [("added", "dev", "new.wav")]
    for clip, text, split in rows:
        change = rng.choice([None, None, None, "removed", "changed", "moved"])
        if change != "removed":
            split = "dev" if change == "moved" else split
            later.append((clip, f"{text}!" if change == "changed" else text, split))
        if change:
            expected.append((change, split, clip))
    rng.shuffle(later)
    publish_release(project, new_folder, later)
    assert named(project) == sorted(expected)
    assert counts(project) == [sum(change == kind for change, _, _ in expected) for kind in KINDS]


def test_another_folder_of_clips_beside_the_index_is_no_wrapper(project):
    for folder in ("noisy", "clean"):
        project.add({"m.csv": f"file,text\n{folder}/a.wav,x\n", f"{folder}/a.wav": folder}, columns=speech()).ingest()
    assert counts(project) == [1, 1, 0, 0]


@pytest.mark.parametrize(
    "keys",
    [
        {"root_strategy": "glob", "file_pattern": "*.wav"},
        {"root_strategy": "paired_glob", "file_pattern": "*.txt", "audio_extension": ".wav"},
        {"root_strategy": "multi_split", "splits": ["train", "absent"], "columns": speech()},
    ],
)
def test_each_strategy_sees_through_a_wrapper(project, keys):
    files = {"train.tsv": "file\ttext\nann/en/a.wav\tx\n", "ann/en/a.wav": "", "ann/en/a.txt": "x"}
    for wrapper in ("v1", "v2"):
        shutil.rmtree(project.root, ignore_errors=True)
        project.add({f"{wrapper}/{name}": content for name, content in files.items()}, **keys).ingest()
    assert counts(project) == [0, 0, 0, 0]


def test_segments_are_known_by_their_start(project):
    mapped = speech() | columns("start", "end")
    project.add({"m.csv": "file,text,start,end\na,x,0,1\na,y,1,2\n", "a": ""}, columns=mapped).ingest()
    project.add({"m.csv": "file,text,start,end\na,x,0,1.5\na,y,1.5,2\n"}, columns=mapped).ingest()
    assert counts(project) == [1, 1, 1, 0]
    assert "end: '1' -> '1.5'" in project.run("diff", "set").stdout


def test_rows_without_audio_are_known_by_their_content_and_repeats_count(project, publish):
    publish(("same", "a"), ("same", "a"), ("same", "a"), ("helo", "a"), ("goes", "a"))
    publish(("same", "a"), ("same", "a"), ("hello", "a"), ("goes", "b"))
    assert counts(project) == [1, 2, 0, 1]
    assert counts(project, 2, 1) == [2, 1, 0, 1]
    assert counts(project, 2, 2) == [0, 0, 0, 0]


def test_the_first_version_adds_every_row(project, publish):
    publish(("one", "a"), ("two", "a"))
    assert counts(project) == [2, 0, 0, 0]


def test_a_new_column_or_type_changes_no_row(project):
    files = {"m.csv": "file,text,n,note\na,x,1,y\n", "a": ""}
    project.add(files, columns=speech() | columns("n")).ingest()
    project.add(files, columns=speech() | columns("note", n="int")).ingest()
    assert counts(project) == [0, 0, 0, 0]
    assert project.json("diff", "set")["columns_added"] == ["note"]


def test_text_that_moves_between_cells_is_a_change(project):
    mapped = speech() | columns("note")
    project.add({"m.csv": "file,text,note\na,ab,\n", "a": ""}, columns=mapped).ingest()
    project.add({"m.csv": "file,text,note\na,,ab\n"}, columns=mapped).ingest()
    assert counts(project) == [0, 0, 1, 0]


@needs_shared
@pytest.mark.slow
def test_two_releases_of_real_common_voice(project):
    lhotse = pytest.importorskip("lhotse", reason="it needs PyTorch: pip install '.[lhotse]'")
    corpus = SHARED / "real/cv22-tw"
    keys = yaml.safe_load((corpus / "schema.yaml").read_text())
    project.add(name="cv22-tw", **keys)

    def release(folder, **splits):
        home = project.home / folder / "tw"
        write(home, {f"clips/{path.name}": path.read_bytes() for path in corpus.glob("tw/clips/*")})
        write(home, {path.name: path.read_bytes() for path in corpus.glob("tw/*.tsv")})
        write(home, {f"{split}.tsv": "".join(lines) for split, lines in splits.items()})
        shutil.make_archive(str(project.data / "cv22-tw"), "tar", project.home, folder)
        project.run("ingest")

    train, test, other = ((corpus / f"tw/{it}.tsv").read_text().splitlines(True) for it in ("train", "test", "other"))
    release("cv-corpus-22.0", other=other[:-1])
    project.run("export", "cv22-tw", "--format", "lhotse", "--to", project.home / "first")
    edited = train[1].split("\t")
    edited[3] += " Aane."
    release("cv-corpus-23.0", train=[train[0], "\t".join(edited), *train[4:]], test=[*test, train[2]])
    planted = [("added", "other", other[-1]), ("changed", "train", train[1])]
    planted += [("moved", "test", train[2]), ("removed", "train", train[3])]
    assert named(project, "cv22-tw") == [(change, split, line.split("\t")[1]) for change, split, line in planted]
    recordings = lhotse.load_manifest(project.home / "first/recordings_test.jsonl.gz")
    assert [it.load_audio().shape[1] for it in recordings] == [it.num_samples for it in recordings]
