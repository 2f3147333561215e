"""Sixteen targets as one SIMD value, for Numba kernels.

Numba does not keep a short inner loop in registers, which makes a sparse product several times
slower than it need be. These intrinsics state the vector type outright; LLVM maps it to whatever
the CPU has. They check no bounds, and take only C-contiguous arrays of shape (rows, 16).
Numba does not notice edits here: touch the kernels' files to compile afresh.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


def _is_block(array: Any) -> bool:
    return isinstance(array, types.Array) and array.ndim == 2 and array.layout == "C"


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, row_type = signature.args[:2]
    data = context.make_array(array_type)(context, builder, arguments[0]).data
    rows = builder.bitcast(data, context.get_value_type(Lanes(array_type.dtype)).as_pointer())
    return builder.gep(rows, [context.cast(builder, arguments[1], row_type, types.intp)])


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (Lanes(array.dtype)(array, row), generate) if _is_block(array) else None


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    fits = _is_block(array) and value == Lanes(array.dtype)
    return (types.void(array, row, value), generate) if fits else None


@intrinsic  # type: ignore[untyped-decorator]
def zeros(_: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), None)

    return Lanes(like.dtype)(like), generate


@intrinsic  # type: ignore[untyped-decorator]
def convert(_: Any, value: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if value.dtype == like.dtype:
            return arguments[0]
        cast = builder.fpext if like.dtype.bitwidth > value.dtype.bitwidth else builder.fptrunc
        return cast(arguments[0], context.get_value_type(signature.return_type))

    return Lanes(like.dtype)(value, like), generate


def _define(operation: Any, instruction: str) -> None:
    """`lanes op lanes`, and `lanes op number` with the number cast to the lanes' precision."""

    @intrinsic  # type: ignore[untyped-decorator]
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            first, second = arguments
            if right != left:
                number = context.cast(builder, second, right, left.dtype)
                blank = ir.Constant(first.type, None)
                lane_zero = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None)
                seeded = builder.insert_element(blank, number, ir.IntType(32)(0))
                second = builder.shuffle_vector(seeded, blank, lane_zero)
            return getattr(builder, instruction)(first, second, flags=("contract",))

        return left(left, right), generate

    @overload(operation)
    def dispatch(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, Lanes) and (right == left or isinstance(right, types.Number)):
            return lambda left, right: apply(left, right)
        return None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
