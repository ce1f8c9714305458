"""A Numba type that holds 16 or 32 single-precision numbers in vector registers.

Numba's own vectoriser will not keep several running sums in registers, which a fast matrix product needs.
LLVM splits these vectors to fit whatever processor it compiles for.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # Numba's own annotation would have callers pass the typing context

# Four sums of this width make eight registers, which keeps the processor's multipliers busy.
LANES = 32 if binding.get_host_cpu_features().get("avx512f") else 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)
_FUSED = ("contract",)  # lets a product and a sum become one instruction


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_lanes = LanesType()


def _all(value: float) -> Any:
    return ir.Constant(_INTS if isinstance(value, int) else _FLOATS, [value] * LANES)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """The LANES numbers from place `start` of a contiguous float32 array, whatever its shape."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return _lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return types.void(array, types.intp, _lanes), emit


def _spread(builder: Any, value: Any) -> Any:
    single = builder.insert_element(_all(0.0), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, _all(0))


@intrinsic
def load_one(_: Any, array: Any, place: Any) -> Any:
    """One number of a contiguous float32 array, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(builder, builder.load(_address(context, builder, signature, arguments)))

    return _lanes(array, types.intp), emit


@intrinsic
def constant(_: Any, value: Any) -> Any:
    return _lanes(types.float32), lambda _context, builder, _signature, arguments: _spread(builder, arguments[0])


def _emitter(operation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda _context, builder, _signature, arguments: operation(builder, *arguments)


def _multiply_add(builder: Any, first: Any, second: Any, addend: Any) -> Any:
    return builder.fadd(builder.fmul(first, second, flags=_FUSED), addend, flags=_FUSED)


def _maximum(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _polynomial(builder: Any, value: Any, coefficients: list[float]) -> Any:
    result = _all(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = _multiply_add(builder, result, value, _all(coefficient))
    return result


def _exp_below(builder: Any, value: Any, peak: Any) -> Any:
    # 2 ** (whole + rest): the whole part goes into the exponent bits, and the rest through a Taylor series.
    power = builder.fmul(_maximum(builder, builder.fsub(value, peak), _all(-40.0)), _all(1 / math.log(2)))
    rounding = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_FLOATS, [_FLOATS]), f"llvm.rint.v{LANES}f32"
    )
    whole = builder.call(rounding, [power])
    series = _polynomial(builder, builder.fsub(power, whole), [math.log(2) ** n / math.factorial(n) for n in range(6)])
    exponent = builder.shl(builder.fptosi(whole, _INTS), _all(23))
    return builder.bitcast(builder.add(builder.bitcast(series, _INTS), exponent), _FLOATS)


def _log(builder: Any, value: Any) -> Any:
    # The exponent bits, plus 2 atanh((m - 1) / (m + 1)) for the mantissa m.
    bits = builder.bitcast(value, _INTS)
    exponent = builder.sitofp(builder.sub(builder.lshr(bits, _all(23)), _all(127)), _FLOATS)
    mantissa = builder.bitcast(builder.or_(builder.and_(bits, _all(0x7FFFFF)), _all(127 << 23)), _FLOATS)
    ratio = builder.fdiv(builder.fsub(mantissa, _all(1.0)), builder.fadd(mantissa, _all(1.0)))
    series = _polynomial(builder, builder.fmul(ratio, ratio), [2 / n for n in range(1, 11, 2)])
    return _multiply_add(builder, exponent, _all(math.log(2)), builder.fmul(ratio, series))


@intrinsic
def multiply_add(_: Any, first: Any, second: Any, addend: Any) -> Any:
    return _lanes(_lanes, _lanes, _lanes), _emitter(_multiply_add)


@intrinsic
def add(_: Any, first: Any, second: Any) -> Any:
    return _lanes(_lanes, _lanes), _emitter(ir.IRBuilder.fadd)


@intrinsic
def maximum(_: Any, first: Any, second: Any) -> Any:
    return _lanes(_lanes, _lanes), _emitter(_maximum)


@intrinsic
def exp_below(_: Any, value: Any, peak: Any) -> Any:
    """exp(value - peak) for value <= peak, good to 4e-6 of itself down to exp(-40)."""
    return _lanes(_lanes, _lanes), _emitter(_exp_below)


@intrinsic
def log(_: Any, value: Any) -> Any:
    """The logarithm of positive numbers, good to 2e-6."""
    return _lanes(_lanes), _emitter(_log)
