"""The book's reference: the public names' signatures and docstrings, as Markdown."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import is_dataclass
from pkgutil import resolve_name
from typing import Any

import paperlib

RETURNED = (
    "problems.Benchmark",
    "datasets.Dataset",
    "clustering.choice.Choice",
    "clustering.segmentation.Segmentation",
    "experiments.report.Comparison",
)


def reference() -> str:
    """The page. The names stand in the order of `paperlib.__all__`, which is by subject."""
    returned = [resolve_name(f"paperlib.{name}") for name in RETURNED]
    parts = [
        "# Reference\n\n```{py:currentmodule} paperlib\n```",
        "## What you import\n\nEach of these names imports from `paperlib`.",
        *(_section(name, getattr(paperlib, name)) for name in paperlib.__all__),
        "## What you get back",
        *(_section(kind.__name__, kind) for kind in returned),
    ]
    return "\n\n".join(parts)


def _section(name: str, thing: Any) -> str:
    if not inspect.isclass(thing):
        return f"### {name}\n\n{_entry('function', name + _signature(thing), thing)}"
    if is_dataclass(thing):
        head = f"{_entry('class', name, thing)}\n\n{_fields(thing)}"
    else:
        head = _entry("class", name + _signature(thing), thing)
    return "\n\n".join([f"### {name}", head, *_members(thing)])


def _fields(kind: type) -> str:
    """A dataclass's fields, each with the comment on its line, unless its docstring lists them."""
    if "Attributes\n" in str(kind.__doc__):
        return ""
    lines = re.findall(r"(?m)^    ([a-z]\w*): .*?(?:  # (.*))?$", inspect.getsource(kind))
    return "\n".join(f"- `{name}`: {note}" if note else f"- `{name}`" for name, note in lines)


def _members(kind: type) -> Iterator[str]:
    """Our own methods and properties, without those inherited from scikit-learn."""
    for name, member in inspect.getmembers(kind):
        function = getattr(member, "fget", getattr(member, "func", member))  # under a property
        ours = inspect.isfunction(function) and function.__module__.startswith("paperlib")
        if ours and not name.startswith("_"):
            if function is member:
                yield _entry("method", f"{kind.__name__}.{name}{_signature(function)}", function)
            else:
                yield _entry("property", f"{kind.__name__}.{name}", function)


def _signature(thing: Any) -> str:
    """The arguments and their defaults. Their types would bury them."""
    arguments = inspect.signature(thing).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in arguments if each.name != "self"]
    return str(inspect.Signature(plain))


def _entry(kind: str, signature: str, thing: Any) -> str:
    text = re.sub(r"(?m)^(\w[\w ]*)\n-{3,}$", r"**\1**\n", inspect.getdoc(thing) or "")
    text = re.sub(r"(?m)^([\w*, ]+) : ", r"- `\1`: ", text)
    return f"````{{py:{kind}}} {signature}\n\n{text}\n````"
