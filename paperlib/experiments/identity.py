"""What can be told of a user's methods and data without running them.

This sees edits to their own code and arguments. The runner's replay sees the rest.
"""

import dis
import hashlib
import os
import site
import sys
import sysconfig
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from paperlib.experiments.reach import optimizers_in
from paperlib.experiments.record import sha256

_LIBRARIES = sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()
_INSTALLED = tuple(os.path.join(folder, "") for folder in _LIBRARIES)
_SCALARS = bool, int, float, complex, str, bytes, np.generic, type(None)
_FIXED = *_SCALARS, tuple


class Identity:
    """A hash of a value that is the same in every process, and the code that the value names."""

    def __init__(self, value: Any) -> None:
        self.library: set[str] = set()  # paperlib's definitions, which count by their source
        self.modules: set[ModuleType] = set()  # the user's own
        self._seen: set[int] = set()
        self.digest = sha256(ascii(self._describe(value)))[:16]

    def _describe(self, value: Any) -> Any:
        if isinstance(value, str):
            self.library |= optimizers_in(value)
        if isinstance(value, _SCALARS):
            return value.item() if isinstance(value, np.generic) else value
        if isinstance(value, list | tuple):
            return [self._describe(item) for item in value]
        if isinstance(value, dict):
            return self._describe(list(value.items()))
        if isinstance(value, set | frozenset):
            return sorted(ascii(self._describe(item)) for item in value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, self._describe(value.co_consts)
        if isinstance(value, partial):
            return self._describe([value.func, value.args, value.keywords])
        if isinstance(value, MethodType):
            return self._describe([value.__func__, value.__self__])
        if isinstance(value, FunctionType | type):
            return value.__qualname__, self._definition(value)
        if hasattr(value, "__wrapped__"):  # by numba or functools
            return self._describe(value.__wrapped__)
        if hasattr(value, "__array__"):
            array = np.asarray(value)
            cells = ascii(array.tolist()).encode() if array.dtype.hasobject else array.tobytes()
            return array.dtype.str, array.shape, hashlib.sha256(cells).hexdigest()
        if hasattr(type(value), "get_params"):
            return self._describe([type(value), value.get_params(deep=False)])
        fields = {name: getattr(value, name) for name in getattr(value, "__match_args__", ())}
        return self._describe([type(value), fields])  # a dataclass has fields

    def _definition(self, value: FunctionType | type) -> Any:
        home = value.__module__ or "__main__"
        if home.startswith("paperlib."):
            self.library.add(f"{home}.{value.__qualname__.partition('.')[0]}")
            return home
        if not self._is_users(sys.modules.get(home)):
            return home, str(getattr(sys.modules[home.partition(".")[0]], "__version__", ""))
        if id(value) in self._seen:
            return None
        self._seen.add(id(value))
        if isinstance(value, type):
            methods = [member for member in vars(value).values() if type(member) is FunctionType]
            return self._describe([value.__bases__, methods])
        defaults = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
        # Lists, arrays and objects may hold counts and logs, which change as the runs go.
        fixed = [v for v in defaults + self._named(value) if callable(v) or isinstance(v, _FIXED)]
        code = value.__code__
        constants = [None if c is value.__doc__ else c for c in code.co_consts]
        return code.co_code, code.co_names, self._describe([constants, fixed])

    def _named(self, function: FunctionType) -> list[Any]:
        """The values that a function takes from outside itself, other than those that it sets."""
        codes = [function.__code__]
        for code in codes:
            codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        steps = [step for code in codes for step in dis.get_instructions(code)]
        read = [step.argval for step in steps if step.opname == "LOAD_GLOBAL"]
        found = {name: function.__globals__.get(name) for name in read}
        for name, cell in zip(codes[0].co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not yet assigned
                found[name] = cell.cell_contents
        written = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
        values = [value for name, value in found.items() if name not in written]
        for module in [value for value in values if isinstance(value, ModuleType)]:
            if module.__name__.startswith("paperlib") or self._is_users(module):
                values += [getattr(module, name, None) for c in codes for name in c.co_names]
        return values

    def _is_users(self, module: ModuleType | None) -> bool:
        """Whether a module is a script, a notebook or a Python file that is not installed."""
        if module is None or module.__name__ == "__main__":
            return True
        file = getattr(module, "__file__", None) or ""
        if file.endswith(".py") and not file.startswith(_INSTALLED):
            self.modules.add(module)
        return module in self.modules
