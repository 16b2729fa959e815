"""SIMD vectors for compiled code. numba leaves short loops scalar.

A vector is a record's field, or a row of it: of float32, or of 16-bit counts that are never
negative. `+`, `-` and `*` take a vector and
another or a number. Nothing is reordered or fused, so every processor gives the same bits.

A set of lanes is a bit mask. The last few functions read many integers at once, with no branch.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WINDOW = 32  # the most entries that one test of a field covers


class VectorType(types.Type):
    def __init__(self, entry: Any, width: int) -> None:
        self.entry, self.width = entry, width
        super().__init__(f"Vector({entry} x {width})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(
            manager, kind, ir.VectorType(manager.lookup(kind.entry).get_value_type(), kind.width)
        )


def _address(context: Any, builder: Any, field: Any, value: Any, start: Any, width: int) -> Any:
    """Where `width` entries of a field begin, as a pointer to a vector of them."""
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, start, start.type(field.nitems - width + 1))
    first = builder.gep(context.make_array(field)(context, builder, value).data, [start])
    entry = context.get_data_type(field.dtype)
    return builder.bitcast(first, ir.VectorType(entry, width).as_pointer())


def _row_address(context: Any, builder: Any, field: Any, value: Any, row: Any) -> Any:
    assert field.dtype in (types.float32, types.int16)
    width = field.shape[-1]
    return _address(context, builder, field, value, builder.mul(row, row.type(width)), width)


def _repeat(builder: Any, number: Any, width: int) -> Any:
    blank = ir.VectorType(number.type, width)(ir.Undefined)
    first = builder.insert_element(blank, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), width)(None))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    if isinstance(kind, VectorType):
        assert kind == wanted
        return value
    return _repeat(builder, context.cast(builder, value, kind, wanted.entry), wanted.width)


def _row_type(field: Any) -> VectorType:
    return VectorType(field.dtype, field.shape[-1])


def _as_flags(builder: Any, lanes: Any, width: int) -> Any:
    bits = builder.trunc(lanes, ir.IntType(width))
    return builder.bitcast(bits, ir.VectorType(ir.IntType(1), width))


@intrinsic
def load(typing: Any, field: Any, row: Any) -> Any:
    """A row of a field. A field of one dimension has only row 0."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_row_address(context, builder, field, *args), align=1)

    return _row_type(field)(field, types.int64), generate


@intrinsic
def as_floats(typing: Any, counts: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.uitofp(args[0], context.get_value_type(signature.return_type))

    return VectorType(types.float32, counts.width)(counts), generate


@intrinsic
def store(typing: Any, field: Any, row: Any, value: Any) -> Any:
    """Fill a row from a vector, or with one number."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _as_vector(context, builder, args[2], value, _row_type(field))
        builder.store(vector, _row_address(context, builder, field, args[0], args[1]), align=1)
        return context.get_dummy_value()

    return types.none(field, types.int64, value), generate


@intrinsic
def where(typing: Any, lanes: Any, vector: Any, other: Any) -> Any:
    """The vector in these lanes, and `other` in the rest."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rest = _as_vector(context, builder, args[2], other, vector)
        return builder.select(_as_flags(builder, args[0], vector.width), args[1], rest)

    return vector(types.int64, vector, other), generate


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


def _vector_among(*kinds: Any) -> VectorType | None:
    return next((kind for kind in kinds if isinstance(kind, VectorType)), None)


Emit = Callable[[Any, Any, Any], Any]


def _lane_by_lane(function: Any, floats: Emit | None = None, counts: Emit | None = None) -> None:
    @type_callable(function)
    def typing(context: Any) -> Any:
        return lambda left, right: _vector_among(left, right)

    @lower_builtin(function, VectorType, VectorType)
    @lower_builtin(function, VectorType, types.Number)
    @lower_builtin(function, types.Number, VectorType)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, operands = signature.return_type, zip(args, signature.args, strict=True)
        emit = floats if kind.entry == types.float32 else counts
        assert emit, f"{function.__name__} does not take a {kind}"
        return emit(builder, *(_as_vector(context, builder, *each, kind) for each in operands))


def lower(vector: Any, other: Any) -> Any:
    """The lower of two counts, in each lane."""
    raise TypeError("for compiled code only")


def higher(vector: Any, other: Any) -> Any:
    """The higher of the two, in each lane."""
    raise TypeError("for compiled code only")


def at_most(vector: Any, other: Any) -> Any:
    """1 in each lane where the first count is no higher than the second, else 0."""
    raise TypeError("for compiled code only")


def _extreme(name: str) -> Emit:
    # LLVM would turn a select into a masked store, which stalls the next load of that row.
    def emit(builder: Any, a: Any, b: Any) -> Any:
        kind, full_name = ir.FunctionType(a.type, [a.type] * 2), f"llvm.{name}.v{a.type.count}i16"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [a, b])

    return emit


_lane_by_lane(operator.add, ir.IRBuilder.fadd, ir.IRBuilder.add)
_lane_by_lane(operator.sub, ir.IRBuilder.fsub, ir.IRBuilder.sub)
_lane_by_lane(operator.mul, ir.IRBuilder.fmul, ir.IRBuilder.mul)
_lane_by_lane(operator.or_, counts=ir.IRBuilder.or_)
_lane_by_lane(lower, counts=_extreme("umin"))
_lane_by_lane(
    higher, lambda emit, a, b: emit.select(emit.fcmp_ordered(">", a, b), a, b), _extreme("umax")
)
_lane_by_lane(at_most, counts=lambda emit, a, b: emit.zext(emit.icmp_unsigned("<=", a, b), a.type))


@intrinsic
def max_of(typing: Any, field: Any, lanes: Any) -> Any:
    """The highest of a field's counts in these lanes, or 0."""
    assert field.dtype == types.int16
    width = field.nitems

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, field, args[0], args[1].type(0), width)
        entries = builder.load(address, align=1)
        chosen = builder.select(_as_flags(builder, args[1], width), entries, entries.type(None))
        kind = ir.FunctionType(entries.type.element, [entries.type])
        name = f"llvm.vector.reduce.umax.v{width}i16"
        result = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [chosen])
        return builder.zext(result, args[1].type)

    return types.int64(field, types.int64), generate


def _test(field: Any, emit: Callable[[Any, Any, Any], Any]) -> Any:
    width = min(field.nitems, WINDOW)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        entries = builder.load(_address(context, builder, field, args[0], args[1], width), align=1)
        other = _repeat(builder, builder.trunc(args[2], entries.type.element), width)
        bits = builder.bitcast(emit(builder, entries, other), ir.IntType(width))
        return builder.zext(bits, args[2].type)

    return types.int64(field, types.int64, types.int64), generate


@intrinsic
def which_at_most(typing: Any, field: Any, start: Any, limit: Any) -> Any:
    """A bit for each entry in the window from `start` that is no higher than `limit`."""
    return _test(field, lambda builder, a, b: builder.icmp_signed("<=", a, b))


@intrinsic
def which_within(typing: Any, field: Any, start: Any, mask: Any) -> Any:
    """A bit for each entry in the window from `start` that has no bit outside `mask`."""
    return _test(field, lambda builder, a, b: builder.icmp_signed("==", builder.and_(a, b), a))


@intrinsic
def which_nonzero(typing: Any, field: Any, start: Any) -> Any:
    """A bit for each of up to 64 floats from `start` that is not zero."""
    width = min(field.nitems, 64)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        entries = builder.load(_address(context, builder, field, args[0], args[1], width), align=1)
        flags = builder.fcmp_unordered("!=", entries, entries.type(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(width)), args[1].type)

    return types.int64(field, types.int64), generate
