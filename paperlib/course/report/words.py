"""The findings in plain words."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from paperlib.clustering.choice import Choice
from paperlib.course.report.findings import Findings, Placed
from paperlib.course.report.segments import Segments
from paperlib.features import as_categories

FIRM, SHAKY = 0.85, 0.6  # a cluster's stability
APART = 2  # its separation
BLURRED = 0.25  # the share of ambiguous rows
SHAPES = {"compact": "compact", "elliptical": "elongated", "curved": "curved or irregular"}


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * int(n != 1)}"


def amount(value: float, unit: str = "", spread: float = 0) -> str:
    """A number with its unit, in three digits or as many as show a hundredth of `spread`."""
    if np.isnan(value):
        return "–"
    digits = 3
    if value and spread:
        digits = int(np.clip(np.ceil(np.log10(abs(value) / spread)) + 2, 3, 12))
    if 1000 <= abs(value) < 1e15:
        digits = max(digits, len(f"{abs(value):.0f}"))
    text = f"{float(f'{value:.{digits}g}'):,.15g}"
    if unit in ("$", "£", "¥"):
        return f"{'-' * int(value < 0)}{unit}{text.lstrip('-')}"
    return f"{text}{'' if unit in ('', '%') else ' '}{unit}"


def in_units(found: Findings, name: str, *values: float) -> str:
    """A value of a column, or a range of them."""
    unit = found.placed.source.table.attrs["units"].get(name, "")
    low, high = found.values[name].quantile([0.1, 0.9])
    return " to ".join(dict.fromkeys(amount(value, unit, high - low) for value in values))


def some(names: Sequence[str], most: int = 4) -> str:
    """Up to `most` names, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def headline(found: Findings) -> str:
    rows, c = count(len(found.features.X), "row"), found.shown.n_clusters
    if c == 1:
        return f"The {rows} are treated as one group"
    if found.placed.one_cloud:
        return f"No separate groups were found among the {rows}"
    asked = "" if found.options.n_clusters == "auto" else ", the number that was asked for"
    if found.shown.is_cut:
        return f"The {rows} are cut into {c} parts{asked}"
    return f"The {rows} fall into {c} groups{asked}"


def verdict(found: Findings) -> str:
    """How sure the headline is."""
    shown, c = found.shown, found.shown.n_clusters
    if c == 1:
        return "No split was tried."
    if found.placed.one_cloud:
        few = " With so few rows, real groups could be missed." * (len(found.features.X) < 100)
        return (
            f"They form one cloud, with no gap that chance would not explain.{few} Below is its "
            f"best cut into {c} parts: a convenience, like small and large, and no discovery."
        )
    if shown.is_cut:
        return (
            f"The rows give no evidence of {c} separate groups: some of these parts run into one "
            "another, so their borders are a convenience. Without a number, the search says how "
            "many groups there are."
        )
    firm, shaky = (shown.stability >= FIRM).sum(), (shown.stability < SHAKY).sum()
    between = found.placed.ambiguous.mean()
    clear = firm == c and (shown.separation >= APART).all() and between < BLURRED
    level = "Sure" if clear else "Not sure" if shaky else "Fairly sure"
    text = (
        f"{level}: {'all' if firm == c else f'{firm} of the {c}'} came back nearly unchanged when "
        "the search was repeated on random samples of the rows."
    )
    if between >= BLURRED:
        text += f" But they blend into one another: {between:.0%} of the rows lie between two."
    if shaky:
        text += f" Do not rely on the {count(shaky, 'group')} marked unreliable."
    if found.options.n_clusters == "auto" and c == found.options.max_clusters:
        text += " No larger number was tried, so there may be more."
    if categories := list(found.features.transformer.categories_):
        text += f" Rows that differ in {some(categories)} lie apart for that reason alone."
    return text


def sureness(choice: Choice, k: int) -> str:
    """A few words on the model's cluster k."""
    if choice.is_cut or choice.n_clusters == 1:
        return ""
    stability = choice.stability[k]
    word = "firm" if stability >= FIRM else "fairly firm" if stability >= SHAKY else "unreliable"
    return word + ", overlaps another" * int(choice.separation[k] < APART)


def traits(found: Findings) -> list[list[str]]:
    """For each cluster, up to three things that best tell its rows from the others."""
    c = found.shown.n_clusters
    members = [found.members(k) for k in range(c)]
    medians = pd.DataFrame([found.values[own].median() for own in members])
    described: list[list[str]] = []
    for k, own in enumerate(members):
        others = ~own & ~found.placed.outlier
        if not (own.any() and others.any()):
            described.append([])
            continue
        scored = _categories(found, own, others)
        if found.options.scaling == "rows":
            scored.append((2, _course(found, own)))
        else:
            scored += _measurements(found, own, others, medians, k)
        best = [text for score, text in sorted(scored, key=lambda s: -s[0])[:3] if score > 0.4]
        described.append(best or ["no single column sets it apart: see the map"])
    return described


def _measurements(
    found: Findings, own: np.ndarray, others: np.ndarray, medians: pd.DataFrame, k: int
) -> list[tuple[float, str]]:
    """Columns, scored by the share of other rows outside the cluster's usual range."""
    low, high = (found.values[own].quantile(q, interpolation="nearest") for q in (0.1, 0.9))
    rest = found.values[others]
    below, above = (rest < low).mean(), (rest > high).mean()
    scored = []
    for name, score in (below + above).nlargest(3).items():
        word = "high" if below[name] > above[name] else "low"
        if medians[name].rank(ascending=word == "low")[k] == 1 and len(medians) > 2:
            word += "est"
        elif min(below[name], above[name]) > score / 4:
            word = "middling"
        usual = in_units(found, name, low[name], high[name])
        scored.append((score, f"{word} {name}: mostly {usual}"))
    return scored


def _categories(found: Findings, own: np.ndarray, others: np.ndarray) -> list[tuple[float, str]]:
    """Categories, scored by how much commoner they are in the cluster."""
    scored = []
    for name in found.features.transformer.categories_:
        kinds = as_categories(found.placed.source.table[name])[found.features.kept]
        inside, outside = (kinds[rows].value_counts(normalize=True) for rows in (own, others))
        if len(inside):
            lead = inside.sub(outside, fill_value=0)[inside.index]
            kind = lead.idxmax()
            shares = f"{inside[kind]:.0%} of its rows, {outside.get(kind, 0):.0%} of the others"
            scored.append((lead[kind], f"{name} is {kind}: {shares}"))
    return scored


def _course(found: Findings, own: np.ndarray) -> str:
    names = found.features.columns
    shape = found.features.X[own, : len(names)].mean(axis=0)
    peak, trough = (
        f"{name} (typically {in_units(found, name, found.values[name][own].median())})"
        for name in (names[shape.argmax()], names[shape.argmin()])
    )
    return f"highest at {peak}, lowest at {trough}"


def columns_left_out(found: Findings) -> str:
    by_reason = defaultdict(list)
    for name, reason in found.features.left_out.items():
        by_reason[reason.partition(", such as")[0]].append(name)
    return "; ".join(f"{some(names)} ({reason})" for reason, names in by_reason.items())


def row_notes(placed: Placed) -> list[str]:
    """What happened to the rows that were not simply clustered."""
    features = placed.source.features
    flat = ", or flat" * (features.transformer.scaling_ == "rows")
    notes = {
        f"not clustered (over half missing{flat})": (~features.kept).sum(),
        "far from all the rest": placed.outlier.sum(),
        "with gaps, estimated from similar rows": (features.gaps[features.kept] > 0).sum(),
        "between two groups": 0 if placed.one_cloud else placed.ambiguous.sum(),
    }
    for name, known in features.transformer.categories_.items():
        new = ~as_categories(placed.source.table[name]).dropna().isin(known)
        notes[f"with a value of {name} not seen before"] = new.sum()
    return [f"{count(n, 'row')} {note}" for note, n in notes.items() if n]


def picture_headline(found: Segments) -> str:
    c = found.choice.n_clusters
    if found.options.n_clusters != "auto":
        return f"The image is divided into {count(c, 'segment')}, the number that was asked for"
    if found.choice.is_cut:
        return f"The image has no distinct segments, and is only cut into {c} shades"
    return f"The image has {count(c, 'segment')}"
