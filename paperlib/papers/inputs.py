"""What a study runs on: the papers' data and methods, or a reader's own."""

import sys
from collections.abc import Callable
from importlib import import_module, invalidate_caches, reload
from operator import attrgetter
from typing import Any

import numpy as np

from paperlib.checks import choice
from paperlib.datasets import Dataset, load_dataset
from paperlib.experiments.record import Row
from paperlib.optimizers import METHODS

YOUR_TABLE = "your table"  # whatever its file is called, so that it never passes for a paper's


def dataset_of(case: Row) -> Dataset:
    """A case's data set: a built-in one, or the arrays in the file that its `table` names."""
    if case["dataset"] != YOUR_TABLE:
        return load_dataset(case["dataset"])
    with np.load(case["table"]) as arrays:
        X, y = arrays["X"], arrays["y"]
    return Dataset(X, y, [*map(str, range(X.shape[1]))], [*map(str, np.unique(y))])


def method_of(text: str) -> str | Callable[..., Any]:
    """The method of `minimize` that `text` names: a built-in one, or `module:function`."""
    module, colon, name = text.partition(":")
    if not colon:
        return choice("method (unless it is module:function)", text, METHODS)
    if module.endswith(".py") or not all(map(str.isidentifier, f"{module}.{name}".split("."))):
        raise ValueError(f"method {text!r}: write mine:search for the function search in mine.py")
    try:
        function = attrgetter(name)(import_module(module))
    except (ModuleNotFoundError, AttributeError) as error:
        raise ValueError(
            f"method {text!r}: {error}. Its file must be in the folder where you run the lesson, "
            "or installed"
        ) from None
    if not callable(function):
        raise ValueError(f"method {text!r} is not a function")
    return function


def refreshed(text: str) -> str:
    """The label of a reader's method, once it is checked and read from its file as that is now."""
    invalidate_caches()
    if (module := text.rpartition(":")[0]) in sys.modules and module != "__main__":
        reload(sys.modules[module])
    method = method_of(text)
    return method if isinstance(method, str) else text


def own_function(case: Row) -> Any:
    """The reader's function that a case runs, if any, so that an edit to it is noticed."""
    label = case.get("method") or case["algorithm"]
    return method_of(label) if ":" in label else None
