"""Fingerprints of the package's own source, which key compiled code and recorded runs."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]

# The text at import is the text that runs, whatever is saved afterwards.
_AT_IMPORT = {
    ".".join(("paperlib", *path.relative_to(PACKAGE).with_suffix("").parts)).removesuffix(
        ".__init__"
    ): (path, path.read_bytes())
    for path in PACKAGE.rglob("[!.]*.py")
}
MODULES = frozenset(_AT_IMPORT)
_NOT_BEHAVIOUR = {"annotation", "returns", "type_comment", "type_ignores"}


def fingerprint(*modules: str) -> str:
    """Hash the text of the named modules and of every paperlib module that they import."""
    texts = [(module, _AT_IMPORT[module][1]) for module in sorted(with_imports(*modules))]
    return hashlib.sha256(b"\0".join(name.encode() + text for name, text in texts)).hexdigest()[:16]


def with_imports(*modules: str) -> set[str]:
    """The named modules and those that they import, provided that none has been edited."""
    found: set[str] = set()
    pending = list(modules)
    while pending:
        if (module := pending.pop()) in found:
            continue
        path, text = _AT_IMPORT.get(module, (None, b""))
        if path is None or path.read_bytes() != text:
            raise RuntimeError(
                f"{module} was edited after paperlib was imported: restart Python "
                "(in Jupyter, the kernel) so that the new code runs"
            )
        found.add(module)
        for _, origin in imports(module):
            home = origin if origin in MODULES else origin.rpartition(".")[0]
            if home in MODULES and home != "paperlib":
                pending.append(home)
    return found


def syntax(module: str) -> ast.Module:
    """A new syntax tree of a module's source."""
    return ast.parse(_AT_IMPORT[module][1])


@cache
def imports(module: str) -> list[tuple[str, str]]:
    """Each name that a module imports, anywhere in its text, with the dotted name of its origin."""
    package = module if _AT_IMPORT[module][0].stem == "__init__" else module.rpartition(".")[0]
    found: list[tuple[str, str]] = []
    for node in _statements(syntax(module)):
        if isinstance(node, ast.Import):
            found += [(alias.asname or alias.name, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = package.rsplit(".", node.level - 1)[0] if node.level else None
            origin = ".".join(filter(None, (base, node.module)))
            found += [(one.asname or one.name, f"{origin}.{one.name}") for one in node.names]
    return found


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Like ast.walk, but without entering expressions, which are most of a tree."""
    yield node
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, field, ()):
            yield from _statements(child)


def digest(node: ast.AST) -> str:
    """The hash of what a piece of code does."""
    return hashlib.sha256(ascii(_behaviour(node)).encode()).hexdigest()


def _behaviour(node: object) -> object:
    """A syntax tree as nested lists, without the parts that cannot change a result."""
    if isinstance(node, list):
        return [_behaviour(item) for item in node if not _is_inert(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.AST):  # empty fields are left out, since each Python adds new ones
        return [type(node).__name__] + [
            (field, _behaviour(value))
            for field, value in ast.iter_fields(node)
            if field not in _NOT_BEHAVIOUR and value
        ]
    return node


def _is_inert(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
