"""The claims of Paper A's sections 3 to 5."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from paperlib.files import DATA
from paperlib.papers.ledger import NO_GAIN, OUR_QUESTION, Claim, Finding, judged, too_few_runs
from paperlib.papers.paper_a.protocol import DATASETS, TOLERANCES
from paperlib.papers.paper_a.readings import READINGS
from paperlib.papers.paper_a.scoring import (
    PROPOSED,
    RIVALS,
    TIE,
    TOLERANCE,
    averages,
    duels,
    sample,
    scored,
    settings,
)

FAR_FEWER = 25 / 30  # the narrowest lead in iterations that the paper's tables count as one
RECOVERED = 0.5  # the adjusted Rand index from which clusters count as the classes
NOT_RUN = Finding([], "Its data sets were not run.")


class Measure(NamedTuple):
    column: str  # whose averages the paper's test compares
    name: str
    ahead: Callable[[pd.Series, pd.Series], pd.Series]  # of our averages and a rival's
    control: str  # the column that the controls test
    control_name: str
    budgets: Sequence[str]  # the paper's test uses the last, and the controls all
    points: Sequence[str]  # the open points that bear on it


FITNESS = Measure(
    "fitness", "mean fitness", lambda x, y: x <= (1 - TIE) * y,
    "fitness", "fitness", ["evaluations", "generations"], ["width"],
)  # fmt: skip
ITERATIONS = Measure(
    "iterations", "median count of iterations", lambda x, y: (x < y) & (x <= FAR_FEWER * y),
    "generations_needed", "generations to reach the best fitness", ["generations"], [*READINGS],
)  # fmt: skip
COST = Measure(
    "evaluations_needed", "median count of evaluations to reach the best fitness", pd.Series.lt,
    "evaluations_needed", "evaluations to reach the best fitness", ["evaluations"], [*READINGS],
)  # fmt: skip
ACCURACY = Measure(
    "ari", "mean adjusted Rand index", lambda x, y: x.round(2) > y.round(2),
    "ari", "the adjusted Rand index, however slight the lead", ["generations"], ["width"],
)  # fmt: skip


class Contest(NamedTuple):
    """A claim that TLBO-KFCM is ahead of its rivals."""

    claim: Claim
    measure: Measure
    rivals: Sequence[str] = RIVALS
    datasets: Sequence[str] = DATASETS


def _claim(name: str, section: str, text: str, printed: str, headline: str = "") -> Claim:
    return Claim(f"A {name}", section, text, printed, headline=f"A {headline or name}")


# fmt: off
CONTESTS = [
    Contest(_claim("fitness", "5", "TLBO-KFCM reaches a lower fitness than PSO and GA.",
        "It is lower in 5 of Table 2's 10 comparisons."), FITNESS),
    Contest(_claim("iris fitness", "4.1", "On Iris, TLBO-KFCM's fitness is below PSO's and GA's.",
        "It is 0.39153, against 0.40053 for PSO and 0.39429 for GA.", "fitness"),
        FITNESS, datasets=["iris"]),
    Contest(_claim("beats KFCM", OUR_QUESTION,
        "Does TLBO-KFCM find the classes better than plain KFCM?",
        "It gives no number for KFCM, which minimises another objective.", "fitness"),
        ACCURACY, ["KFCM"]),
    Contest(_claim("iterations", "5", "TLBO-KFCM needs far fewer iterations than PSO and GA.",
        "It needs fewer in 8 of Table 2's 10 comparisons."), ITERATIONS),
    Contest(_claim("iris iterations", "4.1",
        "On Iris, TLBO-KFCM needs far fewer iterations than PSO and GA.",
        "It needs 15 (23 in the text), against 50 for PSO and 150 for GA.", "iterations"),
        ITERATIONS, datasets=["iris"]),
    Contest(_claim("crescent iterations", "4.1",
        "On the crescent, TLBO-KFCM needs far fewer iterations than PSO and GA.",
        "It needs 14, against 84 for PSO and 89 for GA.", "iterations"),
        ITERATIONS, datasets=["crescent_full_moon"]),
    Contest(_claim("kernel iterations", "4.2",
        "TLBO needs far fewer iterations with the kernel than without it.",
        "It needs fewer on 4 of Table 3's 5 data sets.", "iterations"), ITERATIONS, ["TLBO-FCM"]),
    Contest(_claim("many features", "4.2",
        "The kernel saves TLBO iterations where there are many features (Wine and Zoo).",
        "It needs 50 and 25 iterations with the kernel, and 10 and 30 without.", "iterations"),
        ITERATIONS, ["TLBO-FCM"], ["wine", "zoo"]),
    Contest(_claim("cost", "4.1, 5", "TLBO-KFCM takes less computation than PSO and GA.",
        "This is inferred from the iterations, and not measured."), COST),
]
RECOVERIES = {
    "crescent_full_moon": _claim("crescent clusters", "3.1, 4.1",
        "TLBO-KFCM separates clusters that no straight line can, such as a moon in a crescent.",
        "It is proposed for such data. Figure 4, which our copy lacks, shows two clusters."),
    "iris": _claim("iris clusters", "4.1", "TLBO-KFCM finds the three species of Iris.",
        "Figure 2 shows them.", "crescent clusters"),
}
KERNEL_VALUES = _claim("kernel values", "4.1", "The kernel hybrids reach the printed values.",
    "Tables 2 and 3 give values from 3.7e-5 to 0.40.", "fitness")
FCM_VALUES = _claim("FCM values", "4.2", "TLBO-FCM reaches the printed fitness values.",
    "Table 3 gives values from 0.017 to 139,200.", "fitness")
# fmt: on


def printed() -> pd.DataFrame:
    """The paper's Tables 2 and 3, indexed by table, data set and method."""
    return pd.read_csv(DATA / "printed" / "paper_a_tables2_3.csv", index_col=[0, 1, 2]).sort_index()


def claims(runs: pd.DataFrame) -> list[Claim]:
    """The ledger's rows for Paper A, from the runs on its own data sets: none without those."""
    runs = runs[runs.dataset.isin(DATASETS)]
    if runs.empty:
        return []
    at = cache(partial(scored, runs))
    rows = []
    for contest in CONTESTS:
        points = {point: READINGS[point] for point in contest.measure.points}
        tests = (partial(test, at, contest) for test in (_lead, _tested_lead))
        rows.append(judged(contest.claim, points, *tests))
    for dataset, claim in RECOVERIES.items():
        some = at(TOLERANCE)[runs.dataset == dataset]
        tests = (partial(test, some) for test in (_recovery, _recovery_from_any_start))
        rows.append(judged(claim, {"width": READINGS["width"]}, *tests))
    no_sigma = Finding([], "The paper gives no σ, and some σ gives any value.")
    rows.append(judged(KERNEL_VALUES, {}, lambda: no_sigma, lambda: NO_GAIN))
    rows.append(judged(FCM_VALUES, {}, lambda: _fcm_values(at(TOLERANCE)), lambda: NO_GAIN))
    return rows


def compared(
    runs: pd.DataFrame, measure: Measure, rivals: Sequence[str] = RIVALS, width: float = 1.0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The averages of `scored` runs on each data set, and whether TLBO-KFCM leads each rival."""
    typical = averages(runs, measure.column, rivals, settings(measure.budgets[-1], width)[0])
    ahead = {rival: measure.ahead(typical[PROPOSED], typical[rival]) for rival in rivals}
    return typical, pd.DataFrame(ahead)


def leads_by_threshold(runs: pd.DataFrame) -> pd.DataFrame:
    """On how many data sets TLBO-KFCM leads each rival, as each threshold of a verdict varies."""

    def leads(table: pd.DataFrame, measure: str, ratio: float) -> pd.Series:
        typical = averages(table, measure, RIVALS)
        return (ratio * typical[list(RIVALS)]).gt(typical[PROPOSED], axis=0).sum()

    at, rows = cache(partial(scored, runs[runs.sigma_factor == 1])), {}
    for tie in (TIE / 100, TIE, TIE * 100):
        rows["fitness is lower by", f"{tie:.0e}"] = leads(at(TOLERANCE), "fitness", 1 - tie)
    for ratio in (1, FAR_FEWER, 2 / 3, 1 / 2):
        rows["iterations are fewer by", f"{1 - ratio:.0%}"] = leads(
            at(TOLERANCE), "iterations", ratio
        )
    for near in TOLERANCES:
        rows["iterations end within", f"{100 * near:g}%"] = leads(at(near), "iterations", FAR_FEWER)
    return pd.DataFrame(rows).T


Scored = Callable[[float], pd.DataFrame]  # the scored runs at a tolerance


def _lead(at: Scored, contest: Contest, width: float, tolerance: float = TOLERANCE) -> Finding:
    """The paper's test: compare two averages, as it compares two numbers."""
    _, measure, rivals, datasets = contest
    runs = at(tolerance)[at(tolerance).dataset.isin(datasets)]
    if runs.empty:
        return NOT_RUN
    typical, ahead = compared(runs, measure, rivals, width)
    if len(typical) == 1:
        ours, *theirs = (f"{x:.6g}" if np.isfinite(x) else "never" for x in typical.iloc[0])
        against = " and ".join(f"{x} for {rival}" for x, rival in zip(theirs, rivals, strict=True))
        text = f"Its {measure.name} is {ours}, against {against}."
    else:
        counts = " and ".join(f"of {rival} on {ahead[rival].sum()}" for rival in rivals)
        text = f"By its {measure.name}, it is ahead {counts} of {len(typical)} data sets."
    return Finding(list(ahead.to_numpy().ravel()), text)


def _tested_lead(
    at: Scored, contest: Contest, width: float, tolerance: float = TOLERANCE
) -> Finding:
    """The controls: that lead is significant in the first setting, and no other reverses it."""
    _, measure, rivals, datasets = contest
    runs = at(tolerance)[at(tolerance).dataset.isin(datasets)]
    if runs.empty:
        return NOT_RUN
    names = [name for budget in measure.budgets for name in settings(budget, width)]
    tests = duels(runs, measure.control, rivals, names[:1] if "KFCM" in rivals else names)
    if reason := too_few_runs(runs.run.nunique(), len(tests), paired="KFCM" not in rivals):
        return reason
    ahead = compared(runs, measure, rivals, width)[1]
    holds = [
        ahead.loc[pair] and outcomes.iloc[0] == "ahead" and not (outcomes == "behind").any()
        for pair, outcomes in tests.groupby(["dataset", "rival"]).outcome
    ]
    first = tests[tests.setting == names[0]]
    tallies = " ".join(_tally(*one) for one in first.groupby("rival", sort=False).outcome)
    budget = ", on equal budgets" * (measure.budgets[0] == "evaluations")
    return Finding(holds, f"The test is of {measure.control_name}{budget}. {tallies}")


def _tally(rival: object, outcomes: pd.Series) -> str:
    if len(outcomes) == 1:
        how = "level" if outcomes.item() == "level" else f"significantly {outcomes.item()}"
        return f"Against {rival} it is {how}."
    return (
        f"Against {rival} it is significantly ahead on {sum(outcomes == 'ahead')} of "
        f"{len(outcomes)} data sets, and behind on {sum(outcomes == 'behind')}."
    )


def _recovery(runs: pd.DataFrame, width: float) -> Finding:
    if runs.empty:
        return NOT_RUN
    ari = sample(runs, PROPOSED, settings("generations", width)[0]).ari.mean()
    text = f"Its mean adjusted Rand index is {ari:z.2f}, where 1 is perfect and 0 is chance."
    return Finding([ari >= RECOVERED], text)


def _recovery_from_any_start(runs: pd.DataFrame, width: float) -> Finding:
    if runs.empty:
        return NOT_RUN
    ours = runs[(runs.method == PROPOSED) & (runs.sigma_factor == width)]
    means = ours.groupby("setting").ari.mean()
    text = f"Other starts and budgets move that index by at most {np.ptp(means):.2f}."
    return Finding(list(means >= RECOVERED), text)


def _fcm_values(runs: pd.DataFrame) -> Finding:
    ours = sample(runs, "TLBO-FCM", "paper").groupby("dataset", sort=False).fitness.mean()
    ratios = ours / printed().fitness.loc[3, :, "TLBO-FCM"][ours.index]
    listed = ", ".join(f"{x:.3g} on {name.replace('_', ' ')}" for name, x in ratios.items())
    reason = "The paper states neither its scaling nor its synthetic sets' sizes."
    return Finding([], f"{reason} Our value over the printed one is {listed}.")
