import io
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from pipeline.support.places import parse_place
from tests.browse.support import TIMED, add_radio, samples_of, words
from tests.support import speech, tone, write

pytestmark = pytest.mark.slow
WHOLE = samples_of(tone(10))
SECOND_ROW = "/datasets/set/audio/train/1"


def encoded(**options):
    soundfile.write(file := io.BytesIO(), WHOLE, 16_000, **options)
    return file.getvalue()


def test_each_player_gives_just_its_rows_samples(radio):
    heard = [radio.hear(player).tolist() for player in radio.players()]
    spans = [(0, 40_000), (40_000, 64_000), (64_000, 128_000), (128_000, 136_000)]
    assert heard == [WHOLE[start:stop].tolist() for start, stop in spans]


@pytest.mark.parametrize(
    ("asked", "span"),
    [
        ("0-", slice(None)),
        ("0-0", slice(1)),
        ("10-44", slice(10, 45)),
        ("45-9999999", slice(45, None)),
        ("-7", slice(-7, None)),
    ],
)
def test_a_range_is_that_part_of_the_whole(radio, asked, span):
    answer = radio.get(SECOND_ROW, {"Range": f"bytes={asked}"})
    assert answer.status_code == 206
    assert answer.content == radio.get(SECOND_ROW).content[span]


def test_a_range_past_the_end_is_refused(radio):
    answer = radio.get(SECOND_ROW, {"Range": "bytes=48044-"})
    assert (answer.status_code, answer.headers["Content-Range"]) == (416, "bytes */48044")


@pytest.mark.parametrize("row", ["test/1", "test/2", "test/3", "dev/0", "train/-1", "train/" + "9" * 30])
def test_a_row_without_its_own_audio_gives_none(radio, row):
    assert radio.get(f"/datasets/set/audio/{row}").status_code == 404


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp3", {"format": "MP3"}),
        ("a.ogg", {"format": "OGG"}),
        ("a.flac", {"format": "FLAC", "subtype": "PCM_24"}),
        ("a.sph", {"format": "NIST"}),
        ("a.au", {"format": "AU", "subtype": "ULAW"}),
    ],
)
def test_a_segment_of_any_format_is_what_decoding_from_the_start_gives(project, visit, name, options):
    content = encoded(**options)
    project.add(
        {"m.csv": f"file,text,start,end,speaker,split\n{name},x,7.25,-1,s,train\n", name: content}, columns=TIMED
    )
    project.ingest()
    expected = samples_of(content)[116_000:]
    np.testing.assert_allclose(visit().hear("/datasets/set/audio/train/0"), expected, atol=1)


def test_a_whole_clip_is_converted_only_if_a_web_browser_needs_that(project, visit):
    files = {"a.mp3": encoded(format="MP3"), "b.sph": encoded(format="NIST"), "c.wav": tone(channels=2)}
    project.add({"m.csv": "file,text\na.mp3,x\nb.sph,y\nc.wav,z\n", **files}, columns=speech()).ingest()
    visitor = visit()
    mp3, sphere, wav = map(visitor.get, visitor.players())
    assert (mp3.headers["Content-Type"], mp3.content) == ("audio/mpeg", files["a.mp3"])
    assert (sphere.headers["Content-Type"], sphere.content) == ("audio/wav", tone(10))
    assert wav.content == files["c.wav"]


def test_a_long_stereo_segment_is_whole_from_any_byte(project, visit):
    index = "file,text,start,end,speaker,split\na.wav,x,1,9,s,train\n"
    project.add({"m.csv": index, "a.wav": tone(10, channels=2)}, columns=TIMED).ingest()
    answer = visit().get("/datasets/set/audio/train/0", {"Range": "bytes=47-"})
    assert answer.content == tone(10, channels=2)[44:][64_003:576_000]


def test_a_segment_without_a_sample_says_so(project, visit):
    index = "file,text,start,end,speaker,split\na.wav,x,0.00001,0.00002,s,train\n"
    project.add({"m.csv": index, "a.wav": tone()}, columns=TIMED).ingest()
    assert "shorter than one sample" in visit().get("/datasets/set/audio/train/0").text


def test_a_recording_that_was_replaced_is_not_played_from_its_old_conversion(project, visit):
    index = "file,text,start,end,speaker,split\na.ogg,x,0,1,s,train\n"
    project.add({"m.csv": index, "a.ogg": encoded(format="OGG")}, columns=TIMED).ingest()
    visitor = visit()
    assert visitor.hear("/datasets/set/audio/train/0").any()
    soundfile.write(project.root / "a.ogg", np.zeros(32_000), 16_000)
    assert not visitor.hear("/datasets/set/audio/train/0").any()


def test_a_page_left_open_keeps_playing_its_own_version(project, visit):
    add_radio(project).ingest()
    visitor = visit()
    player = visitor.players()[0]
    write(project.root, {"m.csv": (project.root / "m.csv").read_text().replace(",0,2.5,", ",5,6,")})
    project.ingest()
    assert visitor.hear(player).tolist() == WHOLE[:40_000].tolist()
    assert visitor.hear(visitor.players()[0]).tolist() == WHOLE[80_000:96_000].tolist()


def test_nothing_outside_the_dataset_and_nothing_but_audio_is_served(project, visit):
    write(project.home, {"private.wav": tone()})
    outside = project.home / "private.wav"
    index = f"file,text\n{outside},x\n../../private.wav,x\nlink.wav,x\nnotes.wav,x\nlater.wav,x\na.wav,x\n"
    files = {"link.wav": outside, "notes.wav": "no audio", "later.wav": tone(), "a.wav": tone()}
    project.add({"m.csv": index, **files}, columns=speech()).ingest(max_unresolved=1)
    (project.root / "later.wav").unlink()
    (project.root / "later.wav").symlink_to(outside)
    visitor = visit()
    statuses = [visitor.get(f"/datasets/set/audio/unsplit/{row}").status_code for row in range(6)]
    assert statuses == [404, 404, 404, 404, 404, 200]


@pytest.mark.parametrize("options", [[], ["--in-place"]])
@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_segment_plays_from_an_archive(project, visit, kind, options):
    add_radio(project)
    shutil.make_archive(project.root, kind, project.root)
    shutil.rmtree(project.root)
    project.run("ingest", *options)
    assert visit().hear(SECOND_ROW).tolist() == WHOLE[40_000:64_000].tolist()


def test_an_archive_that_was_replaced_gives_no_other_audio(project, visit):
    add_radio(project)
    archive = shutil.make_archive(project.home / "release", "zip", project.root)
    project.run("ingest", "set", "--root", archive, "--in-place")
    visitor = visit()
    write(project.root, {"a.wav": tone(11, rate=8_000)})
    shutil.make_archive(project.home / "release", "zip", project.root)
    answer = visitor.get(SECOND_ROW)
    assert answer.status_code != 200
    assert "replaced" in answer.text


@pytest.mark.parametrize("is_zipped", [False, True])
def test_data_and_output_in_a_bucket(project, visit, bucket, is_zipped):
    add_radio(project)
    if is_zipped:
        shutil.make_archive(project.root, "zip", project.root)
        shutil.rmtree(project.root)
    data, out = bucket.upload(project.data, "data"), f"{bucket.url}/out"
    project.settings = replace(project.settings, data=parse_place(data), out=parse_place(out))
    project.run("ingest")
    project.run("audit")
    visitor = visit()
    assert visitor.hear(SECOND_ROW).tolist() == WHOLE[40_000:64_000].tolist()
    assert visitor.texts(finding="bad_segment", text="late") == ["too late"]
    assert "Unresolved path" in words(visitor.page("/datasets/set/problems"))
    assert "3 speakers" in words(visitor.page("/datasets/set/charts"))
    assert "Some rows have problems" in words(visitor.page("/"))
