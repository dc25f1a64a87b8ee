"""A numba type that holds a stretch of a row in vector registers, for the hottest kernels.

numba vectorises only innermost loops, and those poorly when short. With `Lanes`, ordinary
arithmetic acts on WIDTH numbers at once, so a kernel can keep running totals in registers.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import models, overload, register_model

intrinsic: Any = numba.extending.intrinsic  # numba's stubs misdescribe how one is called
_FEATURES = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = binding.get_host_cpu_features().flatten() if _FEATURES is None else _FEATURES
WIDTH = 32 if "+avx512f" in _FEATURES else 16  # four registers, on most processors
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


def _locate(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    """The address of array[index], and which lanes from there lie within the row."""
    kind, index = signature.args[0], cgutils.unpack_tuple(builder, arguments[1])
    array = context.make_array(kind)(context, builder, arguments[0])
    address = cgutils.get_item_pointer(context, builder, kind, array, index)
    left = builder.trunc(
        builder.sub(cgutils.unpack_tuple(builder, array.shape)[-1], index[-1]), _I32
    )
    inside = builder.icmp_signed(
        "<", ir.VectorType(_I32, WIDTH)([*range(WIDTH)]), _repeat(builder, left)
    )
    return builder.bitcast(address, _VECTOR.as_pointer()), inside


def _indexed(array: Any) -> tuple[Any, Any]:
    assert array.layout == "C" and array.dtype == types.float64, "needs C-ordered float64"
    return array, types.UniTuple(types.intp, array.ndim)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The WIDTH entries of a row from array[index] on, with zeros past the row's end."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, inside = _locate(context, builder, signature, arguments)
        name = f"masked.load.v{WIDTH}f64.p0"
        return _call(builder, name, _VECTOR, address, _I32(8), inside, _VECTOR(None))

    return _LANES(*_indexed(array)), build


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write from array[index] on, stopping at the row's end."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, inside = _locate(context, builder, signature, arguments)
        name = f"masked.store.v{WIDTH}f64.p0"
        _call(builder, name, ir.VoidType(), arguments[2], address, _I32(8), inside)

    return types.none(*_indexed(array), _LANES), build


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for the memory at array[index] ahead of need. It may lie outside the array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _locate(context, builder, signature, arguments)[0]
        for line in range(0, WIDTH, 8):
            at = builder.gep(builder.bitcast(address, ir.DoubleType().as_pointer()), [_I32(line)])
            at = builder.bitcast(at, cgutils.voidptr_t)
            _call(builder, "prefetch.p0", ir.VoidType(), at, _I32(0), _I32(2), _I32(1))

    return types.none(*_indexed(array)), build


def _lanewise(emit: Callable[..., Any]) -> Any:
    """A function of two operands, each Lanes or a number that stands for all lanes."""

    def typed(_: Any, a: Any, b: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return emit(
                builder, *(v if v.type == _VECTOR else _repeat(builder, v) for v in arguments)
            )

        return _LANES(*(kind if kind == _LANES else types.float64 for kind in (a, b))), build

    return intrinsic(typed)


def _define(function: Any, emit: Callable[..., Any]) -> None:
    apply = _lanewise(emit)
    overload(function)(lambda a, b: (lambda a, b: apply(a, b)) if _LANES in (a, b) else None)


_FUSE = ("contract",)
_define(operator.add, lambda b, x, y: b.fadd(x, y, flags=_FUSE))
_define(operator.sub, lambda b, x, y: b.fsub(x, y, flags=_FUSE))
_define(operator.mul, lambda b, x, y: b.fmul(x, y, flags=_FUSE))
_define(operator.truediv, lambda b, x, y: b.fdiv(x, y))
least = _lanewise(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))  # y if x is NaN
most = _lanewise(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
below = _lanewise(lambda b, x, y: b.uitofp(b.fcmp_ordered("<", x, y), _VECTOR))  # 1 or 0
gap = _lanewise(lambda b, x, y: _call(b, f"fabs.v{WIDTH}f64", _VECTOR, b.fsub(x, y)))  # |x - y|


@intrinsic
def zeros(_: Any) -> Any:
    return _LANES(), lambda *_: _VECTOR(None)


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

    def _load(array: Any, index: Any) -> Any:
        return np.append(_stretch(array, index), np.zeros(WIDTH))[:WIDTH]

    def _store(array: Any, index: Any, lanes: Any) -> None:
        target = _stretch(array, index)
        target[:] = lanes[: len(target)]

    globals().update(
        load=_load,
        store=_store,
        prefetch=lambda array, index: None,
        least=lambda x, y: np.where(x < y, x, y),
        most=lambda x, y: np.where(x > y, x, y),
        below=lambda x, y: 1.0 * (x < y),
        gap=lambda x, y: abs(x - y),
        zeros=lambda: np.zeros(WIDTH),
        total=np.sum,
        matrix=lambda rows, columns: np.empty((rows, columns)),
    )
