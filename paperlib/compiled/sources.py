"""Fingerprints of the package's own source, which key compiled code and recorded runs."""

import ast
import hashlib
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
_NOT_BEHAVIOUR = {"annotation", "returns", "type_comment", "type_ignores"}


def fingerprint(*modules: str) -> str:
    """Hash the named modules and every paperlib module that they import, however indirectly.

    Comments, docstrings, annotations and layout do not count, nor does Python's version.
    """
    digests: dict[str, str] = {}
    pending = list(modules)
    while pending:
        if (module := pending.pop()) in digests:
            continue
        path, text = _AT_IMPORT.get(module, (None, b""))
        if path is None or path.read_bytes() != text:
            raise RuntimeError(
                f"{module} was edited after paperlib was imported: restart Python "
                "(in Jupyter, the kernel) so that the new code runs"
            )
        digests[module], imports = _read(module)
        pending += imports
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()[:16]


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """One module's digest, and the paperlib modules that it imports."""
    path, text = _AT_IMPORT[module]
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    tree = ast.parse(text)
    names: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = package.rsplit(".", node.level - 1)[0] if node.level else None
            origin = ".".join(filter(None, (base, node.module)))
            for alias in node.names:
                member = f"{origin}.{alias.name}"
                names.append(member if member in _AT_IMPORT else origin)
    digest = hashlib.sha256(ascii(_behaviour(tree)).encode()).hexdigest()
    return digest, [name for name in names if name in _AT_IMPORT and name != "paperlib"]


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
