"""Text with no audio: plain lines, and languages side by side."""

import pytest

from tests.draft.support import LINES, in_order, init, published
from tests.support import write

OTHER = ["Ɛpo no atwe kɔ.", "Hena na ɔbɔɔ dɔn no?", "Ɛnneɛ, bio.", "Fa nkonnwa mmienu bra."]
README = {"README.txt": "These sentences were gathered in May.\nUse them freely.\n"}


def text(lines):
    return "\n".join(lines) + "\n"


def test_a_row_for_each_line(project):
    init(project, {"v1/sentences.txt": text(LINES), "v1/README.txt": README["README.txt"]})
    assert published(project, "text") == in_order((line,) for line in LINES)


def test_lines_in_splits(project):
    init(project, {"train.txt": text(LINES[:3]), "dev.txt": text(LINES[3:])} | README)
    assert published(project, "text", "split") == in_order(zip(LINES, ["train"] * 3 + ["dev"], strict=True))


@pytest.mark.parametrize("name", ["corpus.{}", "News.en-tw.{}", "{}.txt", "corpus.{}.txt", "corpus_{}.txt"])
def test_two_languages_are_paired_line_by_line(project, name):
    init(project, {name.format("en"): text(LINES), name.format("tw"): text(OTHER)} | README)
    assert published(project, "en", "tw") == in_order(zip(LINES, OTHER, strict=True))


@pytest.mark.parametrize(
    "name",
    [
        "{split}.{tag}",
        "news.{split}.{tag}",
        "{split}/text.{tag}",
        "{split}/{tag}.txt",
        "{split}.{tag}.txt",
        "{split}_{tag}.txt",
    ],
)
def test_pairs_in_splits(project, name):
    files, expected = {}, []
    for split, part in {"train": slice(0, 2), "dev": slice(2, 3), "test": slice(3, 4)}.items():
        files[name.format(split=split, tag="en")] = text(LINES[part])
        files[name.format(split=split, tag="tw")] = text(OTHER[part])
        expected += [(english, twi, split) for english, twi in zip(LINES[part], OTHER[part], strict=True)]
    init(project, files)
    assert published(project, "en", "tw", "split") == in_order(expected)


def test_files_of_different_lengths_are_not_paired(project):
    write(project.root, {"corpus.en": text(LINES), "corpus.tw": text(OTHER[1:])})
    assert "have 4, 3 lines" in project.run("init", project.root, status=1).stderr


def test_copies_of_a_list_are_left_out(project):
    init(project, {"list.txt": text(LINES), "list_backup.txt": text(LINES), "shuffled.txt": text(LINES[::-1])})
    assert published(project, "text") == in_order((line,) for line in LINES)


def test_two_peoples_files_are_not_two_languages(project):
    init(project, {"ann.txt": text(LINES), "bob.txt": text(OTHER)})
    assert published(project, "text") == in_order((line,) for line in LINES + OTHER)


def test_many_pairs_are_not_documents(project):
    books = ["law", "news", "psalms", "tales", "talks", "web"]
    init(project, {f"{book}_{tag}.txt": f"The {book} in {tag}.\n" for book in books for tag in ("en", "tw")})
    assert published(project, "en", "tw") == [(f"The {book} in en.", f"The {book} in tw.") for book in books]
