"""The committed record belongs to today's source, and fresh runs agree with it."""

import pkgutil
import subprocess
import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

from paperlib import papers
from paperlib.experiments.runner import recorded, rerun
from paperlib.files import RECORD
from paperlib.papers.paper_a import protocol as paper_a
from paperlib.papers.paper_b_clustering import protocol as paper_b_clustering
from paperlib.papers.paper_b_functions import protocol as paper_b_functions

MODULES = [m.name for m in pkgutil.walk_packages(papers.__path__, "paperlib.papers.")]
BUILDERS = [b for module in MODULES for b in getattr(import_module(module), "EXPERIMENTS", ())]


def test_every_experiment_is_recorded_and_nothing_else_is():
    expected = {"ledger.csv"}
    for build in BUILDERS:
        experiment = build()
        assert len(recorded(experiment)) == experiment.runs * len(experiment.cases)
        expected.add(f"{experiment.name}-{experiment.describe()['key']}.csv")
    assert {path.name for path in RECORD.glob("*.csv")} == expected
    assert sum(path.stat().st_size for path in RECORD.iterdir()) < 10_000_000


@pytest.mark.parametrize(
    ("build", "column", "cells"),
    [
        (paper_a.experiment, "fitness", 6),
        (paper_b_functions.table3, "best", 12),
        (paper_b_clustering.clustering, "objective", 4),
    ],
)
def test_fresh_runs_agree_with_recorded_cells(build, column, cells):
    """Another processor may take another path from the same seed, so distributions are compared."""
    experiment = build()
    table, runs = recorded(experiment), experiment.runs
    for cell in np.random.default_rng(0).choice(len(experiment.cases), cells, replace=False):
        rows = range(cell * runs, (cell + 1) * runs)
        old, new = table.loc[rows, column], rerun(experiment, rows)[column]
        same = np.allclose(old, new, rtol=1e-6, atol=0)
        assert same or mannwhitneyu(old, new).pvalue > 0.001, experiment.cases[cell]


@pytest.mark.parametrize(("number", "table"), [(4, "table2"), (7, "table3"), (8, "table_5")])
def test_the_papers_notebooks_compute_from_nothing(number, table, tmp_path):
    command = [sys.executable, "-m", "paperlib", "run", str(number), "--quick", "--recompute"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (notebook,) = tmp_path.glob("build/*.ipynb")
    assert "Computed " in notebook.read_text("utf-8")
    saved = pd.read_csv(tmp_path / f"build/tables/0{number}_{table}_quick.csv")
    assert len(saved) > 1 and "Quick run" in saved.to_csv()
    assert any(tmp_path.glob("build/figures/*.png")) and any(tmp_path.glob("build/tables/*.tex"))
