import random
from collections import Counter
from pathlib import Path

import pytest

from tests.support import columns, speech, write


def resolve(project, files, values, bases=None, strict=False, **path_keys):
    index = "file\ttext\n" + "".join(f"{value}\tx\n" for value in values)
    project.add(
        {"m.tsv": index} | dict.fromkeys(files, ""), columns=speech(**path_keys), base_audio_path=bases, strict=strict
    )
    return [path for path, _ in project.rows(max_unresolved=1)]


def test_bases_then_the_root_and_as_written_before_the_extension(project):
    files = ["a/1.wav", "b/1.wav", "b/2.wav", "3.wav", "b/4", "a/4.wav", "a/5/x", "b/5.wav", "a/v1.2.wav"]
    found = resolve(project, files, ["1", "2", "3", "4", "5", "v1.2"], ["a", "b"], file_extension="wav")
    assert found == ["a/1.wav", "b/2.wav", "3.wav", "b/4", "b/5.wav", "a/v1.2.wav"]
    assert project.problems() == []


@pytest.mark.parametrize("value", ["Wav\\A.wav", "./wav//a.wav", "wav/x/../a.wav ", "$/wav/a.wav", "wav / a.wav"])
def test_other_spellings_of_a_path(project, value):
    found = resolve(
        project, ["wav/a.wav", "wav/ne\u0301.wav"], [value.replace("$", str(project.root)), "wav/n\u00e9.wav"]
    )
    assert found == ["wav/a.wav", "wav/ne\u0301.wav"]


def test_strict_takes_no_other_case(project):
    assert resolve(project, ["a.wav"], ["A.wav"], strict=True) == ["A.wav"]
    assert project.problems() == [("unresolved_path", "m.tsv", 2)]


def test_what_does_not_resolve_is_kept_and_reported(project):
    write(project.data, {"secret.wav": ""})
    values = ["lost.wav", "../secret.wav", f"{project.data}/secret.wav", "AB.wav", "n\0l/x"]
    assert resolve(project, ["w/ab.wav", "w/Ab.wav"], values, "w")[:4] == ["w/lost.wav", None, None, None]
    kinds = ["unresolved_path", "outside_root", "outside_root", "ambiguous_path", "unresolved_path"]
    assert project.problems("kind", "row", "value") == list(zip(kinds, range(5), values, strict=True))
    assert project.ingest().status == "unchanged"


def test_exact_search(project):
    files = ["x/1.wav", "x/1.txt", "x/._2.wav", "x/y/2.WAV", "x/3.wav", "z/3.wav", "x/11.wav"]
    found = resolve(
        project, files, ["1", "2", "C:\\old\\x\\11.wav", "3", "4"], path_match_strategy="exact", file_extension=".wav"
    )
    assert found == ["x/1.wav", "x/y/2.WAV", "x/11.wav", None, None]
    assert project.problems("kind", "line") == [("ambiguous_path", 5), ("unresolved_path", 6)]


def test_contains_search_agrees_with_comparing_every_pair(project):
    rng = random.Random(5)
    word = lambda size: "".join(rng.choices("abÉd", k=size))  # noqa: E731
    files = sorted({f"{word(2)}/{word(rng.randint(4, 9))}.x" for _ in range(2_500)})
    values = sorted({word(7).upper() for _ in range(600)})
    matches = {value: [name for name in files if value.lower() in name.lower()] for value in values}
    takers = Counter(names[0] for names in matches.values() if len(names) == 1)
    expected = [names[0] if len(names) == 1 and takers[names[0]] == 1 else None for names in matches.values()]
    assert resolve(project, files, values, path_match_strategy="contains", file_extension=".x") == expected
    doubts = sum(bool(names) and not file for names, file in zip(matches.values(), expected, strict=True))
    assert project.problems("kind").count(("ambiguous_path",)) == doubts
    assert any(expected)
    assert doubts


def test_templates_cannot_leave_the_root(project):
    write(project.data, {"v_1.wav": ""})
    files = {"m.csv": "file,text,Voice Name,dir\n1,a,v,x\n2,b,w,y\n1,c,v,..\n", "x/v_1.wav": "", "y/w_2.wav": ""}
    project.add(files, columns=speech(path_template="${voice name}_${value}.wav"), base_audio_path="${dir}")
    assert [path for path, _ in project.rows()][:2] == ["x/v_1.wav", "y/w_2.wav"]
    assert project.problems("kind", "line") == [("outside_root", 4)]


def test_linked_folders_are_followed_once(project):
    write(project.home, {"disk/a.wav": "", "disk/again": project.home / "disk"})
    links = {"far": project.home / "disk", "far2": project.home / "disk", "alias": Path("near"), "up": Path("..")}
    project.add({"near/b.wav": ""} | links, root_strategy="glob", file_pattern="*.wav")
    assert [row[0] for row in project.rows()] == ["far/a.wav", "near/b.wav"]


def test_no_content_comes_from_outside(project):
    write(project.home, {"outside/s.txt": "secret", "outside/m.csv": "t\nx\n"})
    links = {"dir": project.home / "outside", "far.txt": project.home / "outside/s.txt", "near.txt": Path("a.txt")}
    project.add(
        {"m.csv": "t\na.txt\nnear.txt\ndir/s.txt\nfar.txt\n", "a.txt": " ok\r\n"} | links,
        columns=columns(t="file_content"),
    )
    assert project.rows() == [["ok"], ["ok"], [None], [None]]
    assert project.problems("kind", "row") == [("outside_root", 2), ("outside_root", 3)]
    assert "outside the dataset" in project.add(index_file="dir/m.csv").refusal()


def test_large_contents_keep_their_rows_and_problems_aligned(project):
    files = {f"{n}.txt": str(n) * 5_000_000 for n in (0, 1, 3, 4)} | {"5.txt": b"\xff"}
    project.add({"m.csv": "t\n" + "".join(f"{n}.txt\n" for n in range(6))} | files, columns=columns(t="file_content"))
    assert [text and text[0] for (text,) in project.rows()] == ["0", "1", None, "3", "4", None]
    assert project.problems("kind", "row", "line") == [("unresolved_path", 2, 4), ("unreadable_file", 5, 7)]


@pytest.mark.parametrize("optional", [False, True])
def test_mostly_unresolved_fails_and_says_where_the_files_are(project, optional):
    project.add(
        {"m.csv": "file,text\na.wav,x\n", "sound/a.wav": ""}, columns=speech(optional=optional), base_audio_path="wavs"
    )
    if not optional:
        assert "not in 'wavs/', './'. Files of that name exist: 'sound/a.wav'" in project.refusal()
    assert project.ingest(max_unresolved=0.5 if optional else 1).unresolved_paths == 1


@pytest.mark.parametrize("bytes_worth_a_worker", [0, 1 << 40])
def test_a_folder_is_listed_alike_here_and_by_a_worker(project, monkeypatch, bytes_worth_a_worker):
    monkeypatch.setattr("pipeline.storage.disk._FOLDER_BYTES_WORTH_A_WORKER", bytes_worth_a_worker)
    monkeypatch.setattr("pipeline.support.workers.cores", lambda: 2)
    present = [f"é {number}.wav" for number in range(4_200)] + ["inner/a.wav"]
    write(project.root, {"linked.wav": project.root / present[0], "broken.wav": project.root / "gone.wav"})
    absent = ["broken.wav", "inner", "nowhere/a.wav"]
    found = resolve(project, present, [*present, "linked.wav", *absent])
    assert found[: -len(absent)] == [*present, "linked.wav"]
    assert project.problems("kind", "value") == [("unresolved_path", value) for value in absent]
