"""How a claim's verdicts follow from its readings."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paperlib.papers.ledger import NO_GAIN, Claim, Finding, Reading, as_html, judged, too_few_runs

POINTS = {
    "colour": [Reading(name, name, "", "") for name in ("red", "green", "blue")],
    "size": [Reading(name, name, "", "") for name in ("small", "large")],
}
PAIRS = [(colour.value, size.value) for colour in POINTS["colour"] for size in POINTS["size"]]
CLAIM = Claim("A x", "1", "It is so.", "It says so.", headline="A x")


def holding_for(pairs):
    def test(colour, size):
        return Finding([(colour, size) in pairs], f"{colour} {size}")

    return judged(CLAIM, POINTS, test, test)


@settings(derandomize=True, deadline=None)
@given(st.sets(st.sampled_from(PAIRS)))
def test_a_verdict_stands_only_if_every_reading_gives_it(pairs):
    claim = holding_for(pairs)
    agreed = {0: ("not reproduced", "does not survive"), 6: ("reproduced", "survives")}
    expected = agreed.get(len(pairs), ("depends on the reading",) * 2)
    assert (claim.verdict, claim.controls) == expected
    assert claim.readings.startswith(f"It holds under {len(pairs)} of 6 readings")
    assert claim.measured == "red small"


def test_the_readings_are_named():
    claim = holding_for(
        [("blue", "small"), ("blue", "large"), ("red", "large"), ("green", "large")]
    )
    assert claim.readings == (
        "It holds under 4 of 6 readings. It holds with blue; and with large. "
        "It fails with small and red or green."
    )


@pytest.mark.parametrize(
    ("runs", "tests", "paired", "least"),
    [(5, 1, True, "0.062"), (6, 1, True, None), (3, 1, False, "0.1"), (5, 10, False, "0.079")],
)
def test_too_few_runs_by_hand(runs, tests, paired, least):
    reason = too_few_runs(runs, tests, paired)  # 2/2⁵, 2/2⁶, 2/20 and 10 × 2/252
    assert reason is None if least is None else reason.text.endswith(f"below {least}.")


def test_details_are_folded_beneath_their_headline_as_text():
    detail = judged(CLAIM._replace(id="A y", claim="1 < 2"), {}, lambda: NO_GAIN, lambda: NO_GAIN)
    head, folded = as_html([detail, holding_for(PAIRS)]).split("<details>")
    assert "It is so." in head and "1 &lt; 2" in folded and "not testable" in folded
