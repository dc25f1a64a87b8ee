"""Which of a table's columns are measurements."""

import re

import numpy as np
import pandas as pd

_ID = re.compile(
    r"id .*|(.* )?((customer|user|patient|sample|subject|order|row|record)?id|uuid|identifier"
    r"|zip|(zip|post)?code|phone)( \d+)?"
    r"|(.* )?(sample|subject|patient|participant|specimen|animal|customer|record|row|case|serial"
    r"|plot|batch|run|trial|replicate|tag) ?(no|nr|num|number|index)"
)
_PERHAPS_ID = re.compile(r"index|row|unnamed 0|.* (no|nr|num|number|key)|nr|key|serial")
_LABEL = re.compile(r"class|label|target|(new )*(cluster|membership \d+)")


def is_counter(values: np.ndarray) -> bool:
    """Whether whole numbers are packed too closely, for so few ties, to be measurements."""
    n, steps = len(values), np.diff(np.unique(values))
    ties, rising = n - 1 - len(steps), (np.diff(values) > 0).all()
    if n >= 20 and (np.diff(values) == 1).mean() > 0.75:  # it starts again, as for each site
        return True
    if n < 3 or ties > n / 50:
        return False
    if (steps == steps[0]).all() and (n >= 6 or (rising and steps[0] == 1)):
        return True
    step = np.sort(steps)[: 1 + 9 * len(steps) // 10].mean()  # a few jumps do not count
    if rising and n >= 6 and step <= 2:
        return True
    expected = (n - 1) / (2 * step)  # ties among n measurements that lie so closely
    return bool(expected >= 7 + 5 * ties and (rising or step <= 10))


def why_left_out(column: pd.Series, named: bool = False) -> str:
    """Why a column is no measurement, or "". One that the user `named` need only vary."""
    if column.dtype.kind not in "biuf" and column.notna().any():
        return f"text, such as {str(column.dropna().iloc[0])[:30]!r}"
    values = column.to_numpy(float)
    values = values[np.isfinite(values)]
    if not len(values) or values.min() == values.max():
        return "constant" if len(values) else "empty"
    if named:
        return ""
    words = " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(column.name))))
    name, whole = words.lower(), (values == np.floor(values)).all()
    if _ID.fullmatch(name) or (
        whole and _PERHAPS_ID.fullmatch(name) and len(np.unique(values)) > 0.9 * len(values)
    ):
        return "named like an id"
    if _LABEL.fullmatch(name):
        return "named like a label"
    if column.dtype.kind == "b":
        return "true or false"
    if 2 * len(values) < len(column):
        return "more than half gaps"
    return "a counter, like an id" if whole and is_counter(values) else ""
