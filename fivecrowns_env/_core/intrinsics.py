"""Machine operations that numba lacks. They can be called from compiled code only."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fivecrowns_env._core.compiler import calls


@intrinsic
def lowest_bit(typing: Any, mask: Any) -> Any:
    """The index of the lowest set bit of a mask that is not zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@intrinsic
def highest_bit(typing: Any, mask: Any) -> Any:
    """The index of the highest set bit of a mask that is not zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(args[0].type(63), builder.ctlz(args[0], cgutils.true_bit))

    return types.int64(types.int64), generate


@intrinsic
def bit_count(typing: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), generate


@intrinsic
def scratch(typing: Any, dtype: Any) -> Any:
    """An uninitialised record on the caller's stack. It must not outlive the caller."""
    record = dtype.dtype

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.goto_entry_block():
            memory = builder.alloca(ir.ArrayType(ir.IntType(8), record.size))
            memory.align = 64
        return builder.bitcast(memory, context.get_value_type(record))

    return record(dtype), generate


@intrinsic
def copy_record(typing: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        size = context.get_constant(types.intp, target.size)
        cgutils.raw_memmove(builder, args[0], args[1], size, 1)
        return context.get_dummy_value()

    return types.none(target, target), generate


@intrinsic
def clear_record(typing: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cgutils.memset(builder, args[0], context.get_constant(types.intp, record.size), 0)
        return context.get_dummy_value()

    return types.none(record), generate


def _address_in(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


@intrinsic
def copy_bytes(typing: Any, target: Any, at: Any, source: Any, start: Any, count: Any) -> Any:
    """`target[at : at + count] = source[start : start + count]`, between arrays of bytes.

    A loop does the same several times slower, since the compiler must allow for overlap.
    """
    assert target.dtype.bitwidth == source.dtype.bitwidth == 8
    assert target.layout == source.layout == "C"

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        to = _address_in(context, builder, target, args[0], args[1])
        origin = _address_in(context, builder, source, args[2], args[3])
        cgutils.raw_memmove(builder, to, origin, args[4], 1)
        return context.get_dummy_value()

    return types.none(target, types.intp, source, types.intp, types.intp), generate


@intrinsic
def clear_from(typing: Any, array: Any, start: Any) -> Any:
    """`array[start:] = 0`, for an array of bytes."""
    assert array.dtype.bitwidth == 8 and array.layout == "C"

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        size = context.make_array(array)(context, builder, args[0]).nitems
        first = _address_in(context, builder, array, args[0], args[1])
        cgutils.memset(builder, first, builder.sub(size, args[1]), 0)
        return context.get_dummy_value()

    return types.none(array, types.intp), generate


@intrinsic
def call(typing: Any, address: Any, arguments: Any) -> Any:
    """Call the function at an address from `jit.address_of`, which must return an integer.

    This lets one compiled loop serve any agent or encoding. A record is passed as its address, so
    an integer may stand for one.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = cgutils.unpack_tuple(builder, args[1])
        return calls.call(context, builder, args[0], types.int64(*arguments), values)

    return types.int64(types.int64, arguments), generate


@intrinsic
def prefetch(typing: Any, record: Any, offset: Any) -> Any:
    """Start to bring the line at this byte of a record into the processor's cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        line = builder.gep(builder.bitcast(args[0], cgutils.voidptr_t), [args[1]])
        kind = ir.FunctionType(ir.VoidType(), [line.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [line, *map(cgutils.int32_t, (0, 3, 1))])  # to read soon, as data
        return context.get_dummy_value()

    return types.none(record, types.intp), generate
