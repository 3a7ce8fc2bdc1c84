"""Unrolling on a CPU: the kernels in cpu_kernels.py, with a share of the sequences for each thread."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...precision import spare_rows, uses_bfloat16
from ..cells import GRU, Cell
from ..unroll import Feedback
from . import cpu_kernels
from .cpu_products import Array, in_panels, room_for
from .threads import share_out, thread_count
from .weights import Weights, weight_gradients

MIN_SEQUENCES_A_THREAD = 8  # with fewer, fetching the weights takes longer than using them

# glibc gives freed memory back to the system unless it has seen a larger block freed, up to 32 MiB. Without
# this one, each step would fault its tape's pages in afresh, which costs a few percent.
np.empty(31 * 2**20, np.uint8)


class _Share(NamedTuple):
    """One thread's sequences, and its tape, which has a row for each of their N steps."""

    sequences: Array
    counts: Array
    tape: tuple[Array, ...]


def unroll(
    cells: Sequence[Cell], inputs: Tensor, lengths: Tensor, state: Tensor, feedback: Feedback
) -> tuple[Tensor, Tensor]:
    kinds = isinstance(cells[0], GRU), feedback.squash == "softmax"
    fixed = lengths.numpy(), _array(feedback.first), kinds, uses_bfloat16(state, cells[0].width)
    return _Unrolling.apply(fixed, inputs, state, *Weights.of(cells, feedback))  # type: ignore[no-untyped-call,no-any-return]


class _Unrolling(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, fixed: Any, inputs: Tensor, state: Tensor, *parts: Tensor) -> tuple[Tensor, Tensor]:
        (lengths, first, kinds, in_bfloat16), given = fixed, _array(inputs)
        lowest, upper, by_unit, readout, readout_bias = arrays = list(map(_array, parts))
        panels = [in_panels(each, in_bfloat16) for each in (lowest, upper, readout.T)]
        weights = *panels, by_unit, readout_bias
        (batch, layers, _, width), dtype = state.shape, given.dtype
        final, outputs = _array(state).copy(), np.zeros((len(given), batch, width), dtype)

        def run(sequences: Array) -> _Share:
            counts = (np.arange(lengths[sequences[0]])[:, None] < lengths[sequences]).sum(axis=1)
            rows = (steps := counts.sum()) + in_bfloat16 * spare_rows(steps)
            tape = (
                np.empty((rows, len(lowest)), dtype),  # the first layer's inputs and h
                np.empty((layers - 1, rows, 2 * width), dtype),  # the other layers'
                np.empty((layers, rows, 4 * width), dtype),  # the gates
                np.empty((layers, rows, width), dtype),  # the c that each step starts from
            )
            for part in tape:
                part[..., steps:, :] = 0
            results = *(room_for(batch, each, dtype) for each in panels), np.empty((batch, width), dtype)
            cpu_kernels.forward(
                sequences, counts, *kinds, weights, results, tape, given, first, final, outputs
            )
            return _Share(sequences, counts, tape)

        longest_first = np.argsort(-lengths, kind="stable")
        threads = max(1, min(thread_count(), batch // MIN_SEQUENCES_A_THREAD))
        shares = share_out(run, [longest_first[each::threads].copy() for each in range(threads)])
        ctx.saved = shares, kinds, in_bfloat16, arrays, given.shape
        return torch.from_numpy(outputs), torch.from_numpy(final)

    @staticmethod
    def backward(ctx: Any, d_outputs: Tensor, d_final: Tensor) -> tuple[Tensor | None, ...]:
        shares, kinds, in_bfloat16, (lowest, upper, by_unit, readout, readout_bias), input_shape = ctx.saved
        del ctx.saved  # the kernel writes over the tape, so it serves only once
        given, d_state, (fed, width) = _array(d_outputs), _array(d_final).copy(), readout.shape
        if not (needs_inputs := ctx.needs_input_grad[1]):  # as for an encoder's joints
            lowest, input_shape = np.vstack([lowest[:fed], lowest[-width:]]), (*input_shape[:2], 0)
        panels = [in_panels(each, in_bfloat16) for each in (lowest.T, upper.mT, readout)]
        weights, d_inputs = (*panels, by_unit, readout_bias), np.zeros(input_shape, given.dtype)

        def run(share: _Share) -> list[Tensor]:
            results = (
                *(room_for(len(d_state), each, given.dtype) for each in panels),
                np.empty((2, width), given.dtype),
            )
            sums = np.zeros((len(share.tape[0]), fed), given.dtype), np.zeros_like(by_unit)
            cpu_kernels.backward(
                *share[:2], *kinds, weights, results, share.tape, given, d_state, d_inputs, *sums
            )
            with torch.autocast("cpu", enabled=in_bfloat16):
                gradients = weight_gradients(*map(torch.from_numpy, (*share.tape[:3], *sums)))
            return [each.to(d_final.dtype) for each in gradients]

        d_weights = [sum(rest, start=part) for part, *rest in zip(*share_out(run, shares), strict=True)]
        return (
            None,
            torch.from_numpy(d_inputs) if needs_inputs else None,
            torch.from_numpy(d_state),
            *d_weights,
        )


def _array(tensor: Tensor) -> Array:
    return tensor.detach().contiguous().numpy()
