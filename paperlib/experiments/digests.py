"""Hashes of a user's code, data and files, which tell whether stored runs still apply."""

import copyreg
import dis
import hashlib
import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, cached_property
from importlib import import_module
from types import CodeType, FunctionType, GetSetDescriptorType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from paperlib.compiled.sources import PACKAGE, fingerprint
from paperlib.experiments.record import sha256

_LIBRARIES = sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()
_INSTALLED = tuple(os.path.join(folder, "") for folder in _LIBRARIES)
_BOOKKEEPING = {"_abc_impl", "__dict__", "__doc__", "__firstlineno__", "__slotnames__"}


class Digest:
    """A hash of objects, and of all the user's code and data that they can reach.

    It is the same in every process, which a pickle's is not. Installed code counts by its name
    and version, and paperlib's by its source.
    """

    def __init__(self, value: Any) -> None:
        self.modules: set[ModuleType] = set()  # the user's own, among those reached
        self.imported: set[ModuleType] = set()  # any that a function imports when it is called
        self.opaque: list[str] = []  # the types of objects that cannot be looked into
        self._seen: dict[int, tuple[Any, str]] = {}
        try:
            self.text = self._of(value)[:16]
        except RecursionError:
            self.opaque.append("very deeply nested")

    def _of(self, value: Any) -> str:
        if value is None or type(value) in (bool, int, float, complex, str, type(...)):
            return sha256(ascii(value))
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "cycle"  # holding the value keeps its id its own
            if type(value) in (bytes, bytearray):
                text = hashlib.sha256(value).hexdigest()
            else:
                text = sha256(" ".join(map(self._of, self._parts(value))))
            self._seen[id(value)] = value, text
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind in (list, tuple):
            return [kind.__name__, *value]
        if kind in (dict, MappingProxyType):
            return ["dict", *value.items()]
        if kind in (set, frozenset):
            return ["set", *sorted(map(self._of, value))]
        if kind in (np.ndarray, np.memmap):
            cells = value.tolist() if value.dtype.hasobject else value.tobytes()
            return [str(value.dtype), value.shape, cells]
        if kind is CodeType:
            arguments = value.co_varnames, value.co_argcount, value.co_kwonlyargcount
            return [
                value.co_code,
                value.co_exceptiontable,
                value.co_consts,
                value.co_names,
                arguments,
            ]
        if kind is FunctionType:
            return self._function(value)
        if isinstance(value, ModuleType):
            members = {k: v for k, v in vars(value).items() if not k.startswith("__")}
            return self._installed(value.__name__) or [members]
        if isinstance(value, type):
            members = {k: v for k, v in vars(value).items() if k not in _BOOKKEEPING}
            return [
                value.__qualname__,
                self._installed(value.__module__) or (value.__bases__, members),
            ]
        if kind in (property, cached_property):
            return [value.fget if kind is property else value.func]
        if value is np.random.mtrand._rand:  # NumPy's global generator, which scipy.stats holds
            return [kind]
        if kind is GetSetDescriptorType:
            return [value.__name__]
        attributes = getattr(value, "__dict__", {})
        if "py_func" in attributes:  # compiled by numba
            return [value.py_func]
        if kind in (classmethod, staticmethod) or "__wrapped__" in attributes:
            return [kind, value.__wrapped__, attributes]
        try:
            reduce: Any = copyreg.dispatch_table.get(kind)
            state = reduce(value) if reduce else value.__reduce_ex__(4)
        except Exception:
            self.opaque.append(kind.__name__)
            return [kind]
        if isinstance(state, str):
            return [kind, state, getattr(value, "__module__", None)]
        return [list(part) if isinstance(part, Iterator) else part for part in state]

    def _function(self, function: FunctionType) -> list[Any]:
        closure = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # not yet assigned
                closure.append(cell.cell_contents)
        if installed := self._installed(function.__globals__.get("__name__", "")):
            return [function.__qualname__, installed, closure]
        used, codes = list[Any](), [function.__code__]
        for code in codes:
            codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
            for step in dis.get_instructions(code):
                if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                    used.append(function.__globals__.get(step.argval))
                elif step.opname == "IMPORT_NAME":
                    with suppress(ImportError, ValueError):
                        used.append(import_module(step.argval))
                        self.imported.add(used[-1])
        defaults = function.__defaults__, function.__kwdefaults__
        return [function.__code__, defaults, vars(function), closure, used]

    def _installed(self, name: str) -> list[str]:
        """What identifies an installed module's code; nothing if the module is the user's."""
        top, module = name.partition(".")[0], sys.modules.get(name)
        if top == "paperlib":
            return [name, _library_source(name)]
        if module is None or top == "__main__":
            return []
        home = module if getattr(module, "__file__", None) else sys.modules.get(top)
        file = getattr(home, "__file__", None) or next(iter(getattr(home, "__path__", ())), "")
        if file.startswith(_INSTALLED) or (not file and top in sys.stdlib_module_names):
            return [name, str(getattr(sys.modules.get(top), "__version__", ""))]
        if file.endswith((".so", ".pyd")):
            return [name, file_digest(file)]
        self.modules.add(module)
        return []


def _library_source(module: str) -> str:
    """A paperlib module's fingerprint, with the modules that it may import only when called."""
    folder = PACKAGE if module == "paperlib" else PACKAGE / "optimizers"
    paths = (path.relative_to(PACKAGE.parent) for path in folder.rglob("[!._]*.py"))
    return fingerprint(module, *(".".join(path.with_suffix("").parts) for path in paths))


def file_digest(path: str) -> str:
    """The hash of a file's bytes, or "" if it cannot be read."""
    with suppress(OSError), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return ""


_opened: ContextVar[set[str] | None] = ContextVar("opened", default=None)


@contextmanager
def files_read() -> Iterator[dict[str, str]]:
    """Afterwards holds the digest of each of the user's files that Python read in the block."""
    _watch_files()
    found, paths = dict[str, str](), set[str]()
    token = _opened.set(paths)
    try:
        yield found
    finally:
        _opened.reset(token)
    skipped = (*_INSTALLED, "/proc/", "/sys/")
    for path in sorted(paths):
        if not path.startswith(skipped) and not path.endswith((".py", ".pyc", ".nbi", ".nbc")):
            found |= {path: file_digest(path)} if os.path.isfile(path) else {}


@cache
def _watch_files() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (paths := _opened.get()) is not None:
            path, _, flags = arguments
            if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_CREAT):
                paths.add(os.fsdecode(path))

    sys.addaudithook(note)
