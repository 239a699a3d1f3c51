import re
import shutil
import socket
import subprocess

import pytest

from benchmarks.s3 import free_port
from tests.browse.support import MARKUP, Visitor, add_radio, words, words_of
from tests.support import CATALOG, ONE_ROW, REPO, columns, speech, tone, wait_for, write


def test_the_front_page_puts_trouble_first_with_its_cause(project, visit):
    project.add(ONE_ROW, "fine", language="tw", license="CC0-1.0").add(ONE_ROW, "changed")
    project.add({"m.csv": "file,text\nlost.wav,x\n"}, "refused", columns=speech())
    project.add(name="broken", index_file="m.csv", quoting="some").add(name="absent", index_file="m.csv")
    add_radio(project).run("ingest", status=1)
    write(project.data, {"changed/m.csv": "text\nx\ny\n"})
    visitor = visit()
    page = visitor.page("/")
    assert words_of(page, "name") == ["refused", "broken", "changed", "set", "fine"]
    assert words_of(page, "pill") == ["Failed", "Invalid", "Stale", "Problems", "Up to date"]
    assert "catalog ingest changed" in words_of(page, "cause")[2]
    assert words_of(page, "idle") == ["1 dataset with no data absent"]
    assert re.search(r"Health as of [\d :-]+ UTC", words(page))
    assert words_of(visitor.page("/", search="cc0 TW"), "name") == ["fine"]
    assert words_of(visitor.page("/", order="rows"), "name")[0] == "set"
    assert "m.csv:2" in words(visitor.page("/datasets/refused"))
    assert "quoting" in words(visitor.page("/datasets/broken"))
    assert "Its data is not in the data folder" in words(visitor.page("/datasets/absent"))
    assert "Did you mean 'fine'" in words(visitor.page("/datasets/fines", status=404))


def test_an_empty_catalog_says_what_to_do_and_shows_what_comes(project, visit):
    visitor = visit()
    assert "catalog init" in words(visitor.page("/"))
    project.add(ONE_ROW)
    assert "catalog ingest set" in words(visitor.page())
    project.ingest()
    assert visitor.texts() == ["x"]
    wait_for(lambda: words_of(visitor.page("/"), "pill") == ["Up to date"])


def test_a_damaged_table_says_how_to_mend_it(project, visit):
    project.add(ONE_ROW).ingest()
    for file in project.out.glob("set/_files/*"):
        file.unlink()
    assert "catalog ingest --force" in words(visit().page(status=400))


def test_problems_and_findings_have_their_place_remedy_and_player(radio):
    lost = radio.page("/datasets/set/problems", kind="unresolved_path")
    assert "m.csv:7" in words_of(lost, "facts")[0]
    assert "Add the files" in words_of(lost, "remedy")[0]
    assert "/datasets/set/audio/test/0?version=1" in radio.players("/datasets/set/problems", kind="shared_clips")


def test_the_audits_warnings_and_gaps_are_shown(radio):
    page = radio.page("/datasets/set/problems")
    assert "'train' holds 1 clip of 'test'" in words_of(page, "notice")[0]
    assert "Silent audio, non finite audio: they need --decode" in words_of(page, "notes")[0]


def test_all_problems_of_a_kind_are_reached_by_page(project, visit):
    index = "n,split\n" + "".join(f"x{number},{'ab'[number // 40]}\n" for number in range(70))
    project.add({"m.csv": index}, columns=columns("split", n="int")).ingest(force=True)
    visitor = visit()
    pages = [visitor.page("/datasets/set/problems", kind="bad_number", page=page) for page in (1, 2)]
    assert [re.search(r"m.csv:(\d+)", it)[1] for page in pages for it in words_of(page, "facts")] == [
        str(line) for line in range(2, 72)
    ]


def test_every_bar_and_character_leads_to_its_rows(radio):
    page = radio.page("/datasets/set/charts")
    bars = page.find_class("histogram")[0].xpath(".//a")
    assert [len(radio.texts(bar.get("href"))) for bar in bars] == [1, 1, 1, 0, 1]
    assert [words_of(bar, "number") for bar in bars] == [["1"], ["1"], ["1"], ["0"], ["1"]]
    (open_e,) = page.xpath("//a[@title='latin small letter open e']/@href")
    assert radio.texts(open_e) == ["ɛkwan (1+1)"]


def test_a_speakers_audio_counts_once_however_many_partitions_hold_it(project, visit):
    index = "file,text,speaker,split\na.wav,x,ama,train\na.wav,x,ama,validated\nb.wav,y,ama,validated\n"
    project.add({"m.csv": index, "a.wav": tone(2), "b.wav": tone(3)}, columns=speech() | columns("speaker", "split"))
    project.ingest()
    project.run("audit")
    assert words_of(visit().page("/datasets/set/charts"), "bars") == ["train 2.0 s validated 5.0 s", "ama 5.0 s"]


def test_versions_show_what_changed_and_an_older_one_can_be_read(project, visit):
    project.add({"m.csv": "file,text\na.wav,one\n", "a.wav": tone(), "b.wav": tone(2)}, columns=speech()).ingest()
    write(project.root, {"m.csv": "file,text\na.wav,uno\nb.wav,dos\n"})
    project.ingest()
    visitor = visit()
    page = visitor.page("/datasets/set/versions")
    assert words_of(page, "figures")[1] == "Added1Removed0Changed1Moved0"
    assert [words(it) for it in page.xpath("//del | //ins")] == ["one", "uno"]
    assert "Removed1" in words(visitor.page("/datasets/set/versions", **{"from": 2, "to": 1}))
    assert visitor.texts(version=1) == ["one"]


@pytest.mark.slow
def test_a_training_set_plays_and_shows_what_it_is_made_from(project, visit):
    shutil.copy(REPO / "schemas/sets/example-set.yaml", project.add_examples().schemas)
    project.run("ingest")
    visitor = visit()
    assert "Made from Clips in three splits (version 1)" in words(visitor.page("/datasets/example-set"))
    assert "Audio by dataset" in words(visitor.page("/datasets/example-set/charts"))
    assert {visitor.get(it).status_code for it in visitor.players("/datasets/example-set")} == {200}


def test_a_description_stays_text_and_links_only_to_the_web(project, visit):
    project.add(ONE_ROW, description=MARKUP, license=MARKUP, url="javascript:alert(1)").ingest()
    page = visit().page()
    assert words_of(page, "description") == [MARKUP]
    assert "Home page" not in words(page)


def test_only_this_machines_names_are_answered(radio):
    assert radio.get("/", {"Host": "example.org"}).status_code == 400
    assert radio.get("/", {"Host": "localhost:8000"}).status_code == 200


def test_a_port_in_use_is_refused(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = project.run("browse", "--port", taken.getsockname()[1], status=1)
    assert "Choose another with --port" in result.stderr


@pytest.mark.slow
def test_the_command_serves_until_it_is_stopped_and_leaves_nothing(project):
    project.add_examples("example-json").run("ingest")
    command = [*CATALOG, "browse", "--port", str(free_port())]
    with subprocess.Popen(command, env=project.env, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http\S+", server.stdout.readline())[0]
            visitor = Visitor(address)
            assert visitor.hear(visitor.players("/datasets/example-json")[0]).any()
            assert len(list(project.home.glob("cache/*/browse-*"))) == 1
        finally:
            server.terminate()
    assert server.returncode == 0
    assert list(project.home.glob("cache/*/browse-*")) == []


@pytest.mark.slow
def test_a_paused_player_does_not_make_the_stop_an_error(project):
    project.add({"m.csv": "file,text\na.wav,long\n", "a.wav": tone(600)}, columns=speech()).ingest()
    port, pipe = free_port(), subprocess.PIPE
    with subprocess.Popen(
        [*CATALOG, "browse", "--port", str(port)], env=project.env, stdout=pipe, stderr=pipe
    ) as server:
        try:
            server.stdout.readline()
            with socket.create_connection(("127.0.0.1", port)) as player:
                player.sendall(b"GET /datasets/set/audio/unsplit/0 HTTP/1.1\r\nHost: localhost\r\n\r\n")
                assert player.recv(12) == b"HTTP/1.1 200"
                server.terminate()
                assert server.communicate(timeout=20)[1] == b""
        finally:
            server.kill()
