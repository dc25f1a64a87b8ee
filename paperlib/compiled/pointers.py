"""Functions and state that compiled code reaches by their address.

An optimiser that calls its objective by address compiles once for all objectives. Unlike a C
pointer, this one lets an exception through. With NUMBA_DISABLE_JIT=1 both are plain references.
"""

from functools import lru_cache
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.experimental import structref
from numba.extending import overload

from paperlib.compiled import NO_CONTEXT, kernel

intrinsic: Any = numba.extending.intrinsic  # numba's stubs misdescribe how one is called
INTERPRETED = bool(numba.config.DISABLE_JIT)  # type: ignore[attr-defined]


@lru_cache(256)
def address(function: Any) -> Any:
    """Where `call` finds a compiled function of a point and a context."""
    if INTERPRETED:
        return function
    result = function.get_compile_result(
        types.float64(types.float64[::1], numba.typeof(NO_CONTEXT))
    )
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


def remember_type(value: Any) -> Any:
    """Tell numba that every tuple of this class has this one's type, which it is slow to find."""
    if not INTERPRETED and not hasattr(value, "_numba_type_"):
        type(value)._numba_type_ = numba.typeof(value)
    return value


def call(function: Any, x: Any, context: Any) -> float:
    """Call the function at an `address`, which the caller keeps alive."""
    return function(x, context)


@intrinsic
def _call(_: Any, function: Any, *kinds: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convention, kinds = context.call_conv, tuple(signature.args[1])
        pointer = convention.get_function_type(types.float64, kinds).as_pointer()
        target = builder.inttoptr(arguments[0], pointer)
        values = cgutils.unpack_tuple(builder, arguments[1])
        status, value = convention.call_function(builder, target, types.float64, kinds, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return value

    return types.float64(function, types.StarArgTuple.from_types(kinds)), build


overload(call, inline="always")(
    lambda function, x, context: lambda function, x, context: _call(function, x, context)
)


@structref.register
class _BoxType(types.StructRef):
    pass


class Box(structref.StructRefProxy):
    """A large tuple behind one pointer, which is quick to pass and quick to compile for."""


structref.define_proxy(Box, _BoxType, ["content"])


@kernel
def boxed(content: Any) -> Any:
    """`content` in a Box."""
    return content if INTERPRETED else Box(content)


def opened(box: Any) -> Any:
    """The content of a Box, for an `in_place` function."""
    return box


@intrinsic
def _opened(_: Any, box: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(cgutils.voidptr_t, [cgutils.voidptr_t])
        locate = cgutils.get_or_insert_function(builder.module, kind, "NRT_MemInfo_data")
        data = builder.call(locate, [builder.extract_value(arguments[0], 0)])
        model = context.data_model_manager[signature.return_type]
        content = builder.bitcast(data, model.get_data_type().as_pointer())
        return model.load_from_data_pointer(builder, content)

    return box.field_dict["content"](box), build


overload(opened, inline="always")(lambda box: lambda box: _opened(box))
