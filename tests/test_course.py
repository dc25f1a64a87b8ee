import csv
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from bs4 import BeautifulSoup

import paperlib
from paperlib.course.cli import main
from paperlib.course.editions import assignment
from paperlib.course.notebooks import lessons, read_notebook, tagged
from paperlib.files import DATA, ROOT, write_atomically


def page(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_book_is_whole_and_needs_no_network(tmp_path):
    assert main(["course", "--out", str(tmp_path / "my cöurse")]) == 0
    html = tmp_path / "my cöurse/html"
    pages = {path.stem: page(path) for path in html.glob("*.html")}
    for each in pages.values():
        loaded = [tag.get("src") or tag["href"] for tag in each.select("[src], link[href]")]
        linked = [a["href"] for a in each.select("a[href]") if not urlsplit(a["href"]).scheme]
        for address in loaded + linked:
            if not address.startswith("data:"):
                parts = urlsplit(address)
                assert not parts.netloc and (html / parts.path).exists(), address

    listed = {a["href"] for a in pages["index"].select("article a")}
    assert {"credits.html", "glossary.html", *(f"{path.stem}.html" for path in lessons())} <= listed
    for path in lessons():
        cells, chapter = read_notebook(path).cells, pages[path.stem]
        outputs = [output for cell in cells for output in cell.get("outputs", [])]
        alts = [o.metadata["image/png"]["alt"] for o in outputs if "image/png" in o.get("data", {})]
        assert [image["alt"] for image in chapter.select("article img")] == alts
        folded = [cell for cell in cells if tagged(cell, "plot") or tagged(cell, "check")]
        assert len(chapter.select("details.hide")) == len(folded)
        solutions = [cell for cell in cells if tagged(cell, "solution") and "outputs" in cell]
        assert len(chapter.select("details.solution:not([open]) .cell")) == len(solutions)
    described = {term.get("id") for term in pages["reference"].select("dt")}
    assert {f"paperlib.{name}" for name in paperlib.__all__} <= described
    assert "the fuzzifier, above 1" in pages["reference"].text
    assert "holm" in (html / "searchindex.js").read_text("utf-8")


@pytest.fixture
def course(scratch_course, write_notebook, tmp_path, monkeypatch):
    """Two small lessons, and a manual of empty pages."""
    for path in [*(ROOT / "docs").glob("*.md"), DATA / "README.md"]:
        write_atomically(tmp_path / path.parent.name / path.name, "# Page")
    monkeypatch.setattr("paperlib.course.editions.ROOT", tmp_path)
    monkeypatch.setattr("paperlib.course.editions.DATA", tmp_path / "data")
    write_notebook("00_first", ("# Why?\n\n[on](01_second.ipynb#Part:-two)",))
    write_notebook(
        "01_second",
        ("# How?\n\n## Part: two",),
        ("from paperlib.exercises import check",),
        ("stripes = ...", "exercise"),
        ("check(lambda: stripes, lambda n: n % 7 == 0, 'Count again.')", "check"),
        ("stripes = 7 * len('okapi')", "solution"),
        ("print('Any thoughts?')", "exercise"),
    )


def test_a_second_edition_leaves_no_solution_and_keeps_a_students_work(course, capsys):
    assert main(["course", "--out", "class"]) == 0
    assert page(Path("class/html/00_first.html")).select('a[href="01_second.html#part-two"]')
    revealing = {path.name for path, text in contents("class").items() if b"okapi" in text}
    assert "01_second.html" in revealing and "01_second.ipynb" not in revealing
    (edited := Path("class/notebooks/00_first.ipynb")).write_text("my work")
    assert main(["course", "--out", "class", "--no-solutions"]) == 0
    assert not [path for path, text in contents("class").items() if b"okapi" in text]
    assert edited.read_text() == "my work"
    assert re.findall(r"Kept (\S+),", capsys.readouterr().out) == [str(edited)]


def test_the_book_replaces_no_page_of_the_users(course, capsys):
    write_atomically("class/html/index.html", "mine")
    assert main(["course", "--out", "class"]) == 1
    assert "index.html is your own file" in capsys.readouterr().err
    assert contents("class") == {Path("class/html/index.html"): b"mine"}


def test_a_warning_fails_the_build(course, write_notebook, capsys):
    write_notebook("02_third", ("# What?\n\n[lost](nowhere.md)",))
    assert main(["course", "--out", "class"]) == 1
    assert "nowhere.md" in capsys.readouterr().err and not contents("class")


def test_nbgrader_assigns_and_marks(course, monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), os.pathsep)  # nbgrader runs alembic

    def nbgrader(*arguments):
        subprocess.run([sys.executable, "-m", "nbgrader", *arguments], cwd=root, check=True)

    assert main(["course", "--out", "class", "--nbgrader"]) == 0
    root = Path("class/nbgrader")
    nbgrader("generate_assignment", "01_second")
    released = (root / "release/01_second/01_second.ipynb").read_text("utf-8")
    assert "stripes = ..." in released and "okapi" not in released
    assert "NotImplementedError" not in released
    for student, answer in {"right": "35", "wrong": "36"}.items():
        submission = root / "submitted" / student / "01_second/01_second.ipynb"
        write_atomically(submission, released.replace("= ...", f"= {answer}"))
    nbgrader("autograde", "01_second")
    nbgrader("export")
    with open(root / "grades.csv", encoding="utf-8") as file:
        marks = {
            row["student_id"]: (row["score"], row["max_score"]) for row in csv.DictReader(file)
        }
    assert marks == {"right": ("1.0", "2.0"), "wrong": ("0.0", "2.0")}


@pytest.mark.parametrize("path", lessons(), ids=lambda path: path.stem)
def test_every_exercise_is_worth_a_point(path):
    from nbgrader.nbgraderformat import MetadataValidator

    lesson = read_notebook(path)
    MetadataValidator().validate_nb(source := assignment(lesson))
    points = sum(cell.metadata.get("nbgrader", {}).get("points", 0) for cell in source.cells)
    assert points == sum(tagged(c, "exercise") and c.cell_type == "code" for c in lesson.cells)
