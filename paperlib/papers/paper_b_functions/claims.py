"""Paper B's Table 3, and what its section 4 claims from it."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from paperlib.files import DATA
from paperlib.papers.controls import GAINS
from paperlib.papers.ledger import Claim, survival, verdict
from paperlib.papers.paper_b_functions.protocol import VARIANTS
from paperlib.statistics import friedman, holm, rank_sum, signed_rank

ALPHA = 0.05
CHAOTIC = list(VARIANTS)[1:]
BEST = ["CWOA4", "CWOA8"]
ALL = range(1, 11)
# For each function, the maps that section 4 calls better than WOA, and those significantly so.
CLAIMED = dict.fromkeys(GAINS, (ALL, ALL)) | {
    "F4": ((1, 3, 4, 7, 9, 10), ()),
    "F7": (ALL, (4,)),
    "F8": ((1, 8), ()),
    "F9": ((2, 3, 4, 5, 6, 8, 9, 10), ()),
    "F10": ((2, 3, 4, 6, 8, 9, 10), ()),
    "F11": ((1, 3, 4, 5, 7, 8, 9, 10), ()),
    "F12": (ALL, ()),
    "F13": ((1, 5, 6, 8), ()),
}


def printed() -> pd.DataFrame:
    """The cells of Table 3 that are legible in the paper's text."""
    return pd.read_csv(DATA / "printed" / "paper_b_table3.csv", index_col=["function", "method"])


def spread(values: ArrayLike) -> float:
    """The sample standard deviation, rescaled first because the square of 1e-170 underflows."""
    scale = np.abs(values).max() or 1.0
    return float(scale * pd.Series(np.divide(values, scale)).std())


def samples(runs: pd.DataFrame) -> dict[tuple[str, str], np.ndarray]:
    """The best values of each function and method, in the order of the runs."""
    groups = runs.groupby(["function", "method"], sort=False)
    return {key: group.sort_values("run").best.to_numpy() for key, group in groups}


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    """Table 3: mean, sd and the signed-rank p against WOA, by function and method.

    `better` is the paper's word for a lower mean and sd than WOA's; of F4 it asks only the mean.
    The test is two-sided, and `ahead` says whether the ranks favour the variant.
    """
    best, rows = samples(runs), {}
    for (f, method), x in best.items():
        woa = best[f, "WOA"]
        W, p = signed_rank(x, woa) if method != "WOA" else (np.nan, np.nan)
        better = x.mean() < woa.mean() and (f == "F4" or spread(x) < spread(woa))
        ahead = signed_rank(woa, x).statistic > W
        rows[f, method] = x.mean(), spread(x), p, better, p < ALPHA, ahead
    return _frame(rows, ["mean", "sd", "p", "better", "significant", "ahead"])


def rank_sums(runs: pd.DataFrame, baseline: str = "WOA", floor: float = 0.0) -> pd.DataFrame:
    """Each method against the baseline on each function, with Holm's correction over them all."""
    best = samples(runs)
    rows = {
        (f, method): rank_sum(x, best[f, baseline], floor)[1:]
        for (f, method), x in best.items()
        if method != baseline
    }
    tests = _frame(rows, ["p", "delta"]).assign(holm=lambda tests: holm(tests.p))
    differs = tests.holm < ALPHA
    return tests.assign(wins=differs & (tests.delta < 0), loses=differs & (tests.delta > 0))


def claims(
    table3: pd.DataFrame, placebos: pd.DataFrame | None = None, shifts: pd.DataFrame | None = None
) -> list[Claim]:
    """A claim for each function that was run, and two overall.

    The second verdict needs the runs of `controls.placebos` and `controls.shifts`, and is blank
    without them.
    """
    table = summary(table3)
    names = list(table.index.unique("function"))
    second = dict.fromkeys([*names, "exploitation", "best maps"], ("", ""))
    means = table["mean"].unstack()[list(VARIANTS)]
    if placebos is not None and shifts is not None:
        second = _controls(table3, means, placebos, shifts)
    first = {name: _function(name, table.loc[name]) for name in names}

    wins = (table.better & table.significant).groupby("function").sum()
    gains = [wins[name] > len(CHAOTIC) / 2 for name in GAINS if name in names]
    first["exploitation"] = (
        "Chaos improves exploitation",
        "significant gains on 5 of F1–F7",
        f"most maps gain significantly on {sum(gains)} of those {len(gains)}",
        verdict(gains),
    )
    ranks = pd.Series(friedman(means).ranks, means.columns)
    place = ranks.rank(method="max").astype(int)
    first["best maps"] = (
        "CWOA4 and CWOA8 are best overall",
        "no ranking given",
        f"places {place['CWOA4']} and {place['CWOA8']} of 11 by mean rank, WOA {place['WOA']}; "
        f"mean ranks {ranks.min():.1f} to {ranks.max():.1f}",
        verdict(place[BEST] <= 2),
    )
    return [Claim(f"B {name}", "4", *cells, *second[name]) for name, cells in first.items()]


def _frame(rows: dict, columns: list[str]) -> pd.DataFrame:
    index = pd.MultiIndex.from_tuples(rows, names=["function", "method"])
    return pd.DataFrame(rows.values(), index, columns)


def named_maps(name: str) -> list[list[str]]:
    """The variants that section 4 calls better on a function, and significantly better."""
    return [[f"CWOA{k}" for k in maps] for maps in CLAIMED[name]]


def _function(name: str, table: pd.DataFrame) -> tuple[str, str, str, str]:
    """The claim, what was printed, what we measured, and the first verdict."""
    named, significant = named_maps(name)
    rows, woa = table.loc[named], table.loc["WOA"]
    wins = rows.better & rows.significant
    behind = (wins & ~rows.ahead).sum()
    which = "all" if significant == named else "only CWOA4" if significant else "none"
    paper = printed().reindex([(name, "WOA")]).iloc[0]
    return (
        f"{len(named)} maps better than WOA, {which} significantly",
        "WOA {mean:.7g} ± {sd:.6g}".format(**paper) if paper.notna().any() else "illegible",
        f"WOA {woa['mean']:.3g} ± {woa.sd:.2g}; {rows.better.sum()} of the {len(named)} better, "
        f"{wins.sum()} significantly" + (f", but {behind} of those rank worse" if behind else ""),
        verdict(rows.better & (rows.significant == rows.index.isin(significant))),
    )


def _controls(
    table3: pd.DataFrame, means: pd.DataFrame, placebos: pd.DataFrame, shifts: pd.DataFrame
) -> dict[str, tuple[str, str]]:
    """The second verdict on each claim, and its evidence."""
    corrected, found, gains = rank_sums(table3), {}, []
    large = placebos[placebos.method != "CWOA5*"]
    against_woa = rank_sums(large)
    real = (against_woa.wins & rank_sums(large, "noise").wins).reindex(
        [(name, method) for name in GAINS for method in ("CWOA5", *BEST)]
    )
    for name in means.index:
        named, significant = named_maps(name)
        tests = corrected.loc[name].loc[significant or named]
        holds = list(tests.wins if significant else ~(tests.wins | tests.loses))
        evidence = f"after Holm, {tests.wins.sum()} of {len(tests)} win, {tests.loses.sum()} lose"
        if name in GAINS:
            holds += list(real[name])
            gains.append(real[name].any())
            evidence += (
                f"; in {large.run.nunique()} runs {real[name].sum()} of 3 beat WOA and noise"
            )
        elif not significant:
            evidence = f"what is tested is 'no difference': {evidence}"
        found[name] = survival(holds), evidence

    moved = rank_sums(
        shifts[(shifts.optimum == "shifted") & shifts.method.isin(["woa", *BEST])], "woa"
    )
    found["exploitation"] = (
        survival(gains),
        f"a map beats WOA and noise on {sum(gains)} of {len(gains)}; "
        f"shifted, CWOA4 and CWOA8 win {moved.wins.sum()} of {len(moved)} tests",
    )
    test = friedman(means)
    ranks = pd.Series(test.ranks, means.columns)
    lead = ranks["WOA"] - ranks[BEST]
    found["best maps"] = (
        survival(lead > test.critical_difference),
        f"Friedman p = {test.pvalue:.2g}; they lead WOA by {lead.iloc[0]:.1f} and "
        f"{lead.iloc[1]:.1f} ranks, and need {test.critical_difference:.1f}",
    )
    return found
