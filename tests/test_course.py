import re
from pathlib import Path

import nbformat
import pytest

from paperlib.course.cli import main


@pytest.fixture
def course(scratch_course, write_notebook):
    links = "[on](02_second.ipynb#Part) [manual](../docs/running.md) [code](../paperlib/plots.py)"
    write_notebook(
        "01_first",
        (f"# Why?\n\n{links} [web](https://example.org/a.ipynb)",),
        ("answer = None", "exercise"),
        ("answer = 'forty-two'", "solution"),
    )
    write_notebook("02_second", ("# How?",))
    assert main(["course", "--out", "class"]) == 0
    return Path("class")


def test_students_get_the_exercises_without_the_solutions(course):
    student = nbformat.read(course / "notebooks/01_first.ipynb", 4)
    assert [cell.source for cell in student.cells[1:]] == ["answer = None"]
    assert (course / "docs/running.md").exists()
    assert "forty-two" in (course / "html/01_first.html").read_text("utf-8")


def test_the_pages_link_to_each_other(course):
    def links(name):
        page = (course / "html" / name).read_text("utf-8")
        return set(re.findall(r'<a [^>]*href="([^"#][^"]*)"', page))

    assert links("01_first.html") == {
        *("index.html", "02_second.html", "02_second.html#Part", "running.html"),
        "https://example.org/a.ipynb",
    }
    assert links("02_second.html") == {"index.html", "01_first.html"}
    assert {"01_first.html", "02_second.html", "running.html"} <= links("index.html")
    assert all((course / "html" / link).exists() for link in links("index.html"))


def test_an_edited_notebook_is_kept(course, capsys):
    edited = course / "notebooks/01_first.ipynb"
    edited.write_text("my work")
    assert main(["course", "--out", "class"]) == 0
    assert edited.read_text() == "my work"
    assert re.findall(r"Kept (\S+),", capsys.readouterr().out) == [str(edited)]
