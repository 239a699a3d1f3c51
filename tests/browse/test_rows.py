import csv
import io
import random

import pytest

from tests.browse.support import add_radio, words, words_of
from tests.support import columns

GOOD, ARABIC, CAFE = "Good morning", "قطار الصباح", "Café au lait in the MORNING"
TWI, LATE, LOST = "ɛkwan (1+1)", "too late", "lost"


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, [GOOD, ARABIC, CAFE, TWI, LATE, LOST]),
        ({"partition": "test"}, [TWI, LATE, LOST]),
        ({"speaker": "kofi"}, [CAFE]),
        ({"text": "Morning"}, [GOOD, CAFE]),
        ({"text": "cafe\u0301 AU"}, [CAFE]),
        ({"text": "ƐKWAN (1+"}, [TWI]),
        ({"text": ".*"}, []),
        ({"text": "o'clock\\\n\0%"}, []),
        ({"character": "U+004D"}, [CAFE]),
        ({"shortest": "1.5", "longest": "4"}, [GOOD, ARABIC]),
        ({"finding": "bad_segment"}, [LATE]),
        ({"finding": "unresolved_path"}, [LOST]),
        ({"text": "morning", "speaker": "ama", "partition": "train", "longest": ""}, [GOOD]),
        ({"order": "longest"}, [CAFE, GOOD, ARABIC, TWI, LATE, LOST]),
        ({"order": "shortest"}, [TWI, ARABIC, GOOD, CAFE, LATE, LOST]),
        ({"order": "least_text", "partition": "test"}, [LOST, LATE, TWI]),
        ({"order": "text", "text": "nowhere"}, []),
    ],
)
def test_filters_and_orders(radio, parameters, expected):
    assert radio.texts(**parameters) == expected


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"page": "two"}, "expected a whole number"),
        ({"shortest": "nan"}, "expected a number of seconds"),
        ({"character": "U+D800"}, "not a character"),
        ({"partition": "dev"}, "The partitions: 'train', 'test'"),
        ({"order": "luck"}, "no order 'luck'"),
        ({"version": "7"}, "there is no version 7"),
    ],
)
def test_a_wrong_address_says_what_is_wrong(radio, parameters, message):
    assert message in words(radio.page(status=400, **parameters))


def test_a_page_past_the_end_leads_back(radio):
    assert "The rows end on page 1" in words(radio.page(page=9))


def test_a_row_shows_its_other_columns_and_what_to_do(radio):
    page = radio.page("/datasets/set/rows/test/1")
    assert "speaker kofi2" in words_of(page, "cells")[0]
    assert "9.0 s to 99.0 s, in a recording of 10.00 s" in words(page)
    assert "Mend the row's times" in words(page)


def test_an_unaudited_dataset_plays_and_says_how_to_get_durations(project, visit):
    add_radio(project).ingest()
    visitor = visit()
    assert "catalog audit set" in words(visitor.page())
    assert len(visitor.hear(visitor.players()[0])) == 40_000
    assert "catalog audit set" in words(visitor.page(status=400, shortest=1))


def test_parallel_text_is_shown_and_searched_in_every_column(project, visit):
    project.add({"m.csv": "en,tw\nwater,nsuo\nroad,kwan\n"}).ingest()
    visitor = visit()
    assert visitor.texts(text="KWAN") == ["road", "kwan"]
    assert visitor.players() == []


def test_a_table_of_numbers_is_shown_as_it_is(project, visit):
    project.add({"m.csv": "n\n0\n7\n"}, columns=columns(n="int")).ingest()
    visitor = visit()
    assert visitor.texts() == ["0", "7"]
    assert visitor.texts(text="7") == []
    assert "Rows by partition" in words(visitor.page("/datasets/set/charts"))


def test_a_long_text_is_cut_around_what_was_sought(project, visit):
    text = "word " * 400 + "needle" + " word" * 400
    project.add({"m.csv": f"text\n{text}\n"}).ingest()
    visitor = visit()
    (shown,) = visitor.texts(text="needle")
    assert "needle" in shown
    assert len(shown) < 510
    assert visitor.texts("/datasets/set/rows/unsplit/0") == [text]


def test_names_that_are_unsafe_in_an_address_still_lead_to_their_rows(project, visit):
    project.add({"m.csv": "text,split\nuno,a/b?c#d\ndos,..\n"}, "español")
    project.run("ingest")
    visitor = visit()
    links = visitor.page("/datasets/español").xpath("//p[@class='facts']/a/@href")
    assert [visitor.texts(link) for link in links] == [["uno"], ["dos"]]


@pytest.mark.slow
def test_pages_agree_with_plain_python_across_row_groups(project, visit):
    pick = random.Random(1)
    rows = [
        (f"{''.join(pick.choices('abɛƐ', k=pick.randrange(1, 9)))}{number}", str(pick.randrange(9)), split)
        for split in ("train", "test")
        for number in range(40_000)
    ]
    csv.writer(table := io.StringIO()).writerows([("text", "speaker", "split"), *rows])
    project.add({"m.csv": table.getvalue()}, columns=columns("text", "speaker", "split", speaker="category")).ingest()
    visitor = visit()
    found = [row for row in rows if "ɛa" in row[0].lower() and row[1] == "3"]
    keys = {"source": lambda row: 0, "text": lambda row: row[0], "most_text": lambda row: -len(row[0])}
    for order, key in keys.items():
        for page in (1, 30):
            expected = [row[0] for row in sorted(found, key=key)][(page - 1) * 50 : page * 50]
            assert visitor.texts(text="ɛa", speaker="3", order=order, page=page) == expected
    assert visitor.texts(page=1600) == [row[0] for row in rows[-50:]]
    assert "This order shows the first 10,000" in words(visitor.page(order="speaker"))
