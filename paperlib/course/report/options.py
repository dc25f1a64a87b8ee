"""What a user can choose, in `paperlib cluster` and in lesson 10 alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from paperlib.checks import choice, whole_number
from paperlib.course.parameters import coerce

METHODS = ("auto", "fcm", "kernel", "elliptical", "spectral")

# Each option's default, which also gives its type, and its help.
CLUSTERING: dict[str, tuple[Any, str]] = {
    "columns": (
        [],
        "the columns to cluster on, such as height,weight (default: every measurement)",
    ),
    "categorical": ([], "columns of categories to cluster on as well, such as sex,region"),
    "label": ("", "a column of known classes: compared with the clusters, never clustered on"),
    "scaling": ("standard", "standard (default), range, none, or rows for time courses"),
    "method": ("", "auto (default), fcm, kernel, elliptical or spectral"),
    "n_clusters": ("auto", "the number of clusters (default: auto, which may find none)"),
    "max_clusters": (60, "the most that auto considers (default: 60)"),
    "m": ("auto", "the fuzzifier, above 1 (default: auto)"),
    "seed": (0, "the seed of the random numbers (default: 0)"),
}
READING: dict[str, tuple[Any, str]] = {
    "sep": ("", "the separator, such as ';' or tab"),
    "decimal": ("", "the decimal mark"),
    "thousands": ("", "the mark between thousands"),
    "header": ("", "the number of the row of names, or false for none"),
    "encoding": ("", "such as cp1251"),
    "sheet": ("", "a workbook's sheet"),
    "missing": ([], "further words or codes that mean a gap, such as --missing=-999,n.d."),
    "text": ([], "columns to keep as text"),
    "skip_rows": ([], "the numbers of rows to leave out"),
}


@dataclass(frozen=True)
class Options:
    """The checked options."""

    columns: list[str]
    categorical: list[str]
    label: str
    scaling: str
    method: str
    n_clusters: int | str
    max_clusters: int
    m: float | str
    seed: int
    reading: dict[str, Any]

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        """From values as typed, among any others. An absent option takes its default."""
        from paperlib.clustering.base import check_m  # slow to import, for --help

        own, reading = (
            {name: _typed(name, given.get(name, default), default) for name, (default, _) in group}
            for group in (CLUSTERING.items(), READING.items())
        )
        own["method"] = choice("method", own["method"] or "auto", METHODS)
        own["scaling"] = own["scaling"].lower()
        whole_number("seed", own["seed"], 0, 2**32 - 1)
        whole_number("max_clusters", own["max_clusters"], 2, 100)
        if own["n_clusters"] != "auto":
            whole_number("n_clusters", own["n_clusters"], 1, 100)
        if own["m"] != "auto":
            check_m(own["m"])
        return cls(**own, reading=reading)


def _typed(name: str, value: Any, default: Any) -> Any:
    if isinstance(default, list) and isinstance(value, list | tuple):
        return [str(item) for item in value]
    if default == "" and not isinstance(value, str):  # in a notebook: header = False, sheet = None
        return "" if value is None else str(value)
    return coerce(name, value, default)
