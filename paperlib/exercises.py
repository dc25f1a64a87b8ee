"""Tells a student whether the answer to an exercise is right."""

from collections.abc import Callable
from typing import Any

import numpy as np

_marking = False


def check(answer: Callable[[], Any], test: Callable[[Any], Any], hint: str) -> None:
    """Print whether an exercise is right, not yet tried, or wrong, with a hint.

    `answer` fetches the student's answer, as in `lambda: shares` or `lambda: objective(D)`.
    It is not yet tried while it is `...`, or a list, tuple or dictionary that holds `...`.
    `test` is given the answer. It returns True, False, or a hint to give in place of `hint`.
    An answer that makes either function raise an error is wrong.
    """
    try:
        given = answer()
        outcome = ... if _blank(given) else test(given)
    except Exception as error:
        outcome = f"{hint}\nYour answer led to {type(error).__name__}: {error}"

    if outcome is True or outcome is np.True_:
        print("Right.")
        return
    if outcome is ...:
        verdict = "Not yet tried: put your answer in place of the three dots, and run both cells."
    else:
        verdict = f"Wrong. Hint: {outcome if isinstance(outcome, str) else hint}"
    if _marking:
        raise AssertionError(verdict)
    print(verdict)


def marking(on: bool = True) -> None:
    """Make every later `check` raise an error unless it is right, which is how nbgrader marks."""
    global _marking
    _marking = on


def _blank(answer: Any) -> bool:
    if isinstance(answer, dict):
        answer = list(answer.values())
    return any(map(_blank, answer)) if isinstance(answer, list | tuple) else answer is ...
