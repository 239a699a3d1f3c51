"""Against the reference loader, the real corpora and the registry."""

import csv
import json
import re
import shutil
import subprocess
import sys

import dagster as dg
import pytest
import yaml

import pipeline
from benchmarks import corpora
from benchmarks.harness import cells, reference_load
from pipeline.orchestration.location import build_definitions
from pipeline.support.settings import Settings
from tests.support import REPO, SHARED, needs_shared, write


@pytest.mark.parametrize("layout", corpora.LAYOUTS)
def test_each_layout_gives_the_references_table(tmp_path, layout):
    schema, root = corpora.make(layout, 120, tmp_path, seed=3)
    assert cells(pipeline.load(schema, root)) == cells(reference_load(schema, root))


@pytest.mark.parametrize("name", ["splits", "sections", "sidecars", "json", "glob"])
def test_each_clean_example_gives_the_references_table(name):
    schema, root = REPO / f"schemas/example-{name}.yaml", REPO / f"data/example-{name}"
    assert cells(pipeline.load(schema, root)) == cells(reference_load(schema, root))


@needs_shared
@pytest.mark.slow
def test_the_worked_cases_hold():
    done = subprocess.run([sys.executable, SHARED / "tools/check_cases.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def real_corpus(name, folder):
    """The corpus with empty audio files where it has none, and its (file, transcript) pairs by a plain reading."""
    root = SHARED / "real" / name
    if name == "ohf-kathleen":
        return root, [(path.stem + ".wav", path.read_text().strip()) for path in sorted(root.glob("data/*.txt"))]
    if name == "ljspeech":
        rows = [line.split("|") for line in (root / "metadata.csv").read_text().splitlines()]
        pairs = [(f"{row[0]}.wav", row[1]) for row in rows]
    else:
        pairs, quoting = [], csv.QUOTE_MINIMAL if name == "cv6-ar" else csv.QUOTE_NONE
        for path in sorted(set(root.rglob("*.tsv")) - {root / "tw/reported.tsv", root / "tw/clip_durations.tsv"}):
            with open(path, newline="", encoding="utf-8") as file:
                pairs += [
                    (row["path"], row["sentence"]) for row in csv.DictReader(file, delimiter="\t", quoting=quoting)
                ]
    if name != "cv22-tw":
        write(folder, {path.name: path.read_bytes() for path in root.iterdir()})
        write((root := folder) / ("wavs" if name == "ljspeech" else "clips"), {file: "" for file, _ in pairs})
    return root, pairs


@needs_shared
@pytest.mark.parametrize("name", ["cv18-ur", "cv22-tw", "cv6-ar", "ljspeech", "ohf-kathleen"])
def test_real_corpora_by_their_own_schema_and_by_a_draft(project, name):
    root, pairs = real_corpus(name, project.root)
    assert len(pairs) == int(re.search(r"true rows: (\d+)", (root / "SOURCE").read_text())[1])
    for schema in (root / "schema.yaml", yaml.safe_load(project.run("init", root).stdout)):
        report = pipeline.ingest(schema, root, project.out)
        frame = pipeline.read(report.dataset_id, project.out)
        assert [
            (path.rpartition("/")[2], text) for path, text in frame[["audio_path", "transcription"]].values
        ] == pairs
        assert report.problems == {}


@needs_shared
def test_csv_spectrum(tmp_path):
    folders = sorted(path.parent for path in SHARED.glob("real/csv-spectrum/*/schema.yaml"))
    for folder in folders:
        content = (folder / "data.csv").read_bytes()
        if folder.name.endswith("_crlf") and b"\r" not in content:  # This copy has lost its CRs.
            content = content.replace(b"\n", b"\r\n")
        write(tmp_path, {"data.csv": content})
        header, *rows = cells(pipeline.load(folder / "schema.yaml", tmp_path))
        read = [{name: cell or "" for name, cell in zip(header, row, strict=True)} for row in rows]
        assert read == json.loads((folder / "expected.json").read_text())
    assert len(folders) == 11


@needs_shared
@pytest.mark.slow
def test_the_registry_loads_as_assets(project):
    assert "416 valid schemas" in project.run("validate", SHARED / "registry").stdout
    definitions = build_definitions(Settings(SHARED / "registry", project.data, project.out))
    dg.Definitions.validate_loadable(definitions)
    assert sum(key.path[0] == "datasets" for key in definitions.resolve_all_asset_keys()) == 416


def registry_shapes():
    """One schema for each way of combining keys and columns."""
    shapes = {}
    for path in sorted(SHARED.glob("registry/*/schema.yaml")):
        keys = yaml.load(path.read_text(), yaml.CSafeLoader)
        shapes.setdefault(str([sorted(keys), keys.get("root_strategy"), keys.get("format"), keys.get("columns")]), path)
    return list(shapes.values())


def corpus_for(keys):
    """Three rows wherever the schema looks for rows."""
    strategy, mapped = keys.get("root_strategy", "index"), keys.get("columns", {}).values()
    if strategy == "glob":
        return {f"{split}/voice/xx/{n}.wav": "" for split in keys.get("splits", ["."]) for n in range(3)}
    if strategy == "paired_glob" and not mapped:
        return {
            f"part{n % 2}/{n}{suffix}": f"Line {n}\n" for n in range(3) for suffix in (".txt", keys["audio_extension"])
        }
    base = keys.get("base_audio_path", "")
    base, files, rows = base if isinstance(base, str) else base[-1], {}, []
    homes = [f"{keys['section_root']}/{name}" for name in keys["sections"]] if "sections" in keys else ["."]
    for n in range(3):
        samples = {"int": n, "float": n + 0.5, "category": f"kind{n % 2}"}
        row = {column["source_column"]: samples.get(column.get("dtype"), f"word{n}x") for column in mapped}
        for column in (column for column in mapped if column.get("dtype", "").startswith("file_")):
            template = column.get("path_template", "${value}").replace("${value}", f"word{n}x")
            name = re.sub(r"\$\{(.*?)}", lambda match, row=row: row.setdefault(match[1], "voice"), template)
            folder = {"exact": "deep/", "contains": "deep/take_"}.get(column.get("path_match_strategy"), "")
            files |= {
                f"{home}/{base or '.'}/{folder}{name}{column.get('file_extension', '')}": f"Line {n}" for home in homes
            }
        rows.append(row)
    if strategy == "paired_glob":
        for n, row in enumerate(rows):
            document = {keys["record_path"]: [{name: value for name, value in row.items() if "." not in name}] * 2}
            for name in (name for name in row if "." in name):
                document.setdefault(name.split(".")[0], {})[name.split(".")[1]] = row[name]
            files[f"{n}.merged.json"] = document
        return files
    names = [f"{base}/../{split}.tsv" for split in keys.get("splits", [])] or [
        f"{home}/{keys['index_file']}" for home in homes
    ]
    separator = keys.get("separator") or ("\t" if names[0].endswith(".tsv") else ",")
    lines = [rows[0]] * keys.get("has_header", True) + [row.values() for row in rows]
    return files | dict.fromkeys(names, "".join(separator.join(map(str, line)) + "\n" for line in lines))


@needs_shared
@pytest.mark.parametrize("schema", registry_shapes(), ids=lambda path: path.parent.name)
def test_each_registry_shape_gives_the_references_table(project, schema):
    keys = yaml.safe_load(schema.read_text())
    write(project.root, corpus_for(keys))
    for archive, split in zip(keys.get("extract_files", []), keys.get("splits", []), strict=False):
        folder = project.root / split
        shutil.make_archive(str(folder.with_name(archive.removesuffix(".tar.gz"))), "gztar", folder.parent, folder.name)
        shutil.rmtree(folder)
    ours = cells(pipeline.load(schema, project.root))
    if "extract_files" in keys:  # We unpack into a folder of our own, and the reference into the source.
        ours = [[re.sub(rf".*/{keys['dataset_id']}/", f"{project.root}/", cell) for cell in row] for row in ours]
    assert ours == cells(reference_load(schema, project.root))
    assert len(ours) > 3
