"""Functions and state that compiled code reaches by their address.

An optimiser that calls its objective by address compiles once for all objectives. Unlike a C
pointer, this one lets an exception through. With NUMBA_DISABLE_JIT=1 both are plain references.
"""

from functools import lru_cache
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import impl_ret_borrowed
from numba.core.runtime import rtsys
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.experimental import structref
from numba.extending import lower_getattr_generic, models, overload, register_model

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


class _BoxType(types.StructRef):
    @property
    def content(self) -> Any:
        return self.field_dict["content"]


class Box(structref.StructRefProxy):
    """A large NamedTuple behind one pointer, which is quick to pass and quick to compile for."""


register_model(_BoxType)(models.StructRefModel)
structref.define_boxing(_BoxType, Box)


@kernel
def boxed(content: Any) -> Any:
    """`content` in a Box. Compiled code reads its fields by name, as if it were the tuple."""
    return content if INTERPRETED else _boxed(content)


@intrinsic
def _boxed(typing: Any, content: Any) -> Any:
    kind = _BoxType([("content", content)])
    signature, allocate = structref.new._defn(typing, types.TypeRef(kind))

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        box = allocate(context, builder, signature, ())
        context.nrt.incref(builder, content, arguments[0])
        context.pack_value(builder, content, arguments[0], _inside(context, builder, kind, box))
        return box

    return kind(content), build


def _inside(context: Any, builder: Any, kind: Any, box: Any) -> Any:
    """A pointer to the tuple. It needs no count of references, so `in_place` code can have it."""
    form = ir.FunctionType(cgutils.voidptr_t, [cgutils.voidptr_t])
    locate = cgutils.get_or_insert_function(builder.module, form, "NRT_MemInfo_data_fast")
    context.add_linking_libs([rtsys.library])
    data = builder.call(locate, [builder.extract_value(box, 0)])
    return builder.bitcast(data, context.get_data_type(kind.content).as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = _BoxType

    def generic_resolve(self, kind: Any, name: str) -> Any:  # type: ignore[override]
        return dict(zip(kind.content.fields, kind.content, strict=True)).get(name)


@lower_getattr_generic(_BoxType)
def _field(context: Any, builder: Any, kind: Any, box: Any, name: str) -> Any:
    number = kind.content.fields.index(name)
    place = cgutils.gep_inbounds(builder, _inside(context, builder, kind, box), 0, number)
    value = context.unpack_value(builder, kind.content[number], place)
    return impl_ret_borrowed(context, builder, kind.content[number], value)
