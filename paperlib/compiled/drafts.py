"""Compile a tree of small functions about as quickly as one large function.

numba optimises every function, makes machine code and a Python wrapper for it, and then does all
that again within each of its callers. Here each function is first only a *draft*, in LLVM's
language. The rest is done once, for a function that Python calls, with all the drafts under it.
"""

from copy import copy
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from llvmlite.binding import Linkage
from numba.core import codegen, compiler, registry, types
from numba.core.environment import Environment


class _Library(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """As numba's, but without a new optimiser for each function that is merely declared."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        """Only this library calls the functions within it, so LLVM may reshape them."""
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr and function.name.startswith("_ZN"):
                function.linkage = Linkage.internal
        super()._optimize_final_module()


class _Draft(_Library):
    codegen: Any = SimpleNamespace(set_env=lambda name, env: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _Drafting(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Draft(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _Drafter(registry.CPUDispatcher):
    def get_call_template(self, arguments: Any, named: Any) -> Any:
        """One draft serves every constant that a caller may pass."""
        return super().get_call_template([*map(types.unliteral, arguments)], named)


class Dispatcher(registry.CPUDispatcher):
    """A draft when compiled code calls it, and machine code when Python does."""

    def __init__(self, function: Any, flags: dict[str, Any]) -> None:
        super().__init__(function, {}, {"nopython": True, "no_cpython_wrapper": True, **flags})
        self._compiler.compile = self._finish  # type: ignore[attr-defined]

    @cached_property
    def _drafter(self) -> Any:
        return _Drafter(self.py_func, {}, self.targetoptions, _Drafting)

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._drafter)

    def _finish(self, arguments: Any, result: Any) -> Any:
        self._drafter.compile(arguments if result is None else result(*arguments))
        draft = self._drafter.overloads[tuple(arguments)]
        context, description = draft.target_context, copy(draft.fndesc)
        description.env_name += "_wrapped"  # the wrapper's constants, which the draft lacks
        parts = description, Environment.from_fndesc(description)
        library = _Library(context.codegen(), draft.library.name)
        library.enable_object_caching()
        library._final_module.link_in(draft.library._final_module, preserve=True)
        with context.push_code_library(library):
            context.create_cpython_wrapper(library, *parts, draft.call_helper, release_gil=True)
        entry = context.get_executable(library, *parts)
        return draft._replace(
            library=library,
            entry_point=entry,
            fndesc=description,
            environment=parts[1],
            metadata={},
        )
