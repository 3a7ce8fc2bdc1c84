"""The loops over time on a CPU, which Numba compiles when they are first used, and caches.

A call takes some of a batch's sequences, longest first, so that those still running at a step are the first
few. A row of the tape is one step of one sequence. The weights are those of weights.py, with each matrix in
panels, and `results` is room for the products of the three matrices. The kernels allocate nothing.
"""

import math
from typing import Any

import numba
import numpy as np
from numpy.polynomial import Polynomial

from .cpu_products import INNER_OPTIONS, OPTIONS, Array, multiply

# Numba would take a plain 1 or 0.5 for a float64, and then do all the arithmetic in that.
ONE, HALF = np.float32(1), np.float32(0.5)
TANH_SATURATES = np.float32(9)

inlined = numba.njit(forceinline=True, **INNER_OPTIONS)


def _tanh_as_a_ratio(depth: int) -> list[tuple[np.float32, ...]]:
    """Lambert's x / (1 + x^2 / (3 + x^2 / (5 + ...))) as x P(x^2) / Q(x^2), with the highest powers first."""
    p, q = Polynomial([0]), Polynomial([1])
    for odd in range(2 * depth - 1, 0, -2):
        p, q = q, odd * q + Polynomial([0, 1]) * p
    return [tuple(np.float32(each) for each in part.coef[::-1] / q.coef[0]) for part in (p, q)]


ABOVE, BELOW = _tanh_as_a_ratio(depth=16)


@inlined
def tanh(x: Any) -> Any:
    """Right to float32's rounding. Unlike the maths library's, it can be done for eight numbers at a time."""
    if isinstance(x, np.float64):
        return math.tanh(x)
    y = TANH_SATURATES if x > TANH_SATURATES else -TANH_SATURATES if x < -TANH_SATURATES else x
    above = below = np.float32(0)
    for coefficient in ABOVE:
        above = above * (y * y) + coefficient
    for coefficient in BELOW:
        below = below * (y * y) + coefficient
    return y * above / below


@inlined
def sigmoid(x: Any) -> Any:
    return HALF + HALF * tanh(HALF * x)


@inlined
def copy(to: Array, source: Array) -> None:
    """Of 1-D arrays. Numba's own slice assignment takes far longer, to compile and to run."""
    for i in range(len(source)):
        to[i] = source[i]


@inlined
def add(to: Array, source: Array) -> None:
    for i in range(len(source)):
        to[i] += source[i]


@numba.njit(cache=True, nogil=True, **OPTIONS)
def forward(
    sequences: Array,
    counts: Array,
    gru: bool,
    softmax: bool,
    weights: tuple[Array, ...],
    results: tuple[Array, ...],
    tape: tuple[Array, ...],
    inputs: Array,
    first: Array,
    state: Array,
    outputs: Array,
) -> None:
    """Fill in the tape and `outputs` (T, B, H), and take `state` (B, L, 2, H) to its final value.

    `counts` is how many of the `sequences` are running at each step.
    """
    lowest, upper, readout, by_unit, readout_bias = weights
    raw_lowest, raw_upper, raw, top = results
    lowest_inputs, upper_inputs, gates, old_c = tape
    fed, width, start = first.shape[1], by_unit.shape[2], 0
    for step, count in enumerate(counts):
        if step and fed:
            multiply(top[:count], readout, raw)
        for layer in range(len(by_unit)):
            stacked = (upper_inputs[layer - 1] if layer else lowest_inputs)[start : start + count]
            for rank in range(count):
                row, sequence = stacked[rank], sequences[rank]
                if layer:
                    copy(row, top[rank])
                else:
                    if step:
                        add(raw[rank], readout_bias)
                        _squash(raw[rank, :fed], softmax)
                    copy(row, raw[rank, :fed] if step else first[sequence])
                    copy(row[fed:], inputs[step, sequence])
                copy(row[-width:], state[sequence, layer, 0])
            raw_gates = raw_upper if layer else raw_lowest
            multiply(stacked, upper[layer - 1] if layer else lowest, raw_gates)
            for rank in range(count):
                h, c = state[sequences[rank], layer, 0], state[sequences[rank], layer, 1]
                copy(old_c[layer, start + rank], c)
                if gru:
                    _gru(raw_gates[rank], by_unit[layer], h, c)
                else:
                    _lstm(raw_gates[rank], by_unit[layer], h, c)
                copy(gates[layer, start + rank], raw_gates[rank, : 4 * width])
                copy(top[rank], h)
        for rank in range(count):
            copy(outputs[step, sequences[rank]], top[rank])
        start += count


@inlined
def _lstm(gates: Array, by_unit: Array, h: Array, c: Array) -> None:
    """Activate one row's gates (4H,), and update h and c. Each loop is simple enough to be vectorised."""
    width = len(h)
    write, forget, content, show = gates[:width], gates[width:], gates[2 * width :], gates[3 * width :]
    for j in range(width):
        write[j] = sigmoid(write[j] + by_unit[0, j] + by_unit[4, j] * c[j])
    for j in range(width):
        forget[j] = sigmoid(forget[j] + by_unit[1, j] + by_unit[5, j] * c[j])
    for j in range(width):
        content[j] = tanh(content[j] + by_unit[2, j])
    for j in range(width):
        c[j] = forget[j] * c[j] + write[j] * content[j]
    for j in range(width):
        show[j] = sigmoid(show[j] + by_unit[3, j] + by_unit[6, j] * c[j])
    for j in range(width):
        h[j] = show[j] * tanh(c[j])


@inlined
def _gru(gates: Array, by_unit: Array, h: Array, c: Array) -> None:
    """As `_lstm`. A GRU's c is a copy of its h."""
    width = len(h)
    reset, keep, content, past = gates[:width], gates[width:], gates[2 * width :], gates[3 * width :]
    for j in range(width):
        reset[j] = sigmoid(reset[j] + by_unit[0, j])
    for j in range(width):
        keep[j] = sigmoid(keep[j] + by_unit[1, j])
    for j in range(width):
        content[j] = tanh(content[j] + by_unit[2, j] + reset[j] * past[j])
    for j in range(width):
        h[j] = c[j] = content[j] + keep[j] * (c[j] - content[j])


@inlined
def _squash(values: Array, softmax: bool) -> None:
    most, total = -np.inf, 0.0
    for value in values:
        most = max(most, value)
    for k, value in enumerate(values):
        values[k] = math.exp(value - most) if softmax else tanh(value)
        total += values[k]
    for k in range(len(values) if softmax else 0):
        values[k] /= total


@numba.njit(cache=True, nogil=True, **OPTIONS)
def backward(
    sequences: Array,
    counts: Array,
    gru: bool,
    softmax: bool,
    weights: tuple[Array, ...],
    results: tuple[Array, ...],
    tape: tuple[Array, ...],
    d_outputs: Array,
    d_state: Array,
    d_inputs: Array,
    d_raw: Array,
    d_by_unit: Array,
) -> None:
    """Take `d_state` from the final state's gradient to the initial one's, and fill in the arrays after it.

    The tape's gates are replaced by their gradients. Those, like `d_raw` (N, K), which is the feedback's, are
    from before the activations. The matrices are the transposes of those that `forward` was given.
    """
    lowest, upper, readout, by_unit, _ = weights
    d_lowest, d_upper, d_top, spare = results
    lowest_inputs, _, gates, old_c = tape
    fed, width, start = d_raw.shape[1], by_unit.shape[2], 0
    for count in counts:
        start += count
    for step in range(len(counts) - 1, -1, -1):
        count = counts[step]
        start -= count
        for layer in range(len(by_unit) - 1, -1, -1):
            for rank in range(count):
                d_h, d_c = d_state[sequences[rank], layer, 0], d_state[sequences[rank], layer, 1]
                add(d_h, d_outputs[step, sequences[rank]] if layer == len(upper) else d_upper[rank, :width])
                own_gates, own_c = gates[layer, start + rank], old_c[layer, start + rank]
                if gru:
                    _ungru(own_gates, own_c, d_h, d_c, d_by_unit[layer])
                else:
                    _unlstm(own_gates, by_unit[layer], own_c, d_h, d_c, d_by_unit[layer], spare)
            d_stacked, end = (d_upper, 2 * width) if layer else (d_lowest, fed + d_inputs.shape[2] + width)
            multiply(gates[layer, start : start + count], upper[layer - 1] if layer else lowest, d_stacked)
            for rank in range(count):
                copy(d_state[sequences[rank], layer, 0], d_stacked[rank, end - width : end])
        for rank in range(count):
            copy(d_inputs[step, sequences[rank]], d_lowest[rank, fed : fed + d_inputs.shape[2]])
        if step and fed:
            for rank in range(count):
                _unsquash(lowest_inputs[start + rank, :fed], d_lowest[rank], softmax, d_raw[start + rank])
            multiply(d_raw[start : start + count], readout, d_top)
            for rank in range(count):
                add(d_state[sequences[rank], len(upper), 0], d_top[rank, :width])


@inlined
def _unlstm(
    gates: Array, by_unit: Array, old_c: Array, d_h: Array, d_c: Array, d_by_unit: Array, spare: Array
) -> None:
    """Replace one row's gates by their gradients, and `d_c` by that of `old_c`."""
    width, c, squashed = len(d_h), spare[0], spare[1]
    write, forget, content, show = gates[:width], gates[width:], gates[2 * width :], gates[3 * width :]
    for j in range(width):
        c[j] = forget[j] * old_c[j] + write[j] * content[j]
    for j in range(width):
        squashed[j] = tanh(c[j])
    for j in range(width):
        d_squashed = d_h[j] * show[j]
        show[j] = d_show = d_squashed * squashed[j] * (ONE - show[j])
        d_c[j] += d_squashed * (ONE - squashed[j] * squashed[j]) + d_show * by_unit[6, j]
    for j in range(width):
        d_content, was = d_c[j] * write[j], content[j]
        write[j], content[j] = d_content * was * (ONE - write[j]), d_content * (ONE - was * was)
    for j in range(width):
        d_old_c = d_c[j] * forget[j]
        forget[j] = d_forget = d_old_c * old_c[j] * (ONE - forget[j])
        d_c[j] = d_old_c + write[j] * by_unit[4, j] + d_forget * by_unit[5, j]
    for gate in range(4):
        add(d_by_unit[gate], gates[gate * width : (gate + 1) * width])
    for j in range(width):
        d_by_unit[4, j] += write[j] * old_c[j]
    for j in range(width):
        d_by_unit[5, j] += forget[j] * old_c[j]
    for j in range(width):
        d_by_unit[6, j] += show[j] * c[j]


@inlined
def _ungru(gates: Array, old_c: Array, d_h: Array, d_c: Array, d_by_unit: Array) -> None:
    """As `_unlstm`."""
    width = len(d_h)
    reset, keep, content, past = gates[:width], gates[width:], gates[2 * width :], gates[3 * width :]
    for j in range(width):
        d_new, kept, was = d_h[j] + d_c[j], keep[j], content[j]
        d_c[j] = d_new * kept
        keep[j] = d_c[j] * (ONE - kept) * (old_c[j] - was)
        content[j] = d_new * (ONE - kept) * (ONE - was * was)
    for j in range(width):
        d_past = content[j] * reset[j]
        reset[j], past[j] = d_past * past[j] * (ONE - reset[j]), d_past
    for gate in range(3):
        add(d_by_unit[gate], gates[gate * width : (gate + 1) * width])


@inlined
def _unsquash(fed: Array, d_fed: Array, softmax: bool, out: Array) -> None:
    mean = 0.0
    for k, value in enumerate(fed):
        mean += d_fed[k] * value
    for k, value in enumerate(fed):
        out[k] = (d_fed[k] - mean) * value if softmax else d_fed[k] * (1 - value * value)
