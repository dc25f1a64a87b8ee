"""Every claim of both papers, with both verdicts, from one call."""

from typing import Any, NamedTuple

import pandas as pd

from paperlib.checks import whole_number
from paperlib.experiments.runner import Folder, run
from paperlib.papers import controls
from paperlib.papers.ledger import Claim
from paperlib.papers.paper_a import claims as paper_a
from paperlib.papers.paper_a.protocol import experiment
from paperlib.papers.paper_b_clustering import claims as paper_b_clustering
from paperlib.papers.paper_b_clustering.protocol import clustering
from paperlib.papers.paper_b_clustering.readings import other_readings as clustering_readings
from paperlib.papers.paper_b_functions import claims as paper_b_functions
from paperlib.papers.paper_b_functions.protocol import table3
from paperlib.papers.paper_b_functions.readings import other_readings as table3_readings

LIMITS = {"runs": (2, 4_000), "population": (5, 100_000), "iterations": (3, 100_000)}


class Findings(NamedTuple):
    claims: list[Claim]
    tables: dict[str, pd.DataFrame]  # each experiment's runs
    provenance: list[str]  # a sentence for each


def overrides(**given: int | None) -> dict[str, Any]:
    """Those of runs, population and iterations that are not None, if every study can use them."""
    return {
        k: whole_number(k, value, *LIMITS[k]) for k, value in given.items() if value is not None
    }


def every_claim(
    *,
    seed: int = 0,
    runs: int | None = None,
    population: int | None = None,
    iterations: int | None = None,
    out: Folder | None = None,
    recompute: bool = False,
) -> Findings:
    """Read or run the experiments that the claims rest on, and judge them.

    None leaves each its own protocol: Paper A's has fewer iterations.
    """
    protocol = overrides(runs=runs, population=population, iterations=iterations)
    experiments = {
        "paper_a": experiment(seed=seed, **protocol),
        "table3": table3(seed=seed, **protocol),
        "table3 readings": table3_readings(seed=seed, **protocol),
        "twins": controls.twins(seed=seed, **protocol),
        "clustering": clustering(seed=seed, **protocol),
        "clustering readings": clustering_readings(seed=seed, **protocol),
    }
    results = {name: run(one, out=out, recompute=recompute) for name, one in experiments.items()}
    tables = {name: result.table for name, result in results.items()}
    claims = [
        *paper_a.claims(tables["paper_a"]),
        *paper_b_functions.claims(tables["table3"], tables["table3 readings"], tables["twins"]),
        *paper_b_clustering.claims(tables["clustering"], tables["clustering readings"]),
    ]
    return Findings(claims, tables, [result.provenance for result in results.values()])
