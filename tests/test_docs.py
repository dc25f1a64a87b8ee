"""The manual's examples run, and its links and the lessons' lead somewhere."""

import re
import tomllib

import pytest
from packaging.requirements import Requirement

import paperlib
from paperlib.course.notebooks import lessons, read_notebook
from paperlib.files import ROOT

PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"(?s)```python\n(.*?)```", page.read_text("utf-8"))


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for example in examples(page):
        exec(example, names)
    assert set(names) & set(paperlib.__all__)


@pytest.mark.parametrize("path", PAGES + lessons(), ids=lambda p: p.name)
def test_links_lead_to_files(path):
    if path.suffix == ".md":
        text = path.read_text("utf-8")
    else:
        text = "\n".join(c.source for c in read_notebook(path).cells if c.cell_type == "markdown")
    targets = re.findall(r"\]\((?!https?:)([\w./-]+\.\w+)[#)]", text)
    assert [target for target in targets if not (path.parent / target).exists()] == []


def test_conda_and_pip_agree_on_versions():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {r.name: r.specifier for r in map(Requirement, project["dependencies"])}
    conda = (ROOT / "environment.yml").read_text("utf-8")
    listed = re.findall(r"- (?!python=)([\w-]+?)(?:-base|-core)?(>?=)([\d.]+)", conda)
    for name, relation, version in listed:
        assert f"{version}.99" in declared[name]
        assert relation == "=" or declared[name] == f">={version}"
    left_to_pip = declared.keys() - {name for name, *_ in listed}
    assert left_to_pip == {"python-calamine", "sphinx-mathjax-offline"}
