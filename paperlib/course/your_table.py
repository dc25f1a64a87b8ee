"""A reader's own table, as a data set for the papers' studies."""

import hashlib
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from paperlib.checks import whole_number
from paperlib.clustering.fcm import FuzzyCMeans
from paperlib.course.table_options import read_with_parameters
from paperlib.features import prepare
from paperlib.files import write_atomically

MAX_VALUES = 1_000_000  # rows × columns: a study passes over them some fifty million times
MAX_CLUSTERS = 100
READ_OPTIONS = (
    "sep",
    "decimal",
    "thousands",
    "header",
    "encoding",
    "sheet",
    "missing",
    "skip_rows",
)


def store_table(parameters: Mapping[str, Any], out: Path) -> str:
    """Read the table that a lesson's parameters describe, and save its arrays for the workers.

    The name of the file, which is returned, is a hash of them: an edited table is a new one.
    """
    path, label, n_clusters = (parameters[name] for name in ("path", "label", "n_clusters"))
    if not (file := Path(path).expanduser()).is_file():
        raise ValueError(f"path: there is no file {path!r}")
    table = read_with_parameters(file, **{name: parameters[name] for name in READ_OPTIONS})
    if bool(label) == (n_clusters is not None):
        raise ValueError(
            "give either label, the column of known classes, or else n_clusters. "
            f"The columns of {file.name} begin: {', '.join(map(str, table.columns[:20]))}"
        )
    features = prepare(table, parameters["columns"], label, parameters["scaling"])
    X = features.X
    whole_number("the table's rows × columns", X.size, 1, MAX_VALUES)
    if parameters["scaling"].lower() == "none":
        X = X + features.origin  # as in the papers, whose optimisers depend on the origin
    if label:
        y, classes = pd.factorize(table[label][features.kept])
        X, y, c = X[y >= 0], y[y >= 0], len(classes)  # a row with no class cannot be scored
        whole_number(f"the number of classes in {label!r}", c, 2, MAX_CLUSTERS)
    else:
        c = whole_number("n_clusters", n_clusters, 2, MAX_CLUSTERS)
    if c >= len(np.unique(X, axis=0)):
        raise ValueError(f"{c} clusters need more than {c} different rows")
    if not label:
        y = FuzzyCMeans(c, random_state=0).fit(X).labels_
        if len(set(y)) < c:
            raise ValueError(f"FuzzyCMeans finds only {len(set(y))} clusters: lower n_clusters")
        print("With no label, the 'classes' below are the clusters that FuzzyCMeans finds.")

    print(f"{file.name}: {len(X):,} of {len(table):,} rows, {X.shape[1]} features, {c} classes.")
    if gaps := features.gaps[features.kept].sum():
        print(f"Gaps filled from similar rows: {gaps:,}.")
    for name, reason in features.left_out.items():
        print(f"Left out {name!r}: {reason}.")
    content = io.BytesIO()
    np.savez(content, X=X, y=y)
    name = hashlib.sha256(repr(X.shape).encode() + X.tobytes() + y.tobytes()).hexdigest()[:16]
    write_atomically(stored := out.resolve() / "inputs" / f"{name}.npz", content.getvalue())
    return str(stored)
