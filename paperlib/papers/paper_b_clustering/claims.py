"""What Paper B says of its Tables 4 to 6. Each claim sets some algorithms against their rivals."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from paperlib.datasets import load_dataset
from paperlib.papers.ledger import (
    NO_GAIN,
    OUR_QUESTION,
    Claim,
    Finding,
    OpenPoints,
    combinations,
    judged,
    too_few_runs,
)
from paperlib.papers.paper_b_clustering.protocol import (
    ALGORITHMS,
    CHEBYSHEV,
    DATASETS,
    NORMALIZED,
    PLAIN,
    UNNORMALIZED,
)
from paperlib.papers.paper_b_clustering.readings import BEARS_ON, READINGS, under
from paperlib.papers.paper_b_clustering.scoring import (
    BEST,
    FLOOR,
    MEAN,
    Contests,
    J,
    Measure,
    against,
    by_map,
    winners,
    with_excess,
)

BASELINES = ("k-means", "FCM", *PLAIN)
TWO_RULERS = Finding(
    [], "These are values of different objectives. The paper itself warns against comparing them."
)


class Statement(NamedTuple):
    key: str
    text: str
    contests: Contests
    headline: str  # the key of the conclusion that it supports
    measure: Measure = MEAN
    needed: int | None = None  # how many must hold, if not all
    denied: bool = False  # the paper says that they do not win


# fmt: off
_CWOA = Statement("CWOA", "the chaotic whales beat plain FCM", against(NORMALIZED, ["FCM"]), "FCM")
_C = Statement("-c", "the Chebyshev variants beat all seven baselines",
    against(CHEBYSHEV, BASELINES), "distance")
_C_J, _C_BEST = _C._replace(key="-c J", measure=J), _C._replace(key="-c best run", measure=BEST)
_C_FCM = Statement("-c FCM", "the Chebyshev variants beat plain FCM",
    against(CHEBYSHEV, ["FCM"]), "distance")
_HELPS = Statement("normalising", "normalised maps beat unnormalised ones",
    by_map(NORMALIZED, UNNORMALIZED), "normalising")
_HURTS = Statement("normalising", "unnormalised maps beat normalised ones",
    by_map(UNNORMALIZED, NORMALIZED), "normalising")
_TABLE_4 = (*BASELINES, *CHEBYSHEV)

STATEMENTS = {
    "iris": [
        _C_J, _C, _C_FCM, _CWOA._replace(needed=5), _HELPS,
        Statement("best run", "FCM-SCA beats the other baselines and the Chebyshev variants",
            against(["FCM-SCA"], _TABLE_4), "distance", BEST),
    ],
    "balance_scale": [
        _C_J, _C_FCM._replace(needed=4), _CWOA._replace(needed=8), _HURTS,
        Statement("WOA", "FCM-WOA beats plain FCM", {"FCM-WOA": ["FCM"]}, "FCM"),
    ],
    "user_knowledge": [
        _C_J, _CWOA, _HELPS,
        _C_FCM._replace(text="the Chebyshev variants do not beat plain FCM", denied=True),
        Statement("WOA", "FCM-WOA beats the other six baselines",
            against(["FCM-WOA"], BASELINES), "FCM"),
        Statement("leaders",
            "FCM and its ALO, PSO and GWO hybrids beat k-means, FCM-SCA and the Chebyshev variants",
            against(["FCM", "FCM-ALO", "FCM-PSO", "FCM-GWO"], ["k-means", "FCM-SCA", *CHEBYSHEV]),
            "distance"),
    ],
    "breast_cancer": [
        _HELPS,
        Statement("FCM J", "FCM beats k-means", {"FCM": ["k-means"]}, "FCM", J),
        Statement("k-means", "k-means beats FCM", {"k-means": ["FCM"]}, "FCM"),
        Statement("best run", "FCWOA3-c beats the baselines and the other Chebyshev variants",
            against(["FCWOA3-c"], _TABLE_4), "distance", BEST),
    ],
    "seeds": [
        _C._replace(needed=7), _C_BEST, _HELPS,
        _CWOA._replace(text="the chaotic whales do not beat plain FCM", denied=True),
    ],
    "fertility": [
        _C_J, _C, _C_BEST, _CWOA, _HURTS,
        Statement("k-means", "the chaotic whales do not beat k-means",
            against(NORMALIZED, ["k-means"]), "FCM", denied=True),
    ],
}
CONCLUSIONS = [  # the section, what the paper says, and the statement
    ("4.4, 5", "It puts the Rand indices first, and finds gains on four of its six data sets.",
        _CWOA._replace(key="FCM", text="Chaotic whales find the classes better than plain FCM.")),
    ("4.4", "It says so of most of its data sets.",
        Statement("CWOA", "Chaotic whales find the classes better than every baseline.",
            against(NORMALIZED, BASELINES), "FCM")),
    (OUR_QUESTION, "Its motive is FCM's local optima, but it never claims a lower J than FCM's.",
        _CWOA._replace(key="local optima", measure=J,
            text="Do the chaotic whales reach a lower objective J than plain FCM?")),
    (OUR_QUESTION, "It claims that chaos helps WOA only on the benchmark functions.",
        Statement("chaos", "Do chaotic whales reach a lower objective J than plain whales?",
            against(NORMALIZED, ["FCM-WOA"]), "FCM", J)),
    ("4.4", "It finds a gain on four of its six data sets, and a loss on the other two.",
        _HELPS._replace(text="Normalising the chaotic maps helps the whales to find the classes.")),
    ("4.4, 5", "It concludes so, though it reports a loss on User Knowledge.",
        Statement("distance", "The Chebyshev distance finds the classes better than the Euclidean.",
            by_map(CHEBYSHEV, NORMALIZED), "distance")),
    ("4.4", "It says so of most cases in its Table 4.",
        _C._replace(text="The Chebyshev variants find the classes better than every baseline.")),
]
# fmt: on

Sets = Callable[..., dict[str, pd.DataFrame]]  # each data set's runs, under a reading


def title(dataset: str) -> str:
    return dataset.replace("_", " ").title()


def open_points(statement: Statement) -> OpenPoints:
    """The points whose readings change any run or score that a statement compares."""
    involved = set(statement.contests).union(*statement.contests.values())
    points = [point for point in READINGS if involved.intersection(BEARS_ON[point])]
    return {k: READINGS[k] for k in points if k != "labels" or statement.measure is not J}


def claims(runs: pd.DataFrame, others: pd.DataFrame) -> list[Claim]:
    """The conclusions, then the claims about each data set. `others` is of `other_readings`.

    Only the paper's algorithms on the paper's data sets count: without those, there are no rows.
    """
    runs = runs[runs.dataset.isin(DATASETS) & runs.algorithm.isin(ALGORITHMS)]
    if runs.empty:
        return []

    @cache
    def sets(**reading: str) -> dict[str, pd.DataFrame]:
        table = under(runs, others, **reading)
        return {name: table[table.dataset == name] for name in runs.dataset.unique()}

    rows = []
    for section, words, statement in CONCLUSIONS:
        claim = Claim(f"B clustering {statement.key}", section, statement.text, words)
        rows.append(_judged(claim, statement, partial(_in_general, sets, statement)))
    for name in sets():
        for statement in STATEMENTS[name]:
            text = f"On {title(name)}, {statement.text}, by the {statement.measure.name}."
            n = len(statement.contests)
            words = (
                f"It says so of {statement.needed or 'all'} of the {n}." if n > 1 else "It says so."
            )
            claim = Claim(f"B {name} {statement.key}", "4.4", text, words)
            rows.append(_judged(claim, statement, partial(_on_one_set, sets, statement, name)))
    return rows


def wins_by_reading(runs: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """How many maps win on each data set, for each headline claim and each reading of it."""
    rows = {}
    for statement in (one for *_, one in CONCLUSIONS if one.key == one.headline):
        for names, reading in combinations(open_points(statement)).items():
            rows[statement.text, " + ".join(names)] = {
                name: winners(some, statement.contests).sum()
                for name, some in under(runs, others, **reading).groupby("dataset")
            }
    return pd.DataFrame(rows).T[runs.dataset.unique()]


def suspicions(runs: pd.DataFrame) -> pd.DataFrame:
    """Our own doubts about the study, each confirmed or refuted by the runs on all its data."""
    runs = with_excess(runs)
    fcm, woa = (runs[runs.algorithm == name] for name in ("FCM", "FCM-WOA"))
    lucky = woa[woa.ari > woa.dataset.map(fcm.groupby("dataset").ari.mean())]
    balance, knowledge = (fcm[fcm.dataset == name] for name in ("balance_scale", "user_knowledge"))
    X = load_dataset("balance_scale").data
    merged = ((X - X.mean(axis=0)) ** 2).sum() / 3  # J with all three centres on the mean
    rows = {
        "Plain FCM always reaches the lowest J": (
            (fcm.excess < FLOOR).all(),
            f"within a millionth in {sum(fcm.excess < FLOOR)} of {len(fcm)} runs",
        ),
        "FCM-WOA's higher indices do not come from a lower J": (
            (lucky.excess > FLOOR).all(),
            f"{sum(lucky.excess > FLOOR)} of its {len(lucky)} runs of higher ARI have a worse J",
        ),
        "FCM's centres coincide: all on Balance Scale, two on User Knowledge": (
            np.allclose(balance.euclidean, merged, rtol=FLOOR) and knowledge.gap.max() < 0.05,
            f"J = {balance.euclidean.mean():.2f} against {merged:.2f} for one shared centre; "
            f"closest pair {knowledge.gap.max():.1%} apart",
        ),
    }
    for some in (balance, knowledge):
        mean, sd = some.ari.mean(), some.ari.std()
        name = title(some.dataset.iloc[0])
        rows[f"FCM's ARI on {name} is largely noise"] = sd > mean / 2, f"{mean:.3f} ± {sd:.3f}"
    table = [(k, "confirmed" if holds else "refuted", text) for k, (holds, text) in rows.items()]
    return pd.DataFrame(table, columns=["suspicion", "outcome", "measured"])


def _judged(claim: Claim, statement: Statement, find: Callable[..., Finding]) -> Claim:
    claim = claim._replace(headline=f"B clustering {statement.headline}")
    return judged(claim, open_points(statement), partial(find, "paper"), partial(find, "controls"))


def _too_few(runs: pd.DataFrame, statement: Statement) -> Finding | None:
    return too_few_runs(len(runs) // len(ALGORITHMS), len(statement.contests))


def _on_one_set(sets: Sets, statement: Statement, name: str, test: str, **reading: str) -> Finding:
    runs, n = sets(**reading)[name], len(statement.contests)
    if test == "controls":
        if statement.denied:
            return NO_GAIN
        if statement.measure is J:
            return TWO_RULERS
        if reason := _too_few(runs, statement):
            return reason
    wins = winners(runs, statement.contests, statement.measure, test == "controls")
    how = "significantly ahead" if test == "controls" else "ahead"
    text = f"{wins.sum()} of the {n} {'is' if wins.sum() == 1 else 'are'} {how}."
    if n == 1:
        text = f"{wins.index[0]} is {'not ' * (not wins.any())}{how}."
    if test == "paper":
        text += f" {_scores(runs, statement)}"
    # Any maps will do, not only those that the paper names.
    return Finding(sorted(wins ^ statement.denied, reverse=True)[: statement.needed], text)


def _in_general(sets: Sets, statement: Statement, test: str, **reading: str) -> Finding:
    """It holds on a data set if most of the maps win there, and must hold on most data sets."""
    tables = sets(**reading)
    if test == "controls" and (reason := _too_few(next(iter(tables.values())), statement)):
        return reason
    holds = {
        name: winners(runs, statement.contests, statement.measure, test == "controls").mean() > 0.5
        for name, runs in tables.items()
    }
    where = [title(name) for name in holds if holds[name]]
    how = "significantly ahead" if test == "controls" else "ahead"
    text = (
        f"By the {statement.measure.name}, most of the ten maps are {how} on {len(where)} of "
        f"{len(holds)} data sets{': ' * bool(where)}{', '.join(where)}."
    )
    return Finding(sorted(holds.values(), reverse=True)[: len(holds) // 2 + 1], text)


def _scores(runs: pd.DataFrame, statement: Statement) -> str:
    """The algorithms' typical score beside their best rival's, or their own rivals' typical one."""
    _, summary, (column, *_), sign = statement.measure
    scores = runs.groupby("algorithm")[column].agg(summary)
    rivals = sorted(set().union(*statement.contests.values()))
    if rivals == sorted(next(iter(statement.contests.values()))):
        rivals = [(sign * scores[rivals]).idxmax()]
    ours, theirs = scores[list(statement.contests)].mean(), scores[rivals].mean()
    what, digits = (
        ("objective", ".5g") if column == "objective" else ("adjusted Rand index", "z.3f")
    )
    rival = rivals[0] if len(rivals) == 1 else "their rivals"
    best = "best" if summary == "max" else "mean"
    return f"The {best} {what} is {ours:{digits}}, against {theirs:{digits}} for {rival}."
