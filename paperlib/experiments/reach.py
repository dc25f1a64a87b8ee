"""The part of paperlib's source that decides an experiment's numbers, and its hash.

That part is every top-level definition that the experiment's function names, however indirectly,
without the wording of its messages. Where the source leaves a doubt, a definition counts.
"""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from paperlib.compiled import sources
from paperlib.compiled.sources import MODULES
from paperlib.experiments.record import sha256

# `minimize` imports a method's module when it is given the name, so a word is enough to use one.
_OPTIMIZERS = {
    name: module
    for module in MODULES
    for package, _, name in [module.rpartition(".")]
    if package == "paperlib.optimizers" and not name.startswith("_")
}
_MUTATORS = {"append", "add", "extend", "insert", "setdefault", "update"}
_REPORTS = re.compile(r"warn|add_note|[A-Z]\w*(Error|Warning)")  # calls that only carry a message
_SENTENCE = re.compile(r".* .* .*\.")
_CHECKS = {"choice", "flag", "generator", "number", "whole_number"}  # their first argument is text


class _Statement(NamedTuple):
    """A top-level statement. Names are dotted in full: paperlib.chaos.MAPS, or math.sin."""

    defines: set[str]  # its module's own name, if it matters to all who import that module
    uses: set[str]
    digest: str


def optimizers_in(text: str) -> frozenset[str]:
    """The modules of the optimisers whose names are words of `text`."""
    words = re.findall(r"[a-z0-9]+", text.lower()) + re.findall(r"\w+", text.lower())
    return frozenset(_OPTIMIZERS[word] for word in words if word in _OPTIMIZERS)


def reach(names: Iterable[str]) -> tuple[str, list[str]]:
    """The hash of all that these definitions or whole modules use, and the modules that hold it."""
    key, modules = _reach(frozenset(names))
    sources.with_imports(*modules)  # refuses source that has been edited since it was imported
    return key, modules


@cache
def _reach(roots: frozenset[str]) -> tuple[str, list[str]]:
    used, size = set(roots), 0
    digests: set[tuple[str, str]] = set()
    while size < (size := len(used) + len(digests)):
        homes = {name if name in MODULES else name.rpartition(".")[0] for name in used}
        for module in sources.with_imports(*homes & MODULES - {"paperlib"}) - {sources.__name__}:
            for defines, uses, digest in _statements(module):
                if module in used or module in defines or defines & used:
                    digests.add((module, digest))
                    used |= uses
    return sha256(repr(sorted(digests)))[:16], sorted({module for module, _ in digests})


@cache
def _statements(module: str) -> list[_Statement]:
    found = []
    for node in _tree(module).body:
        match node:
            case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant()):
                continue
            case ast.If(test=ast.Name("TYPE_CHECKING")):
                continue
            case ast.FunctionDef() | ast.ClassDef():
                defines = {f"{module}.{node.name}"}
                for decorator in node.decorator_list:
                    defines |= _registries(module, getattr(decorator, "func", decorator))
            case ast.Assign(targets=[*targets]):
                defines = set().union(*(_assigned(module, target) for target in targets))
            case ast.AnnAssign(target=target) | ast.AugAssign(target=target):
                defines = _assigned(module, target)
            case _:
                defines = {module}
        uses = {name for path in _paths(node) for name in _resolve(module, path)}
        for text in _texts(node):
            uses |= optimizers_in(text)
        imported = sorted(name for name in uses if not name.startswith(f"{module}."))
        found.append(_Statement(defines, uses, sha256(f"{sources.digest(node)} {imported}")))
    return found


def _resolve(module: str, path: str) -> set[str]:
    """What a name such as `MAPS`, `np.exp` or `chaos.schedule` may mean in a module."""
    meanings = {f"{module}.{path.partition('.')[0]}"}
    for alias, origin in sources.imports(module):
        if f"{path}.".startswith(f"{alias}."):
            home, rest = origin + path.removeprefix(alias), ""
            while home and home not in MODULES:
                home, _, last = home.rpartition(".")
                rest = f"{last}.{rest}".rstrip(".")
            meanings |= _resolve(home, rest) if rest and home not in ("", module) else {origin}
    return meanings


def _paths(node: ast.AST) -> Iterator[str]:
    """The dotted names that code takes from its module."""
    match node:
        case ast.Name(ctx=ast.Store()):
            pass
        case ast.Name() | ast.Attribute() if re.fullmatch(r"[\w.]+", path := ast.unparse(node)):
            yield path
        case ast.Call(ast.Name("isinstance"), [value, ast.Name(kind)]) if kind.istitle():
            yield from _paths(value)  # a class matters only if something makes one
        case ast.FunctionDef():
            for outside in (node.args, *node.decorator_list):
                yield from _paths(outside)
            own = {argument.arg for argument in node.args.args + node.args.kwonlyargs}
            own |= {name for statement in node.body for name in _variables(statement)}
            for statement in node.body:
                yield from (path for path in _paths(statement) if path.split(".")[0] not in own)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _paths(child)


def _variables(node: ast.AST) -> Iterator[str]:
    """The names that a statement assigns in its own scope."""
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif not isinstance(node, ast.FunctionDef | ast.ClassDef | ast.comprehension):
        for child in ast.iter_child_nodes(node):
            yield from _variables(child)


def _texts(node: ast.AST) -> list[str]:
    constants = [part.value for part in ast.walk(node) if isinstance(part, ast.Constant)]
    return [value for value in constants if isinstance(value, str)]


def _assigned(module: str, target: ast.AST) -> set[str]:
    """The names that an assignment binds, or whose contents it changes."""
    paths = [*_variables(target), *_paths(target)]
    return {name for path in paths for name in _resolve(module, path)}


def _registries(module: str, decorator: ast.AST) -> set[str]:
    """The names through which a decorator may make a definition known, such as MAPS."""
    found = set()
    for name in _assigned(module, decorator):
        home, _, function = name.rpartition(".")
        if home not in MODULES:  # such as numba's `overload`; Python's own register nothing
            found |= set() if name.partition(".")[0] in sys.stdlib_module_names else {module}
            continue
        if isinstance(decorator, ast.Attribute):  # such as `@dispatcher.register`
            found.add(name)
        definitions = [node for node in _tree(home).body if getattr(node, "name", "") == function]
        for node in (node for definition in definitions for node in ast.walk(definition)):
            match node:
                case ast.Subscript(registry, ctx=ast.Store()):
                    found |= _assigned(home, registry)
                case ast.Call(ast.Attribute(registry, method)) if method in _MUTATORS:
                    found |= _assigned(home, registry)
    return found


@cache
def _tree(module: str) -> ast.Module:
    """A module's syntax without docstrings, annotations and the wording of messages."""
    tree = sources.syntax(module)
    for node in ast.walk(tree):
        match node:
            case ast.Raise(ast.Call() as call):
                call.args, call.keywords = [], []
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)) if _REPORTS.fullmatch(name):
                node.args, node.keywords = [], []
            case ast.JoinedStr(parts):
                words = "".join(str(p.value) for p in parts if isinstance(p, ast.Constant))
                node.values = [] if _SENTENCE.fullmatch(words) else parts
            case ast.Constant(str(text)) if _SENTENCE.fullmatch(text):
                node.value = ""
            case ast.Assert():
                node.msg = None
            case ast.Call(ast.Name(check), [ast.Constant() | ast.JoinedStr(), *_]) if (
                check in _CHECKS
            ):
                node.args = node.args[1:]
            case ast.Expr(ast.Constant()):
                node.value = ast.Constant(None)
            case ast.arg():
                node.annotation = None
            case ast.AnnAssign():
                node.annotation = ast.Constant(None)
            case ast.FunctionDef():
                node.returns = None
    for statement in tree.body:
        for part in statement.body if isinstance(statement, ast.ClassDef) else [statement]:
            _blank_messages(part)
    return tree


def _blank_messages(statement: ast.stmt) -> None:
    """Blank text that is called a message, or is put in a variable that only messages read."""
    nodes = list(ast.walk(statement))
    read = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    is_function = isinstance(statement, ast.FunctionDef)
    for node in nodes:
        match node:
            case ast.Assign([ast.Name("message")], text) | ast.keyword("message", text):
                pass
            case ast.Assign([ast.Name(name)], text) if is_function and name not in read:
                pass
            case _:
                continue
        for part in ast.walk(text):
            if isinstance(part, ast.JoinedStr):
                part.values = []
            elif isinstance(part, ast.Constant) and isinstance(part.value, str):
                part.value = ""
