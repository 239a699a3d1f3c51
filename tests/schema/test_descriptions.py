import json

from tests.support import ONE_ROW, write


def stored(project):
    return json.loads((project.out / "set/_description.json").read_text())


def test_editing_a_description_rewrites_no_rows(project):
    project.add(ONE_ROW).ingest()
    project.add(index_file="m.csv", language="no", license="CC0-1.0")
    assert project.json("status")[0]["status"] == "published"
    assert project.ingest().status == "unchanged"
    assert (stored(project)["language"], stored(project)["license"]) == ("no", "CC0-1.0")


def test_a_registry_fills_in_what_the_schema_does_not_say(project):
    listed = [7, {"id": "set", "name": "Harbour talk", "dataset_url": "https://example.org/theirs"}]
    write(project.schemas, {"index.json": {"datasets": listed}})
    project.add(ONE_ROW, url="https://example.org/mine").ingest()
    assert (stored(project)["name"], stored(project)["url"]) == ("Harbour talk", "https://example.org/mine")


def test_an_index_that_is_no_registrys_is_ignored(project):
    write(project.schemas, {"index.json": "[1, 2"})
    assert project.add(ONE_ROW).ingest().rows == 1
