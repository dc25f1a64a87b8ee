from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from paperlib import lesson, outputs
from paperlib.outputs import Outputs, save

NAMES = st.sets(st.sampled_from(["a", "b", "c/d"]))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(["user", "one job", "another"]), NAMES), max_size=8))
def test_a_write_is_refused_exactly_when_it_would_lose_the_users_work(steps):
    with TemporaryDirectory() as folder:
        (folder := Path(folder)).joinpath("c").mkdir()
        users = {}
        for count, (who, names) in enumerate(steps):
            files = dict.fromkeys(names, f"step {count}")
            if who == "user":
                users |= files
                for name in names:
                    (folder / name).write_text(files[name])
            elif names & users.keys():
                with pytest.raises(ValueError, match="your own file"):
                    Outputs(folder, who).write(files)
            else:
                Outputs(folder, who).write(files)
                assert {name: (folder / name).read_text() for name in names} == files
            assert {name: (folder / name).read_text() for name in users} == users


def test_a_job_removes_what_it_no_longer_writes(tmp_path):
    Outputs(tmp_path, "job").write({"old": "1", "edited": "1"})
    (tmp_path / "edited").write_text("2")
    Outputs(tmp_path, "job").write({"new": "1"})
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"edited", "new"}


def test_an_interrupted_write_can_be_repeated(tmp_path, monkeypatch):
    def full_disk(path, content, write=outputs.write_atomically):
        if path.name == "b":
            raise OSError("no space")
        write(path, content)

    Outputs(tmp_path, "job").write({"a": "1", "b": "1"})
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(outputs, "write_atomically", full_disk)
        Outputs(tmp_path, "job").write({"a": "2", "b": "2"})
    Outputs(tmp_path, "job").write({"a": "3", "b": "3"})
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text() == "3"


def test_a_folder_is_not_replaced(tmp_path):
    (tmp_path / "a").mkdir()
    with pytest.raises(ValueError, match="your own file"):
        save(tmp_path / "a", "")


@pytest.mark.parametrize("name", ["figures/x.png", "tables/x.csv", "tables/x.tex"])
def test_a_lesson_keeps_an_edited_figure_or_table(tmp_path, name):
    def run(value):
        lesson.begin({"out": str(tmp_path)})
        lesson.figure(Figure((value, 1)), "x", alt="An empty figure")
        lesson.table(pd.DataFrame({"a": [value]}), "x")

    run(1)
    run(2)
    (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match="your own file"):
        run(3)
    assert (tmp_path / name).read_text() == "mine"
