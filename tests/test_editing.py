"""A student edits a copy of the project, and the next run follows the edit."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from paperlib.files import ROOT


@pytest.fixture
def clone(tmp_path):
    for folder in ("paperlib", "data"):
        shutil.copytree(ROOT / folder, tmp_path / folder)  # with whatever is already compiled
    return tmp_path


def python(clone, script):
    done = subprocess.run([sys.executable, "-c", script], cwd=clone, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def test_an_edited_rule_or_helper_is_recompiled(clone):
    script = "from paperlib.optimizers.woa import spiral; print(spiral(1.0, 3.0, 0.0))"
    assert python(clone, script) == 3 + 2
    edit(clone / "paperlib/compiled/elementary.py", "return 1 - 2 * sine", "return 5 - 2 * sine")
    assert python(clone, script) == 3 + 2 * 5
    edit(clone / "paperlib/optimizers/woa.py", "return B + abs", "return B - abs")
    assert python(clone, script) == 3 - 2 * 5


def test_an_edit_under_a_running_python_is_an_error_not_a_stale_result(clone):
    script = """
import json, pathlib, paperlib
from paperlib.compiled.sources import fingerprint
paperlib.chaotic_map("tent", 1)
with open("paperlib/chaos.py", "a") as file:
    file.write("MAX_TERMS = 5")
try:
    fingerprint("paperlib.optimizers.woa")
except RuntimeError as error:
    print(json.dumps(str(error)))
"""
    assert "restart Python" in python(clone, script)


def test_an_optimiser_and_a_map_are_added_as_the_manual_says(clone):
    manual = (ROOT / "docs/extending.md").read_text("utf-8")
    (clone / "paperlib/optimizers/climb.py").write_text(
        re.findall(r"(?s)```python\n(.*?)```", manual)[0]
    )
    with open(clone / "paperlib/chaos.py", "a") as file:
        file.write("@_map(start=0.8)\ndef halve(x, i):\n    return x / 2\n")
    script = """
from paperlib import chaotic_map, minimize
result = minimize(lambda x: x @ x, [(-1, 2)] * 2, method="climb", iterations=40, step=0.2, rng=0)
print([result.fun, result.nfev, *chaotic_map("halve", 2).tolist()])
"""
    best, *rest = python(clone, script)
    assert best < 1e-3 and rest == [2000, 0.8, 0.4]
