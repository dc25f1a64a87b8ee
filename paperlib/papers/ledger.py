"""The papers' claims, each judged from recorded runs by a stated rule."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

NOT_TESTABLE = "not testable"


class Claim(NamedTuple):
    """One row of the ledger."""

    id: str  # the paper, then a short name: "A iris fitness", "B F5"
    section: str
    claim: str
    printed: str
    measured: str  # with its spread
    verdict: str  # by the paper's own test
    controls: str  # whether it survives the controls
    evidence: str  # what the controls measured


def verdict(holds: Iterable[bool]) -> str:
    """By the paper's own test: whether all, some or none of a claim's comparisons come out so."""
    return _grade(holds, "reproduced", "partly", "not reproduced")


def survival(holds: Iterable[bool]) -> str:
    """The same, for the comparisons under the controls."""
    return _grade(holds, "survives", "partly survives", "does not survive")


def ledger(claims: Iterable[Claim]) -> pd.DataFrame:
    """The claims as a table, indexed by id."""
    return pd.DataFrame(claims, columns=list(Claim._fields)).set_index("id")


def _grade(holds: Iterable[bool], every: str, some: str, none: str) -> str:
    outcomes = [bool(outcome) for outcome in holds]
    if not outcomes:
        return NOT_TESTABLE
    return every if all(outcomes) else some if any(outcomes) else none
