"""From the runs of Paper A's experiment to the comparisons that its claims are made of."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from paperlib.papers.ledger import ALPHA
from paperlib.papers.paper_a.protocol import TOLERANCES, sampled_generations
from paperlib.papers.paper_a.readings import READINGS
from paperlib.statistics import holm, rank_sum, signed_rank

PROPOSED, RIVALS = "TLBO-KFCM", ("PSO-KFCM", "GA-KFCM")
SETTINGS = {  # start, sigma_factor, budget
    "paper": ("fcm", 1.0, "generations"),
    "σ/10": ("fcm", 0.1, "generations"),
    "10σ": ("fcm", 10.0, "generations"),
    "uniform": ("uniform", 1.0, "generations"),
    "equal budget": ("fcm", 1.0, "evaluations"),
    "σ/10, equal budget": ("fcm", 0.1, "evaluations"),
    "10σ, equal budget": ("fcm", 10.0, "evaluations"),
    "uniform, equal budget": ("uniform", 1.0, "evaluations"),
}
TOLERANCE = READINGS["tolerance"][0].value
TIE = 1e-5  # fitness values this close, relatively, agree in the five digits that the paper prints
NEVER = 1e12  # in place of inf, so that two runs that never arrive tie

_sampled = cache(sampled_generations)


def settings(budget: str, width: float = 1.0) -> list[str]:
    """The settings with this budget and kernel width, the paper's start first."""
    return [name for name, setting in SETTINGS.items() if setting[1:] == (width, budget)]


def progress(run: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A hybrid run's sampled generations, with the evaluations spent and best fitness by each."""
    t = _sampled(int(run.generations)).copy()
    spent = run.evaluations - run.cost * (run.generations - t)
    return t, spent, run.fitness * (1 + 1e-6 * run.excess)


def scored(runs: pd.DataFrame, tolerance: float = TOLERANCE) -> pd.DataFrame:
    """The runs with their `setting`, the `best` fitness of any run on the same objective, and their
    relative `gap` to it.

    A hybrid also gets the `generations_needed` and `evaluations_needed` to arrive within
    `tolerance` of that best (inf for never), and the `iterations` to come as near to its own final
    fitness (NaN unless `tolerance` is among the TOLERANCES at which they were recorded).
    """
    names = {setting: name for name, setting in SETTINGS.items()}
    objective = [runs.dataset, runs.sigma_factor, runs.method == "TLBO-FCM"]
    runs = runs.assign(
        setting=[
            names[key] for key in zip(runs.start, runs.sigma_factor, runs.budget, strict=True)
        ],
        best=runs.fitness.groupby(objective).transform("min"),
        gap=lambda table: table.fitness / table.best - 1,
    )
    counts = np.full((len(runs), 3), np.nan)
    for i, run in enumerate(runs.itertuples()):
        if run.method == "KFCM":
            counts[i, 0] = run.updates
            continue
        counts[i, 0] = dict(zip(TOLERANCES, run.settled, strict=True)).get(tolerance, np.nan)
        t, spent, fitness = progress(run)
        arrived = fitness <= (1 + tolerance) * run.best
        counts[i, 1:] = (t[arrived][0], spent[arrived][0]) if arrived.any() else np.inf
    return runs.assign(
        iterations=counts[:, 0], generations_needed=counts[:, 1], evaluations_needed=counts[:, 2]
    )


def sample(runs: pd.DataFrame, method: str, setting: str) -> pd.DataFrame:
    """A method's runs in a setting."""
    return runs[(runs.method == method) & (runs.setting == _run_as(method, setting))]


def _run_as(method: str, setting: str) -> str:
    """TLBO-FCM has no kernel, so its runs in the paper's setting serve at every width."""
    return "paper" if method == "TLBO-FCM" and "σ" in setting else setting


def averages(
    runs: pd.DataFrame, measure: str, rivals: Sequence[str], setting: str = "paper"
) -> pd.DataFrame:
    """A row per data set and a column per method: the mean fitness or ARI, or the median count."""
    average = "mean" if measure in ("fitness", "ari") else "median"
    return pd.DataFrame(
        {
            method: sample(runs, method, setting)
            .groupby("dataset", sort=False)[measure]
            .agg(average)
            for method in (PROPOSED, *rivals)
        }
    )


def costs(runs: pd.DataFrame, tolerances: Iterable[float]) -> pd.DataFrame:
    """The median evaluations to arrive on an equal budget, by tolerance and data set, or NaN."""
    runs = runs[runs.sigma_factor == 1]
    medians = {
        tolerance: averages(scored(runs, tolerance), "evaluations_needed", RIVALS, "equal budget")
        for tolerance in tolerances
    }
    return pd.concat(medians, names=["tolerance"]).replace(np.inf, np.nan)


def duels(
    runs: pd.DataFrame, measure: str, rivals: Sequence[str], settings: Sequence[str]
) -> pd.DataFrame:
    """Test TLBO-KFCM against each rival on each data set and setting, in `scored` runs.

    `effect` runs from -1 (always behind) to 1 (always ahead), `p` is Holm's over the whole table,
    and `outcome` is "ahead", "level" or "behind". Only for "ari" is more better.
    """
    loss = np.minimum(runs[measure], NEVER) * (-1 if measure == "ari" else 1)
    loss, floor = (np.log(loss), TIE) if measure == "fitness" else (loss, 0.0)
    cells = runs.groupby(["dataset", "method", "setting"]).indices
    losses, order = loss.to_numpy(), runs.run.to_numpy()
    samples = {cell: losses[i[np.argsort(order[i])]] for cell, i in cells.items()}
    rows = []
    for rival, setting in product(rivals, settings):
        paired = SETTINGS[setting][0] == "fcm" and rival != "KFCM"  # run r starts alike in both
        for dataset in runs.dataset.unique():
            x, y = (samples[dataset, name, _run_as(name, setting)] for name in (PROPOSED, rival))
            if paired:
                y = np.where(abs(y - x) < floor, x, y)
                p, effect = signed_rank(y, x).pvalue, np.sign(y - x).mean()
            else:
                _, p, effect = rank_sum(y, x, floor)
            rows.append((dataset, rival, setting, effect, p))
    table = pd.DataFrame(rows, columns=["dataset", "rival", "setting", "effect", "p"])
    table["p"] = holm(table.p)
    side = np.sign(table.effect) * (table.p < ALPHA)
    return table.assign(outcome=side.map({1: "ahead", 0: "level", -1: "behind"}))


def tally(tests: pd.DataFrame) -> pd.DataFrame:
    """How many of the `duels` against each rival have each outcome."""
    counts = pd.crosstab(tests.rival, tests.outcome)
    return counts.reindex(columns=["ahead", "level", "behind"], fill_value=0)
