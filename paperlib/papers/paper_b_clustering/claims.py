"""What Paper B says of its Tables 4 to 6, judged from a table of clustering runs.

Each claim sets some algorithms, one at a time, against their rivals. By the paper's test one wins
if it is ahead of every rival at four decimals. Under the controls it must also beat every rival in
a rank-sum test, of the Euclidean J or of the adjusted Rand index, after Holm's correction.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from paperlib.papers.ledger import Claim, survival, verdict
from paperlib.papers.paper_b_clustering.protocol import CHEBYSHEV, NORMALIZED, PLAIN, UNNORMALIZED
from paperlib.statistics import holm, rank_sum

ALPHA = 0.05
FLOOR = 1e-6  # a smaller difference is a tie: as a share of J, or in an index
BASELINES = ("k-means", "FCM", *PLAIN)
Contests = dict[str, list[str]]  # each algorithm's rivals


class Measure(NamedTuple):
    name: str
    summary: str  # of the runs, for the paper's test
    columns: list[str]  # which must all be ahead
    control: str  # the column that the controls test
    sign: int  # 1 if higher is better


J = Measure("mean J", "mean", ["objective"], "euclidean", -1)
MEAN = Measure("mean indices", "mean", ["ari", "rand"], "ari", 1)
BEST = Measure("best indices", "max", ["ari", "rand"], "ari", 1)


class Statement(NamedTuple):
    key: str
    text: str
    contests: Contests
    measure: Measure = MEAN
    needed: int | None = None  # how many must hold, if not all
    denied: bool = False  # the paper says that they do not win


def against(algorithms: Iterable[str], rivals: Collection[str]) -> Contests:
    """Each algorithm against all the rivals."""
    return {name: [rival for rival in rivals if rival != name] for name in algorithms}


def by_map(algorithms: Iterable[str], rivals: Iterable[str]) -> Contests:
    """Each algorithm against the rival with the same chaotic map."""
    return {name: [rival] for name, rival in zip(algorithms, rivals, strict=True)}


def _beats(key: str, name: str, rival: str, measure: Measure = MEAN) -> Statement:
    return Statement(key, f"{name} beats {rival}", {name: [rival]}, measure)


def _best_run(name: str) -> Statement:
    rivals = (*BASELINES, *CHEBYSHEV)
    return Statement("best run", f"{name} leads Table 4", against([name], rivals), BEST)


_C = Statement("-c", "FCWOA-c beats the baselines", against(CHEBYSHEV, BASELINES))
_C_J, _C_BEST = _C._replace(key="-c J", measure=J), _C._replace(key="-c best run", measure=BEST)
_C_FCM = Statement("-c FCM", "FCWOA-c beats FCM", against(CHEBYSHEV, ["FCM"]))
_CWOA = Statement("CWOA", "FCM-CWOA beats FCM", against(NORMALIZED, ["FCM"]))
_DISTANCE = Statement("distance", "FCWOA-c beats FCM-CWOA", by_map(CHEBYSHEV, NORMALIZED))
_HELPS = Statement("normalising", "FCM-CWOA beats FCM-CWOA*", by_map(NORMALIZED, UNNORMALIZED))
_HURTS = Statement("normalising", "FCM-CWOA* beats FCM-CWOA", by_map(UNNORMALIZED, NORMALIZED))
_LEADERS = against(["FCM", "FCM-ALO", "FCM-PSO", "FCM-GWO"], ["k-means", "FCM-SCA", *CHEBYSHEV])

STATEMENTS = {
    "iris": [_C_J, _C, _C_FCM, _best_run("FCM-SCA"), _CWOA._replace(needed=5), _HELPS],
    "balance_scale": [
        _C_J,
        _C_FCM._replace(needed=4),
        _beats("WOA", "FCM-WOA", "FCM"),
        _CWOA._replace(needed=8),
        _HURTS,
    ],
    "user_knowledge": [
        _C_J,
        Statement("-c FCM", "FCWOA-c does not beat FCM", _C_FCM.contests, denied=True),
        Statement("WOA", "FCM-WOA beats the baselines", against(["FCM-WOA"], BASELINES)),
        Statement("leaders", "FCM, -ALO, -PSO, -GWO beat k-means, -SCA, FCWOA-c", _LEADERS),
        _CWOA,
        _HELPS,
    ],
    "breast_cancer": [
        _beats("FCM J", "FCM", "k-means", J),
        _beats("k-means", "k-means", "FCM"),
        _best_run("FCWOA3-c"),
        _HELPS,
    ],
    "seeds": [
        _C._replace(needed=7),
        _C_BEST,
        _CWOA._replace(text="FCM-CWOA does not beat FCM", denied=True),
        _HELPS,
    ],
    "fertility": [
        _C_J,
        _C,
        _C_BEST,
        _CWOA,
        Statement(
            "k-means",
            "FCM-CWOA does not beat k-means",
            against(NORMALIZED, ["k-means"]),
            denied=True,
        ),
        _HURTS,
    ],
}
CONCLUSIONS = [
    ("5", Statement("chaos", "FCM-CWOA beats FCM-WOA", against(NORMALIZED, ["FCM-WOA"]), J)),
    ("5", _CWOA._replace(key="local optima", measure=J)),
    ("5", _DISTANCE),
    ("4.4", _HELPS),
    ("4.4", _C),
    ("4.4", Statement("CWOA", "FCM-CWOA beats the baselines", against(NORMALIZED, BASELINES))),
]


def judge(runs: pd.DataFrame, statement: Statement) -> pd.DataFrame:
    """A row for each of a statement's algorithms, from the runs on one data set.

    `paper` and `controls` say whether it wins. `p` (corrected) and `effect` (Cliff's delta,
    positive when it is ahead) are against its hardest rival: to beat them all is one claim, so
    only the number of algorithms is corrected for.
    """
    _, summary, columns, control, sign = statement.measure
    groups = runs.groupby("algorithm")
    summaries = sign * groups[columns].agg(summary).round(4)
    scores = dict(zip(summaries.index, summaries.to_numpy(), strict=True))
    outcomes = sign * runs[control].to_numpy()
    values = {name: outcomes[rows] for name, rows in groups.indices.items()}
    floor = FLOOR * (runs[control].min() if control == "euclidean" else 1)
    paper, p, effect = [], np.ones(len(statement.contests)), []
    for i, (name, rivals) in enumerate(statement.contests.items()):
        paper.append(all((scores[name] > scores[rival]).all() for rival in rivals))
        leads = (np.subtract.outer(values[name], values[rival]) for rival in rivals)
        effect.append(min(np.mean(np.sign(lead) * (abs(lead) >= floor)) for lead in leads))
        if effect[i] > 0:  # the tests are slow, and none can save an algorithm that is behind
            p[i] = max(rank_sum(values[name], values[rival], floor).pvalue for rival in rivals)
    p = holm(p)
    table = {"paper": paper, "p": p, "effect": effect, "controls": (p < ALPHA) & paper}
    return pd.DataFrame(table, index=list(statement.contests))


def claims(runs: pd.DataFrame) -> list[Claim]:
    """The ledger's rows for the data sets in `runs`, then the conclusions drawn from them all."""
    sets = dict(list(runs.groupby("dataset", sort=False)))
    rows = [_claim(name, sets[name], one) for name in sets for one in STATEMENTS.get(name, [])]
    return rows + [_conclusion(list(sets.values()), *conclusion) for conclusion in CONCLUSIONS]


def _claim(dataset: str, runs: pd.DataFrame, statement: Statement) -> Claim:
    table, measure = judge(runs, statement), statement.measure
    n, needed = len(table), statement.needed or len(table)
    paper, controls = (table[test] ^ statement.denied for test in ("paper", "controls"))
    label = "Euclidean J" if measure is J else "ARI"
    return Claim(
        f"B {dataset} {statement.key}",
        "4.4",
        f"{statement.text}: {measure.name}",
        f"{needed} of {n}",
        f"{paper.sum()} of {n}; {_scores(runs, statement)}",
        verdict(_enough(paper, needed)),
        survival(_enough(controls, needed)),
        f"{controls.sum()} of {n} on {label}; median δ {table['effect'].median():+z.2f}",
    )


def _conclusion(sets: list[pd.DataFrame], section: str, statement: Statement) -> Claim:
    """It holds on a data set if most of the maps win there, and must hold on most data sets."""
    tables = [judge(runs, statement) for runs in sets]
    wins = pd.DataFrame([table[["paper", "controls"]].sum() for table in tables])
    holds, most = wins > len(statement.contests) / 2, len(sets) // 2 + 1
    paper, controls = (
        f"{holds[test].sum()} of {len(sets)} sets; {wins[test].min()} to {wins[test].max()} maps"
        for test in ("paper", "controls")
    )
    effects = [table["effect"].median() for table in tables]
    return Claim(
        f"B clustering {statement.key}",
        section,
        f"{statement.text}: {statement.measure.name}",
        "in general",
        paper,
        verdict(_enough(holds["paper"], most)),
        survival(_enough(holds["controls"], most)),
        f"{controls}; median δ {min(effects):+z.2f} to {max(effects):+z.2f}",
    )


def _enough(holds: "pd.Series[bool]", needed: int) -> list[bool]:
    """The `needed` most favourable outcomes: any maps will do, not only the paper's."""
    return sorted(holds, reverse=True)[:needed]


def _scores(runs: pd.DataFrame, statement: Statement) -> str:
    """The algorithms' pooled runs beside those of the best rival, or of all if each has its own."""
    _, summary, (column, *_), _, sign = statement.measure
    values = runs.set_index("algorithm")[column]
    rivals = sorted({rival for some in statement.contests.values() for rival in some})
    if rivals == sorted(next(iter(statement.contests.values()))):
        rivals = [(sign * values.loc[rivals]).groupby(level=0).agg(summary).idxmax()]
    ours, theirs = values.loc[list(statement.contests)], values.loc[rivals]
    label, digits = ("J", ".5g") if column == "objective" else ("ARI", "z.3f")
    first, second = (
        f"{side.groupby(level=0).agg(summary).mean():{digits}} (sd {side.std(ddof=0):.3f})"
        for side in (ours, theirs)
    )
    return f"{label} {first} against {second}"
