"""The papers' data: every CSV file in data/, and Paper A's two synthetic sets."""

import csv
from dataclasses import dataclass
from math import isfinite
from pathlib import Path

import numpy as np

from paperlib.checks import Seed, choice, generator
from paperlib.files import DATA


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows of features, and each row's class as a position in the sorted `target_names`."""

    data: np.ndarray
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

    `seed` picks the sample of a synthetic set, and has no effect on the others.
    """
    name = choice("The data set", name, dataset_names())
    if name in _GENERATORS:
        groups = _GENERATORS[name](generator("seed", seed))
        features, data = ["x", "y"], np.vstack(list(groups.values()))
        classes = [label for label, points in groups.items() for _ in points]
    else:
        features, data, classes = _read(DATA / f"{name}.csv")
    names, target = np.unique(classes, return_inverse=True)
    return Dataset(data, target, features, names.tolist())


def _read(path: Path) -> tuple[list[str], np.ndarray, list[str]]:
    """The feature names, features and classes in a tidy file."""
    layout = "a data set is UTF-8 CSV: a header, then rows of numbers that end with the class"
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [[cell.strip() for cell in row] for row in csv.reader(file)]
    except (UnicodeError, csv.Error) as error:
        raise ValueError(f"{path.name}: {error}; {layout}") from None
    numbered = [(line, row) for line, row in enumerate(rows, 1) if any(row)]
    if len(numbered) < 2:
        raise ValueError(f"{path.name} has no rows; {layout}")
    (_, header), *body = numbered
    if len(header) < 2 or all(map(_is_number, header[:-1])):
        raise ValueError(f"{path.name} starts with {header}; {layout}")
    for line, row in body:
        numeric = all(_is_number(cell) for cell in row[:-1] if cell)
        if len(row) != len(header) or not numeric or not row[-1]:
            raise ValueError(f"{path.name}, row {line} is {row}; {layout}")
    data = np.array([[float(cell or "nan") for cell in row[:-1]] for _, row in body])
    gaps = np.isnan(data)
    if (empty := gaps.all(axis=0)).any():
        raise ValueError(f"{path.name}: the column {header[empty.argmax()]!r} is empty")
    filled = np.where(gaps, np.nanmedian(data, axis=0), data)
    return header[:-1], filled, [row[-1] for _, row in body]


def _is_number(text: str) -> bool:
    try:
        return isfinite(float(text))
    except ValueError:
        return False
