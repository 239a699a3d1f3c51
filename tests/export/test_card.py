import json

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.export.test_sets import add_set
from tests.support import columns, speech, tone, write

MARKUP = "x\n---\nlicense: mit\n# [a](http://example.org) <img src=x> *b* `c` | ![d](e) &amp;"


def header(to):
    return yaml.safe_load((to / "README.md").read_text().split("\n---\n")[0])


def croissant(to):
    return json.loads((to / "croissant.json").read_text())


def add_speech(project, name, seconds, **keys):
    files = {"m.csv": f"file,text\na.wav,said in {name}\n", "a.wav": tone(seconds)}
    project.add(files, name, columns=speech(), **keys)


@pytest.fixture
def texts(project):
    index = 'text,audio,n #1,split\n"one\n two",yes,1,train\n,no,,train\nthree,no,3,test\n'
    mapped = columns("text", "audio", split="category") | columns(**{"n #1": "int"})

    def publish(**description):
        project.add({"m.csv": index}, columns=mapped)
        project.schema.write_text(
            yaml.safe_dump(yaml.safe_load(project.schema.read_text()) | description, sort_keys=False)
        )
        project.ingest()

    return publish


@pytest.mark.slow
def test_a_text_corpus_is_exported_whole(texts, export, to, load_dataset):
    import mlcroissant

    texts(name=MARKUP, description=MARKUP, license=MARKUP, language="no", url=MARKUP)
    assert export("hf")["splits"] == {"train": 2, "test": 1}
    assert load_dataset(to)["train"][0] == {"text": "one\n two", "audio": "yes", "split": "train", "n #1": 1}
    [record] = mlcroissant.Dataset(to / "croissant.json").records("test")
    assert list(record.values()) == [b"three", b"no", b"test", 3]


@pytest.mark.parametrize("options", [["kaldi"], ["hf", "--mono"]])
def test_a_text_corpus_has_no_audio_to_export(texts, refusal, options):
    texts()
    assert "no column of audio" in refusal(*options)


def test_users_text_stays_text(texts, export, to):
    texts(name=MARKUP, description=MARKUP, license=MARKUP, language="no", url=MARKUP)
    export("hf")
    assert header(to)["language"] == ["no"]
    assert header(to)["license"] == [MARKUP.replace("\n", "\\n")]
    html = MarkdownIt().render((to / "README.md").read_text().split("\n---\n", 1)[1])
    assert [tag for tag in ("<a", "<img", "<em", "<hr") if tag in html] == []
    assert html.count("<h1") == 1
    assert croissant(to)["name"] == MARKUP


def test_no_licence_is_invented(texts, export, to):
    texts()
    export("hf")
    assert "license" not in header(to)
    assert "license" not in croissant(to)


@pytest.mark.slow
def test_a_set_over_a_set_names_the_corpora_beneath_it(project, export, to):
    import mlcroissant

    add_speech(project, "free", 1, license="CC0-1.0", language="tw", url="https://example.org/free")
    add_speech(project, "silent", 2)
    add_speech(project, "unused", 3, license="CC-BY-NC-4.0")
    add_speech(project, "exam", 4, license="Proprietary")
    add_set(project, "inner", ["free", "unused"], "SELECT * FROM utterances WHERE seconds < 3")
    add_set(project, "set", ["inner", "silent"], hold_out=["exam"])
    project.run("ingest")
    export("hf")
    assert header(to) == {"pretty_name": "set", "license": ["cc0-1.0", "unknown"], "language": ["tw"]}
    assert [line for line in (to / "README.md").read_text().splitlines() if ", version " in line] == [
        "- `inner`, version 1, a training set",
        "- `free`, version 1, through `inner`",
        "- `unused`, version 1, through `inner`, of which no row was taken",
        "- `silent`, version 1, which states no licence",
        "- `exam`, version 1, only held out",
    ]
    sources = [(it["identifier"], it["version"], it.get("license")) for it in croissant(to)["isBasedOn"]]
    assert sources == [("inner", "1.0.0", None), ("free", "1.0.0", "CC0-1.0"), ("silent", "1.0.0", None)]
    assert mlcroissant.Dataset(to / "croissant.json").metadata.license == ["CC0-1.0", "unknown"]


def test_the_card_covers_the_splits_of_earlier_exports(texts, export, to):
    texts()
    export("hf", "--partition", "test")
    export("hf", "--partition", "train")
    assert "- `test`: version 1, 1 row\n- `train`: version 1, 2 rows" in (to / "README.md").read_text()


def test_an_edited_card_is_kept(texts, export, to):
    texts()
    export("hf")
    write(to, {"README.md": "mine"})
    for _ in range(2):
        assert "README.md" in export("hf")["warnings"][0]
        assert (to / "README.md").read_text() == "mine"
    (to / "README.md").unlink()
    assert export("hf")["warnings"] == []
    assert header(to) == {"pretty_name": "set"}
