import json
import re

import jsonschema
import pytest
import yaml

import pipeline
from tests.support import REPO, write

HEAD = "dataset_id: set\nindex_file: m.csv\n"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (HEAD + "columns:\n  a:\n    source_column: a\n    dtype: catgory\n", 6, "Did you mean 'category'"),
        (HEAD + "columns:\n  a:\n    source_colum: a\n", 5, "Did you mean 'source_column'"),
        (HEAD + "columns:\n  a: text\n", 4, "source_column"),
        (HEAD + "index_file: n.csv\n", 3, "duplicate key 'index_file'"),
        (HEAD + "encoding: klingon\n", 3, "encoding"),
        (HEAD + "base_audio_path: [a, ../b]\n", 3, "inside the dataset"),
        (HEAD + "root_strategy: globe\n", 3, "'glob'"),
        (HEAD + "\tstrict: true\n", 3, "not valid YAML"),
        (HEAD + "file_pattern: **/*.txt\n", 3, "quotes"),
        (HEAD + "---\n" + HEAD, 4, "one YAML document"),
        ("dataset_id: ../set\nindex_file: m.csv\n", 1, "folder name"),
        ("dataset_id: set\nindex_file: /etc/passwd\n", 2, "relative path"),
        ("dataset_id: set\nindexfile: m.csv\n", 1, "Did you mean 'index_file'"),
        ("dataset_id: set\nroot_strategy: multi_split\nsplits: [a, a]\n", 3, "each name once"),
    ],
)
def test_an_invalid_schema_names_its_line(project, text, line, words):
    project.schema.write_text(text)
    assert re.search(rf"set\.yaml, line {line}: .*{words}", project.refusal())


def test_an_unknown_key_warns_with_a_suggestion(project):
    project.add({"m.csv": "a\nx\n"}, seperator=";")
    with pytest.warns(pipeline.SchemaValidationWarning, match="Did you mean 'separator'"):
        assert project.rows() == [["x"]]


def test_yaml_words_and_numbers_stay_names(project):
    write(project.root, {"no.tsv": "on\t2019\nx\ty\n", "01.tsv": "on\t2019\nz\tw\n"})
    project.schema.write_text(
        "dataset_id: set\nroot_strategy: multi_split\nsplits: [no, 01]\n"
        "columns:\n  yes: &text {source_column: on}\n  year: {<<: *text, source_column: 2019}\n"
    )
    assert project.rows() == [["z", "w", "01"], ["x", "y", "no"]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_schema_saved_on_windows(project, encoding):
    write(project.root, {"m.csv": "é\nx\n"})
    project.schema.write_text(HEAD + "columns: {a: {source_column: é}}\n", encoding, newline="\r\n")
    assert project.rows() == [["x"]]


def test_two_schemas_with_one_id_fail_and_harm_no_other(project):
    project.add({"m.csv": "a\nx\n"}).add({"m.csv": "a\nx\n"}, "other")
    write(
        project.schemas,
        {"deep/schema.yml": "# A copy\n" + HEAD, "unnamed/schema.yaml": "{", ".github/ci.yml": "on: push"},
    )
    reports = {report["dataset_id"]: report for report in project.json("ingest", status=1)}
    assert {name: it["status"] for name, it in reports.items()} == {
        "other": "published",
        "set": "failed",
        "unnamed": "failed",
    }
    assert "set.yaml, line 1" in reports["set"]["error"]
    assert "deep/schema.yml" in reports["set"]["error"]


def test_the_json_schema_accepts_the_examples_and_refuses_a_wrong_dtype(project):
    validator = jsonschema.Draft202012Validator(json.loads(project.run("validate", "--json-schema").stdout))
    for path in REPO.glob("schemas/example-*.yaml"):
        validator.validate(yaml.safe_load(path.read_text()))
    assert not validator.is_valid({"dataset_id": "a", "columns": {"a": {"source_column": "a", "dtype": "text"}}})


def test_the_reference_page_has_every_key(project):
    language, page = json.loads(project.run("validate", "--json-schema").stdout), (REPO / "docs/schema.md").read_text()
    keys = [*language["properties"], *language["$defs"]["Column"]["properties"]]
    assert [key for key in keys if f" `{key}`" not in page] == []
