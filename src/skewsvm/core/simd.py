"""A vector of `LANES` floats for compiled code.

LLVM will not vectorise an argmax, a call to `exp`, or a sum whose order must hold, so the hot
loops spell their vectors out. These are LLVM's portable vectors, which it maps to AVX-512, AVX2,
NEON or plain SSE. No operation adds across lanes, so no result depends on the width.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from skewsvm.core.fixes import target_features

#: Two registers of float32: with four rows at a time, eight sums hide the latency of a multiply.
LANES = 32 if "+avx512f" in target_features() else 16
#: `tagged` keeps a position below this in the low bits of a float.
MAX_POSITIONS = 2048

_INT = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _broadcast(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    first = builder.insert_element(empty, scalar, _INT(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT, LANES), None))


def _constant(like: Any, value: float) -> Any:
    return ir.Constant(like.type, [value] * LANES)


def _width(vector: Any) -> int:
    return 32 if isinstance(vector.type.element, ir.FloatType) else 64


def _bits(builder: Any, vector: Any) -> Any:
    return builder.bitcast(vector, ir.VectorType(ir.IntType(_width(vector)), LANES))


def _llvm(builder: Any, name: str, *vectors: Any) -> Any:
    first = vectors[0]
    signature = ir.FunctionType(first.type, [first.type] * len(vectors))
    name = f"llvm.{name}.v{LANES}f{_width(first)}"
    function = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return builder.call(function, vectors)


def _lanewise(function: Any, arity: int, emit: Callable[..., Any]) -> None:
    """Let compiled code apply `function` to vectors; scalars among the operands are broadcast."""

    def result(*operands: Any) -> Any:
        return next((operand for operand in operands if isinstance(operand, _Vector)), None)

    typers = [lambda a: result(a), lambda a, b: result(a, b), lambda a, b, c: result(a, b, c)]
    type_callable(function)(lambda context: typers[arity - 1])

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        dtype = signature.return_type.dtype
        operands = [
            value
            if isinstance(kind, _Vector)
            else _broadcast(builder, context.cast(builder, value, kind, dtype))
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return emit(builder, *operands)

    for first_vector in range(arity):
        kinds = [types.Number] * first_vector + [_Vector] + [types.Any] * (arity - first_vector - 1)
        lower_builtin(function, *kinds)(lower)


def _operation(arity: int) -> Callable[[Callable[..., Any]], Any]:
    """Turn a function that emits LLVM code into one that compiled code calls on vectors."""

    def define(emit: Callable[..., Any]) -> Any:
        _lanewise(emit, arity, emit)
        return emit

    return define


_lanewise(operator.add, 2, ir.IRBuilder.fadd)
_lanewise(operator.sub, 2, ir.IRBuilder.fsub)
_lanewise(operator.mul, 2, ir.IRBuilder.fmul)
_lanewise(operator.truediv, 2, ir.IRBuilder.fdiv)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


maximum = _operation(2)(_larger)


@_operation(1)
def magnitude(builder: Any, a: Any) -> Any:
    return _llvm(builder, "fabs", a)


@_operation(3)
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _llvm(builder, "fmuladd", a, b, c)


def _half_power_polynomial(width: int) -> list[float]:
    """Coefficients of 2**-r on [-1/2, 1/2], highest first, good to the last bit of the float."""
    if width == 64:
        return [(-math.log(2)) ** k / math.factorial(k) for k in range(12, -1, -1)]
    from numpy.polynomial import Chebyshev, Polynomial

    fitted = Chebyshev.interpolate(lambda r: 2.0**-r, 6, domain=[-0.5, 0.5])
    return [float(c) for c in fitted.convert(kind=Polynomial).coef[::-1]]


@_operation(1)
def half_power(builder: Any, x: Any) -> Any:
    """2**-x for x >= 0. It levels off far above the denormal numbers, which are slow."""
    width = _width(x)
    mantissa_bits, cap = (23, 80.0) if width == 32 else (52, 800.0)
    x = builder.select(builder.fcmp_ordered("<", x, _constant(x, cap)), x, _constant(x, cap))
    # Adding this number rounds x and leaves the integer in the low bits.
    rounder = _constant(x, 1.5 * 2.0**mantissa_bits)
    rounded = builder.fadd(x, rounder)
    remainder = builder.fsub(x, builder.fsub(rounded, rounder))
    highest, *lower = _half_power_polynomial(width)
    value = _constant(x, highest)
    for coefficient in lower:
        value = _llvm(builder, "fmuladd", value, remainder, _constant(x, coefficient))
    whole = _bits(builder, rounded)
    exponent = builder.shl(whole, _constant(whole, mantissa_bits))
    return builder.bitcast(builder.sub(_bits(builder, value), exponent), x.type)


@_operation(2)
def with_sign(builder: Any, size: Any, sign: Any) -> Any:
    return _llvm(builder, "copysign", size, sign)


@_operation(2)
def times_sign(builder: Any, a: Any, b: Any) -> Any:
    """`a` times the sign of `b`, which may be 0."""
    zero = _constant(b, 0.0)
    flips = builder.and_(_bits(builder, b), _bits(builder, _constant(b, -0.0)))
    signed = builder.bitcast(builder.xor(_bits(builder, a), flips), a.type)
    return builder.select(builder.fcmp_ordered("!=", b, zero), signed, zero)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The vector at a flat offset (second argument) of a contiguous array (first argument)."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    element = context.get_value_type(signature.args[0].dtype)
    offset = context.cast(builder, values[1], signature.args[1], types.intp)
    pointer = builder.gep(array.data, [offset])
    return builder.bitcast(pointer, ir.VectorType(element, LANES).as_pointer())


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=1)

    return _Vector(array.dtype)(array, offset), emit


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=1)

    return types.void(array, offset, _Vector(array.dtype)), emit


@intrinsic
def filled(typing: Any, array: Any, value: Any) -> Any:
    """A vector of one value, in the precision of `array`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _broadcast(builder, context.cast(builder, values[1], value, array.dtype))

    return _Vector(array.dtype)(array, value), emit


@intrinsic(prefer_literal=True)
def on_stack(typing: Any, like: Any, size: Any) -> Any:
    """An aligned array of `like`'s type and a constant size. It lasts until its maker returns."""
    if not isinstance(size, types.IntegerLiteral):
        return None
    kind = types.Array(like.dtype, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = context.get_data_type(like.dtype)
        with builder.goto_entry_block():  # so that a loop does not claim the room again
            data = builder.alloca(element, size.literal_value)
            header = builder.alloca(context.get_value_type(kind))
        array = context.make_array(kind)(context, builder, ref=header)
        data.align, step = 64, context.get_abi_sizeof(element)
        shape, strides = ([context.get_constant(types.intp, n)] for n in (size.literal_value, step))
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=strides[0], meminfo=None
        )
        return builder.load(header)

    return kind(like, size), emit


@intrinsic
def widened(typing: Any, vector: Any) -> Any:
    """The same values in float64."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if vector.dtype == types.float64:
            return values[0]
        return builder.fpext(values[0], ir.VectorType(ir.DoubleType(), LANES))

    return _Vector(types.float64)(vector), emit


@intrinsic
def tagged(typing: Any, vector: Any, offset: Any) -> Any:
    """Overwrite each lane's last bits with `offset + lane`: a maximum then knows its position."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = _bits(builder, values[0])
        start = context.cast(builder, values[1], offset, types.Integer(f"int{_width(values[0])}"))
        positions = builder.or_(
            _broadcast(builder, start), ir.Constant(bits.type, list(range(LANES)))
        )
        cleared = builder.and_(bits, _constant(bits, -MAX_POSITIONS))
        return builder.bitcast(builder.or_(cleared, positions), values[0].type)

    return vector(vector, offset), emit


@intrinsic
def position_of_largest(typing: Any, vector: Any) -> Any:
    """The position that `tagged` wrote into the largest lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        best, count = values[0], LANES
        while count > 1:
            count //= 2
            low, high = (
                builder.shuffle_vector(
                    best, best, ir.Constant(ir.VectorType(_INT, count), list(range(at, at + count)))
                )
                for at in (0, count)
            )
            best = _larger(builder, low, high)
        bits = builder.bitcast(builder.extract_element(best, _INT(0)), ir.IntType(_width(best)))
        position = builder.and_(bits, bits.type(MAX_POSITIONS - 1))
        return context.cast(builder, position, types.Integer(f"int{_width(best)}"), types.intp)

    return types.intp(vector), emit
