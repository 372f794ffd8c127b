"""Eight float32 lanes as one value in a kernel, which a processor adds in one instruction.

numba does not vectorise so short a loop by itself. No operation mixes lanes, so a lane's result
never depends on its place or on its neighbours.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numpy.typing import NDArray

LANES = 8
"""numba does not see an edit here in its cache of the kernels, so `descent` says it again."""
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_numba: Any = extending  # Its stubs leave these untyped.


class _Lanes(types.Type):
    pass


_LANES = _Lanes("lanes")
_numba.register_model(_Lanes)(
    lambda known, kind: _numba.models.PrimitiveModel(known, kind, _VECTOR)
)


def aligned_zeros(rows: int, lanes: int) -> NDArray[np.float32]:
    """With `lanes` a multiple of LANES, each group of them lies in one cache line."""
    room = np.zeros(rows * lanes + LANES, np.float32)
    start = -room.ctypes.data // 4 % LANES
    return room[start : start + rows * lanes].reshape(rows, lanes)


def _intrinsic(typing: Callable[..., Any]) -> Any:
    return _numba.intrinsic(typing)


def _place(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), _VECTOR.as_pointer())


@_intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """The lanes that start at a flat index of a contiguous float32 array."""
    return _LANES(array, types.intp), lambda context, builder, _, given: builder.load(
        _place(context, builder, array, *given), align=4
    )


@_intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        builder.store(given[2], _place(context, builder, array, *given[:2]), align=4)
        return context.get_dummy_value()

    return types.void(array, types.intp, value), build


@_intrinsic
def spread(_: Any, number: Any) -> Any:
    """The same number in every lane."""

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), given[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _LANES(types.float32), build


@_intrinsic
def times(_: Any, left: Any, right: Any) -> Any:
    return left(left, right), lambda context, builder, _, given: builder.fmul(*given)


@_intrinsic
def plus(_: Any, left: Any, right: Any) -> Any:
    return left(left, right), lambda context, builder, _, given: builder.fadd(*given)


@_intrinsic
def pointer(_: Any, address: Any, number: Any) -> Any:
    """An address, to be indexed as numbers of that type."""
    kind = types.CPointer(number.dtype)  # type: ignore[no-untyped-call]
    return kind(address, number), lambda context, builder, _, given: builder.inttoptr(
        given[0], context.get_value_type(kind)
    )


@_intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start to bring the cache line at an address in from memory."""

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        place, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [place, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [place], kind)
        builder.call(function, [builder.inttoptr(given[0], place), *map(number, (0, 3, 1))])
        return context.get_dummy_value()

    return types.void(types.int64), build
