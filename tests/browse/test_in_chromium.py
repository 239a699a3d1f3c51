"""The pages as a person uses them."""

import shutil

import pytest

from tests.browse.support import MARKUP, add_radio, visiting
from tests.support import CHROMIUM, SHARED, needs_chromium, needs_shared, speech, tone

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("browser"),
    needs_chromium,
]
FILE_NAME = "<img src=x onerror=alert(1)>.wav"


@pytest.fixture(scope="module")
def tab(module_project):
    from playwright.sync_api import sync_playwright

    project = add_radio(module_project).add_examples("example-index", "example-sections")
    rows = [{"file": FILE_NAME, "text": MARKUP}, {"file": "later.wav", "text": "x" * 300}]
    project.add({"m.json": rows, FILE_NAME: tone(), "later.wav": tone(2)}, "markup", columns=speech())
    if SHARED.is_dir():
        (project.data / "cv22-tw").symlink_to(SHARED / "real/cv22-tw")
        shutil.copy(SHARED / "real/cv22-tw/schema.yaml", project.schemas)
    project.run("ingest")
    project.run("audit")
    (project.data / "markup/later.wav").unlink()
    with visiting(project.settings) as visitor, sync_playwright() as playwright:
        # A page that still waits for its figures reloads itself, which would cut a test's script short.
        for address in ("/", "/datasets/set/charts", "/datasets/set/versions"):
            visitor.page(address)
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])
        tab = browser.new_page(base_url=visitor.address)
        tab.route(lambda url: not url.startswith(visitor.address), lambda route: route.abort())
        yield tab
        browser.close()


@pytest.fixture
def page(tab):
    tab.set_viewport_size({"width": 1200, "height": 900})
    tab.emulate_media(color_scheme="light")
    return tab


def seconds_played(page, row):
    """Waits for the row's player to reach its end."""
    player = page.locator("audio").nth(row)
    return player.evaluate("""audio => new Promise((resolve, reject) => {
        audio.playbackRate = 8;
        audio.onended = () => resolve(audio.currentTime);
        audio.onerror = reject;
        if (audio.ended) audio.onended();
    })""")


def test_from_the_front_page_to_a_clip(page):
    page.goto("/")
    page.get_by_role("searchbox").fill("index")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.get_by_role("link", name="Clips with an index").click()
    page.get_by_role("button", name="Play train, row 0").click()
    assert f"{seconds_played(page, 0):.1f} s" == page.locator(".length").first.inner_text()
    page.get_by_role("link", name="Problems").click()
    assert "metadata.tsv:5" in page.locator(".facts").first.inner_text()


def test_a_segment_played_by_keyboard_has_its_true_length(page):
    page.goto("/datasets/set")
    page.get_by_role("button", name="Apply").focus()
    for key in ("Tab", "ArrowDown", "Space"):
        page.keyboard.press(key)
    assert seconds_played(page, 1) == 1.5


def test_a_filter_has_an_address_of_its_own(page):
    page.goto("/datasets/set")
    page.get_by_label("Partition").select_option("train")
    page.get_by_role("searchbox").fill("morning")
    with page.expect_navigation():
        page.get_by_role("button", name="Apply").click()
    assert page.url.endswith("/datasets/set?text=morning&partition=train&order=source")
    assert page.locator("mark").all_inner_texts() == ["morning", "MORNING"]


def test_markup_in_a_transcript_or_a_file_name_stays_text(page):
    page.goto("/datasets/markup")
    assert page.locator(".text").first.inner_text() == MARKUP
    assert page.locator(".file").first.inner_text() == FILE_NAME
    assert page.locator("main img").count() == 0
    page.get_by_role("button", name="Play").first.click()
    assert seconds_played(page, 0) == 1


def test_a_player_says_why_it_cannot_play(page):
    page.goto("/datasets/markup")
    page.get_by_role("button", name="Play").last.click()
    assert page.get_by_role("alert").inner_text() == "The clip cannot be played (missing). Restore the file."


def test_each_text_runs_in_its_own_direction(page):
    page.goto("/datasets/set?speaker=ama")
    assert page.locator(".text").evaluate_all("all => all.map(it => getComputedStyle(it).direction)") == ["ltr", "rtl"]


def test_every_page_fits_a_phone_and_follows_dark_mode(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    views = ["markup", "example-sections", "set/rows/test/1", "set/charts", "set/problems", "set/versions"]
    for address in ["/", *(f"/datasets/{view}" for view in views)]:
        assert page.goto(address).ok, address
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 21, 23)"


@needs_shared
def test_common_voice_from_a_rare_character_to_its_clip(page):
    page.goto("/datasets/cv22-tw")
    page.get_by_role("link", name="Next").click()
    assert "Page 2 of 10" in page.locator(".pager").inner_text()
    page.get_by_role("link", name="Charts").click()
    rarest = page.locator(".characters a").first
    character = chr(int(rarest.locator("span").inner_text().removeprefix("U+"), 16))
    rarest.click()
    page.get_by_role("button", name="Play").first.click()
    assert page.locator("mark").first.text_content() == character
    shown = float(page.locator(".length").first.inner_text().removesuffix(" s"))
    assert seconds_played(page, 0) == pytest.approx(shown, abs=0.1)
