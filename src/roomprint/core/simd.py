"""Vectors of LANES float32 for kernels. They stay in registers, and compile to whatever vectors the processor has.

Arithmetic works as in NumPy, also with a number on one side. A comparison gives 1 or 0 in each lane.
"""

import operator
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from roomprint.core.jit import subroutine

LANES = 32
Vector = Any
Emit = Callable[..., Any]  # from an LLVM builder and vectors, the result

_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_LN2, _BIAS, _MANTISSA = float(np.log(2)), 127, 23


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_intrinsic: Callable[[Emit], Callable[..., Any]] = intrinsic
_VECTOR = _VectorType("Vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


@subroutine
def padded(count: Any) -> Any:
    """The count, rounded up to whole vectors."""
    return -(-count // LANES) * LANES


def _address(context: Any, builder: Any, kind: Any, array: Any, index_kinds: Any, index: Any) -> Any:
    """Of the LANES elements that begin at the index, which is never negative."""
    parts = zip(cgutils.unpack_tuple(builder, index), index_kinds, strict=True)
    *outer, first = (context.cast(builder, value, its_kind, types.intp) for value, its_kind in parts)
    view = context.make_array(kind)(context, builder, array)
    last = builder.add(first, first.type(LANES - 1))
    cgutils.get_item_pointer(context, builder, kind, view, [*outer, last], boundscheck=context.enable_boundscheck)
    element = cgutils.get_item_pointer(context, builder, kind, view, [*outer, first])
    return builder.bitcast(element, ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer())


@_intrinsic
def load(_: Any, array: Any, *index: Any) -> Any:
    """`load(table, i, j)` is `table[i, j : j + LANES]`, of float32 or int32. All of it must lie within the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(_address(context, builder, array, values[0], signature.args[1], values[1]), align=4)
        return vector if array.dtype == types.float32 else builder.sitofp(vector, _FLOATS)

    return (_VECTOR(array, types.StarArgTuple(index)), emit) if array.layout == "C" else None


@_intrinsic
def store(_: Any, vector: Any, array: Any, *index: Any) -> Any:
    """The reverse of `load`, to float32 or float64. A number fills all lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, array, values[1], signature.args[2], values[2])
        lanes = _spread(context, builder, vector, values[0])
        wide = ir.VectorType(ir.DoubleType(), LANES)
        builder.store(lanes if array.dtype == types.float32 else builder.fpext(lanes, wide), address, align=4)

    return (types.void(vector, array, types.StarArgTuple(index)), emit) if array.layout == "C" else None


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _VECTOR:
        return value
    first = builder.insert_element(_FLOATS(None), context.cast(builder, value, kind, types.float32), _INTS.element(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _define(function: Any, count: int, emit: Emit, result: Any = _VECTOR, numbers: bool = True) -> Any:
    """Make a function of `count` vectors. Any may be a number, and with `numbers` even all."""

    def typer(*kinds: Any) -> Any:
        fitting = all(isinstance(kind, _VectorType | types.Number | types.Boolean) for kind in kinds)
        return result if fitting and (numbers or _VECTOR in kinds) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_spread(context, builder, *both) for both in zip(signature.args, values, strict=True)))

    fixed = (lambda a: typer(a)), (lambda a, b: typer(a, b)), (lambda a, b, c: typer(a, b, c))
    type_callable(function)(lambda _: fixed[count - 1])
    for kinds in product((_VectorType, types.Number, types.Boolean), repeat=count):
        if numbers or _VectorType in kinds:
            lower_builtin(function, *kinds)(lower)
    return function


def _operation(result: Any = _VECTOR) -> Callable[[Emit], Callable[..., Any]]:
    return lambda emit: _define(emit, emit.__code__.co_argcount - 1, emit, result)


def _call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), values, **options)


def _comparison(sign: str) -> Emit:
    return lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(sign, a, b), _FLOATS)


for _name, _emit in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _operator in (_name, f"i{_name}"):
        _define(getattr(operator, _operator), 2, getattr(ir.IRBuilder, _emit), numbers=False)
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
    _define(getattr(operator, _name), 2, _comparison(_sign), numbers=False)

# In a kernel, each of these is called without its `builder`.


@_operation()
def spread(builder: Any, number: Any) -> Any:
    return number


@_operation()
def where(builder: Any, condition: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_unordered("!=", condition, _FLOATS(None)), a, b)


@_operation()
def minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_operation()
def maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation()
def sqrt(builder: Any, vector: Any) -> Any:
    return _call(builder, f"sqrt.v{LANES}f32", _FLOATS, vector)


@_operation(types.float32)
def total(builder: Any, vector: Any) -> Any:
    start = _FLOATS.element(-0.0)
    return _call(builder, f"vector.reduce.fadd.v{LANES}f32", start.type, start, vector, fastmath=("reassoc",))


@_operation(types.float32)
def largest(builder: Any, vector: Any) -> Any:
    return _call(builder, f"vector.reduce.fmax.v{LANES}f32", _FLOATS.element, vector, fastmath=("nnan",))


@_operation(types.int64)
def bits(builder: Any, condition: Any) -> Any:
    """A bit for each lane in which it holds."""
    holds = builder.fcmp_unordered("!=", condition, _FLOATS(None))
    return builder.zext(builder.bitcast(holds, ir.IntType(LANES)), ir.IntType(64))


@_intrinsic
def lowest_bit(_: Any, number: Any) -> Any:
    return types.uint64(types.int64), lambda context, builder, _, values: builder.cttz(values[0], cgutils.true_bit)


@_operation()
def _whole(builder: Any, positive: Any) -> Any:
    return builder.sitofp(builder.fptosi(positive, _INTS), _FLOATS)


@_operation()
def _exponent(builder: Any, positive: Any) -> Any:
    """The biased exponent of a float."""
    return builder.sitofp(builder.lshr(builder.bitcast(positive, _INTS), _INTS(_MANTISSA)), _FLOATS)


@_operation()
def _power_of_two(builder: Any, biased: Any) -> Any:
    return builder.bitcast(builder.shl(builder.fptosi(biased, _INTS), _INTS(_MANTISSA)), _FLOATS)


@subroutine
def exp(x: Vector) -> Vector:
    """2ⁿ times the Taylor series of what remains, for x up to 88. It is never below 10⁻³⁷."""
    x = maximum(x, -85)
    n = _whole(x * (1 / _LN2) + (_BIAS + 0.5))
    r = x - (n - _BIAS) * _LN2
    return _power_of_two(n) * (1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720)))))))


@subroutine
def log(x: Vector) -> Vector:
    """n · log 2 + 2 artanh((m - 1) / (m + 1)), where x = 2ⁿ m lies between 10⁻³⁷ and 10³⁷."""
    n = _exponent(x * 2**0.5) - _BIAS
    m = x * _power_of_two(_BIAS - n)
    s = (m - 1) / (m + 1)
    t = s * s
    return n * _LN2 + s * (2 + t * (2 / 3 + t * (2 / 5 + t * (2 / 7))))
