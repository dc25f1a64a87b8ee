"""What Paper B's section 4 claims from its Table 3."""

from functools import cache, partial

import numpy as np
import pandas as pd

from paperlib.files import DATA
from paperlib.papers.ledger import NO_GAIN, Claim, Finding, combinations, judged, too_few_runs
from paperlib.papers.paper_b_functions.protocol import CHAOTIC, GAINS, PAPER_FUNCTIONS
from paperlib.papers.paper_b_functions.readings import BASELINE, READINGS, under
from paperlib.papers.paper_b_functions.scoring import rank_sums, summary, without_rounding
from paperlib.statistics import friedman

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
EXPLOITATION = Claim(
    "B exploitation",
    "4",
    "Chaos makes WOA better at descending a single valley.",
    "All ten chaotic maps beat WOA significantly on five functions: F1, F2, F3, F5 and F6.",
    headline="B exploitation",
)
BEST_MAPS = Claim(
    "B best maps",
    "4",
    "CWOA4 and CWOA8 are the best variants over the thirteen functions.",
    "It names them, and gives no ranking.",
    headline=EXPLOITATION.id,
)


def printed() -> pd.DataFrame:
    """The cells of Table 3 that can be read and placed in the paper's text."""
    return pd.read_csv(DATA / "printed" / "paper_b_table3.csv", index_col=["function", "method"])


def named_maps(name: str) -> list[list[str]]:
    """The variants that section 4 calls better on a function, and significantly better."""
    return [[f"CWOA{k}" for k in maps] for maps in CLAIMED[name]]


def claims(
    table3: pd.DataFrame, others: pd.DataFrame, twins: pd.DataFrame | None = None
) -> list[Claim]:
    """Two claims overall, and one for each of the paper's functions that was run.

    `others` holds the runs of `other_readings`. The second verdict needs those of `controls.twins`,
    and is blank without them.
    """
    names = [name for name in PAPER_FUNCTIONS if name in set(table3.function)]
    if not names:
        return []
    judge = _Judge(table3, others, twins)
    rows = [
        judged(EXPLOITATION, READINGS, judge.exploitation, judge.exploitation_controlled),
        judged(BEST_MAPS, READINGS, judge.best_maps, judge.best_maps_controlled),
    ]
    for name in names:
        tests = (partial(test, name) for test in (judge.function, judge.function_controlled))
        rows.append(judged(_about(name), READINGS, *tests))
    return [row._replace(controls="", evidence="") if twins is None else row for row in rows]


def gains_by_reading(table3: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """How many variants beat WOA significantly on each function: as printed, and by reading."""
    names = list(others.function.unique())
    rows: dict[tuple[str, ...], pd.Series] = {
        ("Paper B", ""): pd.Series({name: len(named_maps(name)[1]) for name in names})
    }
    for label, reading in combinations(READINGS).items():
        table = summary(without_rounding(under(table3, others, **reading)))
        rows[label] = table.gain.groupby("function").sum()
    return pd.DataFrame(rows).T[names]


def _about(name: str) -> Claim:
    named, significant = named_maps(name)
    if not significant:
        text = "the chaotic variants do not differ significantly from WOA"
    else:
        which = significant[0] if len(significant) == 1 else "every chaotic variant"
        text = f"{which} beats WOA significantly"
    words = f"It calls {len(named)} of the ten better, {len(significant) or 'none'} significantly."
    if name in (means := printed()["mean"].unstack()).index:
        woa, variants = means.WOA[name], means.loc[name, CHAOTIC]
        if pd.notna(woa):
            words += f" WOA's mean is {woa:.7g}."
        else:
            words += f" Their means run from {variants.min():.3g} to {variants.max():.3g}."
    return Claim(f"B {name}", "4", f"On {name}, {text}.", words, headline=EXPLOITATION.id)


class _Judge:
    """The tests of the claims. Each takes a reading; the controls give every method 50 whales."""

    def __init__(self, table3: pd.DataFrame, others: pd.DataFrame, twins: pd.DataFrame | None):
        self.runs = cache(lambda *reading: without_rounding(under(table3, others, *reading)))
        self.table = cache(lambda *reading: summary(self.runs(*reading)))
        self.corrected = cache(self._corrected)
        self.twins, self.count = twins, table3.run.nunique()
        self.too_few = too_few_runs(self.count, paired=True)

    def function(self, name: str, schedule: str, baseline: float) -> Finding:
        named, significant = named_maps(name)
        table = self.table(schedule, baseline).loc[name]
        rows = table.loc[CHAOTIC]
        text = (
            f"WOA's mean is {table['mean']['WOA']:.3g}. Of the ten variants, "
            f"{rows.gain.sum()} beat it significantly and {rows.loss.sum()} lose significantly"
        )
        if (rows.gain | rows.loss).any() and rows.negligible.all():
            text += ", by far too little to matter"
        if significant:
            return self.too_few or Finding(list(rows.gain[significant]), f"{text}.")
        differ = (rows.gain | rows.loss)[named]  # one or two in ten would by luck
        return self.too_few or Finding([differ.mean() <= 0.5], f"{text}.")

    def function_controlled(self, name: str, schedule: str, baseline: float) -> Finding:
        if not (significant := named_maps(name)[1]):
            return NO_GAIN
        if reason := self._uncontrolled(schedule):
            return reason
        tests = self.corrected(schedule).loc[name].loc[significant]
        text = f"Corrected for the number of tests, {_tally(tests)}"
        return Finding(list(tests.real), text)

    def exploitation(self, schedule: str, baseline: float) -> Finding:
        table = self.table(schedule, baseline).drop("WOA", level="method")
        gains = table.gain[table.index.isin(GAINS, level="function")]
        text = f"Chaos wins {gains.sum()} of those {len(gains)} comparisons significantly."
        return self.too_few or _most_maps(gains, text)

    def exploitation_controlled(self, schedule: str, baseline: float) -> Finding:
        if reason := self._uncontrolled(schedule):
            return reason
        tests = {one.name: self.corrected(one.value) for one in READINGS["schedule"]}
        tests = {k: t[t.index.isin(GAINS, level="function")] for k, t in tests.items()}
        text = "Here budgets are equal, and the number of tests is corrected for. " + " ".join(
            f"With {name}, {_tally(found)}" for name, found in tests.items()
        )
        real = self.corrected(schedule).real
        return _most_maps(real[real.index.isin(GAINS, level="function")], text)

    def best_maps(self, schedule: str, baseline: float) -> Finding:
        means = self.table(schedule, baseline)["mean"].unstack()
        if len(means) < len(PAPER_FUNCTIONS):
            return Finding([], "It needs all thirteen functions.")
        place = pd.Series(friedman(means).ranks, means.columns).rank(method="max").astype(int)
        text = (
            f"By mean rank among the eleven methods, they take places {place['CWOA4']} and "
            f"{place['CWOA8']}, and WOA place {place['WOA']}."
        )
        return self.too_few or Finding(list(place[BEST] <= 2), text)

    def best_maps_controlled(self, schedule: str, baseline: float) -> Finding:
        if not (found := self.best_maps(schedule, BASELINE)).holds:
            return found
        means = self.table(schedule, BASELINE)["mean"].unstack()
        test = friedman(means)
        ranks = pd.Series(test.ranks, means.columns)
        lead = ranks["WOA"] - ranks[BEST]
        text = (
            f"They lead WOA by {lead.iloc[0]:z.1f} and {lead.iloc[1]:z.1f} ranks, "
            f"and luck can give {test.critical_difference:.1f}."
        )
        return Finding(list((lead > test.critical_difference) & np.array(found.holds)), text)

    def _uncontrolled(self, schedule: str) -> Finding | None:
        if self.twins is None:
            return Finding([], "The controls were not run.")
        return too_few_runs(self.count, len(CHAOTIC) * self.runs(schedule).function.nunique())

    def _corrected(self, schedule: str) -> pd.DataFrame:
        """Whether each variant `wins` against WOA, and its gain is `real`: its twin's is less."""
        runs, twins = self.runs(schedule), self.twins
        assert twins is not None
        tests = rank_sums(runs)
        twins = twins[twins.mixing == schedule]
        if not set(twins.function) & set(runs.function):
            return tests.assign(real=False)
        beats_twin = rank_sums(runs, twins).wins.reindex(tests.index, fill_value=False)
        return tests.assign(real=tests.wins & beats_twin)


def _tally(tests: pd.DataFrame) -> str:
    text = f"chaos beats WOA in {tests.wins.sum()} of {len(tests)} comparisons"
    if tests.wins.any():
        text += f", and in {tests.real.sum()} of those the map also beats its own values shuffled"
    return f"{text}."


def _most_maps(gains: pd.Series, text: str) -> Finding:
    """A comparison for each function: whether more than half of the maps gain on it."""
    if gains.empty:
        return Finding([], "None of its functions was run.")
    return Finding(list(gains.groupby("function").mean() > 0.5), text)
