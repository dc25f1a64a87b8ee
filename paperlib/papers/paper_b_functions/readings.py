"""What Paper B leaves open about its Table 3, and the runs under each reading."""

from collections.abc import Iterable

import pandas as pd

from paperlib.experiments.runner import Experiment
from paperlib.papers.ledger import Reading
from paperlib.papers.paper_b_functions.protocol import CHAOTIC, PAPER_FUNCTIONS, reading_run

READINGS = {
    "schedule": (
        Reading(
            "small fading chaos",
            "faded",
            'mixing="faded": a = (2 + 0.05z)(1 - t/T)',
            'Section 3.1 normalises the map to [0, 0.05], adds it to a, and says that a factor "is '
            'reduced throughout iterations". It fits the printed means on F2.',
        ),
        Reading(
            "small lasting chaos",
            "added",
            'mixing="added": a = 2(1 - t/T) + 0.05z',
            "The equation that says what is reduced is lost. It fits the means on F2 too.",
        ),
        Reading(
            "large chaos",
            "replaced",
            'mixing="replaced": a = 2z',
            'Section 3.1 also says that a "has been replaced by chaotic maps". But Figure 4 is '
            'captioned "sum", and this misses the means on F2 by many powers of ten.',
        ),
    ),
    "baseline": (
        Reading("a 50-whale WOA", 1.0, "population=50", "Section 4 states 50 for every method."),
        Reading(
            "a 30-whale WOA",
            0.6,  # of the variants' population
            "population=30",
            "It contradicts section 4, but fits WOA's printed means on F5 and F6, and the small "
            "p-values on F2. It does not fit the means on F8 and F13.",
        ),
    ),
}
SCHEDULE, BASELINE = (readings[0].value for readings in READINGS.values())


def other_readings(
    functions: Iterable[str] = PAPER_FUNCTIONS,
    runs: int = 30,
    population: int = 50,
    iterations: int = 1000,
    seed: int = 0,
) -> Experiment:
    """The cells of Table 3 that each reading but the main one changes."""
    changed = [
        (label, one.value, BASELINE) for one in READINGS["schedule"][1:] for label in CHAOTIC
    ]
    changed += [("WOA", SCHEDULE, one.value) for one in READINGS["baseline"][1:]]
    cases = [
        {"function": name, "method": method, "mixing": mixing, "whales": whales}
        for name in functions
        for method, mixing, whales in changed
    ]
    settings = {"population": population, "iterations": iterations}
    return Experiment("paper_b_table3_readings", reading_run, cases, runs, seed, settings)


def under(
    table3: pd.DataFrame, others: pd.DataFrame, schedule: str = SCHEDULE, baseline: float = BASELINE
) -> pd.DataFrame:
    """The runs of the paper's Table 3 under a reading, without any added function or method."""
    runs = pd.concat([table3.assign(mixing=SCHEDULE, whales=BASELINE), others], ignore_index=True)
    woa = (runs.method == "WOA") & (runs.whales == baseline)
    chaotic = runs.method.isin(CHAOTIC) & (runs.mixing == schedule)
    return runs[(woa | chaotic) & runs.function.isin(PAPER_FUNCTIONS)]


EXPERIMENTS = (other_readings,)
