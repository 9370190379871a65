"""Exponentials and logarithms that are bit-identical on every processor, accurate to 1 ulp.

`exp`, `log` and `log2` take one float and have no branches, so a kernel's loop over them is
vectorised. The `compute_` functions apply them to arrays.
"""

import math
from collections.abc import Callable
from decimal import Context, Decimal
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import ArrayLike

from restudy.stats.arrays import Floats
from restudy.stats.kernels.compilation import compile_kernel

MANTISSA_BITS = 52
EXPONENT_BIAS = 1023
SMALLEST_NORMAL = 2.0**-1022
SUBNORMAL_SCALE = 2.0**MANTISSA_BITS
ROUNDING_OFFSET = 1.5 * 2.0**MANTISSA_BITS
"""Adding this rounds a float to an integer, which is then in the low bits of the sum."""
MAX_EXP_ARGUMENT = 750.0
"""Beyond this magnitude exp is 0 or infinite."""
SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
HIGH_WORD_MASK = -(2**32)
EXP_SERIES = tuple(1 / math.factorial(power) for power in range(2, 14))
ATANH_SERIES = tuple(2 / power for power in range(3, 27, 2))


def _split_constant(value: Decimal) -> tuple[float, float]:
    """Split `value` into a multiple of 2**-30, whose products are exact, and the remainder."""
    high = round(float(value) * 2**30) / 2**30
    return high, float(_CONTEXT.subtract(value, Decimal(high)))


_CONTEXT = Context(prec=40)
LN2_HIGH, LN2_LOW = _split_constant(_CONTEXT.ln(2))
LOG2E_HIGH, LOG2E_LOW = _split_constant(_CONTEXT.divide(1, _CONTEXT.ln(2)))
LOG2E = LOG2E_HIGH + LOG2E_LOW


def _define_bitcast(source_type: Any, target_type: Any) -> Any:
    """Return an intrinsic that reinterprets the bits of a `source_type` as a `target_type`."""

    def bitcast(_typing_context: Any, value: Any) -> Any:
        def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target_type))

        return target_type(source_type), generate_code

    return intrinsic(bitcast)


_to_bits = _define_bitcast(types.float64, types.int64)
_from_bits = _define_bitcast(types.int64, types.float64)


@compile_kernel(forceinline=True)
def _evaluate_polynomial(c: tuple[float, ...], x: float) -> float:
    """Evaluate at `x` the 12 coefficients `c`, lowest degree first, by Estrin's scheme."""
    square = x * x
    fourth = square * square
    low = (c[0] + c[1] * x) + (c[2] + c[3] * x) * square
    middle = (c[4] + c[5] * x) + (c[6] + c[7] * x) * square
    high = (c[8] + c[9] * x) + (c[10] + c[11] * x) * square
    return low + (middle + high * fourth) * fourth


@compile_kernel(forceinline=True)
def _compute_power_of_two(exponent: float) -> float:
    """Return 2**exponent for an integer `exponent` from -1022 to 1023."""
    power: float = _from_bits(
        _to_bits(exponent + (ROUNDING_OFFSET + EXPONENT_BIAS)) << MANTISSA_BITS
    )
    return power


@compile_kernel(forceinline=True)
def exp(x: float) -> float:
    """Return e**x."""
    x = MAX_EXP_ARGUMENT if x > MAX_EXP_ARGUMENT else x
    x = -MAX_EXP_ARGUMENT if x < -MAX_EXP_ARGUMENT else x
    exponent = (x * LOG2E + ROUNDING_OFFSET) - ROUNDING_OFFSET
    high, low = x - exponent * LN2_HIGH, exponent * LN2_LOW
    reduced = high - low
    mantissa = 1 + (high + (reduced * reduced * _evaluate_polynomial(EXP_SERIES, reduced) - low))
    # Two factors, because 2**exponent alone can overflow or be subnormal.
    half_exponent = (exponent * 0.5 + ROUNDING_OFFSET) - ROUNDING_OFFSET
    return (
        mantissa
        * _compute_power_of_two(half_exponent)
        * _compute_power_of_two(exponent - half_exponent)
    )


@compile_kernel(forceinline=True)
def _split_log(x: float) -> tuple[float, float, float]:
    """Return (exponent, high, low): log(x) = exponent * log(2) + high + low. `high` has 21 bits."""
    is_subnormal = x < SMALLEST_NORMAL
    bits = _to_bits(x * SUBNORMAL_SCALE if is_subnormal else x)
    shift = (bits - SQRT_HALF_BITS) >> MANTISSA_BITS
    exponent = _from_bits(_to_bits(ROUNDING_OFFSET) + shift) - ROUNDING_OFFSET
    fraction = _from_bits(bits - (shift << MANTISSA_BITS)) - 1
    # log(1 + fraction) = 2 * atanh(ratio), rearranged so that the largest term is exact.
    ratio, half_square = fraction / (2 + fraction), 0.5 * fraction * fraction
    series = ratio * ratio * _evaluate_polynomial(ATANH_SERIES, ratio * ratio)
    high = _from_bits(_to_bits(fraction - half_square) & HIGH_WORD_MASK)
    low = (fraction - high) - half_square + ratio * (half_square + series)
    return exponent - (MANTISSA_BITS if is_subnormal else 0.0), high, low


@compile_kernel(forceinline=True)
def _sum_log_terms(x: float, large: float, medium: float, small: float) -> float:
    """Add the terms of log(x) with compensation, unless `x` is 0, negative, infinite or NaN."""
    total = large + medium
    result = total + (((large - total) + medium) + small)
    result = result if x < np.inf else x
    result = -np.inf if x == 0 else result
    return np.nan if x < 0 else result


@compile_kernel(forceinline=True)
def log(x: float) -> float:
    """Return the natural logarithm: -inf for 0, and NaN for a negative `x`."""
    exponent, high, low = _split_log(x)
    return _sum_log_terms(x, exponent * LN2_HIGH, high, low + exponent * LN2_LOW)


@compile_kernel(forceinline=True)
def log2(x: float) -> float:
    """Return the base 2 logarithm, which is exact for a power of 2."""
    exponent, high, low = _split_log(x)
    return _sum_log_terms(
        x, exponent, high * LOG2E_HIGH, (high + low) * LOG2E_LOW + low * LOG2E_HIGH
    )


@compile_kernel
def _apply_exp(values: Floats) -> None:
    for index in range(len(values)):
        values[index] = exp(values[index])


@compile_kernel
def _apply_log(values: Floats) -> None:
    for index in range(len(values)):
        values[index] = log(values[index])


@compile_kernel
def _apply_log2(values: Floats) -> None:
    for index in range(len(values)):
        values[index] = log2(values[index])


def _map_elements(kernel: Callable[[Floats], None], values: ArrayLike, copy: bool | None) -> Floats:
    result = np.array(values, dtype=np.float64, order="C", copy=copy)
    kernel(result.reshape(-1))
    return result


def compute_exp(values: ArrayLike) -> Floats:
    """Return `exp` of each element."""
    return _map_elements(_apply_exp, values, copy=True)


def compute_log(values: ArrayLike) -> Floats:
    """Return `log` of each element."""
    return _map_elements(_apply_log, values, copy=True)


def compute_log2(values: ArrayLike, *, overwrite: bool = False) -> Floats:
    """Return `log2` of each element. With `overwrite`, the result may reuse `values`' memory."""
    return _map_elements(_apply_log2, values, copy=None if overwrite else True)


def compute_logistic(values: Floats) -> Floats:
    """Return 1 / (1 + exp(-value)) for each element."""
    return 1 / (1 + compute_exp(-values))


def compute_softmax(logits: Floats) -> Floats:
    """Return the softmax of each row of `logits`, shape (rows, classes)."""
    weights = compute_exp(logits - logits.max(axis=1, keepdims=True))
    probabilities: Floats = weights / weights.sum(axis=1, keepdims=True)
    return probabilities


@compile_kernel
def compute_output_probabilities(logits: Floats, output_index: int) -> Floats:
    """Return each sample's probability for one output, from `logits` of shape (outputs, samples).

    This is the logistic function if there is one output, and otherwise the softmax.
    """
    inverse_odds = np.zeros(logits.shape[1])
    for other_index in range(len(logits)):
        if other_index != output_index or len(logits) == 1:
            for sample in range(len(inverse_odds)):
                other_logit = logits[other_index, sample] if other_index != output_index else 0.0
                inverse_odds[sample] += exp(other_logit - logits[output_index, sample])
    return 1 / (1 + inverse_odds)
