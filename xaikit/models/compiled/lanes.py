"""Operations on one line of 64 numbers at once, with a bit for each. Numba would not make them of a loop.

They are written in LLVM's own vector types, which it fits to whatever registers the processor has.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

LANES = 64
_FLAGS, _BITS = ir.VectorType(ir.IntType(1), LANES), ir.IntType(LANES)
intrinsic: Any = extending.intrinsic


def aligned_lines(count: int, width: int, dtype: Any = float) -> np.ndarray:
    """(count, width) zeros that start on a cache line, so that no vector load is split over two."""
    memory = np.zeros(count * width * np.dtype(dtype).itemsize + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + len(memory) - 64].view(dtype).reshape(count, width)


def _on_line(operation: Callable[..., Any]) -> Callable[..., Any]:
    """Code for arguments (lines, line, number, ...), from an operation on the line and the number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lines, line, number, *rest = arguments
        vector = ir.VectorType(number.type, LANES)
        data = context.make_array(signature.args[0])(context, builder, lines).data
        address = builder.gep(builder.bitcast(data, vector.as_pointer()), [line])
        first = builder.insert_element(ir.Constant(vector, None), number, ir.IntType(32)(0))
        repeated = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        own = builder.load(address, align=4)
        result = operation(builder, own, repeated)
        if not rest:
            return builder.bitcast(result, _BITS)
        chosen = builder.select(builder.bitcast(rest[0], _FLAGS), result, own)
        builder.store(chosen, address, align=4)
        return context.get_dummy_value()

    return generate


@intrinsic
def at_most(context: Any, lines: Any, line: Any, number: Any) -> Any:
    """A bit for each lane of `lines[line]` that is at most `number`. A gap is not."""
    compare = _on_line(lambda builder, own, other: builder.fcmp_ordered("<=", own, other))
    return types.int64(lines, types.int64, lines.dtype), compare


@intrinsic
def put_where(context: Any, lines: Any, line: Any, number: Any, bits: Any) -> Any:
    """`lines[line]` becomes `number` in the lanes whose bit is set."""
    return types.void(lines, types.int64, lines.dtype, types.int64), _on_line(lambda _, own, other: other)


@intrinsic
def add_where(context: Any, lines: Any, line: Any, number: Any, bits: Any) -> Any:
    """`lines[line]` grows by `number` in the lanes whose bit is set."""
    add = _on_line(lambda builder, own, other: builder.fadd(own, other))
    return types.void(lines, types.int64, lines.dtype, types.int64), add
