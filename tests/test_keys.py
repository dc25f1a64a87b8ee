"""An experiment's key follows the code that decides its numbers, and no other."""

import ast
from dataclasses import replace

import joblib
import pytest

from paperlib.compiled import sources
from paperlib.experiments import reach, runner
from paperlib.experiments.runner import Experiment
from paperlib.files import ROOT
from paperlib.papers.paper_a.protocol import experiment as paper_a
from paperlib.papers.paper_b_functions.protocol import table3


def forget():
    for cached in (sources.imports, reach._tree, reach._statements, reach._reach):
        cached.cache_clear()


@pytest.fixture(scope="module")
def studies():
    both = paper_a(), table3()
    return [(study, study.describe()["key"]) for study in both]


@pytest.fixture
def edit(monkeypatch, tmp_path):
    """Makes the keys see a module as `change(tree)` leaves it."""

    def apply(module, change):
        tree = sources.syntax(module := f"paperlib.{module}")
        before = ast.dump(tree)
        change(tree)
        assert ast.dump(tree) != before
        path = tmp_path / module / sources._AT_IMPORT[module][0].name
        path.parent.mkdir(exist_ok=True)
        path.write_text(ast.unparse(tree), "utf-8")
        monkeypatch.setitem(sources._AT_IMPORT, module, (path, path.read_bytes()))
        forget()

    yield apply
    forget()


def stale(studies):
    return [study.describe()["key"] != key for study, key in studies]


def inside(name):
    def change(tree):
        (node,) = (node for node in tree.body if getattr(node, "name", "") == name)
        last = [part for part in ast.walk(node) if isinstance(part, ast.FunctionDef)][-1]
        last.body.insert(0, ast.parse("edited = 1").body[0])

    return change


def home(name):
    (module,) = (
        module
        for module in sources.MODULES
        if any(getattr(node, "name", "") == name for node in sources.syntax(module).body)
    )
    return module.removeprefix("paperlib.")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("teacher_step", [True, False]),  # of an optimiser that is found by name
        ("move_ants", [False, False]),
        ("rastrigin", [False, True]),  # registered by a decorator
        ("logistic", [True, True]),
        ("KernelFuzzyCMeans", [True, False]),
        ("Gaussian", [True, False]),  # a model's method
        ("lehmer_mean", [True, True]),  # L-SHADE's, which the default method uses
        ("adapt_shape", [True, True]),
        ("SpectralFuzzyCMeans", [False, False]),
        ("EllipticalFuzzyCMeans", [False, False]),
        ("progress_bar", [False, False]),
        ("Store", [False, False]),
        ("RunSeed", [True, True]),
    ],
)
def test_an_edit_stales_the_experiments_that_use_it(studies, edit, name, expected):
    edit(home(name), inside(name))
    assert stale(studies) == expected


def test_rewording_every_error_warning_and_docstring_stales_nothing(studies, edit):
    def reword(tree):
        tree.body.insert(0, ast.Expr(ast.Constant("Other words")))
        for node in ast.walk(tree):
            if isinstance(node, ast.Raise) or ast.unparse(
                getattr(node, "func", tree.body[0])
            ).endswith("warn"):
                for part in ast.walk(node):
                    if isinstance(part, ast.Constant) and isinstance(part.value, str):
                        part.value += " or try alo"

    for module in studies[0][0].describe()["modules"]:
        edit(module.removeprefix("paperlib."), reword)
    assert stale(studies) == [False, False]


@pytest.mark.parametrize(
    ("before", "matters"),
    [
        ("def f(): return g()\ndef g(): return 1", True),
        ("def f(g): return g()\ndef g(): return 1", False),
        ("def f(): return [g for g in g()]\ndef g(): return 1", True),
        ("def f(): return T\nT = {}\nT['a'] = 1", True),
        ("def f(): return T\nT = []\nT.append(1)", True),
        ("def f(): return T\nT = []\ndef add(g): T.append(g)\n@add\ndef g(): return 1", True),
        ("def f(): pass\nfrom numba.extending import overload\n@overload(f)\ndef g(): x = 1", True),
        ("def f(): return Model().pull()\nclass Model:\n def pull(self): return 1", True),
        ("from math import log1 as log\ndef f(): return log(3)", True),
        ("def f():\n hint = 'see 1'\n raise ValueError(hint)", False),
        ("class f:\n def g(s, n):\n  a = 'Run 1'\n  return f'{a} took {n:,} steps.'", False),
        ("class f:\n kind = 'reading 1'", True),
        ("def f(): return dict(message='step 1')", False),
        ("def f(x): return x == 'reading 1'", True),
    ],
)
def test_what_counts_as_used(edit, before, matters):
    keys = []
    for text in (before, before.replace("1", "2")):
        edit("features", lambda tree, text=text: setattr(tree, "body", ast.parse(text).body))
        keys.append(reach.reach(["paperlib.features.f"])[0])
    assert (keys[0] != keys[1]) == matters


def test_publishing_computes_only_the_stale_experiments(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    import publish

    for module in (publish, runner):
        monkeypatch.setattr(module, "RECORD", tmp_path / "record")
    monkeypatch.delenv("PAPERLIB_RECORD", raising=False)
    a = Experiment("a", lambda case, seed: {"value": seed.own}, [{}], runs=2)
    b = replace(a, name="b")
    with joblib.parallel_config(n_jobs=1):
        publish.refresh([a, b], tmp_path / "first")
        publish.refresh([a, b := replace(b, seed=1)], tmp_path / "second")
    words = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert words == ["Computed", "Computed", "Read", "Computed"]
    assert len(runner.recorded(b)) == len(list((tmp_path / "record").iterdir())) == 2
