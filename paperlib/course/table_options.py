"""`read_table` for options that arrive from the command line as text."""

import re
import shlex
from ast import literal_eval
from pathlib import Path
from typing import Any

import pandas as pd

from paperlib.course.parameters import coerce
from paperlib.tables import read_table


def read_with_parameters(path: Path, flag: str = "-p {} ", /, **typed: Any) -> pd.DataFrame:
    """The table, where "" leaves a keyword unset. An error spells its advice as `flag` does."""
    options = {name: value for name, value in typed.items() if value != ""}
    if options.get("sep") in ("tab", r"\t"):
        options["sep"] = "\t"
    if isinstance(header := options.get("header"), str):
        options["header"] = coerce("header", header, 1 if header.isdecimal() else False)
    options["skip_rows"] = [coerce("skip_rows", n, 1) for n in options.get("skip_rows", [])]
    try:
        return read_table(path, **options)
    except ValueError as error:
        advice = re.split(r"\b[Pp]ass ", str(error), maxsplit=1)[-1]
        literal = r"""'[^'\\]*'|"[^"\\]*"|\d+|False"""
        found = re.findall(
            rf"\b({'|'.join(typed)})=(\[(?:{literal})(?:, \d+)*\]|{literal})?", advice
        )
        dash = "-" if flag.startswith("--") else "_"
        flags = " or ".join(
            flag.format(name.replace("_", dash)) + _as_typed(value) for name, value in found
        )
        raise ValueError(f"{error}\nOn the command line: {flags}" if flags else error) from None


def _as_typed(literal: str) -> str:
    value = literal_eval(literal or "'VALUE'")
    if isinstance(value, list) and len(value) == 1 and not re.search(r"^[-\[]|,", str(value[0])):
        value = value[0]
    return shlex.quote(str(value).lower() if value is False else str(value))
