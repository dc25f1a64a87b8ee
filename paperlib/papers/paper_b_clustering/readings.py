"""What Paper B leaves open about its Tables 4 to 6, and the runs under each reading."""

from dataclasses import replace
from typing import Any

import pandas as pd

from paperlib.experiments.runner import Experiment
from paperlib.papers.ledger import Reading
from paperlib.papers.paper_b_clustering.protocol import (
    CHEBYSHEV,
    NORMALIZED,
    UNNORMALIZED,
    clustering,
)
from paperlib.papers.paper_b_functions import readings as of_functions

READINGS = {
    # Lasting chaos is within 0.05 of fading chaos, and Table 3 cannot tell them apart.
    "schedule": tuple(one for one in of_functions.READINGS["schedule"] if one.value != "added"),
    "unnormalised": (
        Reading(
            "the raw map in place of a",
            "replaced",
            'normalized=False, mixing="replaced": a = x',
            'Section 3.1 says that a "has been replaced by chaotic maps", and speaks of adding '
            "them only once they are normalised. Section 4.4 describes runs that scatter widely, "
            "as these do.",
        ),
        Reading(
            "the raw map added to a",
            "added",
            'normalized=False, mixing="added": a = 2(1 - t/T) + x',
            "It is the least change: the normalised sum, without the normalising. But its runs "
            "scatter no more than the normalised ones.",
        ),
    ),
    "labels": (
        Reading(
            "Chebyshev labels",
            "metric",
            'metric="chebyshev"',
            'Sections 4.4 and 5 say that "all distances" in FCM become Chebyshev distances.',
        ),
        Reading(
            "Euclidean labels",
            "euclidean",
            'metric="chebyshev", labels_by="euclidean"',
            "The paper never says how rows get their labels. If one routine scored every "
            "algorithm's centres, it would use the Euclidean distance.",
        ),
    ),
}
SCHEDULE, RAW_MAP, LABELS = (readings[0].value for readings in READINGS.values())
BEARS_ON = {
    "schedule": (*NORMALIZED, *CHEBYSHEV),
    "unnormalised": tuple(UNNORMALIZED),
    "labels": tuple(CHEBYSHEV),
}


def other_readings(**protocol: Any) -> Experiment:
    """The runs that each other reading changes. Other labels need none of their own."""
    main = clustering(**protocol, name="paper_b_clustering_readings")
    cases = [
        case | {"mixing": reading.value}
        for case in main.cases
        for point in ("schedule", "unnormalised")
        if case["algorithm"] in BEARS_ON[point]
        for reading in READINGS[point][1:]
    ]
    return replace(main, cases=cases)


def under(
    runs: pd.DataFrame,
    others: pd.DataFrame,
    schedule: str = SCHEDULE,
    unnormalised: str = RAW_MAP,
    labels: str = LABELS,
) -> pd.DataFrame:
    """The runs of the main reading, with those that another reading changes exchanged."""
    for point, mixing in {"schedule": schedule, "unnormalised": unnormalised}.items():
        if mixing != READINGS[point][0].value:
            changed = others[others.algorithm.isin(BEARS_ON[point]) & (others.mixing == mixing)]
            runs = pd.concat([runs[~runs.algorithm.isin(BEARS_ON[point])], changed])
    runs = runs.reset_index(drop=True)
    if labels == "euclidean":
        runs = runs.assign(**{k: runs[f"{k}_euclidean"].fillna(runs[k]) for k in ("rand", "ari")})
    return runs


EXPERIMENTS = (other_readings,)
