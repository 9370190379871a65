"""An explicit SIMD vector type for numba kernels, with 16 lanes on every processor.

numba does not vectorise short loops, so kernels that process many features at once use this type.
LLVM maps it to the available registers. The operators + - * / & | >> < <= == take two vectors of
the same type, or a vector and a scalar on the right. No function checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

VECTOR_WIDTH = 16
CACHE_LINE_BYTES = 64

SimdVectorArray = NDArray[Any]
"""A contiguous array with one SIMD vector per row."""


def allocate_vectors(row_count: int, dtype: DTypeLike) -> SimdVectorArray:
    """Return `row_count` zero vectors, aligned to a cache line for faster loads and stores."""
    byte_count = row_count * VECTOR_WIDTH * np.dtype(dtype).itemsize
    buffer = np.zeros(byte_count + CACHE_LINE_BYTES, np.uint8)
    start = -buffer.ctypes.data % CACHE_LINE_BYTES
    return buffer[start : start + byte_count].view(dtype).reshape(row_count, VECTOR_WIDTH)


class _SimdVector(types.Type):
    """The numba type of a vector whose lanes have the type `dtype`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"SimdVector({dtype})")


@register_model(_SimdVector)
class _SimdVectorModel(models.PrimitiveModel):
    """Represents a `_SimdVector` as an LLVM vector."""

    def __init__(self, manager: Any, vector_type: _SimdVector) -> None:
        lane_type = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(lane_type, VECTOR_WIDTH))  # type: ignore[no-untyped-call]


def _emit_broadcast(
    context: Any, builder: Any, value: Any, value_type: Any, vector_type: _SimdVector
) -> Any:
    """Emit code that copies a scalar `value` to every lane. A vector is returned unchanged."""
    if value_type == vector_type:
        return value
    scalar = context.cast(builder, value, value_type, vector_type.dtype)
    undefined = context.get_value_type(vector_type)(ir.Undefined)
    vector = builder.insert_element(undefined, scalar, ir.IntType(32)(0))
    zero_indices = ir.VectorType(ir.IntType(32), VECTOR_WIDTH)(None)
    return builder.shuffle_vector(vector, undefined, zero_indices)


def _emit_row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit the address of a row, from the first two `arguments`: the array and the row index."""
    array_type, index_type = signature.args[:2]
    data = context.make_array(array_type)(context, builder, arguments[0]).data
    pointer_type = context.get_value_type(_SimdVector(array_type.dtype)).as_pointer()
    row_index = context.cast(builder, arguments[1], index_type, types.intp)
    return builder.gep(builder.bitcast(data, pointer_type), [row_index])


def _define_intrinsic(definition: Callable[..., Any]) -> Any:
    """Apply numba's `intrinsic`, without its static type.

    `definition` receives the numba types of a call's arguments, and returns the signature and a
    code generator. Kernels call the result without the typing context.
    """
    return intrinsic(definition)


@_define_intrinsic
def load_vector(_typing_context: Any, vectors: Any, row_index: Any) -> Any:
    """Return the row `row_index` of the `SimdVectorArray` `vectors`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_emit_row_pointer(context, builder, signature, arguments), align=1)

    return _SimdVector(vectors.dtype)(vectors, row_index), generate_code


@_define_intrinsic
def load_vector_from_slice(_typing_context: Any, array: Any, start: Any) -> Any:
    """Return the vector that begins at index `start` of a contiguous one-dimensional `array`."""
    if array.ndim != 1 or not array.is_contig:
        return None

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        pointer = builder.gep(data, [context.cast(builder, arguments[1], start, types.intp)])
        pointer_type = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(builder.bitcast(pointer, pointer_type), align=1)

    return _SimdVector(array.dtype)(array, start), generate_code


@_define_intrinsic
def store_vector(_typing_context: Any, vectors: Any, row_index: Any, value: Any) -> Any:
    """Set the row `row_index` of the `SimdVectorArray` `vectors` to a vector or scalar `value`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _emit_broadcast(context, builder, arguments[2], value, _SimdVector(vectors.dtype))
        builder.store(vector, _emit_row_pointer(context, builder, signature, arguments), align=1)

    return types.void(vectors, row_index, value), generate_code


@_define_intrinsic
def broadcast_scalar(_typing_context: Any, prototype: Any, scalar: Any) -> Any:
    """Return `scalar` in every lane, with the dtype of the array or vector `prototype`."""
    vector_type = _SimdVector(prototype.dtype)

    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _emit_broadcast(context, builder, arguments[1], scalar, vector_type)

    return vector_type(prototype, scalar), generate_code


@_define_intrinsic
def select_elements(_typing_context: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    """Return `np.where(mask, if_true, if_false)` for vectors. `if_false` may be a scalar."""

    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        false_vector = _emit_broadcast(context, builder, arguments[2], if_false, if_true)
        return builder.select(arguments[0], arguments[1], false_vector)

    return if_true(mask, if_true, if_false), generate_code


@_define_intrinsic
def sum_elements(_typing_context: Any, vector: Any) -> Any:
    """Sum a float `vector`, by adding its upper half to its lower half until one lane remains."""

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        total, width = arguments[0], VECTOR_WIDTH
        while width := width // 2:
            mask_type = ir.VectorType(ir.IntType(32), width)
            masks = (mask_type(list(range(start, start + width))) for start in (0, width))
            total = builder.fadd(*(builder.shuffle_vector(total, total, mask) for mask in masks))
        return builder.extract_element(total, ir.IntType(32)(0))

    return vector.dtype(vector), generate_code


@_define_intrinsic
def convert_to_floats(_typing_context: Any, vector: Any) -> Any:
    """Convert a `vector` of signed integers to float64."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], context.get_value_type(signature.return_type))

    return _SimdVector(types.float64)(vector), generate_code


def _register_operator(
    operation: Callable[..., Any],
    *,
    integer_instruction: str = "",
    float_instruction: str = "",
    comparison: str = "",
) -> None:
    """Implement `operation` for vectors. The instructions name methods of llvmlite's builder."""

    def infer_type(left: Any, right: Any) -> _SimdVector | None:
        if isinstance(left, _SimdVector) and (right == left or isinstance(right, types.Number)):
            return _SimdVector(types.boolean) if comparison else left
        return None

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left_type, right_type = signature.args
        is_float = isinstance(left_type.dtype, types.Float)
        emit = getattr(builder, float_instruction if is_float else integer_instruction)
        left = arguments[0]
        right = _emit_broadcast(context, builder, arguments[1], right_type, left_type)
        return emit(comparison, left, right) if comparison else emit(left, right)

    type_callable(operation)(lambda _context: infer_type)
    lower_builtin(operation, _SimdVector, _SimdVector)(generate_code)
    lower_builtin(operation, _SimdVector, types.Number)(generate_code)


_register_operator(operator.add, integer_instruction="add", float_instruction="fadd")
_register_operator(operator.sub, integer_instruction="sub", float_instruction="fsub")
_register_operator(operator.mul, integer_instruction="mul", float_instruction="fmul")
_register_operator(operator.truediv, float_instruction="fdiv")
_register_operator(operator.and_, integer_instruction="and_")
_register_operator(operator.or_, integer_instruction="or_")
_register_operator(operator.rshift, integer_instruction="ashr")
for _operation, _comparison in ((operator.lt, "<"), (operator.le, "<="), (operator.eq, "==")):
    _register_operator(
        _operation,
        integer_instruction="icmp_signed",
        float_instruction="fcmp_ordered",
        comparison=_comparison,
    )
