"""A notebook's parameters: the literals in its `parameters` cell give their names and types."""

import ast
import json
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from itertools import pairwise
from math import isfinite
from pathlib import Path
from typing import Any

from paperlib.checks import choice, number, whole_number
from paperlib.files import DATA, ROOT

# A copy of every lesson's parameters cell, which an edit to the notebook leaves as it was.
DEFAULTS = DATA / "defaults.json"
Rule = tuple[float, float] | Collection[str] | Callable[[Any], Any]
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def literals(source: str) -> dict[str, Any]:
    """The values that a cell of `name = literal` lines assigns."""
    found = {}
    for statement in ast.parse(source).body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                with suppress(ValueError):
                    found[name] = ast.literal_eval(value or "None")
                    continue
        raise ValueError(f"a parameters cell holds only literals, not: {ast.unparse(statement)}")
    return found


def injection(history: list[str]) -> tuple[dict[str, Any], list[str]]:
    """The defaults and the names injected over them, read from the cells that the kernel ran."""
    for before, cell in reversed([*pairwise(history)]):
        if cell.startswith("# Parameters\n") and declares(before):
            lines = cell.splitlines()
            return literals(before), [line.split(" = ")[0] for line in lines if " = " in line]
        if declares(cell):  # the parameters cell has been run since, by hand
            break
    return {}, []


def published_defaults(lesson: int) -> dict[str, Any]:
    """The parameters with which the lesson of this number was published."""
    return dict(json.loads(DEFAULTS.read_bytes())[str(lesson)])


def changes(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> str:
    """Text such as `runs = 5, m = 1.5`: the parameters that can change a result, and differ."""
    differing = {
        name: values[name]
        for name, default in defaults.items()
        if name not in ("out", "quick", "recompute")
        and repr(values.get(name, default)) != repr(default)
    }
    if "path" in differing:  # figures get shared, and the reader's folders are private
        differing["path"] = Path(differing["path"]).name
    return ", ".join(f"{name} = {value!r}" for name, value in differing.items())


def checked(name: str, value: Any, rule: Rule, default: Any) -> Any:
    """`value` in the type of `default`, if it obeys `rule`. A list loses its repeats."""
    value = coerce(name, value, default)
    if isinstance(value, list):
        return list(dict.fromkeys(_obeying(name, item, rule) for item in value))
    if value == default and default in (None, "auto", ""):
        return value
    return _obeying(name, value, rule)


def coerce(name: str, value: Any, default: Any) -> Any:
    """`value`, as typed in a shell or as papermill parsed it, in the type of `default`."""
    if isinstance(default, list):
        example = default[0] if default else ""
        items = [coerce(f"each of {name}", item, example) for item in _items(value)]
        if items or not default:
            return items
        expected = "a list of at least one item"
    elif isinstance(default, bool):
        if (word := str(value).strip().lower()) in _FLAGS:
            return _FLAGS[word]
        expected = "true or false"
    elif default is None or default == "auto":
        if str(value).strip().lower() in (str(default).lower(), "auto"):
            return default
        if (number := _number(value)) is not None:
            return number
        expected = f"a number or {default}"
    elif isinstance(default, str):
        if isinstance(value, str | Path) or type(value) is int:
            return str(value)
        expected = "text (papermill keeps it as typed with -r in place of -p)"
    else:
        number = _number(value)
        if number is not None and (isinstance(default, float) or isinstance(number, int)):
            return type(default)(number)
        expected = "a number" if isinstance(default, float) else "a whole number"
    raise ValueError(f"{name} must be {expected}, not {value!r}")


def output_folder(out: str | Path) -> Path:
    """Create the folder `out`, unless writing there could replace the course's own files."""
    folder = Path(out).expanduser()
    target = folder.resolve()
    checkouts = [
        path for path in (target, *target.parents) if (path / "paperlib/course/cli.py").exists()
    ]
    for root in (ROOT.resolve(), *checkouts):
        if target in (root, root / "notebooks") or any(
            target.is_relative_to(root / name) for name in ("data", "figures")
        ):
            raise ValueError(
                f"writing to {str(out)!r} could replace the course's own notebooks, figures or "
                "data: choose another output folder, such as build"
            )
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _obeying(name: str, value: Any, rule: Any) -> Any:
    match rule:
        case (int(low), int(high)):
            return whole_number(name, value, low, high)
        case (float() | int() as low, float() | int() as high):
            if number(name, value, low) > high:
                raise ValueError(f"{name}={value:g} is over the limit of {high:g}")
            return float(value)
    return rule(value) if callable(rule) else choice(name, value, rule)


def declares(cell: str) -> bool:
    """Whether this is the source of a parameters cell."""
    try:
        return "out" in literals(cell)
    except (ValueError, SyntaxError):
        return False


def _number(value: Any) -> int | float | None:
    """The finite number that `value` is or spells, as an int if it is whole."""
    with suppress(ValueError):
        if isfinite(number := float(str(value))):
            with suppress(ValueError):
                return int(str(value))  # a long seed keeps all its digits
            return int(number) if number.is_integer() else number
    return None


def _items(value: Any) -> list[Any]:
    """The items of a list, or of text such as `iris,wine`, `[1, 2]` or `["a, b", "c"]`."""
    if isinstance(value, str):
        value = value.strip()
        if value.startswith("[") and value.endswith("]"):
            with suppress(ValueError, SyntaxError):
                return list(ast.literal_eval(value))
            value = value[1:-1]
        return [item.strip() for item in value.split(",") if item.strip()]
    return list(value) if isinstance(value, list | tuple) else [value]
