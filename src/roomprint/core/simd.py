"""Vectors of LANES float32 for kernels. They stay in registers, and compile to whatever vectors the processor has.

Arithmetic works as in NumPy, also with a number on one side. A comparison gives 1 or 0 in each lane.
Of Numba, this uses only what its guide to extensions does.
"""

import operator
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import create_struct_proxy
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from roomprint.core.jit import subroutine

LANES = 32
Vector = Any
Emit = Callable[..., Any]  # from an LLVM builder and vectors, the result

_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_STORED = {types.float32: _FLOATS, types.int32: _INTS, types.float64: ir.VectorType(ir.DoubleType(), LANES)}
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


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    """Of the LANES elements of a C-ordered array that begin at the index, which is never negative."""
    fields = create_struct_proxy(kind)(context, builder, value=array)
    offset = builder.extract_value(index, 0)
    for axis in range(1, kind.ndim):
        offset = builder.mul(offset, builder.extract_value(fields.shape, axis))
        offset = builder.add(offset, builder.extract_value(index, axis))
    first = builder.gep(fields.data, [offset])
    return builder.bitcast(first, _STORED[kind.dtype].as_pointer())


def _index(array: Any) -> Any:
    return types.StarArgTuple([types.intp] * array.ndim)


@_intrinsic
def load(_: Any, array: Any, *index: Any) -> Any:
    """`load(table, i, j)` is `table[i, j : j + LANES]`, of float32 or int32. All of it must lie within the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(_address(context, builder, array, *values), align=4)
        return vector if array.dtype == types.float32 else builder.sitofp(vector, _FLOATS)

    return (_VECTOR(array, _index(array)), emit) if array.layout == "C" else None


@_intrinsic
def store(_: Any, vector: Any, array: Any, *index: Any) -> Any:
    """The reverse of `load`, to float32 or float64. A number fills all lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        lanes = _spread(builder, values[0])
        if array.dtype == types.float64:
            lanes = builder.fpext(lanes, _STORED[array.dtype])
        builder.store(lanes, _address(context, builder, array, *values[1:]), align=4)

    return (types.void(_operand(vector), array, _index(array)), emit) if array.layout == "C" else None


def _operand(kind: Any) -> Any:
    """Numba casts each number to the type that a signature asks for."""
    return kind if kind == _VECTOR else types.float32


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _FLOATS:
        return value
    first = builder.insert_element(_FLOATS(None), value, _INTS.element(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _define(function: Any, count: int, emit: Emit, result: Any = _VECTOR, numbers: bool = True) -> Any:
    """Make a function of `count` vectors. Any may be a number, and with `numbers` even all."""

    def typer(*kinds: Any) -> Any:
        fitting = all(isinstance(kind, _VectorType | types.Number | types.Boolean) for kind in kinds)
        return result(*map(_operand, kinds)) if fitting and (numbers or _VECTOR in kinds) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_spread(builder, value) for value in values))

    fixed = (lambda a: typer(a)), (lambda a, b: typer(a, b)), (lambda a, b, c: typer(a, b, c))
    type_callable(function)(lambda _: fixed[count - 1])
    for kinds in product((_VECTOR, types.float32), repeat=count):
        if numbers or _VECTOR in kinds:
            lower_builtin(function, *kinds)(lower)
    return function


def _operation(result: Any = _VECTOR) -> Callable[[Emit], Callable[..., Any]]:
    return lambda emit: _define(emit, emit.__code__.co_argcount - 1, emit, result)


def _call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(builder.module.declare_intrinsic(f"llvm.{name}", fnty=kind), values, **options)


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
    never_zero = ir.IntType(1)(1)
    return types.uint64(types.int64), lambda context, builder, _, values: builder.cttz(values[0], never_zero)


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
