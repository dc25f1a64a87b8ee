"""The claims of Paper A's sections 4 and 5, judged from the runs of `experiments.paper_a`."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from paperlib.files import DATA
from paperlib.papers.ledger import NOT_TESTABLE, Claim, survival, verdict
from paperlib.papers.paper_a.protocol import sampled_generations
from paperlib.statistics import holm, rank_sum, signed_rank

PROPOSED, RIVALS = "TLBO-KFCM", ("PSO-KFCM", "GA-KFCM")
SETTINGS = {  # start, sigma_factor, budget
    "paper": ("fcm", 1.0, "generations"),
    "σ/10": ("fcm", 0.1, "generations"),
    "10σ": ("fcm", 10.0, "generations"),
    "uniform": ("uniform", 1.0, "generations"),
    "equal budget": ("fcm", 1.0, "evaluations"),
    "uniform, equal budget": ("uniform", 1.0, "evaluations"),
}
SAME_GENERATIONS, SAME_EVALUATIONS = tuple(SETTINGS)[:4], tuple(SETTINGS)[4:]
TIE = 1e-5  # fitness values this close, relatively, agree in the five digits that the paper prints
TARGET = 1e-3  # a run has arrived once it is this near the best fitness that any run found
FAR_FEWER = 25 / 30  # the narrowest lead in iterations that the paper's tables count as one
RECOVERED = 0.5  # the adjusted Rand index from which clusters count as the classes
AGREES = 0.05  # a fitness this near the printed one, relatively, reproduces it
ALPHA = 0.05

_sampled = cache(sampled_generations)


def printed() -> pd.DataFrame:
    """The paper's Tables 2 and 3, indexed by table, data set and method."""
    return pd.read_csv(DATA / "printed" / "paper_a_tables2_3.csv", index_col=[0, 1, 2]).sort_index()


def progress(run: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A hybrid run's sampled generations, with the evaluations spent and best fitness by each."""
    t = _sampled(int(run.generations)).copy()
    spent = run.evaluations - run.cost * (run.generations - t)
    return t, spent, run.fitness * (1 + 1e-6 * run.excess)


def scored(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs with their `setting`, the `best` fitness of any run on the same objective, their
    relative `gap` to it, and the generations and evaluations needed to arrive (inf for never)."""
    names = {setting: name for name, setting in SETTINGS.items()}
    objective = [runs.dataset, runs.sigma_factor, runs.method == "TLBO-FCM"]
    runs = runs.assign(
        setting=[
            names[key] for key in zip(runs.start, runs.sigma_factor, runs.budget, strict=True)
        ],
        best=runs.fitness.groupby(objective).transform("min"),
        gap=lambda table: table.fitness / table.best - 1,
    )
    needed = np.full((len(runs), 2), np.nan)
    for i, run in enumerate(runs.itertuples()):
        if run.method != "KFCM":
            t, spent, fitness = progress(run)
            arrived = np.c_[t, spent][fitness <= (1 + TARGET) * run.best]
            needed[i] = arrived[0] if len(arrived) else np.inf
    return runs.assign(generations_needed=needed[:, 0], evaluations_needed=needed[:, 1])


def duels(
    runs: pd.DataFrame, measure: str, rivals: Sequence[str], settings: Sequence[str]
) -> pd.DataFrame:
    """Test TLBO-KFCM against each rival on each data set and setting, in `scored` runs.

    `effect` runs from -1 (always behind) to 1 (always ahead), `p` is Holm's over the whole table,
    and `outcome` is "ahead", "level" or "behind". Only for "ari" is more better.
    """
    loss = np.minimum(runs[measure], 1e12) * (-1 if measure == "ari" else 1)  # never ranks last
    loss, floor = (np.log(loss), TIE) if measure == "fitness" else (loss, 0.0)
    cells = runs.assign(loss=loss).sort_values("run").groupby(["dataset", "method", "setting"])
    samples, rows = {key: cell.to_numpy() for key, cell in cells.loss}, []
    for dataset, rival, setting in product(runs.dataset.unique(), rivals, settings):
        no_kernel = rival == "TLBO-FCM" and "σ" in setting
        x = samples[dataset, PROPOSED, setting]
        y = samples[dataset, rival, "paper" if no_kernel else setting]
        if SETTINGS[setting][0] == "fcm" and rival != "KFCM":  # run r has the same start in both
            lead = np.where(abs(y - x) < floor, 0.0, y - x)
            p, effect = signed_rank(lead, np.zeros(len(x))).pvalue, np.sign(lead).mean()
        else:
            _, p, effect = rank_sum(y, x, floor)
        rows.append((dataset, rival, setting, effect, p))
    table = pd.DataFrame(rows, columns=["dataset", "rival", "setting", "effect", "p"])
    table["p"] = holm(table.p) if rows else []
    side = np.sign(table.effect) * (table.p < ALPHA)
    return table.assign(outcome=side.map({1: "ahead", 0: "level", -1: "behind"}))


def claims(runs: pd.DataFrame) -> list[Claim]:
    """The ledger's rows for Paper A. A claim about data sets that were not run is not testable."""
    runs = scored(runs)
    iris, crescent = (runs[runs.dataset == name] for name in ("iris", "crescent_full_moon"))
    wide = runs[runs.dataset.isin(["wine", "zoo"])]
    fitness = "fitness", (*SAME_EVALUATIONS, *SAME_GENERATIONS)
    generations = "generations_needed", SAME_GENERATIONS
    rows = [
        ("iris clusters", "4.1", "TLBO-KFCM finds Iris's three species", "Figure 2",
         _recovery(iris)),
        ("iris fitness", "4.1", "Lower fitness than PSO and GA on Iris",
         "0.39153 against 0.40053 and 0.39429", _contest(iris, "fitness", RIVALS, *fitness)),
        ("iris iterations", "4.1", "Far fewer iterations than PSO and GA on Iris",
         "15 (23 in the text) against 50 and 150",
         _contest(iris, "iterations", RIVALS, *generations)),
        ("crescent clusters", "4.1", "TLBO-KFCM parts the moon from the crescent (our reading)",
         "Figure 4", _recovery(crescent)),
        ("crescent iterations", "4.1", "Far fewer iterations than PSO and GA on the crescent",
         "14 against 84 and 89", _contest(crescent, "iterations", RIVALS, *generations)),
        ("kernel values", "4.1", "The kernel fitness values of Tables 2 and 3", "3.7e-5 to 0.40",
         ("any value, by choice of σ", NOT_TESTABLE, NOT_TESTABLE, "the paper gives no σ")),
        ("beats KFCM", "4.1", "Lower fitness than plain KFCM (implied)", "no number for KFCM",
         _contest(runs, "fitness", ["KFCM"], "fitness", SAME_GENERATIONS[:3])),
        ("FCM values", "4.2", "TLBO-FCM's fitness values in Table 3", "0.017 to 1.4e5",
         _fcm_values(runs)),
        ("kernel iterations", "4.2", "Far fewer iterations than TLBO-FCM", "fewer on 4 of 5 sets",
         _contest(runs, "iterations", ["TLBO-FCM"], *generations)),
        ("many features", "4.2", "Better than TLBO-FCM with many features (Wine, Zoo)",
         "50 and 25 iterations against 10 and 30",
         _contest(wide, "iterations", ["TLBO-FCM"], "ari", SAME_GENERATIONS)),
        ("fitness", "5", "Lower fitness than PSO and GA", "lower in 5 of Table 2's 10 pairs",
         _contest(runs, "fitness", RIVALS, *fitness)),
        ("iterations", "5", "Far fewer iterations than PSO and GA", "fewer in 8 of 10 pairs",
         _contest(runs, "iterations", RIVALS, *generations)),
        ("cost", "4.1, 5", "Less computation than PSO and GA", "inferred from the iterations",
         _contest(runs, "iterations", RIVALS, "evaluations_needed", SAME_EVALUATIONS)),
    ]  # fmt: skip
    return [Claim(f"A {name}", *words, *found) for name, *words, found in rows]  # type: ignore


_Finding = tuple[str, str, str, str]  # measured, verdict, controls, evidence
_NOT_RUN = "not run", NOT_TESTABLE, NOT_TESTABLE, "not run"


def _contest(
    runs: pd.DataFrame, measure: str, rivals: Sequence[str], control: str, settings: Sequence[str]
) -> _Finding:
    """A lead in `measure`, by comparing two averages as the paper compares two numbers.

    It survives where it is significant in `control` under the first setting and no other
    setting significantly reverses it.
    """
    if runs.empty:
        return _NOT_RUN
    methods, values = [PROPOSED, *rivals], runs[runs.setting == "paper"].set_index("method")
    average, margin = ("mean", 1 - TIE) if measure == "fitness" else ("median", FAR_FEWER)
    typical = values.pivot_table(measure, "dataset", "method", average)
    ratios = typical[list(rivals)].rdiv(typical[PROPOSED], axis=0).melt().value
    if len(typical) == 1:
        cells = (values.loc[[method], measure] for method in methods)
        digits = 6 if measure == "fitness" else 4
        ours, *theirs = (f"{c.agg(average):.{digits}g} (sd {c.std():.2g})" for c in cells)
        measured = f"{ours} against {' and '.join(theirs)}"
    else:
        measured = (
            f"ahead in {sum(ratios <= margin)} of {len(ratios)} pairs; "
            f"ratio of {measure} {ratios.min():.3f} to {ratios.max():.3f}"
        )
    tests = duels(runs, control, rivals, settings)
    pairs = (outcomes for _, outcomes in tests.groupby(["dataset", "rival"]).outcome)
    holds = [o.iloc[0] == "ahead" and not (o == "behind").any() for o in pairs]
    tallies = (
        f"{rival} {'/'.join(str(sum(t.outcome == o)) for o in ('ahead', 'level', 'behind'))}, "
        f"effect {t.effect.mean():+.2f}"
        for rival, t in tests.groupby("rival", sort=False)
    )
    name = "ARI" if control == "ari" else control.replace("_", " ")
    evidence = f"{name}, tests ahead/level/behind: {'; '.join(tallies)}"
    return measured, verdict(ratios <= margin), survival(holds), evidence


def _recovery(runs: pd.DataFrame) -> _Finding:
    """TLBO-KFCM's clusters are the classes, in the paper's setting and then in every one."""
    if runs.empty:
        return _NOT_RUN
    ari = runs[runs.method == PROPOSED].groupby("setting").ari.agg(["mean", "std"])
    (mean, sd), means = ari.loc["paper"], ari["mean"]
    evidence = f"mean ARI {means.min():z.2f} to {means.max():z.2f} over σ, starts and budgets"
    grades = verdict([mean >= RECOVERED]), survival(means >= RECOVERED)
    return f"ARI {mean:z.2f} (sd {sd:.2f})", *grades, evidence


def _fcm_values(runs: pd.DataFrame) -> _Finding:
    """TLBO-FCM's mean fitness is the printed one, from the paper's start and from a uniform one."""
    ours = runs[runs.method == "TLBO-FCM"].pivot_table("fitness", "dataset", "setting")
    ratios = ours.div(printed().fitness.loc[3, :, "TLBO-FCM"], axis=0).dropna()
    if ratios.empty:
        return _NOT_RUN
    agree = abs(ratios - 1) <= AGREES
    count = f"within {AGREES:.0%} on {{}} of {len(agree)} sets".format
    spread = f"ours is {ratios.paper.min():.2g} to {ratios.paper.max():.2g} times the printed"
    evidence = f"uniform start: {count(agree.uniform.sum())}; the paper states no scaling"
    grades = verdict(agree.paper), survival(agree.all(axis=1))
    return f"{count(agree.paper.sum())}; {spread}", *grades, evidence
