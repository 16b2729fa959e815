"""SIMD vectors of float32 for compiled code. numba leaves short loops scalar.

A vector is as wide as a record's field, or as a row of it. `+`, `-` and `*` take a vector or a
number on the right. Nothing is reordered or fused, so every processor gives the same bits.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import do_boundscheck
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable


class VectorType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector{width}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.FloatType(), kind.width))


def _address(context: Any, builder: Any, field: Any, value: Any, row: Any) -> Any:
    assert field.dtype == types.float32
    width = field.shape[-1]
    if context.enable_boundscheck:
        do_boundscheck(context, builder, row, row.type(field.nitems // width))
    data = context.make_array(field)(context, builder, value).data
    start = builder.gep(data, [builder.mul(row, row.type(width))])
    return builder.bitcast(start, ir.VectorType(ir.FloatType(), width).as_pointer())


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, width: int) -> Any:
    if isinstance(kind, VectorType):
        return value
    number = context.cast(builder, value, kind, types.float32)
    blank = ir.VectorType(ir.FloatType(), width)(ir.Undefined)
    first = builder.insert_element(blank, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), width)(None))


@intrinsic
def load(typing: Any, field: Any, row: Any) -> Any:
    """A row of a field. A field of one dimension has only row 0."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, field, args[0], args[1]), align=4)

    return VectorType(field.shape[-1])(field, types.int64), generate


@intrinsic
def store(typing: Any, field: Any, row: Any, value: Any) -> Any:
    """Fill a row from a vector, or with one number."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _as_vector(context, builder, args[2], value, field.shape[-1])
        builder.store(vector, _address(context, builder, field, args[0], args[1]), align=4)
        return context.get_dummy_value()

    return types.none(field, types.int64, value), generate


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of a vector whose width is a power of two."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, width = args[0], vector.width
        while width > 1:
            width //= 2
            places = ir.VectorType(ir.IntType(32), width)
            low = builder.shuffle_vector(value, value, places(list(range(width))))
            high = builder.shuffle_vector(value, value, places(list(range(width, 2 * width))))
            value = builder.fadd(low, high)
        return builder.extract_element(value, ir.IntType(32)(0))

    return types.float32(vector), generate


def _lane_by_lane(function: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    @type_callable(function)
    def typing(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, VectorType) else None

    @lower_builtin(function, VectorType, VectorType)
    @lower_builtin(function, VectorType, types.Number)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = signature.args
        return emit(builder, args[0], _as_vector(context, builder, args[1], right, left.width))


def lower(vector: Any, other: Any) -> Any:
    """The lower of the two, in each lane."""
    raise TypeError("for compiled code only")


def higher(vector: Any, other: Any) -> Any:
    """The higher of the two, in each lane."""
    raise TypeError("for compiled code only")


def at_most(vector: Any, other: Any) -> Any:
    """1 in each lane where the first is no higher than the second, else 0."""
    raise TypeError("for compiled code only")


_lane_by_lane(operator.add, lambda builder, a, b: builder.fadd(a, b))
_lane_by_lane(operator.sub, lambda builder, a, b: builder.fsub(a, b))
_lane_by_lane(operator.mul, lambda builder, a, b: builder.fmul(a, b))
_lane_by_lane(lower, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_lane_by_lane(higher, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_lane_by_lane(
    at_most, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("<=", a, b), a.type)
)
