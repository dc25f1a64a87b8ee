import numpy as np
import pytest

from paperlib.exercises import check, marking


def near_two(answer):
    return "too big" if np.any(np.greater(answer, 9)) else np.isclose(answer, 2).all()


@pytest.fixture
def marked():
    marking()
    yield
    marking(False)


ANSWERS = [
    (2.0, "Right.\n"),
    (np.array([2, 2]), "Right.\n"),
    (..., "Not yet tried"),
    ([2, ...], "Not yet tried"),
    ({"a": (2, ...)}, "Not yet tried"),
    (3, "Wrong. Hint: think\n"),
    (np.nan, "Wrong. Hint: think\n"),
    (10, "Wrong. Hint: too big\n"),
    ("banana", "Wrong. Hint: think\nYour answer led to"),
    (None, "Wrong. Hint: think\nYour answer led to TypeError"),
]


@pytest.mark.parametrize(("answer", "verdict"), ANSWERS)
def test_the_verdict_is_printed(capsys, answer, verdict):
    check(lambda: answer, near_two, "think")
    assert capsys.readouterr().out.startswith(verdict)


@pytest.mark.parametrize(("answer", "verdict"), ANSWERS[2:])
def test_marking_raises_unless_right(marked, answer, verdict):
    check(lambda: 2, near_two, "think")
    with pytest.raises(AssertionError, match=verdict.strip()):
        check(lambda: answer, near_two, "think")


def test_an_answer_that_raises_is_wrong(capsys):
    check(lambda: 1 / 0, near_two, "think")
    assert "Your answer led to ZeroDivisionError" in capsys.readouterr().out


@pytest.mark.parametrize("outcome", [1, [False], np.array([True, False]), None])
def test_only_true_is_right(capsys, outcome):
    check(lambda: 2, lambda _: outcome, "think")
    assert capsys.readouterr().out == "Wrong. Hint: think\n"
