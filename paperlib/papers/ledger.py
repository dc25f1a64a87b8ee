"""The papers' claims, each judged from recorded runs under every reading that bears on it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from paperlib.export import unbroken
from paperlib.statistics import rank_sum, signed_rank

ALPHA = 0.05
OUR_QUESTION = "our question"  # in place of a section, for what the paper does not claim
DEPENDS, NOT_TESTABLE = "depends on the reading", "not testable"
HOLDS, PARTLY, FAILS = "holds", "partly holds", "fails"
VERDICTS = {HOLDS: "reproduced", PARTLY: "partly", FAILS: "not reproduced"}
SURVIVALS = {HOLDS: "survives", PARTLY: "partly survives", FAILS: "does not survive"}
ANSWERS = {HOLDS: "yes", PARTLY: "partly", FAILS: "no"}


class Reading(NamedTuple):
    """One way to settle a point that a paper leaves open."""

    name: str
    value: Any
    option: str  # how to ask the library for it
    basis: str  # what speaks for it or against it, in the paper's words and numbers


OpenPoints = Mapping[str, Sequence[Reading]]  # each point's readings, the main one first


class Finding(NamedTuple):
    """What a test found under one reading."""

    holds: Sequence[bool]  # for each of a claim's comparisons; none if it cannot be tested
    text: str


NO_GAIN = Finding([], "It claims no gain, so there is nothing to control.")


class Claim(NamedTuple):
    """One row of the ledger."""

    id: str  # the paper, then a short name: "A iris fitness", "B F5"
    section: str
    claim: str
    printed: str
    measured: str = ""  # under the main reading
    verdict: str = ""  # by the paper's own test, over all the readings
    readings: str = ""  # under which of them it holds
    controls: str = ""  # whether it survives the controls, over all the readings
    evidence: str = ""  # what the controls measured
    headline: str = ""  # the id of the claim that this one is a detail of, or its own


def grade(holds: Iterable[bool]) -> str:
    """Under one reading: whether all, some or none of a claim's comparisons come out so."""
    outcomes = [bool(outcome) for outcome in holds]
    if not outcomes:
        return NOT_TESTABLE
    return HOLDS if all(outcomes) else PARTLY if any(outcomes) else FAILS


def agreed(grades: Iterable[str]) -> str:
    """Over the readings: a grade stands only if every one of them gives it."""
    first, *others = set(grades)
    return DEPENDS if others else first


def judged(
    claim: Claim, points: OpenPoints, test: Callable[..., Finding], control: Callable[..., Finding]
) -> Claim:
    """A claim with both verdicts. `test` and `control` take each open point as a keyword."""
    first, second = [], []
    for reading in combinations(points).values():
        first.append(test(**reading))
        second.append(control(**reading))
    grades, control_grades = ([grade(one.holds) for one in found] for found in (first, second))
    verdict, controls = agreed(grades), agreed(control_grades)
    ours = claim.section == OUR_QUESTION
    evidence = second[0].text
    if controls == DEPENDS:
        evidence += f" {_when(points, control_grades, {} if ours else SURVIVALS)}"
    return claim._replace(
        measured=first[0].text,
        verdict=(ANSWERS if ours else VERDICTS).get(verdict, verdict),
        readings=_which(points, grades),
        controls=(ANSWERS if ours else SURVIVALS).get(controls, controls),
        evidence=evidence,
    )


def combinations(points: OpenPoints) -> dict[tuple[str, ...], dict[str, Any]]:
    """Every way to settle all the points, the main one first: the readings' names and values."""
    return {
        tuple(one.name for one in chosen): {
            point: one.value for point, one in zip(points, chosen, strict=True)
        }
        for chosen in product(*points.values())
    }


def too_few_runs(runs: int, tests: int = 1, paired: bool = False) -> Finding | None:
    """Why nothing can be tested, if not even a clean sweep would pass Holm's correction."""
    worse, better = np.arange(runs, 2 * runs), -np.arange(runs)
    least = min(1.0, tests * (signed_rank if paired else rank_sum)(worse, better).pvalue)
    if least < ALPHA:
        return None
    corrected = f", corrected for {tests} tests," * (tests > 1)
    return Finding([], f"Too few runs: with {runs}, no p-value{corrected} is below {least:.2g}.")


def ledger(claims: Iterable[Claim]) -> pd.DataFrame:
    """The claims as a table, indexed by id."""
    return pd.DataFrame(claims, columns=list(Claim._fields)).set_index("id")


def readings_table(points: OpenPoints) -> pd.DataFrame:
    """The readings as a table, a row for each."""
    rows = [
        (
            f"{point.capitalize()}: {one.name}{' (main)' * (one is readings[0])}",
            one.basis,
            one.option,
        )
        for point, readings in points.items()
        for one in readings
    ]
    return pd.DataFrame(rows, columns=["reading", "for and against", "in the library"]).set_index(
        "reading"
    )


def as_html(claims: Sequence[Claim]) -> str:
    """The headline claims, each with its details folded beneath it."""
    parts = []
    for head in (claim for claim in claims if claim.id == claim.headline):
        details = [claim for claim in claims if claim.headline == head.id and claim is not head]
        parts.append(f"<hr><p>{_title(head)}</p>{_body(head)}")
        if details:
            rows = "\n".join(f"<p>{_title(claim)}</p>{_body(claim)}" for claim in details)
            summary = f"<summary>Details of this claim ({len(details)})</summary>"
            parts.append(f"<details>{summary}<blockquote>{rows}</blockquote></details>")
    return "\n".join(parts)


def _title(claim: Claim) -> str:
    controls = f" Under the controls: <b>{claim.controls}</b>." * bool(claim.controls)
    return f"<b>{unbroken(claim.claim)}</b><br>Verdict: <b>{claim.verdict}</b>.{controls}"


def _body(claim: Claim) -> str:
    source = "Not a claim" if claim.section == OUR_QUESTION else f"Section {claim.section}"
    lines = {
        f"{source} of Paper {claim.id[0]}": claim.printed,
        "Our main reading": claim.measured,
        "All readings": claim.readings,
        "Controls": claim.evidence,
    }
    items = "".join(f"<li><i>{name}.</i> {unbroken(s)}</li>" for name, s in lines.items() if s)
    return f"<ul>{items}</ul>"


def _which(points: OpenPoints, grades: list[str]) -> str:
    """Under how many readings a claim holds, and which."""
    if NOT_TESTABLE in grades:
        return ""
    if not points:
        return "No open point bears on it."
    count = f"It holds under {grades.count(HOLDS)} of {len(grades)} readings"
    if agreed(grades) == DEPENDS:
        return f"{count}. {_when(points, grades, {})}"
    others = "" if grades[0] == HOLDS else f", and {grades[0]} under each"
    return f"{count} ({', '.join(points)}){others}."


def _when(points: OpenPoints, grades: list[str], verbs: Mapping[str, str]) -> str:
    """A sentence for each grade, which names the readings that give it."""
    graded, sentences = dict(zip(combinations(points), grades, strict=True)), []
    for outcome in (one for one in (HOLDS, PARTLY, FAILS) if one in grades):
        # A reading that settles the outcome by itself stands for all its combinations.
        cases = [
            one.name
            for readings in points.values()
            for one in readings
            if all(found == outcome for names, found in graded.items() if one.name in names)
        ]
        partners: dict[str, list[str]] = {}
        for names, found in graded.items():
            if found == outcome and not set(names) & set(cases):
                partners.setdefault(names[-1], []).append(" and ".join(names[:-1]))
        cases += [f"{last} and {' or '.join(others)}" for last, others in partners.items()]
        sentences.append(f"It {verbs.get(outcome, outcome)} with {'; and with '.join(cases)}.")
    return " ".join(sentences)
