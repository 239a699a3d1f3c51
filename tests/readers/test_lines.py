import pytest


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_each_line_is_a_row_as_it_was_written(project, newline):
    content = newline.join(['\ufeff"One", and\ttwo', "", " 007\u2028 ", "null"])
    assert project.add({"m.txt": content}, format="lines").rows() == [['"One", and\ttwo'], [" 007\u2028 "], ["null"]]


def test_another_encoding_is_refused_by_name(project):
    assert "`encoding`" in project.add({"m.txt": b"caf\xe9"}, format="lines").refusal()
