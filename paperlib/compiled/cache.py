"""Compiled code on disk, in a cache that cannot go stale and that nothing depends on.

numba's own cache watches only a function's own file, and fails on a damaged one. Here each
signature has a file named after all the source that went into it. A file that is missing,
damaged or cannot be written only means compiling again.
"""

import hashlib
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize, sigutils, types

from paperlib.compiled.sources import fingerprint
from paperlib.files import write_atomically

_fingerprint = cache(fingerprint)


def is_ours(definition: Any) -> bool:
    """Whether a function or class is in the package, where an edit to it would be noticed."""
    return (definition.__module__ or "").startswith("paperlib.")


def attach(compiled: Any) -> Any:
    """Give one of the package's compiled functions its cache, and return it."""
    function = compiled.py_func
    _fingerprint(function.__module__)  # refuses a module that was edited while Python ran
    if function.__closure__:  # its siblings would otherwise share a name in the machine code
        function.__qualname__ += "_" + _digest(list(_origins(function))).hex()[:16]
    elif "<" not in function.__qualname__:  # a worker process imports it, cache and all
        compiled.__reduce_ex__ = lambda _protocol: function.__qualname__
    with suppress(RuntimeError):  # numba found no folder that it may write to
        compiled._cache = _Cache(function)
    return compiled


class _Cache(caching.FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(OSError):
            if path := self._file(signature, context.codegen()):
                content = path.read_bytes()
                checksum, code = content[:32], content[32:]
                if checksum == hashlib.sha256(code).digest():
                    return self._impl.rebuild(context, pickle.loads(code))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            path = self._file(signature, result.codegen)
            if path and self._impl.check_cachable(result):
                code = serialize.dumps(self._impl.reduce(result))
                write_atomically(path, hashlib.sha256(code).digest() + code)

    def _file(self, signature: Any, codegen: Any) -> Path | None:
        """Where the code belongs; nowhere, if any of it is a user's own."""
        arguments = sigutils.normalize_signature(signature)[0]
        origins = list(_origins((self._py_func, *arguments)))
        if None in origins:
            return None
        checked = numba.config.BOUNDSCHECK  # type: ignore[attr-defined]
        machine = codegen.magic_tuple(), sys.version, numba.__version__, checked
        key = _digest([origins, [*map(str, arguments)], machine]).hex()[:24]
        return Path(self.cache_path, f"{self._py_func.__name__.strip('<>')}-{key}.nbc")


def _origins(part: Any) -> Iterator[str | None]:
    """What identifies each function, class and captured value in `part`; None for a user's."""
    part = getattr(part, "py_func", part)
    if isinstance(part, types.NamedTuple | types.NamedUniTuple):
        yield from _origins((part.instance_class, *part.types))
    elif isinstance(part, types.Dispatcher):  # a function as an argument
        yield None
    elif isinstance(part, tuple | types.Tuple | types.UniTuple):
        for member in part:
            yield from _origins(member)
    elif isinstance(part, types.Type | int | float | str | None):
        yield str(part)
    elif hasattr(part, "__qualname__") and is_ours(part):
        yield f"{part.__module__}.{part.__qualname__} {_fingerprint(part.__module__)}"
        for cell in getattr(part, "__closure__", None) or ():
            yield from _origins(cell.cell_contents)
    else:
        yield None


def _digest(parts: list[Any]) -> bytes:
    return hashlib.sha256(repr(parts).encode()).digest()
