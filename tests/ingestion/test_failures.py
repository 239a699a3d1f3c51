from tests.support import speech, write


def test_a_failure_is_shown_and_explained_until_a_run_succeeds(project):
    project.add({"m.csv": "file,text\nlost.wav,x\ngone.wav,y\n"}, columns=speech()).refusal()
    (line,) = project.json("status")
    assert line["status"] == "failed"
    assert "2 of 2 values" in line["error"]
    assert [(it["kind"], it["count"]) for it in project.json("problems", "set")] == [
        ("failed", 1),
        ("unresolved_path", 2),
    ]
    assert "gone.wav" in project.run("problems", "set").stdout
    write(project.root, {"lost.wav": "", "gone.wav": ""})
    project.ingest()
    assert project.json("status")[0]["status"] == "published"
    assert project.json("problems", "set") == []


def test_a_failure_shows_beside_the_table_that_stays(project):
    project.add({"m.csv": "text\nx\n"}).ingest()
    project.add({"m.csv": b"text\n\xff\n"}).refusal()
    (line,) = project.json("status")
    assert (line["status"], line["rows"]) == ("failed", 1)
    assert "expected utf-8" in project.run("problems", "set").stdout
    assert project.json("problems", "set", "--version", 1) == []
