"""A few rows times a matrix of weights, for the kernels to call at every step.

A BLAS rearranges the weights in each call, which for so few rows takes about as long as the product. Here
they are rearranged once for all steps, into panels of a few columns.

In bfloat16, each 32 bits of a panel hold a pair of weights: one from the matrix's upper half, and the one
below it in the lower half. One instruction multiplies sixteen such pairs by a pair from a row.
"""

from typing import Any

import numba
import numpy as np
import torch
from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray
from torch.nn import functional

Array = NDArray[Any]

# Without Numba's runtime (_nrt), a slice costs no reference count, which threads would contend for.
OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
# For what Python never calls, which then compiles sooner.
INNER_OPTIONS: dict[str, Any] = {**OPTIONS, "no_cpython_wrapper": True}

# A tile of the result stays in half of the registers: eight of AVX2's, or sixteen of AVX-512's.
LANES = 16
TILE_ROWS, TILE_COLUMNS = 4, LANES * (4 if torch.cpu.get_capabilities().get("avx512_f") else 1)


def in_panels(weights: Array, in_bfloat16: bool) -> Array:
    """Return (..., K, M) as (..., M / TILE_COLUMNS, K or K / 2, TILE_COLUMNS), with those rounded up."""
    values, (depth, columns) = torch.from_numpy(weights), weights.shape[-2:]
    if in_bfloat16:
        values = functional.pad(values.bfloat16(), (0, 0, 0, depth % 2))
        halves = values.unflatten(-2, (2, (depth + 1) // 2)).unbind(-3)
        values = torch.stack(halves, dim=-1).view(torch.int32)[..., 0]
    values = functional.pad(values, (0, -columns % TILE_COLUMNS))
    panels = values.unflatten(-1, (values.shape[-1] // TILE_COLUMNS, TILE_COLUMNS))
    return np.asarray(panels.transpose(-2, -3).contiguous())


def room_for(rows: int, panels: Array, dtype: np.dtype[Any]) -> Array:
    """Return an array for a product of up to this many rows. Its last columns are for the rows' pairs."""
    count, depth, _ = panels.shape[-3:]
    return np.empty((rows + TILE_ROWS, count * TILE_COLUMNS + -(-depth // LANES) * LANES), dtype)


@numba.njit(**INNER_OPTIONS)
def multiply(rows: Array, panels: Array, out: Array) -> None:
    """Write `rows` (R, K) times the weights into the first rows and columns of `out`."""
    last, first_column = len(rows) - 1, 0
    if isinstance(panels[0, 0, 0], np.int32):
        first_column = len(panels) * TILE_COLUMNS
        for i in range(len(rows)):
            _pair_up(rows[i].view(np.uint32), out[i, first_column:].view(np.uint32))
        rows = out
    for number in range(len(panels)):
        for i in range(0, last + 1, TILE_ROWS):
            tile = (
                rows[i, first_column:],
                rows[min(i + 1, last), first_column:],
                rows[min(i + 2, last), first_column:],
                rows[min(i + 3, last), first_column:],
            )
            _tile(tile, panels[number], out, i, number * TILE_COLUMNS)  # type: ignore[call-arg]


@numba.njit(**INNER_OPTIONS)
def _pair_up(bits: Array, pairs: Array) -> None:
    """Round a row's float32 numbers to their upper 16 bits, and pair them as the weights are."""
    half = (len(bits) + 1) // 2
    lower = bits[half:]
    for k in range(half):
        pairs[k] = (bits[k] + 0x8000) >> 16
    for k in range(len(lower)):
        pairs[k] |= (lower[k] + 0x8000) & 0xFFFF0000


@intrinsic
def _tile(_: Any, rows_type: Any, panel_type: Any, out_type: Any, row_type: Any, column_type: Any) -> Any:
    """out[row + r, column : column + TILE_COLUMNS] = rows[r] @ panel, in LLVM's vector instructions."""

    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        def array(kind: Any, value: Any) -> Any:
            return context.make_array(kind)(context, code, value)

        def add_product(total: Any, values: Any, weights: Any) -> Any:
            if panel_type.dtype != numba.int32:
                return code.fadd(total, code.fmul(values, weights, flags=["contract"]), flags=["contract"])
            binding.initialize_native_asmparser()  # llvmlite has no type for bfloat16, to call it by name
            kind = ir.FunctionType(vector, [vector] * 3)
            return code.asm(kind, "vdpbf16ps $3, $2, $0", "=v,0,v,v", [total, values, weights], False)

        rows = [array(rows_type.dtype, each) for each in cgutils.unpack_tuple(code, arguments[0])]
        panel, out, (row, column) = (
            array(panel_type, arguments[1]),
            array(out_type, arguments[2]),
            arguments[3:],
        )
        vector, number = ir.VectorType(context.get_value_type(out_type.dtype), LANES), row.type
        everywhere, parts = ir.VectorType(ir.IntType(32), LANES)(None), range(TILE_COLUMNS // LANES)
        sums = [[cgutils.alloca_once_value(code, vector(None)) for _ in parts] for _ in rows]
        with cgutils.for_range(code, code.extract_value(panel.shape, 0)) as loop:
            line = code.gep(
                code.bitcast(panel.data, vector.as_pointer()), [code.mul(loop.index, number(len(parts)))]
            )
            weights = [code.load(code.gep(line, [number(part)]), align=4) for part in parts]
            for each, totals in zip(rows, sums, strict=True):
                value = code.insert_element(
                    vector(None), code.load(code.gep(each.data, [loop.index])), number(0)
                )
                values = code.shuffle_vector(value, value, everywhere)
                for total, part in zip(totals, weights, strict=True):
                    code.store(add_product(code.load(total), values, part), total)
        for offset, totals in enumerate(sums):
            at = [code.add(row, number(offset)), column]
            line = code.bitcast(
                cgutils.get_item_pointer(context, code, out_type, out, at), vector.as_pointer()
            )
            for part, total in enumerate(totals):
                code.store(code.load(total), code.gep(line, [number(part)]), align=4)

    return numba.void(rows_type, panel_type, out_type, row_type, column_type), generate
