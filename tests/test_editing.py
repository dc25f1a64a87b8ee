"""A student edits a copy of the project, and the next run follows the edit."""

import json
import os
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


def python(clone, script, **variables):
    command, env = [sys.executable, "-c", script], os.environ | variables
    done = subprocess.run(command, cwd=clone, env=env, capture_output=True, text=True)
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
    fingerprint("paperlib.optimizers")
except RuntimeError as error:
    print(json.dumps(str(error)))
"""
    assert "restart Python" in python(clone, script)


def test_an_optimiser_and_a_map_are_added_as_the_manual_says(clone):
    manual = (ROOT / "docs/extending.md").read_text("utf-8")
    example = re.findall(r"(?s)```python\n(.*?)for method in", manual)[0]
    (clone / "paperlib/optimizers/climb.py").write_text(
        example.replace("def climb", "def run"), "utf-8"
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


def test_an_extra_evaluation_in_a_loop_stays_within_the_budget(clone):
    call = "        evaluate_all(search, X)"
    edit(clone / "paperlib/optimizers/woa.py", call, f"{call}\n{call}")
    script = """
from paperlib import minimize
calls = []
result = minimize(lambda x: calls.append(x) or x @ x, [(-1, 2)] * 2, method="woa", iterations=40)
print([len(calls), result.nfev, len(result.history)])
"""
    assert python(clone, script) == [2000, 2000, 40]


def test_a_new_benchmark_may_use_numpy_claims_no_minimum_and_has_its_indices_checked(clone):
    with open(clone / "paperlib/problems.py", "a") as file:
        file.write("""
@_define("F14", bound=10)
def raised(x, _):
    return np.sum(x**2) + 7

@_define("F15", bound=10)
def always_wrong(x, _):
    return x[len(x)]

@_define("F16", bound=10)
def sometimes_wrong(x, _):
    return x[len(x)] if x[0] > 5 else 1.0
""")
    script = """
import json
from paperlib import benchmark, minimize
f = benchmark("F14", 2)
found = [round(minimize(f, method="random", rng=0).fun, 1), f.minimum, f.optimum]
for name in "F15", "F16":
    try:
        found.append(minimize(benchmark(name), method="random").fun)
    except IndexError:
        found.append("IndexError")
print(json.dumps(found))
"""
    assert python(clone, script, NUMBA_BOUNDSCHECK="1") == [7, None, None, *["IndexError"] * 2]
    assert python(clone, script)[3] == "IndexError"


SPIRAL = "from paperlib.optimizers.woa import spiral as f; print([f(1., 3., 0.), {}])"
COMPILED = SPIRAL.format("sum(f.stats.cache_misses.values())")


@pytest.mark.parametrize("keep", [0, 500])
def test_a_damaged_cache_only_means_compiling_again(clone, keep):
    cache = {"NUMBA_CACHE_DIR": str(clone / "cache")}
    assert [python(clone, COMPILED, **cache) for _ in range(2)] == [[5, 1], [5, 0]]
    for file in (clone / "cache").rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:keep])
    assert [python(clone, COMPILED, **cache) for _ in range(2)] == [[5, 1], [5, 0]]


def test_no_folder_for_the_cache_only_means_compiling(clone):
    (clone / "file").touch()  # nobody, not even root, can make a folder inside a file
    nowhere = {
        "NUMBA_CACHE_DIR": str(clone / "file/cache"),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    assert python(clone, COMPILED, **nowhere) == [5, 1]


def test_a_rule_in_a_script_follows_an_edit_to_its_helper(clone):
    script = """
from helper import place
from paperlib import minimize
from paperlib.compiled import rule
from paperlib.optimizers._search import evaluate

@rule
def mine(search, X, T):
    X[0, 0] = place()
    evaluate(search, X[0])

print(minimize(sum, [(0, 9)], method=mine).fun)
"""
    (clone / "script.py").write_text(script)
    for place in ("1.0", "2.25"):
        helper = f"import numba\nplace = numba.njit(lambda: {place})"
        (clone / "helper.py").write_text(helper)
        run = "import runpy; runpy.run_path('script.py', run_name='__main__')"
        assert python(clone, run) == float(place)
