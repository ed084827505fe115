"""A float32 SIMD vector for Numba kernels, where the auto-vectoriser cannot keep sums in registers.

A `Vector` holds `LANES` floats. It has + - * / with vectors and scalars, and the functions below.
LLVM maps it to whatever the processor has.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

intrinsic: Any = extending.intrinsic  # Numba's annotation has it keep the typing context as an argument
LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, LANES)
_FUSABLE = ("contract",)


class Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(f"Vector{LANES}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


vector = Vector()


def _as_vector(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == vector:
        return value
    scalar = context.cast(builder, value, numba_type, types.float32)
    first = builder.insert_element(_VECTOR(None), scalar, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))


def _lanewise(build: Callable[..., Any]) -> Callable[..., Any]:
    """Code generation for a function of vectors, which takes scalars in their place too."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return build(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    return generate


def _typed(build: Callable[..., Any], *kinds: Any) -> Any:
    """An intrinsic's signature and code: of vectors if any argument is one, and else of float32 numbers."""
    if vector in kinds:
        return vector(*kinds), _lanewise(build)
    return types.float32(*[types.float32] * len(kinds)), lambda _, code, __, values: build(code, *values)


def _binary(build: Callable[..., Any], *operators: Any) -> Any:
    @intrinsic
    def function(_: Any, a: Any, b: Any) -> Any:
        return _typed(build, a, b)

    for symbol in operators:
        overload(symbol)(lambda a, b: (lambda a, b: function(a, b)) if vector in (a, b) else None)
    return function


_binary(lambda code, a, b: code.fadd(a, b, flags=_FUSABLE), operator.add, operator.iadd)
_binary(lambda code, a, b: code.fsub(a, b, flags=_FUSABLE), operator.sub, operator.isub)
_binary(lambda code, a, b: code.fmul(a, b, flags=_FUSABLE), operator.mul, operator.imul)
_binary(lambda code, a, b: code.fdiv(a, b), operator.truediv)
maximum = _binary(lambda code, a, b: code.select(code.fcmp_ordered(">", a, b), a, b))
minimum = _binary(lambda code, a, b: code.select(code.fcmp_ordered("<", a, b), a, b))
# Those two pass on a NaN in `b` alone, and this keeps one in `a` too.
or_nan = _binary(lambda code, a, b: code.select(code.fcmp_unordered("uno", a, a), a, b))


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A vector with `value` in every lane."""
    return vector(value), _lanewise(lambda code, value: value)


@intrinsic
def where_above(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a > b, `otherwise` elsewhere."""

    def choose(code: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return code.select(code.fcmp_ordered(">", a, b), then, otherwise)

    return _typed(choose, a, b, then, otherwise)


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    """Of a vector."""

    def build(code: Any, x: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return code.call(cgutils.get_or_insert_function(code.module, kind, f"llvm.sqrt.v{LANES}f32"), [x])

    return vector(vector), _lanewise(build)


@intrinsic
def lane_sum(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        reduce = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_FLOAT, [_FLOAT, _VECTOR]), f"llvm.vector.reduce.fadd.v{LANES}f32"
        )
        return builder.call(reduce, [_FLOAT(-0.0), values[0]], fastmath=("reassoc",))

    return types.float32(vector), generate


def _element(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_type, index_type = signature.args[:2]
    assert array_type.dtype == types.float32 and array_type.layout == "C"
    array = context.make_array(array_type)(context, builder, values[0])
    index = cgutils.unpack_tuple(builder, values[1])
    index = [context.cast(builder, i, kind, types.intp) for i, kind in zip(index, index_type, strict=True)]
    return cgutils.get_item_pointer(context, builder, array_type, array, index)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(_element(context, builder, signature, values), _VECTOR.as_pointer())


@intrinsic
def at(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` without the test for a negative index, which costs an inner loop its speed."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_element(context, builder, signature, values), typ=_FLOAT)

    return types.float32(array, index), generate


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The `LANES` floats of a contiguous array from the tuple `index` on. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4, typ=_VECTOR)

    return vector(array, index), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """The inverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return types.void(array, index, vector), generate


@intrinsic
def store_first(_: Any, array: Any, index: Any, value: Any, count: Any) -> Any:
    """`store` of only the first `count` lanes, for a count from 0 up."""

    def generate(context: Any, code: Any, signature: Any, values: Any) -> Any:
        place, value, count = _element(context, code, signature, values), values[2], values[3]
        with code.if_else(code.icmp_signed(">=", count, count.type(LANES)), likely=True) as (whole, part):
            with whole:
                code.store(value, code.bitcast(place, _VECTOR.as_pointer()), align=4)
            with part:
                for width in (LANES >> halvings for halvings in range(1, LANES.bit_length())):
                    taken = code.icmp_signed("!=", code.and_(count, count.type(width)), count.type(0))
                    low, high = (
                        code.shuffle_vector(value, value, ir.VectorType(_INT, width)([*range(n, n + width)]))
                        for n in (0, width)
                    )
                    with code.if_then(taken):
                        code.store(low, code.bitcast(place, low.type.as_pointer()), align=4)
                    value = code.select(taken, high, low)
                    place = code.select(taken, code.gep(place, [_INT(width)], source_etype=_FLOAT), place)
        return context.get_dummy_value()

    return types.void(array, index, vector, types.int64), generate


@intrinsic
def registers(_: Any, sizer: Any) -> Any:
    """`len(sizer)` zeroed vectors on the stack. A tuple's length is known when compiling, so loops
    over them unroll and they end up in registers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        block = ir.ArrayType(_VECTOR, len(sizer))
        return builder.bitcast(cgutils.alloca_once_value(builder, block(None)), _VECTOR.as_pointer())

    return types.CPointer(vector)(sizer), generate


@intrinsic
def fence(_: Any) -> Any:
    """Keeps LLVM from moving loads up past this point, which in a full tile would spill its registers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)
        return context.get_dummy_value()

    return types.void(), generate


# 1/n!, slightly adjusted to minimise the error on [-ln 2 / 2, ln 2 / 2]; highest power first.
_EXP_SERIES = (1.3843654e-3, 8.3741555e-3, 4.1668002e-2, 1.6666432e-1, 4.9999994e-1, 1.0, 1.0)


@intrinsic
def exp(_: Any, x: Any) -> Any:
    """eˣ of a float32 or a vector, with no call that would stop a loop from vectorising.

    It is right to a few parts in 10⁷ times (1 + |x|/4), saturates beyond ±87, and passes NaN on.
    """
    kind = vector if x == vector else types.float32

    def generate(context: Any, code: Any, signature: Any, values: Any) -> Any:
        x = values[0]
        floats, ints = x.type, (ir.VectorType(_INT, LANES) if kind == vector else _INT)
        for beyond, limit in (("<", -87.0), (">", 87.0)):
            x = code.select(code.fcmp_ordered(beyond, x, floats(limit)), floats(limit), x)
        # x = n·ln 2 + r. Adding 1.5·2²³ rounds n into the low bits; the trip through them keeps
        # fast-math from cancelling that sum.
        shifted = code.fadd(
            code.fmul(x, floats(1 / math.log(2)), flags=_FUSABLE), floats(1.5 * 2**23), flags=_FUSABLE
        )
        n = code.sub(code.bitcast(shifted, ints), ints(0x4B400000))
        r = code.fsub(
            x, code.fmul(code.sitofp(n, floats), floats(math.log(2)), flags=_FUSABLE), flags=_FUSABLE
        )
        series = floats(_EXP_SERIES[0])
        for coefficient in _EXP_SERIES[1:]:
            series = code.fadd(code.fmul(series, r, flags=_FUSABLE), floats(coefficient), flags=_FUSABLE)
        return code.fmul(series, code.bitcast(code.shl(code.add(n, ints(127)), ints(23)), floats))

    return kind(kind), generate


# The polynomial of degree 5 that is 1 at 0 and nearest to 2ʳ on [-1/2, 1/2]; highest power first.
_EXP2_SERIES = (1.3264727e-3, 9.6715126e-3, 5.5507337e-2, 2.4022242e-1, 6.9314698e-1, 1.0)


@intrinsic
def exp2(_: Any, x: Any) -> Any:
    """2ˣ of a vector within ±126, right to 2 parts in 10⁷ at half the cost of `exp`. It passes NaN on."""

    def build(code: Any, x: Any) -> Any:
        # Adding this leaves the nearest whole number, with the exponent's bias, in the low bits.
        rounder = _VECTOR(1.5 * 2**23 + 127)
        ints = ir.VectorType(_INT, LANES)
        bits = code.bitcast(code.fadd(x, rounder), ints)
        whole = code.sitofp(code.sub(bits, code.bitcast(rounder, ints)), _VECTOR)
        r, series = code.fsub(x, whole), _VECTOR(_EXP2_SERIES[0])
        for coefficient in _EXP2_SERIES[1:]:
            series = code.fadd(code.fmul(series, r, flags=_FUSABLE), _VECTOR(coefficient), flags=_FUSABLE)
        return code.fmul(series, code.bitcast(code.shl(bits, ints(23)), _VECTOR))

    return vector(vector), _lanewise(build)


@intrinsic
def swapped(_: Any, value: Any, mask: Any) -> Any:
    """Lane i gets lane i XOR `mask`. Where an unrolled loop makes the mask a constant, it is one shuffle."""

    def generate(context: Any, code: Any, signature: Any, values: Any) -> Any:
        result, mask = values[0], context.cast(code, values[1], signature.args[1], types.int32)
        for bit in (1 << place for place in range(LANES.bit_length() - 1)):
            order = ir.VectorType(_INT, LANES)([lane ^ bit for lane in range(LANES)])
            chosen = code.icmp_unsigned("!=", code.and_(mask, _INT(bit)), _INT(0))
            result = code.select(chosen, code.shuffle_vector(result, result, order), result)
        return result

    return vector(vector, mask), generate
