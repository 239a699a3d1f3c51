import pytest

from benchmarks.annotated import docx, paragraph, pdf
from pipeline.readers import tmx

GOOD = {"docx": docx(paragraph("Maakye")), "pdf": pdf([["Maakye"]])}


def run(text, tag="t"):
    return f"<w:r><w:{tag}>{text}</w:{tag}></w:r>"


def unit(english, twi="x"):
    return f'<tu><tuv xml:lang="en"><seg>{english}</seg></tuv><tuv lang="TW"><seg>{twi}</seg></tuv></tu>'


def memory(*units, head=""):
    return "\n".join([f"{head}<tmx><header/><body>", *units, "</body></tmx>"])


def test_a_docx_has_its_tables_boxes_and_notes_with_changes_accepted(project):
    box = f"<w:txbxContent>{paragraph('boxed')}</w:txbxContent>"
    body = f"<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr>{run('a')}<w:ins>{run('b')}</w:ins>"
    body += f"<w:del>{run('gone', 'delText')}</w:del><w:moveFrom>{run('moved')}</w:moveFrom>"
    body += f"<mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent>"
    body += f"<w:r><w:tab/></w:r><w:hyperlink>{run('c')}</w:hyperlink></w:p>"
    body += f"<w:tbl><w:tr><w:tc>{paragraph('1')}</w:tc><w:tc>{paragraph('2')}</w:tc></w:tr></w:tbl>"
    content = docx(body, footnotes=f"<w:footnote>{paragraph('note')}</w:footnote>", comments=paragraph("hm"))
    assert project.add({"a.docx": content}).rows() == [["ab\tc\nboxed\n1\t2\nnote"]]


@pytest.mark.parametrize("suffix", GOOD)
@pytest.mark.parametrize("length", [0, 60])
def test_a_damaged_document_is_reported_and_the_others_are_published(project, suffix, length):
    files = {f"a.{suffix}": GOOD[suffix][:length], f"b.{suffix.upper()}": GOOD[suffix]}
    assert project.add(files, root_strategy="index", index_files=f"*.{suffix}").rows() == [["Maakye"]]
    assert project.problems("kind", "file") == [("unreadable_file", f"a.{suffix}")]


def test_a_page_with_no_text_layer_is_reported_and_a_blank_one_is_not(project):
    content = pdf([["one", "two"], None, [], None, ["a bro-", "ken word"]])
    assert project.add({"a.pdf": content}).rows() == [["one\ntwo\n\na bro-\nken word"]]
    assert project.problems("row", "message") == [(0, "page 2 has no text layer"), (0, "page 4 has no text layer")]


def test_a_scan_is_refused_by_name(project):
    assert "no text layer" in project.add({"a.pdf": pdf([None])}).refusal()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_tmx_has_a_column_for_each_language(project, encoding):
    head = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">'
    content = memory(unit("<bpt>&lt;b></bpt>café<ept>&lt;/b></ept> &amp;\n<hi>tea</hi>"), head=head)
    rows = project.add({"a.TMX": content.replace("\n", "\r\n").encode(encoding)}).rows()
    assert rows == [[None, "café &\ntea", "x"]]


@pytest.mark.parametrize("chunk", [7, 1 << 20])
@pytest.mark.parametrize(
    "damaged", [unit("a & b"), unit("\x01"), unit("&e;"), unit("a")[:-9], unit("a")[4:], "<seg>a</seg></tuv></tu>"]
)
def test_a_damaged_unit_costs_no_other(project, monkeypatch, chunk, damaged):
    monkeypatch.setattr(tmx, "_CHUNK_LETTERS", chunk)
    head = '<!DOCTYPE tmx [<!ENTITY e SYSTEM "a.tmx">]>'
    content = memory(unit("one"), damaged, f"<!-- {unit('no')} -->", unit("<![CDATA[<b>]]>"), head=head)
    assert [row[1] for row in project.add({"a.tmx": content}).rows()] == ["one", "<b>"]
    assert project.problems() == [("malformed_row", "a.tmx", 3)]


def test_a_tmx_that_is_cut_between_units_is_reported(project):
    project.add({"a.tmx": memory(unit("one")).removesuffix("</body></tmx>")}).ingest()
    assert project.problems("kind") == [("unreadable_file",)]


def test_digits_in_many_memories_stay_text(project):
    project.add({"a.tmx": memory(unit("7")), "b.tmx": memory(unit("8"))}, index_file=None, index_files="*.tmx")
    assert project.rows() == [[None, "7", "x"], [None, "8", "x"]]
