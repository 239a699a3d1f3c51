import shutil

import pytest
import yaml

import pipeline
from benchmarks import corpora
from tests.support import REPO, write

LINES = ["The tide is out.", "Who rang the bell?", "Déjà vu, once more.", "Bring two chairs."]


def pairs(schema, root):
    frame = pipeline.load(schema, root)
    return sorted(frame[[name for name in ("audio_path", "transcription") if name in frame]].values.tolist())


def drafted(project, root):
    return yaml.safe_load(project.run("init", root).stdout)


@pytest.mark.parametrize("rows", [40, 900])
@pytest.mark.parametrize("layout", corpora.LAYOUTS)
def test_each_layout_is_drafted(project, layout, rows):
    schema, root = corpora.make(layout, rows, project.home / "corpus", seed=rows)
    assert pairs(drafted(project, root), root) == pairs(schema, root)


@pytest.mark.filterwarnings("ignore::pipeline.DataLoadWarning")
@pytest.mark.parametrize("schema", sorted(REPO.glob("schemas/example-*.yaml")), ids=lambda path: path.stem)
def test_each_example_is_drafted(project, schema):
    root = REPO / "data" / schema.stem
    assert pairs(drafted(project, root), root) == pairs(schema, root)


def table(header, row, encoding="utf-8"):
    return (
        header + "".join(row.format(n=n, line=line, who="ab"[n % 2]) + "\r\n" for n, line in enumerate(LINES))
    ).encode(encoding)


@pytest.mark.parametrize(
    ("files", "clip"),
    [
        ({"list.csv": table("Takes;;\nNr;Datei;Satz\n", "{n};sound\\{n}.wav;{line}", "cp1252")}, "sound/{n}.wav"),
        ({"list.txt": table("a: #1\tb\n", "{line}\tt{n}", "utf-16")}, "x/t{n}.flac"),
        ({"meta/list.txt": table("", "wavs/c{n}.wav|{who}|{line}")}, "wavs/c{n}.wav"),
        ({"meta/list.psv": table("", "../wavs/c{n}.wav|{line}")}, "wavs/c{n}.wav"),
        ({"m.jsonl": table("", '{{"audio": {{"path": "{n}.ogg"}}, "said": "{line}"}}')}, "{who}/{n}.ogg"),
        (
            {"m.tsv": table("who\ttake\tprompt\ttranscript\n", "{who}\t0{n}\tSay something\t{line}")},
            "{who}/{who}-0{n}.mp3",
        ),
        ({f"{n}.json": {"caption": line, "lang": "en"} for n, line in enumerate(LINES)}, "{n}.wav"),
        ({f"txt/p/c{n}.txt": line for n, line in enumerate(LINES)}, "wav/{who}/c{n}.wav"),
        ({"m.tsv": table("file\tspeaker\tb\n", "c{n}.wav\tAnn Lee {who}\t{line}")}, "c{n}.wav"),
        (
            {f"{who}/t.tsv": f"c{n}\t{LINES[n]}\nc{n + 2}\t{LINES[n + 2]}" for n, who in enumerate("ab")},
            "{who}/audio/by-{who}/c{n}.wav",
        ),
        ({"manifest.json": table("", '{{"audio_filepath": "w/{n}.wav", "text": "{line}"}}')}, "w/{n}.wav"),
        ({f"{n}.lab": line.encode("utf-16") for n, line in enumerate(LINES)}, "{n}.wav"),
        ({"m.json": [{"wav": f"c{n}", "text": line} for n, line in enumerate(LINES)]}, "c{n}.wav"),
    ],
)
def test_other_ways_to_lay_out_a_corpus(project, files, clip):
    clips = [clip.format(n=n, who="ab"[n % 2]) for n in range(len(LINES))]
    write(
        project.root,
        files | dict.fromkeys(clips, "") | {"README.txt": "A corpus, recorded in May.\nUse it freely, please."},
    )
    assert pairs(drafted(project, project.root), project.root) == sorted(
        [f"{project.root}/{name}", line] for name, line in zip(clips, LINES, strict=True)
    )


def test_a_text_corpus(project):
    write(project.root, {"m.tsv": table("id\tbody\n", "{n}\t{line}")})
    assert pipeline.load(drafted(project, project.root), project.root)["text"].tolist() == LINES


@pytest.mark.parametrize(
    "files",
    [
        {"m.csv": "id,text\n1,So it goes\n2,And on\n3,To the end\n", "002.wav": "", "003.wav": "", "010.wav": ""},
        {"takes.xlsx": b"PK", "a.wav": ""},
        {"notes.txt": "Nothing here.", "a.bin": b"\xff\0"},
        {"m.tsv": table("file\ttext\n", "x{n}\t{line}"), "unrelated.wav": ""},
    ],
)
def test_what_cannot_be_explained_fails(project, files):
    write(project.root, files)
    result = project.run("init", project.root, status=1)
    assert "cannot explain" in result.stderr
    assert result.stdout == ""


def test_from_an_archive_to_a_table_and_never_over_a_schema(project):
    archive = shutil.make_archive(str(project.data / "talks"), "gztar", REPO / "data", "example-splits")
    assert "4 of 4 sampled paths resolve" in project.run("init", archive, "--write").stderr
    assert project.json("ingest", "talks")[0]["partitions"] == {"dev": 1, "test": 1, "train": 2}
    (project.schemas / "talks.yaml").write_text("mine")
    assert "exists already" in project.run("init", archive, "--write", status=1).stderr
    assert (project.schemas / "talks.yaml").read_text() == "mine"
