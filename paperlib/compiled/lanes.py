"""A numba type that holds a stretch of a row in vector registers, for the hottest kernels.

numba vectorises only innermost loops, and those poorly when short. With `Lanes`, ordinary
arithmetic acts on WIDTH numbers at once, so a kernel can keep running totals in registers.
Rows are padded to whole stretches, since most processors load part of one slowly.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

from paperlib.compiled import in_place

intrinsic: Any = numba.extending.intrinsic  # numba's stubs misdescribe how one is called
_FEATURES = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = binding.get_host_cpu_features().flatten() if _FEATURES is None else _FEATURES
WIDTH = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4  # two registers
PADDING = 16  # a multiple of every WIDTH
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_I32 = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = Lanes()
Vector = Any  # a value of that type, in annotations
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _repeat(builder: Any, value: Any) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, _I32(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_I32, WIDTH)(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, arguments, **flags)


@in_place
def stretches(n: int) -> range:
    """Where the stretches of a row of n entries start."""
    if n % PADDING:
        raise ValueError("compiled code takes the rows in padded blocks, from to_blocks")
    return range(0, n, WIDTH)


def _locate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of array[index]."""
    kind, index = signature.args[0], cgutils.unpack_tuple(builder, arguments[1])
    array = context.make_array(kind)(context, builder, arguments[0])
    return cgutils.get_item_pointer(context, builder, kind, array, index)


def _indexed(array: Any) -> tuple[Any, Any]:
    assert array.layout == "C" and array.dtype == types.float64, "needs C-ordered float64"
    return array, types.UniTuple(types.intp, array.ndim)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The WIDTH entries of a row from array[index] on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _locate(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return _LANES(*_indexed(array)), build


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write WIDTH entries from array[index] on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _locate(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return types.none(*_indexed(array), _LANES), build


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for the 8 entries at array[index] ahead of need. They may lie outside the array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        at = builder.bitcast(_locate(context, builder, signature, arguments), cgutils.voidptr_t)
        _call(builder, "prefetch.p0", ir.VoidType(), at, _I32(0), _I32(2), _I32(1))

    return types.none(*_indexed(array)), build


def _define(function: Any, emit: Callable[..., Any]) -> None:
    """Compile a function of two operands, each Lanes or a float that stands for all lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *(v if v.type == _VECTOR else _repeat(builder, v) for v in arguments))

    forms = (_LANES, _LANES), (_LANES, types.float64), (types.float64, _LANES)
    type_callable(function)(lambda _: lambda x, y: _LANES if (x, y) in forms else None)
    for form in forms:
        lower_builtin(function, *form)(build)


def least(x: Vector, y: Vector) -> Vector:
    return np.where(x < y, x, y)  # y if x is NaN


def most(x: Vector, y: Vector) -> Vector:
    return np.where(x > y, x, y)


def flushed(x: Vector, y: Vector) -> Vector:
    return np.where(x < y, 0.0, x)


def below(x: Vector, y: Vector) -> Vector:
    return np.where(x < y, 1.0, 0.0)


def gap(x: Vector, y: Vector) -> Vector:
    return abs(x - y)


_FUSE = ("contract",)
_define(operator.add, lambda b, x, y: b.fadd(x, y, flags=_FUSE))
_define(operator.sub, lambda b, x, y: b.fsub(x, y, flags=_FUSE))
_define(operator.mul, lambda b, x, y: b.fmul(x, y, flags=_FUSE))
_define(operator.truediv, lambda b, x, y: b.fdiv(x, y))
_define(least, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
_define(most, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
_define(flushed, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), _VECTOR(None), x))
_define(below, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), _VECTOR(1.0), _VECTOR(None)))
_define(gap, lambda b, x, y: _call(b, f"fabs.v{WIDTH}f64", _VECTOR, b.fsub(x, y)))


@intrinsic
def zeros(_: Any) -> Any:
    return _LANES(), lambda *_: _VECTOR(None)


@intrinsic
def root(_: Any, lanes: Any) -> Any:
    """The square root of each lane."""
    return _LANES(_LANES), lambda _, b, __, x: _call(b, f"sqrt.v{WIDTH}f64", _VECTOR, *x)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name, zero = f"vector.reduce.fadd.v{WIDTH}f64", ir.DoubleType()(-0.0)
        return _call(builder, name, zero.type, zero, arguments[0], fastmath=("reassoc",))

    return types.float64(_LANES), build


@intrinsic
def matrix(_: Any, rows: Any, columns: Any) -> Any:
    """np.empty((rows, columns)), but starting on a cache line, where lanes load faster."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, item = signature.return_type, context.get_constant(types.intp, 8)
        size = builder.mul(arguments[0], builder.mul(arguments[1], item))
        memory = context.nrt.meminfo_alloc_aligned(builder, size, 64)
        array = context.make_array(kind)(context, builder)
        data = builder.bitcast(context.nrt.meminfo_data(builder, memory), array.data.type)
        strides = [builder.mul(arguments[1], item), item]
        context.populate_array(
            array, data=data, shape=list(arguments), strides=strides, itemsize=item, meminfo=memory
        )
        return array._getvalue()

    return types.float64[:, ::1](types.intp, types.intp), build


if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    # For a debugger, lanes are NumPy arrays.
    def _stretch(array: Any, index: Any) -> Any:
        return array[index[:-1]][index[-1] : index[-1] + WIDTH]

    globals().update(
        load=lambda array, index: _stretch(array, index).copy(),
        store=lambda array, index, lanes: np.copyto(_stretch(array, index), lanes),
        prefetch=lambda array, index: None,
        zeros=lambda: np.zeros(WIDTH),
        root=np.sqrt,
        total=np.sum,
        matrix=lambda rows, columns: np.empty((rows, columns)),
    )
