import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from paperlib.experiments import record, runner
from paperlib.experiments.runner import Experiment, RunSeed, curve, recorded, rerun, run
from paperlib.files import ROOT


def draw(case, seed):
    if os.environ.get("FAIL_AT") == str(seed.run):
        raise ArithmeticError("as arranged")
    rng = np.random.default_rng(seed.own)
    return {
        "best": rng.random() * 1e-300,
        "whole": 2.0,
        "count": np.int64(3),
        "even": seed.run % 2 == 0,
        "start": seed.shared_by("problem"),
        "curve": curve(rng.random(1000)),
        "centres": np.array([[np.nan, np.inf], [-0.0, 1]]),
    }


CASES = [{"problem": p, "method": "woa", "chaos": c} for p in ("NA", "1") for c in (None, "=x")]
DRAWS = Experiment("draws", draw, CASES, runs=3)


def same(a, b):
    assert_frame_equal(a, b, check_exact=True)


def go(experiment=DRAWS, **options):
    return run(experiment, **{"n_jobs": 1, **options})


@pytest.fixture
def published(tmp_path, monkeypatch):
    table = go(out=tmp_path / "first").table
    monkeypatch.setattr(runner, "RECORD", tmp_path / "first" / "results")
    monkeypatch.delenv("PAPERLIB_RECORD", raising=False)
    return table


def test_a_seed_depends_only_on_the_runs_identity():
    table = go().table
    other = go(replace(DRAWS, name="other", cases=CASES[:0:-1], runs=5), n_jobs=2).table
    both = table.merge(other, on=["problem", "chaos", "run"])
    assert len(both) == 9 and (both.best_x == both.best_y).all()
    assert table.best.is_unique and not table.best.isin(go(replace(DRAWS, seed=1)).table.best).any()
    assert table.start.nunique() == len(table.groupby(["problem", "run", "start"])) == 6
    assert RunSeed(0, {"a": 1, "b": 2}, 0).own == RunSeed(0, {"b": 2, "a": 1}, 0).own


def test_the_record_equals_the_computation_and_needs_no_folder(published, tmp_path):
    table, sentence = go(out=tmp_path / "unused")
    same(table, published)
    assert sentence == "Read 12 runs of draws from the committed record."
    assert not (tmp_path / "unused").exists()
    assert table.dtypes[["whole", "count", "even"]].tolist() == [float, int, bool]
    assert table.curve[0].shape == (50,) and table.centres[0].shape == (2, 2)
    same(rerun(DRAWS, [7, 2]), recorded(DRAWS).loc[[2, 7]])


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"runs": 2},
        {"cases": CASES[:2]},
        {"settings": {"iterations": 5}},
        {"data": {"X": np.zeros(2)}},
        {"function": lambda case, seed: {"best": 0}},
        {"modules": ["paperlib.statistics"]},
    ],
)
def test_the_record_is_not_served_for_anything_else(published, change):
    assert go(replace(DRAWS, **change)).provenance.startswith("Computed")
    with pytest.raises(LookupError, match="make publish"):
        recorded(replace(DRAWS, **change))


def test_the_key_covers_the_methods_named():
    modules = replace(DRAWS, settings={"rival": {"method": "TLBO"}}).describe()["modules"]
    assert {"paperlib.optimizers.tlbo", "paperlib.optimizers.woa"} <= set(modules)
    assert "paperlib.optimizers.alo" not in modules


def test_ignoring_the_record(published, tmp_path, monkeypatch):
    assert go(out=tmp_path / "first", recompute=True).provenance.startswith("Computed")
    monkeypatch.setenv("PAPERLIB_RECORD", "0")
    assert [go(out=tmp_path).provenance.split()[0] for _ in "12"] == ["Computed", "Reused"]


def test_a_damaged_file_is_recomputed(tmp_path):
    table = go(out=tmp_path).table
    (path,) = (tmp_path / "results").iterdir()
    good = path.read_bytes()
    short = good[: good.rindex(b"\n", 0, -1) + 1]
    for bad in (b"", short, good[:-9], good.replace(b"2.0", b"2.1"), b"\xff" + good):
        path.write_bytes(bad)
        result = go(out=tmp_path)
        assert result.provenance.startswith("Computed")
        assert path.read_bytes() == bad
        same(result.table, table)
        for other in set(path.parent.iterdir()) - {path}:
            other.unlink()
    path.write_bytes(good.replace(b"\n", b"\r\n"))
    assert go(out=tmp_path).provenance.startswith("Reused")


cells = st.none() | st.booleans() | st.integers() | st.floats() | st.text()


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.lists(st.builds(dict, a=cells, b=st.text()), min_size=1, max_size=3))
def test_any_cell_survives_storage(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    path.write_text(record.encode(rows, {"key": "k"}), encoding="utf-8")
    assert repr(record.read(path, "k")) == repr(rows)
    assert record.read(path, "other") is None


def test_an_interrupted_recompute_resumes_past_a_torn_line(published, tmp_path, monkeypatch):
    monkeypatch.setenv("FAIL_AT", "2")
    with pytest.raises(ArithmeticError, match=r"In run 2 of .* with seed \d+"):
        go(out=tmp_path, recompute=True)
    monkeypatch.delenv("FAIL_AT")
    (journal,) = (tmp_path / "unfinished").iterdir()
    journal.write_bytes(journal.read_bytes()[:-5])
    table, sentence = go(out=tmp_path, recompute=True)
    assert sentence == "Resumed 12 runs of draws: 7 kept from earlier, 5 computed now."
    same(table, published)
    assert not list((tmp_path / "unfinished").iterdir())


def test_an_experiment_grows_in_any_order_into_the_table_of_one_call(tmp_path):
    rng, had = np.random.default_rng(0), set()
    for _ in range(12):
        chosen, runs = rng.permutation(4)[: rng.integers(1, 5)], int(rng.integers(1, 6))
        experiment = replace(DRAWS, cases=[CASES[i] for i in chosen], runs=runs)
        wanted = {(i, run) for i in chosen for run in range(runs)}
        table, sentence = go(experiment, out=tmp_path)
        same(table, go(experiment).table)
        new = len(wanted - had)
        assert (
            "Computed" if new == len(wanted) else f" {new} computed" if new else "Reused"
        ) in sentence
        had |= wanted


def test_an_unwritable_folder_fails_before_any_run(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIL_AT", "0")
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="cannot write to the output folder"):
        go(out=tmp_path / "file")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"runs": 10**9}, "limit of 1,000,000"),
        ({"runs": 10**6}, "runs × cases"),
        ({"name": "../up"}, "name must"),
        ({"cases": CASES * 2}, "same case twice"),
    ],
)
def test_bad_requests_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        replace(DRAWS, **change)


def test_the_bar_shows_only_while_computing_for_a_person(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    go()
    assert capsys.readouterr().err == ""
    monkeypatch.delenv("PAPERLIB_PROGRESS")
    go(out=tmp_path)
    assert "0/12" in capsys.readouterr().err
    go(out=tmp_path)
    assert capsys.readouterr().err == ""


SCRIPT = """
import os, signal, sys, time
from paperlib.experiments.runner import Experiment, run
signal.signal(signal.SIGINT, signal.default_int_handler)

def slow(case, seed):
    time.sleep(600 if seed.run > 5 and "STALL" in os.environ else 0.05)
    return {"value": seed.own}

experiment = Experiment("slow", slow, [{}], runs=20, seed=int(sys.argv[1]))
table, sentence = run(experiment, out="out", n_jobs=int(sys.argv[2]))
print(sentence.split()[0], table.value.sum())
"""


def start(folder, seed=0, jobs=1, **env):
    env = {**os.environ, "PYTHONPATH": str(ROOT), **env}
    command = [sys.executable, "-c", SCRIPT, str(seed), str(jobs)]
    return subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True)


def total(seed):
    return str(sum(RunSeed(seed, {}, i).own for i in range(20)))


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_a_stopped_experiment_leaves_no_worker_and_resumes(tmp_path, how):
    process = start(tmp_path, jobs=2, STALL="1")
    wait_until(lambda: any(path.stat().st_size for path in tmp_path.glob("out/unfinished/*")))
    workers = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.Signals[how])
    wait_until(lambda: process.poll() is not None and not any(map(alive, workers)))
    assert len(workers) >= 2
    assert start(tmp_path).communicate()[0].split() == ["Resumed", total(0)]


def test_processes_can_share_a_folder(tmp_path):
    processes = [(seed, start(tmp_path, seed)) for seed in (0, 0, 1)]
    for seed, process in processes:
        assert process.communicate()[0].split()[1] == total(seed)
    assert {record.load(path)[0]["seed"] for path in tmp_path.glob("out/results/*")} == {0, 1}
