"""Seeded random tables and damage. The blocks are made tiny, so that every boundary is crossed."""

import csv
import io
import json
import random
import re
from contextlib import suppress

import pandas as pd
import pytest

import pipeline
from benchmarks.harness import cells
from pipeline.readers.blocks import TextFile
from pipeline.support.filenames import AUDIO_SUFFIXES
from tests.support import REPO, columns, speech, write

pytestmark = [pytest.mark.filterwarnings("ignore::UserWarning"), pytest.mark.slow]
PIECES = ['"', '""', ",", ";", "|", "\t", "\n", "\r\n", " ", "é", "語", "null", "007", "\\", "a", "'"]


@pytest.fixture(autouse=True)
def _tiny_blocks(monkeypatch):
    monkeypatch.setattr(TextFile.records, "__defaults__", (23,))


def text(rng, pieces):
    return "".join(rng.choices(pieces, k=rng.randint(0, 5))).lstrip(" ")


def load(project, content, **keys):
    write(project.root, {"m.csv": content})
    return cells(
        pipeline.load({"dataset_id": "set", "index_file": "m.csv", "columns": columns(*"abc")} | keys, project.root)
    )[1:]


@pytest.mark.parametrize("seed", range(60))
def test_what_the_csv_module_writes_comes_back(project, seed):
    rng = random.Random(seed)
    separator, quoting = rng.choice(",;|\t"), rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    rows = [[f"k{n}", text(rng, PIECES), text(rng, PIECES)] for n in range(30)] + [["last", '"', ""]]
    rng.shuffle(rows)
    writer = csv.writer(
        content := io.StringIO(), delimiter=separator, quoting=quoting, lineterminator=rng.choice(["\n", "\r\n"])
    )
    writer.writerows([list("abc"), *rows])
    assert load(project, content.getvalue(), separator=separator) == [[cell or None for cell in row] for row in rows]


@pytest.mark.parametrize("seed", range(40))
def test_literal_quotes_come_back(project, seed):
    rng = random.Random(seed)
    separator = rng.choice("|\t")
    pieces = ['"'] * 5 + [piece for piece in PIECES if piece not in (separator, "\n", "\r\n")]
    rows = [[f"k{n}", text(rng, pieces), text(rng, pieces)] for n in range(30)]
    content = "".join(separator.join(row) + "\n" for row in [list("abc"), *rows])
    assert load(project, content, separator=separator) == [[cell or None for cell in row] for row in rows]


@pytest.mark.parametrize("seed", range(25))
def test_every_line_is_published_or_reported(project, seed):
    rng = random.Random(seed)
    lines = ["\t".join([f"k{n}", *"xyzw"[: rng.choice([0, 1, 2, 2, 2, 2, 3])]]) for n in range(2, 80)]
    project.add({"m.tsv": "\n".join(["a\tb\tsplit", *lines])}, columns=columns("a", "b", split={"optional": True}))
    published = [int(row[0][1:]) for row in project.rows()]
    left_out = [line for kind, line in project.problems("kind", "line") if kind == "malformed_row"]
    assert sorted(published + left_out) == list(range(2, 80))


def damage(rng, content):
    content = bytearray(content)
    marks = [*b'\0\xff\r\n\t "\\,:{}[]&*-#|$/.0e', *content]
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(content) + 1)
        content[at : at + rng.choice([0, 1, 1, 8])] = rng.choices(marks, k=rng.choice([0, 1, 1, 3]))
    return bytes(content)


@pytest.mark.parametrize("path", sorted(REPO.glob("schemas/example-*.yaml")), ids=lambda path: path.stem)
def test_a_damaged_schema_is_refused_or_publishes_only_what_the_source_holds(project, path):
    rng, root, loaded = random.Random(1), REPO / "data" / path.stem, 0
    files = [file for file in sorted(root.rglob("*")) if file.is_file() and file.suffix not in AUDIO_SUFFIXES]
    source = "".join(f"{file.read_text(errors='ignore')}\n{file}\n" for file in files)
    for _ in range(200):
        project.schema.write_bytes(damage(rng, path.read_bytes()))
        with suppress(pipeline.CatalogError):
            frame = pipeline.load(project.schema, root)
            loaded += 1
            for said in frame.get("transcription", pd.Series()).dropna():
                assert (
                    set(str(said).replace('"', " ").split()) <= set(source.replace('"', " ").split()) or said in source
                )
    assert loaded


ROWS = [(f"k{n}.wav", said) for n, said in enumerate(["so it", 'a "b"', "c, d", "é", "null", "e f", "g", "h"] * 2)]
INDEXES = {
    "m.csv": ("file,text\n", lambda file, said: f"{file},{as_csv(said)}\n"),
    "m.tsv": ("file\ttext\n", lambda file, said: f"{file}\t{said}\n"),
    "m.psv": ("file|text\n", lambda file, said: f"{file}|{said}\n"),
    "m.jsonl": ("", lambda file, said: json.dumps({"file": file, "text": said}) + "\n"),
    "m.json": ("[", lambda file, said: json.dumps({"file": file, "text": said}) + ",\n"),
}


def as_csv(cell):
    return '"' + cell.replace('"', '""') + '"' if set(cell) & set(',"') else cell


def with_quotation(lines, first, last):
    """Opens a quote in one row's text and closes it in a later one's."""
    lines[first] = re.sub(rb"(?<=\.wav.)", b'"', lines[first], count=1)
    lines[last] = lines[last].rstrip(b"\n") + b'"\n'


@pytest.mark.parametrize("name", INDEXES)
def test_each_undamaged_row_is_published_unaltered_or_reported(project, name):
    rng, published = random.Random(2), 0
    header, write_row = INDEXES[name]
    for _ in range(60):
        lines = [write_row(*row).encode() for row in ROWS]
        first, last = sorted(rng.sample(range(len(ROWS)), 2))
        if rng.random() < 0.4 and "json" not in name:
            with_quotation(lines, first, last)
        else:
            for at in (first, last):
                lines[at] = damage(rng, lines[at][:-1]) + b"\n"
        content = header.encode() + b"".join(lines)
        if name == "m.json":
            content = content.rstrip(b",\n") + b"]"
        project.add({name: content}, columns=columns("file", "text"))
        try:
            rows = project.rows(force=True)
        except pipeline.CatalogError:
            continue
        published += 1
        reported = "\n".join(value or "" for (value,) in project.problems("value"))
        for at, (file, said) in enumerate(ROWS):
            if at not in (first, last) and file not in reported:
                assert [file, said] in rows, content
    assert published


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.csv", 'file,text,n,split\na.wav,"x, ""y""",1.5,a\nd/b.wav,z,2,b\n'),
        ("m.tsv", 'file\ttext\tn\na.wav\t"x ""y"""\t1.5\nd/b.wav\tz\t2\n'),
        ("m.jsonl", '{"file": "a.wav", "text": "x", "n": 1.5}\n{"file": "d/b.wav", "text": [{}], "n": 2}\n'),
        ("m.json", '[{"file": "a.wav", "text": "x\\u00e9", "n": 1.5}, {"file": "d/b.wav", "text": "", "n": 2}]'),
    ],
)
def test_damage_anywhere_in_an_index_raises_only_catalog_errors(project, name, content):
    rng, loaded = random.Random(2), 0
    for _ in range(100):
        write(project.root, {name: damage(rng, content.encode()), "a.wav": "", "d/b.wav": ""})
        mapped = speech(path_match_strategy=rng.choice(["direct", "exact", "contains"])) | columns(n="float")
        keys = rng.choice([{"columns": mapped}, {"columns": mapped}, {}, {"has_header": False}])
        with suppress(pipeline.CatalogError):
            loaded += bool(len(pipeline.load({"dataset_id": "set", "index_file": name} | keys, project.root)))
    assert loaded
