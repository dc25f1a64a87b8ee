"""The papers' data: every CSV file in data/, and Paper A's two synthetic sets.

The synthetic sets use the shapes and constants of Jeroen Kools's generators ("6 functions for
generating artificial datasets", MATLAB Central File Exchange 41459), whose names Paper A uses.
"""

from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO

import numpy as np

from paperlib.checks import Seed, choice, generator
from paperlib.files import DATA


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows of features, and each row's class as a position in the sorted `target_names`."""

    data: np.ndarray  # float64
    target: np.ndarray
    feature_names: list[str]
    target_names: list[str]


def crescent_full_moon(rng: np.random.Generator) -> dict[str, np.ndarray]:
    """A disc of 250 points, cupped by a half ring of 750."""

    def polar(angle: np.ndarray, radius: np.ndarray) -> np.ndarray:
        return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])

    U = rng.random
    return {
        "full_moon": polar(2 * np.pi * U(250), 5 * np.sqrt(U(250))),
        "crescent": polar(np.pi * (1 + U(750)), 10 + 5 * np.sqrt(U(750))),
    }


def half_kernel(rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Two nested half ellipses of 500 noisy points each."""

    def arc(r: float) -> np.ndarray:
        phi = np.pi * rng.random(500)
        points = np.column_stack([-20 + r * np.sin(phi), 0.6 * r * np.cos(phi)])
        return points + rng.uniform(-2, 2, points.shape)

    return {"inner": arc(20), "outer": arc(35)}


_GENERATORS = {"crescent_full_moon": crescent_full_moon, "half_kernel": half_kernel}


def dataset_names() -> list[str]:
    """Every name that `load_dataset` knows."""
    return sorted({path.stem for path in DATA.glob("*.csv")} | set(_GENERATORS))


def load_dataset(name: str, *, seed: Seed = 0) -> Dataset:
    """The data set `name`, unscaled, with gaps filled by their column's median.

    The UCI sets are "iris", "wine", "zoo", "balance_scale", "user_knowledge", "breast_cancer",
    "seeds" and "fertility". "crescent_full_moon" and "half_kernel" are 1,000 points generated
    from `seed`, which has no effect on the others.
    """
    name = choice("The data set", name, dataset_names())
    if name in _GENERATORS:
        groups = _GENERATORS[name](generator("seed", seed))
        features, data = ["x", "y"], np.vstack(list(groups.values()))
        classes = [label for label, points in groups.items() for _ in points]
    else:
        features, data, classes = _parse(f"{name}.csv", (DATA / f"{name}.csv").read_bytes())
    names, target = np.unique(classes, return_inverse=True)
    return Dataset(data.copy(), target, list(features), names.tolist())


@lru_cache(16)  # an experiment loads its data in every run
def _parse(file: str, content: bytes) -> tuple[list[str], np.ndarray, list[str]]:
    """The feature names, features and classes in a tidy file."""
    import pandas as pd

    layout = "a data set is UTF-8 CSV: a header, then rows of numbers that end with the class"
    try:
        source = BytesIO(content.lstrip())
        cells = pd.read_csv(source, header=None, dtype=str, na_filter=False, skip_blank_lines=False)
    except ValueError as error:
        raise ValueError(f"{file}: {str(error).strip()}; {layout}") from None
    cells = cells.map(str.strip)
    cells = cells[(cells != "").any(axis=1)]
    if len(cells) < 2:
        raise ValueError(f"{file} has no rows; {layout}")
    header, text, classes = cells.iloc[0].tolist(), cells.iloc[:, :-1], cells.iloc[1:, -1]
    is_number = np.isfinite(text.apply(pd.to_numeric, errors="coerce").astype(float))
    if is_number.iloc[0].all():
        raise ValueError(f"{file} starts with {header}; {layout}")
    if not (tidy := (is_number | (text == "")).iloc[1:].all(axis=1) & (classes != "")).all():
        row = int(tidy.idxmin())
        raise ValueError(f"{file}, row {row + 1} is {cells.loc[row].tolist()}; {layout}")
    data = text.where(is_number).iloc[1:].astype(float)  # unlike to_numeric, to the last digit
    if (empty := data.isna().all()).any():
        raise ValueError(f"{file}: the column {header[empty.argmax()]!r} is empty")
    return header[:-1], np.array(data.fillna(data.median()), order="C"), classes.tolist()
